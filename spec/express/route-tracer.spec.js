const { csrfSync } = require('csrf-sync');
const express5 = require('express');
const session = require('express-session');
const { unlessMcp } = require('../../lib/express');
const { EXPRESS } = require('../support/express');
const { expose, createContext, tool, toolError } = require('./harness');

const callNext = (_req, _res, next) => next();
const handler = (_req, res) => res.json({ real: true });
const requireLogin = (_req, res) => setImmediate(() => res.json({ login: true }));
const rewriteTo = (url) => (req, _res, next) => next(void (req.url = url));
const errorHandler = (_error, _req, res, _next) => res.json({ ok: false });

describe.each(EXPRESS)('route tracer on %s', (_, express) => {
  const WILDCARD_PATH = express === express5 ? '/*all' : '*';
  let app;
  let mcp;
  beforeEach(() => {
    app = express();
    mcp = expose(app);
  });
  const expectFailure = (pattern, args) =>
    expect(mcp.call('t', args)).rejects.toMatchObject(toolError(pattern));

  it.each([
    [
      'middleware in use()',
      /"requireLogin"/,
      (annotation) => app.use(requireLogin).get('/x', annotation, handler),
    ],
    [
      'middleware before the annotation',
      /"requireLogin"/,
      (annotation) => app.get('/x', requireLogin, annotation, handler),
    ],
    [
      'middleware between the annotation and the handler',
      /"requireLogin"/,
      (annotation) => app.get('/x', annotation, requireLogin, handler),
    ],
    [
      'an earlier wildcard route',
      /The route /,
      (annotation) => app.all(WILDCARD_PATH, requireLogin).get('/x', annotation, handler),
    ],
    [
      'middleware after the route',
      /had called next/,
      (annotation) => app.get('/x', annotation, callNext).use(handler),
    ],
  ])('fails when %s sends the response', async (_, pattern, addRoutes) => {
    addRoutes(tool('t'));
    await expectFailure(pattern);
  });

  it.each([
    ['earlier', () => app.get('/x', tool('t'), requireLogin, handler)],
    ['later', () => app.get('/x', tool('t'), callNext).use(handler)],
  ])("logs the advice to set answeredBy: '%s'", async (answeredBy, addRoutes) => {
    addRoutes();
    await expectFailure(/responded/);
    expect(mcp.logger.text()).toContain(`answeredBy: '${answeredBy}'`);
  });

  describe.each([undefined, 'earlier', 'later'])('with answeredBy: %s', (answeredBy) => {
    const skipRoute = (_req, _res, next) => next('route');
    const passError = (_req, _res, next) => next(new Error('no'));

    it.each([
      [
        'a rewritten URL',
        /route \/y/,
        (annotation) => app.use(rewriteTo('/y')).get('/x', annotation, handler).get('/y', handler),
      ],
      [
        'a rewrite to a middleware',
        /rewritten/,
        (annotation) => app.use(rewriteTo('/y'), handler).get('/x', annotation, handler),
      ],
      [
        "next('route')",
        /route \/x/,
        (annotation) => app.get('/x', annotation, skipRoute).get('/x', handler),
      ],
      [
        "next('route') and a fallback",
        /"handler"/,
        (annotation) => app.get('/x', annotation, skipRoute, callNext).use(handler),
      ],
      [
        'a catch-all route',
        /The route/,
        (annotation) => app.get('/x', annotation, callNext).get(WILDCARD_PATH, handler),
      ],
      [
        'an error handler',
        /error handler/,
        (annotation) => app.get('/x', annotation, passError).use(errorHandler),
      ],
      [
        "the route's error handler",
        /error handler/,
        (annotation) => app.get('/x', annotation, passError, errorHandler),
      ],
      [
        'a rejected promise',
        /error handler/,
        (annotation) => app.get('/x', annotation, () => Promise.reject()).use(errorHandler),
      ],
    ])('fails on %s', async (_, pattern, addRoutes) => {
      addRoutes(tool('t', { answeredBy }));
      await expectFailure(pattern);
    });
  });

  it.each([
    [
      'responds, then calls next()',
      undefined,
      (annotation) =>
        app.get('/x', annotation, (req, res, next) => handler(req, res) && next()).use(() => {}),
    ],
    [
      'runs after a handled error',
      undefined,
      (annotation) =>
        app.get(
          '/x',
          annotation,
          (_req, _res, next) => next(1),
          (_error, _req, _res, next) => next(),
          handler,
        ),
    ],
    [
      'delegates to later middleware',
      'later',
      (annotation) => app.get('/x', annotation, callNext).use(handler),
    ],
    [
      'is followed by audit middleware',
      'earlier',
      (annotation) => app.get('/x', annotation, handler, callNext),
    ],
    [
      'is preceded by a cache that responds',
      'earlier',
      (annotation) => app.use(handler).get('/x', annotation, requireLogin),
    ],
  ])('succeeds when the handler %s', async (_, answeredBy, addRoutes) => {
    addRoutes(tool('t', { answeredBy }));
    expect(await mcp.call('t')).toEqual({ real: true });
  });

  it('fails when a param() callback sends the response', async () => {
    app.param('id', requireLogin);
    app.get('/x/:id', tool('t'), handler);
    await expectFailure(/param\(\)/, { id: 1 });
  });

  it('aborts a request that is rewritten to another tool route or to other parameter values', async () => {
    const handlerSpy = jest.fn(handler);
    app.use((req, _res, next) =>
      next(void (req.url = req.url.toLowerCase().replace('x/me', 'admin'))),
    );
    app
      .get('/x/:id', tool('t'), handlerSpy)
      .get('/admin', tool('admin', { roles: ['admin'] }), handlerSpy);

    await expectFailure(/another route/, { id: 'me' });
    await expectFailure(/other values/, { id: 'AbC' });
    expect(handlerSpy).not.toHaveBeenCalled();
  });

  it('logs the error of an async handler, and masks it in the result', async () => {
    app.set('env', 'test').get('/x', tool('t'), () => Promise.reject(new Error('db password')));
    await expect(mcp.call('t')).rejects.toMatchObject({
      status: 500,
      ...toolError(/^(?!.*password)/s),
    });
    expect(mcp.logger.text()).toContain('db password');
  });

  it.each([
    ['rejects the write, and the log suggests unlessMcp', (csrf) => csrf, 403, 1],
    ['is skipped by unlessMcp', unlessMcp, undefined, 0],
  ])('CSRF protection %s', async (_, wrap, status, expectedLogCount) => {
    app.set('env', 'test').use(session({ secret: 's', resave: false, saveUninitialized: false }));
    app.use(wrap(csrfSync().csrfSynchronisedProtection)).post('/x', tool('t'), handler);

    expect((await mcp.call('t').catch((error) => error)).status).toBe(status);
    expect(mcp.logger.lines.filter((line) => line.includes('unlessMcp'))).toHaveLength(
      expectedLogCount,
    );
  });

  it.each([
    ['post', 200, 1],
    ['post', 500, 1],
    ['post', 422, 0],
    ['get', 200, 0],
  ])('counts a %s with status %i as %i writes', async (method, status, expectedWriteCount) => {
    app[method]('/x', tool('t'), (_req, res) => res.status(status).json({}));
    const context = createContext();
    await mcp.call('t', {}, context).catch(() => {});
    expect(context.lifetime.writeCount).toBe(expectedWriteCount);
  });

  it('does not count a write that never entered its route', async () => {
    app.use(requireLogin).post('/x', tool('t'), handler);
    const context = createContext();
    await expect(mcp.call('t', {}, context)).rejects.toThrow('requireLogin');
    expect(context.lifetime.writeCount).toBe(0);
  });

  it("passes the view's name and locals to mapResponse", async () => {
    app.set(
      'view',
      class {
        path = 'page';
        render = (locals, done) => done(null, `<h1>${locals.title}</h1>`);
      },
    );
    app.get('/x', tool('t', { html: true, mapResponse: ({ view }) => view }), (_req, res) => {
      res.locals.csrfToken = 'secret';
      res.render('page', { title: 'Hi' });
    });
    expect(await mcp.call('t')).toEqual({ name: 'page', locals: { title: 'Hi' } });
  });
});
