const connect = require('connect');
const express5 = require('express');
const Router22 = require('router22');
const { findMiddleware, mcpResource, getRootApp } = require('../../lib/express');
const { EXPRESS } = require('../support/express');
const { echo, expose, tool } = require('./harness');

const matchDiagnostic = (code, text = '') => [{ code, message: expect.stringContaining(text) }];

describe.each(EXPRESS)('router scan on %s', (_, express) => {
  const isExpress5 = express === express5;
  let app;
  let mcp;
  beforeEach(() => {
    app = express();
    mcp = expose(app);
  });

  it('traverses routers, sub-apps and mount parameters', async () => {
    const router = express.Router({ mergeParams: true }).get('/posts/:id', tool('post'), echo);
    app.use(
      '/api/v1.0',
      express().use('/orgs/:org/', express.Router({ mergeParams: true }).use(router)),
    );

    expect(mcp.listOrigins()).toEqual(['GET /api/v1.0/orgs/:org/posts/:id']);
    expect((await mcp.call('post', { org: 'a b', id: 5 })).params).toEqual({ org: 'a b', id: '5' });
  });

  it('finds a sub-app that is mounted on a router', () => {
    app.use('/a', express.Router().use('/b', express().get('/', tool('inner'), echo)));
    expect(mcp.listOrigins()).toEqual(['GET /a/b']);
  });

  it('runs no middleware of a sub-app during the scan', async () => {
    const spy = jest.fn();
    const subApp = express().set('query parser', spy);
    subApp.use(spy, (_error, _req, _res, _next) => spy());
    app.use('/sub', subApp.get('/x', tool('x'), echo), spy);

    expect(mcp.listOrigins()).toEqual(['GET /sub/x']);
    await new Promise(setImmediate);
    expect(spy).not.toHaveBeenCalled();
  });

  it.each([
    ['/:from-:to', '/:from-:to', { from: 'a', to: 'b' }, '/a-b'],
    ['/f/:name.:ext', '/f/:name.:ext', { name: 'a', ext: 'md' }, '/f/a.md'],
    ['/v:version', '/v:version', { version: 2 }, '/v2'],
    ['/a.:b?', '/a{.:b}', {}, '/a'],
    ['/a/:b?', '/a{/:b}', { b: 'c' }, '/a/c'],
    ['/a/:n(\\d+)', '/a/:n', { n: 7 }, '/a/7'],
    ['/a/:kind(new|old)', '/a/:kind', { kind: 'old' }, '/a/old'],
    [['/one/:id', '/two/:id'], ['/one/:id', '/two/:id'], { id: 1 }, '/one/1'],
  ])(
    'parses %j as a route path and as a mount path',
    async (express4Path, express5Path, args, url) => {
      const path = isExpress5 ? express5Path : express4Path;
      app.use(path, express.Router().get('/in/ner', tool('mounted'), echo));
      app.get(path, tool('route'), echo);

      expect((await mcp.call('route', args)).url).toBe(url);
      expect((await mcp.call('mounted', args)).url).toBe(`${url}/in/ner`);
    },
  );

  it.each(
    isExpress5
      ? [['/f/*rest', 'rest']]
      : [
          ['/f/*', '0'],
          ['/f/:rest(*)', 'rest'],
        ],
  )('lets the wildcard of %s span segments', async (path, name) => {
    app.get(path, tool('file'), echo);
    expect((await mcp.call('file', { [name]: 'a b/c' })).url).toBe('/f/a%20b/c');
  });

  it('creates separate arguments for two parameters with the same name', async () => {
    app.use('/users/:id', express.Router().get('/posts/:id', tool('post'), echo));
    expect((await mcp.call('post', { users_id: 1, id: 2 })).url).toBe('/users/1/posts/2');
  });

  it('distinguishes the methods of app.route(), and infers their annotation hints', () => {
    const route = app.route('/item');
    route.get(tool('read'), echo).post(tool('add'), echo);
    route.put(tool('set', { annotations: { idempotentHint: false } }), echo);
    route.delete(tool('drop', { scopes: [] }), echo);

    expect(
      mcp.routes.listOperations().operations.map((it) => [it.origin, it.options.annotations]),
    ).toEqual([
      ['GET /item', { readOnlyHint: true }],
      ['POST /item', undefined],
      ['PUT /item', { idempotentHint: false }],
      ['DELETE /item', { idempotentHint: true }],
    ]);
  });

  it('uses the method and path options when they cannot be inferred', async () => {
    const sharedRouter = express.Router().get('/x', tool('twice', { path: '/b/x' }), echo);
    app.use('/a', sharedRouter).use('/b', sharedRouter);
    app.all('/any', tool('any', { method: 'patch' }), echo);
    app.use(/^\/v\d+/, express.Router().get('/:id', tool('regexp', { path: '/v2/:id' }), echo));
    app.get(/^\/n\/(\d+)$/, tool('numbered', { path: '/n/:n' }), echo);

    expect(mcp.listOrigins()).toEqual(['GET /b/x', 'PATCH /any', 'GET /v2/:id', 'GET /n/:n']);
    expect((await mcp.call('regexp', { id: 'k' })).url).toBe('/v2/k');
    expect((await mcp.call('numbered', { n: 4 })).params).toEqual({ 0: '4' });
    await expect(mcp.prepare('numbered', { n: 'x' })).rejects.toThrow('would not receive');
  });

  it.each([
    ['MCP_UNKNOWN_METHOD', 'a "method"', () => app.all('/x', tool('t'), echo)],
    ['MCP_UNKNOWN_METHOD', 'PUT', () => app.get('/x', tool('t', { method: 'PUT' }), echo)],
    ['MCP_UNKNOWN_PATH', 'regular expression', () => app.get(/^\/x$/, tool('t'), echo)],
    ['MCP_UNKNOWN_PATH', '"path"', () => app.use(/^\/v\d/, express().get('/x', tool('t'), echo))],
    ['MCP_UNKNOWN_PATH', '/y', () => app.get('/x', tool('t', { path: '/y' }), echo)],
    [
      'MCP_UNKNOWN_PATH',
      'Narrow',
      () => app.use(isExpress5 ? '/*all' : '/*', express().get('/x', tool('t'), echo)),
    ],
    ['MCP_UNREACHABLE', 'use()', () => app.use(tool('t'))],
    ['MCP_UNREACHABLE', 'Mount its router', () => express.Router().get('/x', tool('t'), echo)],
    ['MCP_NO_HANDLER', 'ahead', () => app.get('/x', echo, tool('t'))],
    ['MCP_UNGUARDED', 'scopes: []', () => app.delete('/x', tool('t'), echo)],
    ['MCP_BAD_OPTION', 'files', () => app.get('/x', tool('t', { files: ['f'] }), echo)],
    [
      'MCP_AMBIGUOUS_PATH',
      '/a/x and /b/x',
      () => {
        const router = express.Router().get('/x', tool('t'), echo);
        app.use('/a', router).use('/b', router);
      },
    ],
  ])(
    'excludes only the invalid tool, with %s and a message that contains %s',
    (code, text, addRoute) => {
      app.get('/fine', tool('fine'), echo);
      addRoute();
      expect(mcp.getDiagnostics('t')).toEqual(matchDiagnostic(code, text));
      expect(mcp.listOrigins()).toEqual(['GET /fine']);
    },
  );

  it('caches the operation list until a route is added at any depth', () => {
    const [router, subApp] = [express.Router(), express()];
    const route = app.use('/r', router).use('/s', subApp).route('/a');
    route.get(tool('first'), echo);
    const [routerAnnotation, subAppAnnotation] = [tool('nested'), tool('sub')];
    const snapshot = mcp.routes.listOperations();
    const { schema } = mcp.getOperation('first').getInput();
    express().get('/elsewhere', tool('elsewhere'), echo);
    expect(mcp.routes.listOperations()).toBe(snapshot);

    router.get('/b', routerAnnotation, echo);
    expect(mcp.listOrigins()).toContain('GET /r/b');
    subApp.get('/c', subAppAnnotation, echo);
    expect(mcp.listOrigins()).toContain('GET /s/c');
    route.post(tool('second'), echo);
    expect(mcp.listOrigins()).toContain('POST /a');
    expect(mcp.getDiagnostics('nested')).toEqual([]);
    expect(mcp.getOperation('first').getInput().schema).toBe(schema);
  });

  it('terminates on a router that is mounted inside itself', () => {
    const router = express.Router();
    app.use(router.use('/again', router).get('/x', tool('x', { path: '/x' }), echo));
    expect(mcp.listOrigins()).toEqual(['GET /x']);
  });

  it('exposes a resource whose URI variables are its arguments', async () => {
    const createResource = (name, uri) => mcpResource({ name, uri, description: 'A post.' });
    app.get('/posts/:id', createResource('post', 'blog://posts/{id}{?lang}'), echo);
    app.get('/pages/:id', createResource('page', 'blog://pages/{slug}'), echo);
    app.post('/posts', createResource('write', 'blog://write'), echo);

    expect((await mcp.call('post', { id: '1', lang: 'de' })).url).toBe('/posts/1?lang=de');
    expect(mcp.getDiagnostics('page')).toEqual(matchDiagnostic('MCP_URI_MISMATCH', '{id}'));
    expect(mcp.getDiagnostics('write')).toEqual(matchDiagnostic('MCP_UNKNOWN_METHOD', 'GET'));
  });

  it('resolves a routes entry to its route, skipping pass-through and catch-all routes', async () => {
    const createRouteEntry = (name, path) => ({ name, path, method: 'get', description: name });
    app.all('/api/users/:any', (_req, _res, next) => next());
    app.use('/api', express.Router().get('/users/:userId', echo));
    app.use('/health', (_req, res) => res.json({ up: true }));
    app.get(isExpress5 ? '/*all' : '*', echo);
    const routes = [
      createRouteEntry('user', '/api/users/{id}'),
      createRouteEntry('up', '/health'),
      createRouteEntry('typo', '/usrs'),
    ];
    mcp = expose(app, { routes });

    expect((await mcp.call('user', { id: 3 })).params).toEqual({ userId: '3' });
    expect(await mcp.call('up')).toEqual({ up: true });
    expect(mcp.getDiagnostics('typo')).toEqual(matchDiagnostic('MCP_NO_ROUTE', 'GET /usrs'));
  });

  it('finds a middleware, and lists the names of the preceding ones', () => {
    const createNamedMiddleware = (name) => ({ [name]: (_req, _res, next) => next() })[name];
    const target = createNamedMiddleware('target');
    app.use(createNamedMiddleware('session')).use('/other', createNamedMiddleware('elsewhere'));
    app.use(
      '/api',
      express().use(createNamedMiddleware('csrf'), target, createNamedMiddleware('after')),
    );

    const { handle, precedingNames } = findMiddleware(app, (fn) => fn === target);
    expect(handle).toBe(target);
    expect(precedingNames).toEqual(['session', 'csrf']);
    expect(findMiddleware(app, () => false)).toBeUndefined();
  });

  it('returns the root app from a nested sub-app', async () => {
    const inner = express().get('/x', tool('x'), (req, res) => res.json(getRootApp(req) === app));
    app.use(express().use(inner));
    expect(await mcp.call('x')).toBe(true);
    expect(getRootApp({})).toBeUndefined();
  });
});

