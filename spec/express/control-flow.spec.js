const compression = require('compression');
const session = require('express-session');
const { EXPRESS } = require('../support/express');
const { echo, expose, tool, toolError } = require('./harness');

const callNext = (_req, _res, next) => next();
const createRouteEntry = (path, options) => ({
  name: 't',
  description: 'T.',
  method: 'GET',
  path,
  ...options,
});
const createSessionMiddleware = () =>
  session({ secret: 's', resave: false, saveUninitialized: true });

describe.each(EXPRESS)('control flow on %s', (_, express) => {
  let app;
  let mcp;
  beforeEach(() => {
    app = express().set('env', 'test');
    mcp = expose(app);
  });

  describe.each([
    ['without middleware', () => callNext],
    ['with compression', () => compression({ threshold: 0 })],
    ['with express-session', createSessionMiddleware],
  ])('a handler error %s', (_, createMiddleware) => {
    it.each([
      ['end()', (_error, _req, res, _next) => res.end()],
      ['status(500).end()', (_error, _req, res, _next) => res.status(500).end()],
      ['end(stack)', (error, _req, res, _next) => res.end(error.stack)],
    ])(
      'during streaming fails the call when an error handler calls %s',
      async (_, errorHandler) => {
        app.use(createMiddleware()).get('/x', tool('t'), async (_req, res) => {
          res.type('csv').write('id\n1\n');
          await new Promise(setImmediate);
          throw new Error('db lost');
        });
        app.use(errorHandler);
        await expect(mcp.call('t')).rejects.toMatchObject(
          toolError(/^[\w :]+\(reference \w+\)\.$/),
        );
        expect(mcp.logger.text()).toContain('db lost');
      },
    );

    it('after the response has ended does not fail the call', async () => {
      app.use(createMiddleware()).get('/x', tool('t'), (_req, res, next) => {
        res.json({ ok: true });
        next(new Error('audit'));
      });
      app.use((_error, _req, _res, _next) => {});
      expect(await mcp.call('t')).toEqual({ ok: true });
    });
  });

  it('detects an error that is passed to req.next', async () => {
    app.get('/x', tool('t'), (req) => req.next(new Error('no view')));
    app.use((_error, _req, res, _next) => res.json({ ok: false }));
    await expect(mcp.call('t')).rejects.toThrow('an error handler responded');
  });

  it.each(['use', 'all'])(
    'aborts dispatch when middleware in %s() changes the method',
    async (mount) => {
      const deleteHandler = jest.fn(echo);
      app.use(express.json())[mount]('/p', (req, _res, next) => {
        req.method = req.body.method;
        next();
      });
      app.delete('/p', deleteHandler).post('/p', tool('t'), echo);
      await expect(mcp.call('t', { method: 'DELETE' })).rejects.toThrow('changed the method');
      expect(deleteHandler).not.toHaveBeenCalled();
    },
  );

  it('treats a trailing all() as the handler only for a method without its own', async () => {
    const sendMethodNotAllowed = (_req, res) => res.sendStatus(405);
    app
      .route('/a')
      .all(callNext)
      .get(tool('list'), echo)
      .post(tool('add'), echo)
      .all(sendMethodNotAllowed);
    app.route('/b').get(tool('shared')).all(echo);
    const responses = await Promise.all(['list', 'add', 'shared'].map((name) => mcp.call(name)));
    expect(responses.map(({ url }) => url)).toEqual(['/a', '/a', '/b']);
  });

  describe('a routes entry', () => {
    const guard = (_req, res) => res.json({ login: true });
    const wrappedRouter = express.Router().get('/api/users', echo);

    it.each([
      ['a wrapped router', '/api/users', () => app.use((...args) => wrappedRouter(...args))],
      ['a route', '/api/typo', () => app.get('/api/users', echo)],
      ['a route', '/api', () => app.get('/api/users', echo)],
    ])('does not treat the middleware before %s as the handler of %s', (_, path, addRoutes) => {
      app.use('/api', guard);
      addRoutes();
      expect(expose(app, { routes: [createRouteEntry(path)] }).getDiagnostics('t')).toEqual([
        { code: 'MCP_NO_ROUTE', message: expect.stringContaining('"handler"') },
      ]);
    });

    it.each([
      ['is followed only by fallback handlers', {}, (_req, res) => res.sendStatus(404)],
      ['is declared with answeredBy', { answeredBy: 'earlier' }, callNext],
    ])('dispatches to mounted middleware that %s', async (_, options, laterMiddleware) => {
      app.use('/vendor', callNext, echo).get('/other', echo).use(laterMiddleware);
      mcp = expose(app, { routes: [createRouteEntry('/vendor/stats', options)] });
      expect((await mcp.call('t')).url).toBe('/vendor/stats');
      expect((await mcp.request({ path: '/vendor/stats' })).status).toBe(200);
    });
  });

  it("passes res.locals and the handler's view, not the layout, to mapResponse", async () => {
    app.set(
      'view',
      class {
        path = 'page';
        render = (_locals, done) => done(null, '<p>Hi</p>');
      },
    );
    app.use((_req, res, next) => {
      const { render } = res;
      res.render = (name, locals) =>
        render.call(res, name, locals, (_error, body) => render.call(res, 'layout', { body }));
      next();
    });
    const mapResponse = ({ view: { name, locals } }) => [name, locals.posts, locals.title];
    app.get('/x', tool('t', { html: true, mapResponse }), (_req, res) => {
      Object.assign(res.locals, { posts: [1], title: 'Site' });
      res.render('page', { title: 'Page' });
    });
    expect(await mcp.call('t')).toEqual(['page', [1], 'Page']);
  });
});
