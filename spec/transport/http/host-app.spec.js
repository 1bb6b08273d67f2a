// Host apps that modify Express's request and response objects.
const { mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { EXPRESS } = require('../../support/express');
const { memoryLogger } = require('../../support/logger');
const { TOKEN, rpc } = require('../../support/mcp');

const value = { text: 'a'.repeat(5000) };
const CALL = rpc('tools/call', { name: 'read' });

describe.each(EXPRESS)('on %s', (_, express) => {
  let logger;

  function startApp(configureApp) {
    logger = memoryLogger();
    const app = express();
    configureApp(app);
    app.use(mcpAuth({ token: TOKEN, logger }), mcpEndpoint({ logger }));
    app.get('/x', mcpTool({ name: 'read', description: 'Read.' }), (_req, res) => res.json(value));
    return (body, token = TOKEN) =>
      supertest(app).post('/mcp').auth(token, { type: 'bearer' }).send(body);
  }

  const wrapResponseEnd = (onEnd) => (app) =>
    app.use('/mcp', (_req, res, next) => {
      const { end } = res;
      res.end = (chunk) => {
        onEnd(res, chunk);
        return end.call(res, chunk);
      };
      next();
    });

  test.each([
    ['a getter', (app) => Object.defineProperty(app.request, 'client', { get: () => 'web' })],
    ['a constant', (app) => Object.defineProperty(app.response, 'finished', { value: false })],
    [
      'a method',
      ({ response }) => {
        const { on } = response;
        response.on = function (event, listener) {
          this.locals.event = event;
          return on.call(this, event, listener);
        };
      },
    ],
  ])('serves a call when the app overrides a Node.js property with %s', async (_, extendApp) => {
    const { body } = await startApp(extendApp)(CALL);

    expect(body.result.structuredContent).toEqual(value);
  });

  test('passes the complete body to an end() wrapper before the headers are sent', async () => {
    const post = startApp(
      wrapResponseEnd((res, chunk = '{}') =>
        res.set('x-keys', Object.keys(JSON.parse(chunk)).join()),
      ),
    );

    await post(CALL)
      .expect(200)
      .expect('x-keys', /result/);
    await post(rpc('tools/list'))
      .expect(200)
      .expect('x-keys', /result/);
    await post(CALL, 'wrong')
      .expect(401)
      .expect('x-keys', /detail/);
    await post({ jsonrpc: '2.0', method: 'notifications/initialized' }).expect(202);
  });

  test('responds 500 and logs the error when an end() wrapper throws on the result', async () => {
    const post = startApp(
      wrapResponseEnd((res) => {
        if (res.statusCode === 200) throw new Error('Broken wrapper');
      }),
    );

    const { body } = await post(CALL).expect(500);
    expect(body.detail).toMatch(/may have taken effect/);
    expect(logger.text()).toContain('Broken wrapper');
  });

  test.each([[CALL], [{ not: 'a message' }]])(
    'closes the connection when an end() wrapper always throws (%#)',
    async (message) => {
      const post = startApp(
        wrapResponseEnd(() => {
          throw new Error('Broken wrapper');
        }),
      );

      await expect(post(message)).rejects.toMatchObject({ code: 'ECONNRESET' });
      expect(logger.text()).toContain('Broken wrapper');
    },
  );
});
