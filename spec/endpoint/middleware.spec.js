const { SUPPORTED_PROTOCOL_VERSIONS } = require('@modelcontextprotocol/server');
const connect = require('connect');
const express = require('express');
const { defineTool, mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { VERSIONS } = require('../../lib/transport/versions');
const { EXPRESS } = require('../support/express');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { CLIENTS, TOKEN, modern, rpc, serve, getResultText, ...mcp } = require('../support/mcp');

const tool = (name, options) => mcpTool({ name, description: `The tool ${name}.`, ...options });
const addHelloRoute = (app) =>
  app.get('/hello/:who', tool('hello'), (req, res) => res.json({ hello: req.params.who }));

describe.each(EXPRESS)('on %s', (_name, framework) => {
  test.each(CLIENTS)('the %s client lists and calls a route', async (kind) => {
    const client = await (
      await serve({ framework, routes: addHelloRoute })
    ).connect({ client: kind });
    expect(await client.toolNames()).toEqual(['hello']);
    expect(await client.call('hello', { who: 'é/1' })).toMatchObject({
      content: [{ type: 'text', text: '{"hello":"é/1"}' }],
      structuredContent: { hello: 'é/1' },
    });
  });

  test.each(['/mcp', '/mcp/', '/MCP', '/mcp?x=1'])('serves the endpoint at %s', async (path) => {
    const { origin } = await serve({ framework });
    const post = () => supertest(origin).post(path).send(rpc('ping'));
    await post().expect(401);
    await post().auth(TOKEN, { type: 'bearer' }).expect(200, { jsonrpc: '2.0', id: 1, result: {} });
  });

  test.each(['/mcpx', '/mcp/more', '/'])(
    'passes %s to the next middleware with its body unread',
    async (path) => {
      const routes = (app) => app.use(framework.json(), (req, res) => res.json(req.body));
      const { origin } = await serve({ framework, routes });
      await supertest(origin).post(path).send({ a: 1 }).expect(200, { a: 1 });
    },
  );

  test('exposes the routes of the root app when mounted in a sub-app', async () => {
    const app = framework();
    app.use('/api', framework().use(mcpAuth({ token: TOKEN }), mcpEndpoint()));
    addHelloRoute(app);
    const client = await mcp.connect(`${await listen(app)}/api/mcp`);
    expect(getResultText(await client.call('hello', { who: 'x' }))).toBe('{"hello":"x"}');
  });
});

test('serves the routes option on Connect', async () => {
  const app = connect();
  const routes = [{ method: 'GET', path: '/time', name: 'time', description: 'The time.' }];
  app.use(mcpAuth({ token: TOKEN }));
  app.use(mcpEndpoint({ app, routes }));
  app.use('/time', (req, res) => res.end('noon'));
  const client = await mcp.connect(`${await listen(app)}/mcp`);
  expect(getResultText(await client.call('time'))).toBe('noon');
});

test('responds 401 and logs MCP_NO_AUTH without mcpAuth()', async () => {
  const logger = memoryLogger();
  const app = express().use(mcpEndpoint({ logger }));
  await supertest(app)
    .post('/mcp')
    .send(rpc('ping'))
    .expect(401)
    .expect('www-authenticate', /Bearer/);
  expect(logger.text()).toMatch(/MCP_NO_AUTH.*mcpAuth\(\)/);
});

test('rejects a subrequest to the endpoint itself', async () => {
  const handler = (_args, call) =>
    call.request({ method: 'POST', path: '/mcp', body: rpc('ping') });
  const tools = [defineTool({ name: 'loop', description: 'Loops.', handler })];
  const { call } = await serve({ auth: { allowAnonymous: true }, tools });
  expect(await call('loop')).toMatchObject({ isError: true });
});

describe('server information', () => {
  test.each(CLIENTS)('is sent to the %s client', async (kind) => {
    const server = await serve({ name: 'shop', version: '2.1.0', instructions: 'Search first.' });
    const client = await server.connect({ client: kind });
    expect(client.getServerVersion()).toMatchObject({ name: 'shop', version: '2.1.0' });
    expect(client.getInstructions()).toBe('Search first.');
  });

  test('comes from package.json by default', async () => {
    const { name, version } = require('../../package.json');
    expect((await (await serve()).connect()).getServerVersion()).toEqual({ name, version });
  });
});

describe('protocolVersions', () => {
  test("supports exactly the SDK's protocol versions", () => {
    expect(VERSIONS).toEqual(['2026-07-28', ...SUPPORTED_PROTOCOL_VERSIONS]);
  });

  test('rejects 2025 clients when only 2026 is enabled', async () => {
    const server = await serve({ protocolVersions: ['2026-07-28'], routes: addHelloRoute });
    await expect(server.connect({ client: '1.x' })).rejects.toThrow(/Unsupported protocol version/);
    expect(await (await server.connect()).toolNames()).toEqual(['hello']);
  });

  test('makes a negotiating client fall back when only 2025 is enabled', async () => {
    const server = await serve({ protocolVersions: ['2025-06-18'], routes: addHelloRoute });
    const { body, headers } = modern('tools/list');
    const response = await server.post(body, { headers }).expect(400);
    expect(response.body.error.data.supported).toEqual(['2025-06-18']);
    const client = await server.connect();
    expect(client.getNegotiatedProtocolVersion()).toBe('2025-06-18');
    expect(await client.toolNames()).toEqual(['hello']);
  });
});

describe('the injected request', () => {
  const routes = (app) =>
    app.get('/me', tool('me'), ({ ip, protocol, headers }, res) =>
      res.json({ ip, protocol, headers }),
    );
  const headers = {
    cookie: 'sid=1',
    'x-tenant': 'acme',
    'x-forwarded-for': '203.0.113.9',
    'x-forwarded-proto': 'https',
    'x-forwarded-host': 'api.example.com:8443',
  };

  test("has none of the client's headers by default", async () => {
    const received = (await (await serve({ routes })).call('me', {}, { headers }))
      .structuredContent;
    expect(received).toMatchObject({ ip: '127.0.0.1', protocol: 'http' });
    expect(received.headers.host).toMatch(/^127\.0\.0\.1:/);
    expect(JSON.stringify(received)).not.toMatch(new RegExp(`${TOKEN}|sid=1|acme`));
  });

  test("has the client's address, protocol and host with trust proxy", async () => {
    const server = await serve({ routes });
    server.app.set('trust proxy', 1);
    expect((await server.call('me', {}, { headers })).structuredContent).toMatchObject({
      ip: '203.0.113.9',
      protocol: 'https',
      headers: { 'x-forwarded-host': 'api.example.com:8443' },
    });
  });

  test('has the headers in forwardHeaders, matched case-insensitively', async () => {
    const server = await serve({
      routes,
      forwardHeaders: ['X-Tenant', 'Authorization'],
      redact: false,
    });
    expect((await server.call('me', {}, { headers })).structuredContent.headers).toMatchObject({
      'x-tenant': 'acme',
      authorization: `Bearer ${TOKEN}`,
    });
  });
});

test.each([
  [{ timeout: 5 }, /no option "timeout"/],
  [{ path: 'mcp' }, /"path" must be/],
  [{ timeoutMs: 0 }, /"timeoutMs" must be/],
  [{ protocolVersions: ['2020-01-01'] }, /"protocolVersions" must be/],
  [{ rateLimit: { max: 5 } }, /no option "max"/],
  [{ rateLimit: true }, /"rateLimit" must be/],
  [{ sessions: { ttl: 5 } }, /no option "ttl"/],
  [{ forwardHeaders: ['Content-Length'] }, /"forwardHeaders" must be/],
  [{ forwardHeaders: ['X-HTTP-Method-Override'] }, /"forwardHeaders" must be/],
  [{ confirmations: { key: 'k'.repeat(32) } }, /Replace it with "store"/],
  [{ store: { consume() {} } }, /"store" must be a store/],
  [{ tools: [{ name: 'a' }] }, /"description" must be/],
])('throws for the invalid options %j', (options, message) => {
  expect(() => mcpEndpoint(options)).toThrow(message);
});

test('treats an undefined option as absent', async () => {
  const { post } = await serve({ path: undefined, timeoutMs: undefined, rateLimit: undefined });
  await post(rpc('ping')).expect(200);
});
