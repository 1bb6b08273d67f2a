const path = require('node:path');
const { CLIENTS, serve, getResultText } = require('../support/mcp');
const { createProject, renderToolFile } = require('./temporary-project');

const SHOP = JSON.stringify(path.join(__dirname, '../../fixtures/shop-provider/mcp.js'));
const GARDEN = { project: 'garden', lang: 'en' };
const tokens = [
  { token: 'the-token-of-a-visitor', subject: 'visitor' },
  { token: 'the-token-of-a-buyer', subject: 'buyer', scopes: ['shop.mcp'] },
];
const [visitor, buyer] = tokens.map(({ token }) => ({ token }));

let server;

beforeAll(async () => {
  const project = createProject({
    'modules/broken/mcp/a.js': 'throw new Error("No database.");',
    'modules/failing/mcp/a.js': renderToolFile('refund'),
    'modules/failing/mcp/b.js': `module.exports = { ...require(${SHOP}), name: 'b', register: () => JSON.parse('') };`,
    'modules/open/mcp/a.js': renderToolFile('open'),
    'modules/shop/mcp/all-tools.js': `module.exports = require(${SHOP.replace('mcp.js', 'tools.js')});`,
    'modules/shop/mcp/provider.js': `module.exports = require(${SHOP});`,
  });
  const discover = { dirs: [project.resolvePath('modules')], cache: false };
  server = await serve({ auth: { tokens }, discover });
});

describe('an endpoint with discovery', () => {
  test.each(CLIENTS)('lists what each caller may use, to client %s', async (client) => {
    const listToolNames = async (caller) =>
      new Set(await (await server.connect({ client, ...caller })).toolNames());

    expect(await listToolNames(visitor)).toEqual(new Set(['open']));
    expect(await listToolNames(buyer)).toEqual(
      new Set(['open', 'shop_get_product', 'shop_search_products']),
    );
  });

  test('logs each excluded file and definition once', async () => {
    await server.call('open', {}, visitor);
    await server.call('open', {}, visitor);

    expect(server.logger.lines.filter((line) => line.includes('MCP_DISCOVER'))).toEqual([
      expect.stringMatching(/broken.mcp.a\.js is not served: No database/),
      expect.stringMatching(/"refund" .* may belong to the provider that failed/),
      ...Array(3).fill(expect.stringMatching(/all-tools\.js exports is not served on its own/)),
    ]);
  });
});

describe('the example provider', () => {
  test('paginates its search, and omits the purchase cost', async () => {
    const search = async (args) =>
      (await server.call('shop_search_products', { ...GARDEN, ...args }, buyer)).structuredContent;

    const first = await search({ limit: 2 });

    expect(first).toMatchObject({ products: [{ sku: 'G-100' }, { sku: 'G-200' }], total: 3 });
    expect(await search({ offset: first.nextOffset })).toEqual({
      products: [{ sku: 'G-300', name: 'Watering can', priceCents: 3600 }],
      total: 3,
    });
  });

  test.each([
    [{ sku: 'G-100' }, /project/],
    [{ ...GARDEN, sku: 'K-100' }, /Find one with shop_search_products/],
    [{ ...GARDEN, sku: 'G-100', color: 'red' }, /color/],
  ])('reports the error in %j', async (args, message) => {
    const result = await server.call('shop_get_product', args, buyer);

    expect(result.isError).toBe(true);
    expect(getResultText(result)).toMatch(message);
  });

  test('serves its resource and its prompt', async () => {
    const client = await server.connect(buyer);

    const { contents } = await client.readResource({ uri: 'shop://returns/de' });
    const { messages } = await client.getPrompt({
      name: 'shop_describe_product',
      arguments: { project: 'garden', sku: 'G-100' },
    });

    expect(contents[0].text).toContain('Rückgabe');
    expect(messages[0].content.text).toContain('shop_get_product');
  });
});
