const { discoverOAuthProtectedResourceMetadata } = require('@modelcontextprotocol/client');
const { mcpTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { startIssuer } = require('../../support/issuer');
const { TOKEN, connect, modern, rpc, serve, waitUntil } = require('../../support/mcp');
const { TASKS_CAPABILITIES } = require('../../support/tasks');

const createTool = (name, options) => mcpTool({ name, description: name, ...options });
const sendPath = (req, res) => res.send(req.path);

describe('a URL filter with OAuth', () => {
  const QUERY = '?tags=orders&readonly=true';
  let issuer;
  let server;
  const post = (body) => supertest(server.origin).post(`/mcp${QUERY}`).send(body);
  const callTool = (name, scope) =>
    post(rpc('tools/call', { name })).auth(issuer.sign({ scope }), { type: 'bearer' });

  beforeAll(async () => {
    issuer = await startIssuer();
    server = await serve({
      auth: { oauth: issuer.options() },
      routes(app) {
        const getOptions = (tag) => ({ tags: [tag], scopes: [tag] });
        app.get('/orders', createTool('list_orders', getOptions('orders')), sendPath);
        app.post('/orders', createTool('create_order', getOptions('orders')), sendPath);
        app.get('/users', createTool('list_users', getOptions('users')), sendPath);
      },
    });
  });
  afterAll(() => issuer.close());

  test('leaves the query out of the challenge, and lets a client discover the metadata', async () => {
    const { status, headers } = await post(rpc('tools/list'));
    const metadata = await discoverOAuthProtectedResourceMetadata(server.url + QUERY);

    expect(status).toBe(401);
    expect(headers['www-authenticate']).toContain('/.well-known/oauth-protected-resource/mcp"');
    expect(metadata).toMatchObject({
      resource: issuer.audience,
      authorization_servers: [issuer.url],
    });
  });

  test('asks for the scopes of a tool that it keeps', async () => {
    const { status, headers } = await callTool('list_orders', 'other');

    expect(status).toBe(403);
    expect(headers['www-authenticate']).toMatch(/insufficient_scope.*scope="[^"]*orders/);
    expect((await callTool('list_orders', 'orders')).body.result.content[0].text).toBe('/orders');
  });

  test.each([
    ['create_order', 'other'],
    ['create_order', 'orders'],
    ['list_users', 'other'],
    ['list_users', 'users'],
  ])('treats %s as unknown with the scope "%s"', async (name, scope) => {
    const { status, body } = await callTool(name, scope);

    expect([status, body.error.message]).toEqual([200, `Unknown tool: ${name}`]);
  });
});

test('a URL filter hides the tasks of the tools that it leaves out', async () => {
  const { origin } = await serve({
    routes(app) {
      app.post('/exports', createTool('export', { tags: ['orders'], task: true }), () => {});
      app.get('/users', createTool('list_users', { tags: ['users'] }), sendPath);
    },
  });
  async function send(query, method, params) {
    const { body, headers } = modern(method, params, TASKS_CAPABILITIES);
    const request = supertest(origin).post(`/mcp${query}`).auth(TOKEN, { type: 'bearer' });
    return (await request.set({ 'mcp-name': params.taskId, ...headers }).send(body)).body;
  }
  const { taskId } = (await send('', 'tools/call', { name: 'export' })).result;

  for (const query of ['?readonly=true', '?tags=users']) {
    expect((await send(query, 'tools/call', { name: 'export' })).error.message).toMatch(/Unknown/);
    for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
      const { error } = await send(query, method, { taskId, inputResponses: {} });
      expect(error.message).toMatch(/not found|unknown/i);
    }
  }
  expect((await send('?tags=orders', 'tasks/get', { taskId })).result.status).toBe('working');
  expect((await send('?tags=orders', 'tasks/cancel', { taskId })).error).toBeUndefined();
});

test('a list that subscriptions/listen announces is still narrowed', async () => {
  const { app, url, post } = await serve({
    routes: (target) => target.get('/users', createTool('list_users'), sendPath),
  });
  const client = await connect(`${url}?readonly=true`);
  const notifications = client.collect('notifications/tools/list_changed');
  await client.listen({ toolsListChanged: true });

  app.post('/users', createTool('create_user'), sendPath);
  await post(rpc('tools/list'));
  await waitUntil(() => notifications.length > 0);

  expect(await client.toolNames()).toEqual(['list_users']);
  await expect(client.call('create_user')).rejects.toThrow('Unknown tool');
});
