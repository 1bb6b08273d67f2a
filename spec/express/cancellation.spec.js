const connect = require('connect');
const { EXPRESS } = require('../support/express');
const { getResultText, serve } = require('../support/mcp');
const { createContext, expose, tool } = require('./harness');

const ENTRY = { name: 'pay', description: 'Pay.', method: 'POST', path: '/pay' };
const flushTasks = () => new Promise((resolve) => setTimeout(resolve, 10));

/** A middleware that waits until `resume` is called, and a spy for whatever follows it. */
function createFixture() {
  const entered = Promise.withResolvers();
  const resumed = Promise.withResolvers();
  const spy = jest.fn();
  return {
    spy,
    pay: (_req, res) => res.end(spy()),
    wait: (req, _res, next) => {
      entered.resolve(req);
      void resumed.promise.then(next);
    },
    /** Cancels a call once it is in `wait`, and lets that pass `signal` to `next`. */
    async cancelCall(mcp, args, signal) {
      const context = createContext();
      const result = mcp.call('pay', args, context).catch((error) => error.message);
      const req = await entered.promise;
      context.lifetime.abort(new Error('cancelled'));
      resumed.resolve(signal);
      expect(await result).toBe('cancelled');
      await flushTasks();
      return req;
    },
    resume: resumed.resolve,
  };
}

describe.each(EXPRESS)('a call that has ended on %s', (_, express) => {
  let app;
  let fixture;
  beforeEach(() => {
    app = express().set('env', 'test');
    fixture = createFixture();
  });

  it('does not run the write after a timeout', async () => {
    const routes = (host) => host.use(fixture.wait).post('/pay', tool('pay'), fixture.pay);
    const server = await serve({ framework: express, routes, timeoutMs: 100 });
    const text = getResultText(await server.call('pay', {}));
    fixture.resume();
    await flushTasks();
    expect(text).toMatch(/timed out/i);
    expect(text).not.toContain('may have taken effect');
    expect(fixture.spy).not.toHaveBeenCalled();
  });

  const hideRouter = (router) => (req, res, next) => router(req, res, next);

  it.each([
    ['the handler', ({ wait, pay }) => app.post('/pay', wait, pay)],
    ['later middleware', ({ wait, pay }) => app.use(wait, pay).post('/pay', pay)],
    ['a sub-app', ({ wait, pay }) => app.use(wait, express().post('/pay', pay))],
    [
      'a route that is not exposed',
      ({ wait, pay }) => app.use(wait).all('/:any', pay).post('/pay', pay),
    ],
    [
      'a hidden route',
      ({ wait, pay }) =>
        app.use(hideRouter(express.Router().post('/pay', wait, pay))).post('/pay', pay),
    ],
    [
      'a hidden middleware',
      ({ wait, pay }) =>
        app.use(hideRouter(express.Router().use('/pay', wait, pay))).post('/pay', pay),
    ],
  ])('does not enter %s', async (_, addRoutes) => {
    addRoutes(fixture);
    await fixture.cancelCall(expose(app, { routes: [ENTRY] }));
    expect(fixture.spy).not.toHaveBeenCalled();
  });

  it('does not enter the handler after a param() callback', async () => {
    app.param('id', fixture.wait).post('/pay/:id', tool('pay'), fixture.pay);
    await fixture.cancelCall(expose(app), { id: 1 });
    expect(fixture.spy).not.toHaveBeenCalled();
  });

  it.each([
    ['the app', () => app],
    ['a router', () => express.Router()],
    ['a sub-app', () => express()],
  ])('runs no further param() callback of %s', async (_, createOwner) => {
    const owner = createOwner();
    if (owner !== app) app.use(owner);
    owner.param('id', fixture.wait).param('id', fixture.spy).param('item', fixture.spy);
    owner.post('/pay/:id/:item', tool('pay'), fixture.pay);
    await fixture.cancelCall(expose(app), { id: 1, item: 2 });
    expect(fixture.spy).not.toHaveBeenCalled();
  });

  it('passes the rejection of a param() callback to the error handlers', async () => {
    app.param('id', () => Promise.reject(new Error('db lost')));
    app.post('/pay/:id', tool('pay'), fixture.pay);
    app.use((error, _req, res, _next) => res.status(409).json({ message: error.message }));
    await expect(expose(app).call('pay', { id: 1 })).rejects.toThrow('db lost');
  });

  it('logs a later error, and does not enter an error handler', async () => {
    app.post('/pay', tool('pay'), fixture.wait, fixture.pay);
    app.use((_error, _req, _res, _next) => fixture.spy());
    const mcp = expose(app);
    await fixture.cancelCall(mcp, {}, new Error('db lost'));
    expect(fixture.spy).not.toHaveBeenCalled();
    expect(mcp.logger.text()).toContain('db lost');
  });

  it('leaves the request readable for a function that is still running', async () => {
    app.get('/pay', tool('pay'), fixture.wait, fixture.pay);
    const { path, query, url } = await fixture.cancelCall(expose(app), { a: 1 });
    expect({ path, query: { ...query }, url }).toEqual({
      path: '/pay',
      query: { a: '1' },
      url: '/pay?a=1',
    });
  });
});

describe('a call on Connect', () => {
  it('enters no middleware after it has ended', async () => {
    const fixture = createFixture();
    const app = connect().use(fixture.wait).use(fixture.pay);
    await fixture.cancelCall(expose(app, { routes: [ENTRY] }));
    expect(fixture.spy).not.toHaveBeenCalled();
  });

  it('succeeds only if the function in the handler option responds', async () => {
    const guard = (req, res, next) => (req.url.endsWith('/0') ? res.end('Log in') : next());
    const handler = (req, res) => res.end(req.url);
    const app = connect().use(guard).use('/pay', handler);
    const mcp = expose(app, { routes: [{ ...ENTRY, path: '/pay/:id', handler }] });
    expect(await mcp.call('pay', { id: 1 })).toMatchObject({ text: '/1' });
    await expect(mcp.call('pay', { id: 0 })).rejects.toThrow('"guard" responded');
  });
});
