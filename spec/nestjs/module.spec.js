const { connectApp, createApp } = require('./harness');
const { NestFactory } = require('@nestjs/core');
const { Test } = require('@nestjs/testing');
const { MCP_ENDPOINT, McpModule, McpTool } = require('express-mcp-endpoint/nestjs');
const { testClient } = require('express-mcp-endpoint/testing');
const { CatsController } = require('../../fixtures/nest/cats.controller');
const { CatsModule } = require('../../fixtures/nest/cats.module');
const { CLIENTS, TOKEN, connect } = require('../support/mcp');

const CREATE_CAT = { name: 'create_cat', arguments: { name: 'Tom' } };
const actAs = () => ({ user: { roles: ['admin'] } });

async function listen(app) {
  await app.listen(0, '127.0.0.1');
  return app.getUrl();
}

describe('McpModule', () => {
  test.each(CLIENTS)(
    'serves client %s outside the global prefix and the middleware',
    async (client) => {
      const urls = [];
      const configure = (app) =>
        app.setGlobalPrefix('api').use((req, _res, next) => {
          urls.push(req.url);
          next();
        });
      const { app } = await createApp({
        controllers: [CatsController],
        endpoint: { actAs },
        configure,
      });
      const url = `${await listen(app)}/mcp`;

      const result = await (await connect(url, { client })).callTool(CREATE_CAT);

      expect(result.structuredContent).toEqual({ id: 1, name: 'Tom' });
      expect(urls).toEqual(['/api/cats']);
      expect((await fetch(url, { method: 'POST' })).status).toBe(401);
    },
  );

  test('applies the guard to the caller of testClient', async () => {
    const app = await NestFactory.create(CatsModule, { logger: false });
    const [admin, visitor] = [await testClient(app, { roles: ['admin'] }), await testClient(app)];

    expect((await visitor.callTool(CREATE_CAT)).isError).toBe(true);
    expect((await admin.callTool(CREATE_CAT)).structuredContent).toEqual({ id: 1, name: 'Tom' });
    await app.close();
  });

  test('takes its options from providers, and gives both middlewares one path', async () => {
    const settings = {
      module: class {},
      providers: [{ provide: 'token', useValue: TOKEN }],
      exports: ['token'],
    };
    const mcpModule = McpModule.forRootAsync({
      imports: [settings],
      inject: ['token'],
      useFactory: async (token) => ({ auth: { token }, endpoint: { path: '/agent' } }),
    });
    const module = await Test.createTestingModule({
      imports: [mcpModule],
      controllers: [CatsController],
    }).compile();
    const app = module.createNestApplication({ logger: false });

    const { tools } = await (await connect(`${await listen(app)}/agent`)).listTools();

    expect(tools.map(({ name }) => name)).toEqual(['create_cat', 'get_cat']);
    await app.close();
  });

  test('provides the endpoint for injection', async () => {
    const useFactory = ({ catalog }) =>
      catalog.addTool({ name: 'ping', description: 'Check the server.', handler: () => 'pong' });

    const { schemas } = await connectApp({
      providers: [{ provide: 'tools', inject: [MCP_ENDPOINT], useFactory }],
    });

    expect(Object.keys(schemas)).toEqual(['ping']);
  });

  test('does nothing in a standalone application context', async () => {
    const context = await NestFactory.createApplicationContext(CatsModule, { logger: false });

    expect(context.get(CatsController)).toBeInstanceOf(CatsController);
    await context.close();
  });

  test('fails at start-up on Fastify', async () => {
    const { FastifyAdapter } = require('@nestjs/platform-fastify');
    const { app } = await createApp({
      controllers: [CatsController],
      adapter: new FastifyAdapter(),
    });

    await expect(app.init()).rejects.toThrow(/MCP_UNSUPPORTED_PLATFORM.*"fastify"/);
  });

  test('rejects invalid options at once', () => {
    const options = { name: 'a', description: 'A tool.' };

    expect(() => McpModule.forRoot({ token: TOKEN })).toThrow(/no option "token"/);
    expect(() => McpModule.forRootAsync({})).toThrow(/"useFactory" must be/);
    expect(() => McpTool({ ...options, scope: [] })).toThrow(/no option "scope"/);
    expect(() => McpTool(options)(class {})).toThrow(/must decorate an instance method/);
  });
});
