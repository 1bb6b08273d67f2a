const connect = require('connect');
const { defineTool, mcpTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { middleware: createValidator } = require('express-openapi-validator');
const { mcpEndpoint } = require('express-mcp-endpoint');
const { findEndpoint } = require('../../lib/endpoint');
const { EXPRESS } = require('../support/express');
const { memoryLogger } = require('../support/logger');
const { getResultText, serve } = require('../support/mcp');

const ID = { name: 'id', in: 'path', required: true, schema: { type: 'string' } };
const responses = { 200: { description: 'OK' } };
const createDocument = (paths, rest) => ({
  openapi: '3.0.3',
  info: { title: 'Users', version: '1' },
  paths,
  ...rest,
});
const USER_PATHS = {
  '/users': {
    get: {
      operationId: 'users/list',
      summary: 'List users',
      description: 'Newest first.',
      tags: ['users'],
      responses,
    },
  },
  '/users/export': { get: { operationId: 'exportUsers', tags: ['admin'], responses } },
  '/users/{id}': { parameters: [ID], get: { operationId: 'getUser', deprecated: true, responses } },
};
const echo = (req, res) => res.json({ url: req.originalUrl });
const exposeAll = () => true;
const exposePublic = ({ tags }) => !tags.includes('admin');

async function inspect(options) {
  const server = await serve(options);
  const { tools, diagnostics } = await findEndpoint(server.app).inspect();
  const operations = Object.fromEntries(
    tools.map(({ listed, operation }) => [listed.name, operation]),
  );
  return { ...server, operations, names: Object.keys(operations), diagnostics };
}

describe.each(EXPRESS)('expose on %s', (_version, framework) => {
  it('offers each route without an annotation once, and serves those that it accepts', async () => {
    const expose = jest.fn(({ method }) => method === 'GET');
    const { names, call } = await inspect({
      framework,
      expose,
      routes(app) {
        app.get('/health', mcpTool({ name: 'check_health', description: 'Health.' }), echo);
        app.all('/api/posts', (_req, _res, next) => next());
        const router = framework.Router();
        router.get('/:id', (_req, _res, next) => next());
        router.route('/:id').get(echo).put(echo);
        app.use('/api/posts', router);
        app.get(framework.Route.prototype._handles_method ? '/*' : '/*rest', echo);
      },
    });
    const candidate = { path: '/api/posts/:id', tags: [], deprecated: false, documented: false };
    expect(expose.mock.calls.flat()).toEqual(
      ['GET', 'PUT'].map((method) => ({ method, ...candidate })),
    );
    expect(names).toEqual(['check_health', 'get_api_posts_by_id']);
    expect(getResultText(await call('get_api_posts_by_id', { id: '7' }))).toContain('/api/posts/7');
  });

  it.each([
    [
      'the rule excludes',
      { openapi: createDocument(USER_PATHS, { servers: [{ url: '/api' }] }) },
      [],
    ],
    [
      'has an access rule',
      {
        routes: [
          {
            method: 'GET',
            path: '/api/users/export',
            name: 'a',
            description: 'A.',
            scopes: ['admin'],
          },
        ],
      },
      ['a'],
    ],
  ])('offers no second path to a route that %s', async (_label, options, expectedNames) => {
    const app = framework();
    const expose = jest.fn(({ path, tags }) => path.endsWith('/export') && exposePublic({ tags }));
    app.use(mcpEndpoint({ logger: memoryLogger(), expose, ...options }));
    const router = framework.Router();
    router.route('/users/export').get(echo).head(echo);
    app.use('/api', router).use('/legacy', router);
    const { tools } = await findEndpoint(app).inspect();
    expect(tools.map(({ listed }) => listed.name)).toEqual(expectedNames);
  });

  it('treats a verb in the path or at the end of an operationId as destructive', async () => {
    const { names, diagnostics } = await inspect({
      framework,
      openapi: createDocument({ '/rpc': { post: { operationId: 'posts.delete', responses } } }),
      expose: ({ path }) => path !== '/purge' || { annotations: { destructiveHint: false } },
      routes(app) {
        for (const path of ['/a/:id/delete', '/b/remove/:id', '/deleted', '/purge'])
          app.get(path, echo);
        app.post('/rpc', echo);
      },
    });
    expect(names).toEqual(['get_deleted', 'get_purge']);
    expect(diagnostics.map(({ code }) => code)).toEqual(Array(3).fill('MCP_UNGUARDED'));
  });

  it('takes names, descriptions and tags from the document', async () => {
    const { operations } = await inspect({
      framework,
      openapi: createDocument(USER_PATHS, { servers: [{ url: '/v1' }, { url: '/v2' }] }),
      expose: exposePublic,
      routes(app) {
        const router = framework
          .Router()
          .get('/users', echo)
          .get('/users/export', echo)
          .get('/users/:key', echo);
        app.use('/v1', router).use('/v2', router);
      },
    });
    expect(Object.keys(operations)).toEqual(['users_list', 'getUser']);
    expect(operations.users_list).toMatchObject({
      path: '/v1/users',
      operationId: 'users/list',
      options: { description: 'List users. Newest first.', tags: ['users'] },
    });
    expect(operations.getUser.options.description).toBe('Deprecated. GET /v1/users/:key');
  });

  it('serves operations through a mounted middleware, but not one that the rule excludes', async () => {
    const { names, call } = await inspect({
      framework,
      openapi: createDocument(USER_PATHS, { servers: [{ url: 'https://example.com/api' }] }),
      expose: exposePublic,
      routes: (app) => app.use('/api', echo),
    });
    expect(names).toEqual(['users_list', 'getUser']);
    expect(getResultText(await call('getUser', { id: '7' }))).toContain('/api/users/7');
    for (const id of ['export', 'EXPORT']) {
      expect(getResultText(await call('getUser', { id }))).toContain('Nothing was sent');
    }
  });

  it("serves express-openapi-validator's operation handlers", async () => {
    const openapi = createDocument(USER_PATHS);
    const validator = createValidator({
      apiSpec: structuredClone(openapi),
      operationHandlers: { basePath: __dirname, resolver: () => echo },
    });
    const { names, call, diagnostics } = await inspect({
      framework,
      openapi,
      expose: () => ({ handler: validator.at(-1) }),
      routes: (app) => app.get('/health', echo).use(validator),
    });
    expect([names.length, diagnostics]).toEqual([4, []]);
    expect(getResultText(await call('getUser', { id: '7' }))).toBe('{"url":"/users/7"}');
    expect(getResultText(await call('get_health'))).toBe('{"url":"/health"}');
  });
});

describe('the result of expose', () => {
  const routes = (app) => app.get('/posts', echo);

  it.each([
    ['a promise', async () => true, 'synchronously'],
    ['a rejected promise', () => Promise.reject(new Error('down')), 'synchronously'],
    ['an array', ({ tags }) => tags, 'synchronously'],
    ['a string', () => 'yes', 'synchronously'],
    ['a misspelled option', () => ({ scope: ['a'] }), 'has no option "scope"'],
    ['another path', () => ({ path: '/admin' }), 'has no option "path"'],
    ['an exception', ({ operationId }) => operationId.length, "reading 'length'"],
  ])('exposes nothing if it is %s', async (_label, expose, cause) => {
    const { names, diagnostics } = await inspect({ expose, routes });
    expect(names).toEqual([]);
    expect(diagnostics).toEqual([
      { code: 'MCP_BAD_OPTION', message: expect.stringContaining(cause) },
    ]);
    expect(diagnostics[0].message).toContain('GET /posts');
  });

  it('overrides the defaults and restricts access', async () => {
    const expose = () => ({
      name: 'list_posts',
      description: undefined,
      tags: ['a'],
      roles: ['admin'],
    });
    const { operations, connect: connectClient } = await inspect({ expose, routes });
    expect(operations.list_posts.options).toMatchObject({ description: 'GET /posts', tags: ['a'] });
    expect(await (await connectClient()).toolNames()).toEqual([]);
  });

  it('does not expose a destructive route without an access rule', async () => {
    const { names, diagnostics } = await inspect({
      expose: exposeAll,
      routes: (app) => app.delete('/posts', echo),
    });
    expect([names, diagnostics[0].code]).toEqual([[], 'MCP_UNGUARDED']);
  });

  it('does not bypass the access rule of a marker that a wrapper hides', async () => {
    const marker = mcpTool({ name: 'list_secrets', description: 'Secrets.', roles: ['admin'] });
    const handler = jest.fn(echo);
    const { call } = await inspect({
      expose: exposeAll,
      routes: (app) => app.get('/secrets', (req, res, next) => marker(req, res, next), handler),
    });
    expect((await call('get_secrets')).isError).toBe(true);
    expect(handler).not.toHaveBeenCalled();
  });

  it('restricts call.request() too', async () => {
    const handler = (_args, { request }) => request({ path: '/posts' });
    const { call } = await inspect({
      expose: () => ({ roles: ['admin'] }),
      tools: [defineTool({ name: 'relay', description: 'Relay.', handler })],
      routes,
    });
    expect((await call('relay')).isError).toBe(true);
  });
});

describe('operations without a matching route', () => {
  const openapi = createDocument(USER_PATHS);

  it('are reported together, if the rule selects them', async () => {
    const { diagnostics } = await inspect({ openapi, expose: exposePublic });
    expect(diagnostics).toEqual([
      { code: 'MCP_NO_ROUTE', message: expect.stringContaining('GET /users, GET /users/{id}.') },
    ]);
  });

  it.each([
    ['expose', exposePublic, []],
    ['an annotation', undefined, [mcpTool({ name: 'export_users', description: 'Export.' })]],
  ])('under a prefix that servers omits are reported for %s', async (_label, expose, markers) => {
    const { names, diagnostics } = await inspect({
      openapi,
      expose,
      routes: (app) =>
        app
          .get('/api/users', echo)
          .get('/api/users/export', markers, echo)
          .get('/api/users/:id', echo),
    });
    expect(names).toEqual(expose ? [] : ['export_users']);
    expect(diagnostics.filter(({ code }) => code !== 'MCP_UNREACHABLE')).toEqual([
      { code: 'MCP_BAD_OPENAPI', message: expect.stringContaining('{ "url": "/api" }') },
    ]);
  });

  it('that are in another file disable the rule', async () => {
    const { names, diagnostics } = await inspect({
      openapi: createDocument({ '/admin': { $ref: 'admin.yaml' } }),
      expose: exposePublic,
      routes: (app) => app.get('/admin', echo),
    });
    expect(names).toEqual([]);
    expect(diagnostics).toEqual([
      { code: 'MCP_BAD_OPENAPI', message: expect.stringContaining('/admin') },
    ]);
  });

  it("are served by any middleware of the app with answeredBy: 'earlier'", async () => {
    const { call } = await inspect({
      openapi,
      expose: () => ({ answeredBy: 'earlier' }),
      routes: (app) => app.use(echo, (_req, res) => res.sendStatus(404)),
    });
    expect(getResultText(await call('getUser', { id: '7' }))).toBe('{"url":"/users/7"}');
  });

  it('are served by a Connect app', async () => {
    const app = connect();
    app.use(mcpEndpoint({ app, openapi, expose: exposePublic, logger: memoryLogger() }));
    app.use((req, res) => res.setHeader('content-type', 'text/plain').end(req.url));
    const client = await testClient(app);
    const getUser = async (id) =>
      getResultText(await client.callTool({ name: 'getUser', arguments: { id } }));
    expect(await getUser('7')).toBe('/users/7');
    expect(await getUser('export')).toContain('Nothing was sent');
    await client.close();
  });

  it('may have punctuation in their path and its variables', async () => {
    const parameters = [{ ...ID, name: 'job-id' }];
    const { call } = await inspect({
      openapi: createDocument({
        '/api/jobs/{job-id}:cancel': { get: { operationId: 'cancel', parameters } },
      }),
      expose: exposeAll,
      routes: (app) => app.use('/api', echo),
    });
    expect(getResultText(await call('cancel', { 'job-id': '7' }))).toContain('/api/jobs/7:cancel');
  });
});

it('gives a digest to each name that another tool has a better claim to', async () => {
  const operationIds = { '/a': 'x.y', '/b': 'x_y', '/c': 'same', '/d': 'same', '/e': 'stated' };
  const paths = Object.entries(operationIds).map(([path, operationId]) => [
    path,
    { get: { operationId } },
  ]);
  const { names } = await inspect({
    openapi: createDocument(Object.fromEntries(paths)),
    expose: exposeAll,
    routes(app) {
      app.get('/f', mcpTool({ name: 'stated', description: 'Stated.' }), echo);
      for (const path of Object.keys(operationIds)) app.get(path, echo);
    },
  });
  expect(new Set(names).size).toBe(6);
  expect(names.map((name) => name.replace(/_[\da-f]{6}$/, '#'))).toEqual([
    'stated',
    'x_y#',
    'x_y',
    'same#',
    'same#',
    'stated#',
  ]);
});