describe('router scan on router 2.2', () => {
  it('recommends the router update, and supports an explicit path', async () => {
    const inner = Router22().get('/a', tool('bare'), echo);
    inner.get('/b/:id', tool('stated', { path: '/api/b/:id' }), echo);
    const outer = Router22().use('/api', inner).get('/top/:id', tool('top'), echo);
    const mcp = expose(express5().use(outer));

    expect(mcp.getDiagnostics('bare')).toEqual(
      matchDiagnostic('MCP_OLD_ROUTER', 'npm update router'),
    );
    expect((await mcp.call('stated', { id: 1 })).params).toEqual({ id: '1' });
    expect((await mcp.call('top', { id: 2 })).params).toEqual({ id: '2' });
  });
});

describe('the routes option on Connect', () => {
  const app = connect();
  const createHandler = (type, body) => (req, res) => {
    res.setHeader('content-type', type).end(body ?? JSON.stringify({ url: req.originalUrl }));
  };
  app.use('/users', createHandler('application/json'));
  app.use('/login', createHandler('text/html', '<html>Sign in</html>'));
  const routes = ['/users/:id', '/users/all', '/login', '/missing'].map((path, index) => ({
    name: `t${index}`,
    description: path,
    method: 'GET',
    path,
  }));
  const mcp = expose(app, { routes });

  it('dispatches the request', async () => {
    expect(await mcp.call('t0', { id: 'a/b', q: [1, 2] })).toEqual({ url: '/users/a%2Fb?q=1&q=2' });
    expect(await mcp.call('t1')).toEqual({ url: '/users/all' });
  });

  it.each([
    ['a value that matches another entry', 't0', { id: 'ALL' }, 'Another route'],
    ['an HTML response', 't2', {}, 'HTML'],
    ['an error status', 't3', {}, '404'],
  ])('fails on %s', async (_, name, args, text) => {
    await expect(mcp.call(name, args)).rejects.toThrow(text);
  });

  it('finds a middleware', () => {
    const target = () => {};
    const host = connect()
      .use(function cookies() {})
      .use('/mcp', target);
    expect(findMiddleware(host, (fn) => fn === target).precedingNames).toEqual(['cookies']);
  });
});
