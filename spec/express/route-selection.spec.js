const { createProxyMiddleware } = require('http-proxy-middleware');
const { EXPRESS } = require('../support/express');
const { listen } = require('../support/listen');
const { createContext, echo, expose, tool } = require('./harness');

const callNext = (_req, _res, next) => next();
const createEntry = (method, path, options) => ({
  name: 't',
  description: 'T.',
  method,
  path,
  ...options,
});

describe.each(EXPRESS)('route selection on %s', (_, express) => {
  let app;
  beforeEach(() => {
    app = express().set('env', 'test');
  });
  const exposeEntry = (...args) => expose(app, { routes: [createEntry(...args)] });

  describe('several routes on one method and path', () => {
    const guard = (req, res, next) => (req.body.refuse ? res.json({ login: true }) : next());
    const create = (_req, res) => res.status(201).json({ created: true });
    beforeEach(() => app.use(express.json()));

    it('are one chain, whose last function is the handler', async () => {
      app.post('/cats', guard).use(express.Router().post('/cats/', callNext, create));
      const mcp = exposeEntry('POST', '/cats');
      expect(await mcp.call('t')).toEqual({ created: true });
      expect((await mcp.request({ method: 'POST', path: '/cats' })).status).toBe(201);
      await expect(mcp.call('t', { refuse: true })).rejects.toThrow('"guard" responded in place');
    });

    it("accept a response from the first with answeredBy: 'earlier'", async () => {
      app.post('/cats', guard).post('/cats', create);
      const mcp = exposeEntry('POST', '/cats', { answeredBy: 'earlier' });
      expect(await mcp.call('t', { refuse: true })).toEqual({ login: true });
    });

    it('end at a function that has no next parameter', async () => {
      app.post('/cats', create).post('/cats', echo);
      expect(await exposeEntry('POST', '/cats').call('t')).toEqual({ created: true });
    });

    it('end at the function in the handler option', async () => {
      const handler = (req, res, _next) => create(req, res);
      app.post('/cats', handler, callNext).post('/cats', echo);
      expect(await exposeEntry('POST', '/cats', { handler }).call('t')).toEqual({ created: true });
    });

    it('continue from a route that has a marker', async () => {
      app.post('/cats', tool('t'), callNext).post('/cats', guard, create);
      const mcp = expose(app);
      expect(await mcp.call('t')).toEqual({ created: true });
      await expect(mcp.call('t', { refuse: true })).rejects.toThrow('responded in place');
    });
  });

  describe('a proxy', () => {
    let target;
    beforeAll(async () => {
      target = await listen((req, res) =>
        res.setHeader('content-type', 'application/json').end(JSON.stringify({ url: req.url })),
      );
    });
    const MISSING = 404;

    it.each([
      ['nothing', () => {}],
      ['a 404 handler', () => app.use((_req, res) => res.sendStatus(MISSING))],
      ['a 404 error', () => app.use((_req, _res, next) => next({ status: MISSING }))],
    ])(
      'serves an entry with parameters under its mount, followed by %s',
      async (_, addFallback) => {
        app.use('/api', createProxyMiddleware({ target }));
        addFallback();
        const mcp = exposeEntry('GET', '/api/users/:id');
        expect(await mcp.call('t', { id: 'a/b' })).toEqual({ url: '/users/a%2Fb' });
      },
    );

    it.each([
      ['handler', (handler) => ({ handler })],
      ['answeredBy', () => ({ answeredBy: 'earlier' })],
    ])('serves an entry under a root mount, with %s', async (_, createOptions) => {
      const proxy = createProxyMiddleware({ target });
      app.use(callNext, proxy, (_req, res) => res.sendStatus(MISSING));
      const mcp = exposeEntry('POST', '/users/:id', createOptions(proxy));
      const context = createContext();
      expect(await mcp.call('t', { id: 7 }, context)).toEqual({ url: '/users/7' });
      expect(context.lifetime.writeCount).toBe(1);
    });

    it('is not confused with a guard that precedes it', async () => {
      const handler = createProxyMiddleware({ target });
      app.use('/api', (_req, res) => res.json({ login: true })).use(handler);
      const mcp = exposeEntry('GET', '/api/users', { handler });
      await expect(mcp.call('t')).rejects.toThrow('responded in place');
    });

    it('applies the access rule of each entry to its own path only', async () => {
      const handler = createProxyMiddleware({ target });
      app.use('/api', handler);
      const routes = [
        createEntry('GET', '/api/users/:id', { handler }),
        createEntry('GET', '/api/users/all', { handler, name: 'all', scopes: ['admin'] }),
      ];
      const mcp = expose(app, { routes });
      expect(await mcp.call('all')).toEqual({ url: '/users/all' });
      await expect(mcp.call('t', { id: 'ALL' })).rejects.toThrow('Another route');
      expect((await mcp.request({ path: '/api/users/7' }, [])).json).toEqual({ url: '/users/7' });
      await expect(mcp.request({ path: '/api/users/all' }, [])).rejects.toThrow('may not');
      const request = { path: '/api/:kind/all', params: { kind: 'users' } };
      await expect(mcp.request(request, [])).rejects.toThrow('Another route');
    });
  });

  it.each([
    ['router', () => express.Router()],
    ['sub-app', () => express()],
  ])('finds the route or middleware inside a %s that is the handler', async (_, createRouter) => {
    const handler = createRouter().get('/a/:id', echo).use(echo);
    app.use('/api', handler);
    expect(
      (await exposeEntry('GET', '/api/a/:id', { handler }).call('t', { id: 1 })).params,
    ).toEqual({ id: '1' });
    expect((await exposeEntry('GET', '/api/b', { handler }).call('t')).url).toBe('/api/b');
  });

  it('withholds an entry whose handler is not mounted on its path', () => {
    app.use('/other', echo);
    expect(exposeEntry('GET', '/api', { handler: echo }).getDiagnostics('t')).toEqual([
      { code: 'MCP_NO_ROUTE', message: expect.stringContaining('"handler" is not mounted') },
    ]);
  });

  describe('a mounted guard that only the handler follows', () => {
    const guard = (req, res, next) => (req.query.refuse ? res.json({ login: true }) : next());
    beforeEach(() => app.use('/api', guard).use(echo));

    it('is reported with the advice to set handler', async () => {
      const mcp = exposeEntry('GET', '/api/users');
      await expect(mcp.call('t')).rejects.toThrow('had called next()');
      expect(mcp.logger.text()).toContain('Set "handler"');
      expect(mcp.logger.text()).not.toContain('answeredBy');
    });

    it.each([[{ answeredBy: 'later' }], [{ handler: echo }]])(
      'does not yield a success with %p',
      async (options) => {
        const mcp = exposeEntry('GET', '/api/users', options);
        expect((await mcp.call('t')).url).toBe('/api/users');
        await expect(mcp.call('t', { refuse: 1 })).rejects.toThrow('"guard" responded in place');
      },
    );

    it('may respond if it is named as the handler', async () => {
      const mcp = exposeEntry('GET', '/api/users', { handler: guard, answeredBy: 'later' });
      expect(await mcp.call('t', { refuse: 1 })).toEqual({ login: true });
    });
  });

  it('stops a write that the mounted middleware passes on', async () => {
    const write = jest.fn();
    app.use('/api', callNext).use((_req, res) => res.json(write()));
    await expect(exposeEntry('POST', '/api/pay').call('t')).rejects.toThrow(
      'did not serve the request',
    );
    expect(write).not.toHaveBeenCalled();
  });
});
