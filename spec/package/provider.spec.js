const fs = require('node:fs');
const path = require('node:path');
const { Client } = require('@modelcontextprotocol/client');
const { StdioClientTransport } = require('@modelcontextprotocol/client/stdio');
const { devDependencies } = require('../../package.json');
const { ROOT, createConsumer, packSnapshot, createSnapshot } = require('./workspace');

jest.setTimeout(10 * 60_000);

const APP_SOURCE = `
  const { mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
  module.exports = require('express')().use(mcpAuth(), mcpEndpoint({ discover: { packages: true } }));`;
const PRODUCT_ARGUMENTS = { project: 'garden', lang: 'de', sku: 'G-100' };

let consumer;
const clients = [];

/** Starts the app as a desktop client does, from a working directory outside the project. */
async function connect(...scopes) {
  const client = new Client({ name: 'test', version: '1.0.0' });
  const transport = new StdioClientTransport({
    command: path.join(consumer.directory, 'node_modules/.bin/express-mcp-endpoint'),
    args: [
      'serve',
      path.join(consumer.directory, 'shop.js'),
      ...scopes.flatMap((scope) => ['--scope', scope]),
    ],
    cwd: path.dirname(consumer.directory),
  });
  clients.push(client);
  await client.connect(transport);
  return client;
}

async function listOperationNames(client) {
  const { tools } = await client.listTools();
  const { resourceTemplates } = await client.listResourceTemplates();
  const { prompts } = await client.listPrompts();
  return new Set([...tools, ...resourceTemplates, ...prompts].map(({ name }) => name));
}

beforeAll(() => {
  consumer = createConsumer({ express: devDependencies.express });
  const provider = consumer.npm('pack', path.join(ROOT, 'fixtures/shop-provider')).trim();
  consumer.npm('install', packSnapshot(createSnapshot()), `./${provider}`);
  fs.writeFileSync(path.join(consumer.directory, 'shop.js'), APP_SOURCE);
});

afterEach(() => Promise.all(clients.splice(0).map((client) => client.close())));

describe('the example provider, packed and installed', () => {
  test('lists nothing for a principal without its scope', async () => {
    const client = await connect('shop.prices');

    expect(await listOperationNames(client)).toEqual(new Set());
    await expect(
      client.callTool({ name: 'shop_get_product', arguments: PRODUCT_ARGUMENTS }),
    ).rejects.toThrow(/unknown|not found/i);
  });

  test('serves a principal that has its scope', async () => {
    const client = await connect('shop.mcp');

    const product = await client.callTool({
      name: 'shop_get_product',
      arguments: PRODUCT_ARGUMENTS,
    });

    expect(product.structuredContent).toEqual({
      sku: 'G-100',
      name: 'Handschaufel',
      priceCents: 2900,
    });
    expect(await listOperationNames(client)).toEqual(
      new Set([
        'shop_describe_product',
        'shop_get_product',
        'shop_returns_policy',
        'shop_search_products',
      ]),
    );
  });

  test('allows a write for a principal that also has the write scope', async () => {
    const client = await connect('shop.mcp', 'shop.prices');

    await client.callTool({
      name: 'shop_set_price',
      arguments: { ...PRODUCT_ARGUMENTS, priceCents: 3100 },
    });

    const product = await client.callTool({
      name: 'shop_get_product',
      arguments: PRODUCT_ARGUMENTS,
    });
    expect(product.structuredContent.priceCents).toBe(3100);
  });

  test('passes the check command', () => {
    const command = 'node_modules/express-mcp-endpoint/dist/cli/main.js';

    expect(consumer.node(command, 'check', 'shop.js')).not.toMatch(/MCP_/);
  });
});
