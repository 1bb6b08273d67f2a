const { once } = require('node:events');
const session = require('express-session');
const { Passport } = require('passport');
const supertest = require('supertest');
const { getMcpCall, unlessMcp } = require('../../lib/express');
const { EXPRESS } = require('../support/express');
const { expose, createContext, tool } = require('./harness');

describe.each(EXPRESS)('caller identity on %s', (_, express) => {
  const actAs = async ({ subject }) => ({ user: { id: subject } });
  const sendIdentity = (req, res) =>
    res.json({ user: req.user ?? null, key: req.get('x-api-key') });
  let app;
  beforeEach(() => {
    app = express();
  });

  it('preserves req.user through passport, and does not store it in the session', async () => {
    const store = new session.MemoryStore();
    const passport = new Passport();
    app.use(session({ store, secret: 's', resave: false, saveUninitialized: true }));
    app.use(passport.initialize(), passport.session());
    app.use((req, res, next) => (req.isAuthenticated() ? next() : res.sendStatus(401)));
    app.get('/me', tool('me'), sendIdentity);

    expect(await expose(app, { actAs }).call('me')).toEqual({ user: { id: 'ada' } });
    expect(JSON.stringify(store.sessions)).not.toContain('ada');
    await supertest(app).get('/me').expect(401);
  });

  it.each([
    ['middleware that assigns undefined', (req) => (req.user = undefined), { id: 'ada' }],
    [
      'middleware that reads it and assigns null',
      (req) => req.user.id === 'ada' && (req.user = null),
      null,
    ],
    ['middleware that replaces it', (req) => (req.user = { id: 1 }), { id: 1 }],
  ])('has the expected req.user after %s', async (_, step, user) => {
    const steps = [(req) => req.user, step].map((run) => (req, _res, next) => next(void run(req)));
    app.use(steps).get('/me', tool('me'), sendIdentity);
    expect(await expose(app, { actAs }).call('me')).toEqual({ user });
  });

  it('overrides forwarded headers with those from actAs', async () => {
    app.get('/me', tool('me'), sendIdentity);
    const mcp = expose(app, { actAs: () => ({ headers: { 'X-Api-Key': 'from-act-as' } }) });
    const context = createContext('me', { headers: { 'x-api-key': 'from-client' } });
    expect(await mcp.call('me', {}, context)).toEqual({ user: null, key: 'from-act-as' });
  });

  it.each([
    ['throws', () => Promise.reject(new Error('directory down')), 'directory down'],
    ['returns undefined', () => undefined, 'no account'],
    [
      'returns neither a user nor a header value',
      () => ({ user: null, headers: { authorization: undefined } }),
      'no account',
    ],
  ])('does not dispatch when actAs %s', async (_, actAs, message) => {
    const middleware = jest.fn();
    app.use(middleware).get('/me', tool('me'), sendIdentity);
    await expect(expose(app, { actAs }).call('me')).rejects.toThrow(message);
    expect(middleware).not.toHaveBeenCalled();
  });

  it.each([false, true, 1, 'loopback'])(
    "exposes the client's address, protocol and host with trust proxy %j",
    async (trustProxy) => {
      app.set('trust proxy', trustProxy);
      app.get('/x', tool('x'), (req, res) => res.json([req.ip, req.protocol, req.hostname]));
      const context = createContext('x', { encrypted: true, host: 'shop.test:8443' });
      expect(await expose(app).call('x', {}, context)).toEqual([
        '203.0.113.7',
        'https',
        'shop.test',
      ]);
    },
  );

  it('returns the call from getMcpCall() only for an injected request', async () => {
    app.get('/x', tool('x'), (req, res) => res.json(Object.keys(getMcpCall(req) ?? {})));
    expect(await expose(app).call('x')).toEqual(['principal', 'name', 'signal', 'progress', 'log']);
    await supertest(app).get('/x').expect(200, []);
  });

  it('skips unlessMcp() middleware, arrays and error handlers only for an injected request', async () => {
    const appendTag = (req, _res, next) => next(void (req.tags = `${req.tags ?? ''}+`));
    const appendTagOnError = (error, req, res, next) => appendTag(req, res, () => next(error));
    app.use(unlessMcp(appendTag), unlessMcp([appendTag, appendTag]), (_req, _res, next) =>
      next('failure'),
    );
    app.use(unlessMcp(appendTagOnError), (_error, _req, _res, next) => next());
    app.get('/x', tool('x'), (req, res) => res.json({ tags: req.tags }));

    expect(await expose(app).call('x')).toEqual({});
    await supertest(app).get('/x').expect({ tags: '++++' });
  });

  it('closes the request when the call is aborted', async () => {
    const context = createContext();
    const closeEvents = [];
    app.post('/x', tool('x'), (_req, res) => {
      closeEvents.push(once(res, 'close'));
      context.lifetime.abort(new Error('cancelled'));
    });
    await expect(expose(app).call('x', {}, context)).rejects.toThrow('cancelled');
    expect(await Promise.all(closeEvents)).toHaveLength(1);
    expect(context.lifetime.writeCount).toBe(1);
  });
});
