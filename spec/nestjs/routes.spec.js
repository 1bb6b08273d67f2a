const { connectApp } = require('./harness');
const { VersioningType } = require('@nestjs/common');
const request = require('supertest');
const routing = require('./apps/routing');

const { events, OrdersModule, VersionedController } = routing;

beforeEach(() => events.splice(0));

const connectVersioned = (versioning) =>
  connectApp({
    controllers: [VersionedController],
    configure: (app) => app.enableVersioning({ defaultVersion: '1', ...versioning }),
  });

describe('a decorated controller method', () => {
  test("runs once behind the controller's middleware, under a global prefix", async () => {
    const configure = (app) => app.setGlobalPrefix('api');
    const { callTool, logger } = await connectApp({ imports: [OrdersModule], configure });

    const result = await callTool('create_order');

    expect(result.structuredContent).toEqual({ event: 'create' });
    expect(events).toEqual(['middleware', 'create']);
    expect(logger.lines).toEqual([]);
  });

  test('is both a tool and a resource, on the first of its paths', async () => {
    const { callTool, client } = await connectApp({ imports: [OrdersModule] });

    const { contents } = await client.readResource({ uri: 'shop://orders/7' });

    expect(JSON.parse(contents[0].text)).toEqual({ id: '7' });
    expect((await callTool('get_order', { id: '7' })).structuredContent).toEqual({ id: '7' });
  });

  test('may be inherited', async () => {
    const { callTool } = await connectApp({ controllers: [routing.InheritingController] });

    expect((await callTool('get_order', { id: '7' })).structuredContent).toEqual({ id: '7' });
  });

  test('may be request-scoped and take every method, and is reported without a route', async () => {
    const { callTool, logger } = await connectApp({ controllers: [routing.ScopedController] });

    expect((await callTool('touch')).structuredContent).toEqual({ event: 'touch' });
    expect(logger.lines).toEqual([expect.stringMatching(/MCP_UNREACHABLE.*unrouted/)]);
  });

  test.each([
    ['URI', { type: VersioningType.URI }],
    ['header', { type: VersioningType.HEADER, header: 'X-Version' }],
    ['media type', { type: VersioningType.MEDIA_TYPE, key: 'v=' }],
  ])('is reached with %s versioning', async (_, versioning) => {
    const { callTool, schemas } = await connectVersioned(versioning);

    for (const event of ['v1', 'v2', 'default', 'neutral']) {
      expect((await callTool(`create_${event}`)).structuredContent).toEqual({ event });
    }
    expect(events).toEqual(['v1', 'v2', 'default', 'neutral']);
    expect(Object.keys(schemas.create_v2.properties)).toEqual(['name']);
  });

  test('is reached with custom versioning through "headers", and no other version runs', async () => {
    const extractor = (req) => req.headers['x-custom-version'] ?? '0';
    const { callTool } = await connectVersioned({ type: VersioningType.CUSTOM, extractor });

    expect((await callTool('create_v3')).structuredContent).toEqual({ event: 'v2' });
    expect((await callTool('create_v1')).isError).toBe(true);
    expect(events).toEqual(['v2']);
  });

  test('serves ordinary requests of every version as before', async () => {
    const { app, callTool } = await connectVersioned({ type: VersioningType.HEADER, header: 'v' });
    const post = (version) => request(app.getHttpServer()).post('/items').set('v', version);
    await callTool('create_v2');

    await post('0').expect(201, { event: 'v0' });
    await post('3').expect(201, { event: 'v2' });
    const { status } = await post('9');

    expect(status).toBe(404);
  });

  test('shares its path with a controller for another host, and neither runs for the other', async () => {
    const controllers = [routing.AdminHostController, routing.AnyHostController];
    const { callTool } = await connectApp({ controllers });

    expect((await callTool('admin_home')).isError).toBe(true);
    expect((await callTool('any_home')).structuredContent).toEqual({ event: 'any' });
    expect(events).toEqual(['any']);
  });

  test('has the path parameters of RouterModule', async () => {
    const { callTool, schemas } = await connectApp({ imports: routing.nestedImports });

    expect(schemas.create_order.required).toEqual(['shop']);
    expect((await callTool('create_order', { shop: 'a' })).isError).toBeFalsy();
  });
});
