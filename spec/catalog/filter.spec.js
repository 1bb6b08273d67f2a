const supertest = require('supertest');
const { mcpTool } = require('express-mcp-endpoint');
const { CLIENTS, TOKEN, connect, getResultText, rpc, serve } = require('../support/mcp');

const ROUTES = [
  { name: 'list_orders', tags: ['Orders'] },
  { name: 'create_order', tags: ['Orders'], method: 'post' },
  { name: 'list_users', tags: ['users'] },
  { name: 'get_status' },
  { name: 'list_salaries', tags: ['payroll'], scopes: ['admin'] },
];

function addRoutes(app) {
  for (const { method = 'get', name, ...options } of ROUTES) {
    const tool = mcpTool({ name, description: name.replace('_', ' '), ...options });
    app[method](`/${name}`, tool, (req, res) => res.send(name));
  }
}

const postTo = ({ origin }, query, body, headers = {}) =>
  supertest(origin).post(`/mcp${query}`).auth(TOKEN, { type: 'bearer' }).set(headers).send(body);

describe('the URL of a connection', () => {
  let server;
  beforeAll(async () => (server = await serve({ routes: addRoutes, sessions: true })));

  test.each([
    ['?tags=orders', ['list_orders', 'create_order']],
    ['?tags=ORDERS,%20users,', ['list_orders', 'create_order', 'list_users']],
    ['/?tag=orders&tag=users&readonly=true', ['list_orders', 'list_users']],
    ['?readOnly=True', ['list_orders', 'list_users', 'get_status']],
    ['?read-only&readonly=false', ['list_orders', 'list_users', 'get_status']],
    ['?readonly=false&gateway=1', ['list_orders', 'create_order', 'list_users', 'get_status']],
    ['?tags=payroll', []],
  ])('%s lists %j', async (query, names) => {
    const { body } = await postTo(server, query, rpc('tools/list'));
    expect(body.result.tools.map(({ name }) => name)).toEqual(names);
  });

  test.each([
    ['?tags=order', 'Unknown tag "order". The tags are: orders, users.'],
    ['?tags=', 'Unknown tag "". The tags are: orders, users.'],
    ['?readonly=ture', 'The URL parameter "readonly" must be true or false, not "ture".'],
  ])('%s is a 400 that names only the tags of permitted tools', async (query, detail) => {
    const { status, body } = await postTo(server, query, rpc('tools/list'));
    expect([status, body.detail]).toEqual([400, detail]);
  });

  test.each(CLIENTS)('narrows the calls of the %s client', async (kind) => {
    const client = await connect(`${server.url}?tags=orders,payroll&readonly=true`, {
      client: kind,
    });
    expect(await client.toolNames()).toEqual(['list_orders']);
    expect(getResultText(await client.call('list_orders'))).toBe('list_orders');
    for (const name of ['create_order', 'list_users', 'list_salaries']) {
      await expect(client.call(name)).rejects.toThrow(`Unknown tool: ${name}`);
    }
  });

  test('still narrows a session whose later requests have another URL', async () => {
    const clientInfo = { name: 'spec', version: '1' };
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo };
    const opened = await postTo(server, '?readonly=true', rpc('initialize', params));
    const headers = { 'mcp-session-id': opened.headers['mcp-session-id'] };
    const { body } = await postTo(server, '?tags=orders', rpc('tools/list'), headers);
    expect(body.result.tools.map(({ name }) => name)).toEqual(['list_orders']);
  });
});

test('a filter narrows search and the calls through it', async () => {
  const { url } = await serve({ routes: addRoutes, search: true });
  const client = await connect(`${url}?readonly=true&tags=orders`);
  expect(await client.toolNames()).toEqual(['search_tools', 'call_read_tool']);
  const { structuredContent } = await client.call('search_tools', { query: 'list orders users' });
  expect(structuredContent).toMatchObject({ tools: [{ name: 'list_orders' }], total: 1 });
  const result = await client.call('call_read_tool', { name: 'list_users' });
  expect(getResultText(result)).toMatch(/^Unknown tool: list_users/);
  await expect(client.call('call_write_tool', { name: 'create_order' })).rejects.toThrow('Unknown');
});
