const { ExpressInstrumentation } = require('@opentelemetry/instrumentation-express');
const { query } = require('express-validator');
const { echo, expose, tool } = require('./harness');

/** Loads an isolated copy of the Express package `name`, and applies `patch` to it. */
function loadPatchedExpress(name, patch) {
  // An aliased package can be found only in the shared module cache.
  require(name);
  let express;
  jest.isolateModules(() => {
    express = require(name);
    patch(express);
  });
  return express;
}

function applyInstrumentation(express) {
  new ExpressInstrumentation({ enabled: false }).getModuleDefinitions()[0].patch(express);
}

function applyAsyncErrorsPatch(express) {
  const Layer = require('express4/lib/router/layer');
  jest.doMock('express/lib/router/layer', () => Layer, { virtual: true });
  jest.doMock('express/lib/router', () => express.Router, { virtual: true });
  require('express-async-errors');
}

/** Wraps each function that a router mounts, and copies its name and members, as APM agents do. */
function applyNameCopyingWrapper({ Router }) {
  const { use } = Router.prototype;
  Router.prototype.use = function (...args) {
    const result = use.apply(this, args);
    const layer = this.stack.at(-1);
    const { handle } = layer;
    if (handle.length === 4 || handle.stack) return result;
    const wrapper = Object.assign((req, res, next) => handle(req, res, next), handle);
    layer.handle = Object.defineProperty(wrapper, 'name', { value: handle.name });
    return result;
  };
}

describe.each([
  ['a wrapper that copies names', 'express', applyNameCopyingWrapper],
  ['express-async-errors', 'express4', applyAsyncErrorsPatch],
  ['OpenTelemetry on Express 4', 'express4', applyInstrumentation],
  ['OpenTelemetry on Express 5', 'express', applyInstrumentation],
])('routes wrapped by %s', (_, name, patch) => {
  const express = loadPatchedExpress(name, patch);
  const errors = [];
  const router = express.Router().use(query('page').isInt());
  router.post('/form/:id', tool('form'), echo);
  router.get('/fail', tool('fail'), () => Promise.reject(new Error('no')));
  const app = express()
    .set('env', 'test')
    .use(express.urlencoded({ extended: true }));
  app.use('/api', express().use('/v1', router));
  app.use((error, _req, _res, next) => next(errors.push(error) && error));
  const mcp = expose(app);

  it('are discovered with their validators and parsers', async () => {
    expect(await mcp.call('form', { id: 1, page: 2, a: { b: 3 } })).toMatchObject({
      url: '/api/v1/form/1?page=2',
      body: { a: { b: '3' } },
    });
  });

  it('forward a rejection to the error handler once', async () => {
    await expect(mcp.call('fail')).rejects.toMatchObject({ status: 500 });
    expect(errors).toHaveLength(1);
  });
});

describe('routes of express-promise-router', () => {
  const express = require('express');
  const createRouter = require('express-promise-router');
  const router = createRouter().use('/in', createRouter().get('/:id', tool('wrapped'), echo));
  const app = express().use('/api', router);

  it('are reported as unreachable, because it wraps their annotations', () => {
    expect(expose(app).getDiagnostics('wrapped')).toEqual([
      { code: 'MCP_UNREACHABLE', message: expect.stringContaining('list the route in "routes"') },
    ]);
  });

  it('are callable through the routes option', async () => {
    const routes = [{ name: 'wrapped', description: 'W.', method: 'GET', path: '/api/in/:id' }];
    const mcp = expose(app, { routes });
    expect((await mcp.call('wrapped', { id: 1 })).params).toEqual({ id: '1' });
    expect(mcp.getDiagnostics('wrapped')).toEqual([]);
  });
});
