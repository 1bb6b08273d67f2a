const apicache = require('apicache');
const cookieSession = require('cookie-session');
const csurf = require('csurf');
const { mcpAuth, mcpEndpoint, unlessMcp } = require('express-mcp-endpoint');
const session = require('express-session');
const { Passport } = require('passport');
const supertest = require('supertest');
const vhost = require('vhost');
const { EXPRESS } = require('../support/express');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { getResultText, rpc, serve, TOKEN } = require('../support/mcp');
const { expose, tool } = require('./harness');

describe.each(EXPRESS)('the injected request on %s', (_, express) => {
  let app;
  let store;
  beforeEach(() => {
    app = express().set('env', 'test');
    store = new session.MemoryStore();
  });
  const createSession = () =>
    session({ store, secret: 's', resave: true, saveUninitialized: true });

  it.each([false, true, 1, 'loopback'])(
    'has the forwarding headers and derived values of a direct request, with trust proxy %j',
    async (trustProxy) => {
      const headers = {
        forwarded: 'for=203.0.113.9',
        'x-forwarded-for': '203.0.113.9, 198.51.100.2',
        'x-forwarded-proto': 'https',
        'x-forwarded-host': 'shop.test:8443',
        'x-forwarded-prefix': '/shop',
        'x-real-ip': '203.0.113.9',
      };
      const describeRequest = (req, res) => {
        const { ip, ips, protocol, hostname, socket } = req;
        const values = ['host', ...Object.keys(headers)].map((name) => req.get(name));
        res.json({ ip, ips, protocol, hostname, peer: socket.remoteAddress, values });
      };
      const routes = (host) =>
        host.set('trust proxy', trustProxy).get('/x', tool('x'), describeRequest);
      const server = await serve({ framework: express, routes });
      const { body } = await supertest(server.origin).get('/x').set(headers);
      expect((await server.call('x', {}, { headers })).structuredContent).toEqual(body);
    },
  );

  it.each([
    ['actAs', { actAs: () => ({ user: 'ada' }) }],
    ['forwardHeaders', { forwardHeaders: ['x-user'] }],
  ])('is skipped by a cache for anonymous requests, with %s', async (_, options) => {
    const cache = apicache.newInstance();
    const routes = (host) =>
      host
        .use(cache.middleware('1 minute', (req) => !req.headers.cookie))
        .get('/me', tool('me'), (req, res) => {
          res.json({ user: req.user ?? req.get('x-user'), control: req.get('cache-control') });
        });
    const server = await serve({ framework: express, routes, ...options });
    const result = await server.call('me', {}, { headers: { 'x-user': 'ada' } });
    const { body } = await supertest(server.origin).get('/me');
    cache.clear('/me');
    expect([result.structuredContent, body]).toEqual([{ user: 'ada', control: 'no-store' }, {}]);
  });

  it.each([
    ['leaves it unused', (_req, done) => done()],
    ['changes it', (req, done) => done((req.session.count = 1))],
    ['saves it', (req, done) => req.session.save(done)],
    ['regenerates it', (req, done) => req.session.regenerate(done)],
    ['destroys it', (req, done) => req.session.destroy(done)],
  ])('stores no session when the handler %s', async (_, useSession) => {
    app
      .use(createSession())
      .post('/x', tool('x'), (req, res) => useSession(req, () => res.json(1)));
    expect(await expose(app).call('x')).toBe(1);
    expect(await expose(app, { actAs: () => ({ session: { userId: 7 } }) }).call('x')).toBe(1);
    expect(Object.keys(store.sessions)).toEqual([]);
  });

  it('updates the existing session of a forwarded cookie', async () => {
    const count = (req, res) =>
      res.json({ count: (req.session.count = (req.session.count ?? 0) + 1) });
    const routes = (host) => host.use(createSession()).post('/x', tool('x'), count);
    const server = await serve({ framework: express, routes, forwardHeaders: ['cookie'] });
    const [cookie] = (await supertest(server.origin).post('/x')).headers['set-cookie'][0].split(
      ';',
    );
    await server.call('x', {}, { headers: { cookie } });
    await supertest(server.origin).post('/x').set({ cookie }).expect({ count: 3 });
  });

  it.each([
    ['express-session', createSession],
    ['cookie-session', () => cookieSession({ secret: 's' })],
    ['no session middleware', () => (_req, _res, next) => next()],
  ])('has a copy of the session from actAs, with %s', async (_, createMiddleware) => {
    const data = { userId: 7, cart: [] };
    app.use(createMiddleware()).get('/x', tool('x'), ({ session: { userId, cart } }, res) => {
      res.json([userId, cart.push('book')]);
    });
    const mcp = expose(app, { actAs: () => ({ session: data }) });
    expect([await mcp.call('x'), await mcp.call('x')]).toEqual([
      [7, 1],
      [7, 1],
    ]);
  });

  it('lets passport load the user of the session from actAs', async () => {
    const passport = new Passport();
    passport.deserializeUser((id, done) => done(null, { id }));
    app
      .use(createSession(), passport.session())
      .get('/x', tool('x'), (req, res) => res.json(req.user));
    const actAs = () => ({ session: { passport: { user: 7 } } });
    expect(await expose(app, { actAs }).call('x')).toEqual({ id: 7 });
  });

  it('has the properties from actAs, which receives the MCP request and the name', async () => {
    const actAs = (_principal, { req, name }) => ({
      properties: { tenant: req.headers['x-tenant'], name },
    });
    const routes = (host) =>
      host.get('/x', tool('x'), ({ tenant, name }, res) => res.json({ tenant, name }));
    const server = await serve({ framework: express, routes, actAs });
    const result = await server.call('x', {}, { headers: { 'x-tenant': 'acme' } });
    expect(result.structuredContent).toEqual({ tenant: 'acme', name: 'x' });
  });

  it('is not sent if the session and properties from actAs have no value', async () => {
    app.get('/x', tool('x'), (_req, res) => res.json(1));
    const actAs = () => ({ session: { userId: undefined }, properties: { auth: null } });
    await expect(expose(app, { actAs }).call('x')).rejects.toThrow('no account');
  });

  it('has req.csrfToken() when unlessMcp skips csurf', async () => {
    app.use(createSession(), unlessMcp(csurf()), (req, res, next) => {
      res.locals.token = req.csrfToken();
      next();
    });
    app.post('/x', tool('x'), (_req, res) => res.json(res.locals));
    expect(await expose(app).call('x')).toEqual({ token: '' });
    await supertest(app).post('/x').expect(403);
  });

  describe('for an endpoint in an inner app', () => {
    async function callThrough(mountInner, path, innerMountPath = '/') {
      const logger = memoryLogger();
      const inner = express().use(
        innerMountPath,
        mcpAuth({ token: TOKEN }),
        mcpEndpoint({ logger }),
      );
      inner.get('/x/:id', tool('x'), (req, res) => res.json([req.tenant, req.originalUrl]));
      app.use((req, _res, next) => next(void (req.tenant = 'acme')));
      mountInner(inner);
      const { body } = await supertest(await listen(app))
        .post(path)
        .set({ host: 'api.test' })
        .auth(TOKEN, { type: 'bearer' })
        .send(rpc('tools/call', { name: 'x', arguments: { id: 1 } }));
      return getResultText(body.result) + logger.text();
    }
    const mountOnRouter = (inner) => app.use(express.Router().use('/v1', inner));

    it.each([
      ['vhost', (inner) => app.use(vhost('api.test', inner)), '/mcp', '/', '/x/1'],
      ['a router', mountOnRouter, '/v1/mcp', '/', '/v1/x/1'],
      ['a router, with a mounted endpoint', mountOnRouter, '/v1/ai/mcp', '/ai', '/v1/x/1'],
    ])(
      "passes through the outer app's middleware under %s",
      async (_, mountInner, path, innerMountPath, url) => {
        expect(await callThrough(mountInner, path, innerMountPath)).toBe(`["acme","${url}"]`);
      },
    );

    it('fails with the fix if the outer app changes the URL', async () => {
      const mountInner = (inner) =>
        app.use((req, res) => inner(Object.assign(req, { url: '/mcp' }), res));
      expect(await callThrough(mountInner, '/other')).toContain('outerApp.use(path, innerApp)');
    });
  });
});
