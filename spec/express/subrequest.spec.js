const connect = require('connect');
const { mcpResource } = require('../../lib/express');
const { EXPRESS } = require('../support/express');
const { echo, expose, tool } = require('./harness');

const NO_SCOPES = [];
const ADMIN = { scopes: ['admin'] };
const ROUTE_ENTRY = {
  name: 'listed',
  description: 'Listed.',
  method: 'GET',
  path: '/listed/:id',
  ...ADMIN,
};

describe.each(EXPRESS)('call.request on %s', (_, express) => {
  const handler = jest.fn(echo);
  const wrappedAnnotation = tool('hidden', ADMIN);
  const app = express().use(express.json());
  app.get('/users/me', echo).get('/users/:id', echo).put('/users/:id', echo);
  app.delete('/drafts/:id', echo);
  app.get('/page', tool('page', { html: true }), (_req, res) => res.send('<p>Hi</p>'));
  app.get('/secrets/:id', tool('secret', ADMIN), handler);
  app.get(
    '/doc',
    mcpResource({ name: 'doc', description: 'Doc.', uri: 'a://b', ...ADMIN }),
    handler,
  );
  app.get('/listed/:id', handler);
  app.get('/hidden', (req, res, next) => wrappedAnnotation(req, res, next), handler);
  app.get('/relay', (_req, _res, next) => next()).get('/relay', tool('relayed', ADMIN), handler);
  app.all('/any', tool('any', { method: 'POST', ...ADMIN }), handler);
  app.delete('/posts/:id', tool('unguarded'), handler);
  app.post('/reset', tool('reset', { annotations: { destructiveHint: true } }), handler);
  const sharedRouter = express
    .Router()
    .get('/x', tool('shared', { path: '/a/x', ...ADMIN }), handler);
  app.use('/a', sharedRouter).use('/b', sharedRouter);
  const boundedSchema = { type: 'object', properties: { n: { type: 'integer', maximum: 10 } } };
  const params = { type: 'object', properties: { id: { type: 'integer', maximum: 10 } } };
  const strictSchema = { ...boundedSchema, required: ['n'], additionalProperties: false };
  app.post('/pay/:id', tool('pay', { input: { params, body: strictSchema } }), handler);
  const mcp = expose(app, { routes: [ROUTE_ENTRY] });

  it.each([
    [{ body: { n: 1e6 } }, /n.*10/],
    [{ body: { n: 1, admin: true } }, /admin/],
    [{ query: { n: 1 } }, /n \(in the query\)/],
    [{ body: [1] }, /body/],
    [{ path: '/pay/11', body: { n: 1 } }, /id.*10/],
    [{ path: '/pay/:other', params: { other: 11 }, body: { n: 1 } }, /id.*10/],
  ])("rejects a request that fails the target route's schema: %j", async (request, pattern) => {
    handler.mockClear();
    await expect(mcp.request({ method: 'POST', path: '/pay/1', ...request })).rejects.toThrow(
      pattern,
    );
    expect(handler).not.toHaveBeenCalled();
  });

  it("coerces values with the target route's schema", async () => {
    const request = { method: 'POST', path: '/pay/1', body: { n: '5', no: undefined } };
    expect((await mcp.request(request)).json.body).toEqual({ n: 5 });
  });

  it('dispatches to a route without an annotation', async () => {
    const request = { path: '/users/:id', params: { id: 'a/b' }, query: { v: 1, no: undefined } };
    expect(await mcp.request({ ...request, method: 'put', body: { id: 2 } })).toMatchObject({
      status: 200,
      json: { url: '/users/a%2Fb?v=1', body: { id: 2 } },
    });
    const deleteRequest = { method: 'DELETE', path: '/drafts/:id', params: { id: 1 } };
    expect((await mcp.request(deleteRequest)).json.url).toBe('/drafts/1');
  });

  it("decodes the response with the target route's options", async () => {
    expect((await mcp.request({ path: '/page' })).body).toBe('<p>Hi</p>');
  });

  it.each([
    [{ path: '/secrets/:id', params: { id: 1 } }],
    [{ path: '/SECRETS/:other/', params: { other: 1 } }],
    [{ path: '/secrets/1' }],
    [{ path: '/secrets/1', method: 'HEAD' }],
    [{ path: '/doc' }],
    [{ path: '/listed/1' }],
    [{ path: '/hidden' }],
    [{ path: '/relay' }],
    [{ path: '/b/x' }],
    [{ path: '/any', method: 'POST' }],
    [{ path: '/any', method: 'PUT' }],
    [{ path: '/posts/1', method: 'DELETE' }],
    [{ path: '/reset', method: 'POST' }],
  ])("enforces the target route's access rule: %j", async (request) => {
    handler.mockClear();
    await expect(mcp.request(request, NO_SCOPES)).rejects.toMatchObject({ name: 'ToolError' });
    expect(handler).not.toHaveBeenCalled();
  });

  it.each([
    [{ path: '/users/:id', params: { id: 'ME' } }, 'Another route'],
    [{ path: '/users/:id', params: { id: '..' } }, '"id"'],
    [{ path: '/users/:id' }, '"id" is required'],
    [{ path: '/users/me', params: { id: 1 } }, 'not a parameter'],
    [{ path: '/users/:id', params: { id: 2 ** 60 } }, 'id'],
    [{ path: '/users/me', query: JSON.parse('{"__proto__":1}') }, '__proto__'],
    [{ path: '/users/me', query: { _method: 'PUT' } }, '_method'],
    [{ path: '/users/me?x=1' }, 'MCP_NO_ROUTE'],
    [{ path: '/users/(' }, 'MCP_NO_ROUTE'],
    [{ path: '/nowhere' }, 'MCP_NO_ROUTE'],
    [{ url: '/users/me' }, 'no option "url"'],
  ])('rejects %j', async (request, text) => {
    await expect(mcp.request(request)).rejects.toThrow(text);
  });
});

describe('call.request on Connect', () => {
  const app = connect().use((req, res) => res.end(req.url));
  const mcp = expose(app, { routes: [ROUTE_ENTRY] });

  it('dispatches to any path, and enforces the access rule of its routes entry', async () => {
    expect((await mcp.request({ path: '/a/:b', params: { b: 1 } })).body).toBe('/a/1');
    await expect(mcp.request({ path: '/listed/1' }, NO_SCOPES)).rejects.toThrow('may not');
    const shadowedRequest = { path: '/:kind/1', params: { kind: 'listed' } };
    await expect(mcp.request(shadowedRequest, NO_SCOPES)).rejects.toThrow('Another route');
  });
});
