const { loadLibrary, requireFromProject } = require('../project');
const { createApp } = require('./app');
const { memoize } = require('./data');
const { addRoutes, createDocument } = require('./document');
const { createOperations } = require('./operations');
const { createPage } = require('./records');

const RATE_LIMIT = { limit: 1e9, windowMs: 60_000 };
/** Redaction logs each path on purpose, so warnings are suppressed. */
const LOGGER = { warn() {}, error: console.error };

/** The size of each input at scale 1. */
const SIZES = { operations: 100, orders: 200, users: 10, nestRoutes: 20, storeKeys: 1000 };

const getOrders = memoize((count) => ({ ...createPage('orders', count), nextCursor: 'page-2' }));
const getUsers = memoize((count) => createPage('users', count));

/** Adds one secret that is found by its member name, and one that is found by its value. */
const addSecrets = ({ data }, password, urlPassword = password) => ({
  data: data.map((user) => ({ ...user, password, url: `postgres://app:${urlPassword}@db/app` })),
});
const getUsersWithSecrets = memoize((count) => addSecrets(getUsers(count), 'correct-horse'));

const createReadOperation = (name, getBody, options) => ({
  tool: { name, description: 'List records.', input: {}, ...options },
  method: 'get',
  path: `/${name}`,
  handler: (req, res) => res.json(getBody()),
});

/** Creates an app with each feature that needs only options, and inputs of `scale` times `SIZES`. */
function createFeatureApp({ scale, token, search, hasRule = true, store, signIn }) {
  const { mcpAuth, mcpEndpoint, mcpTool } = loadLibrary();
  const openapi = createDocument(SIZES.operations * scale);
  const auth = mcpAuth({ logger: LOGGER, token, signIn });
  const expose = hasRule ? ({ operationId }) => Boolean(operationId) && { scopes: [] } : undefined;
  const endpoint = mcpEndpoint({
    logger: LOGGER,
    rateLimit: RATE_LIMIT,
    openapi,
    expose,
    search,
    store,
  });
  const operations = [
    ...createOperations({ toolCount: 1 }),
    createReadOperation('list_orders', () => getOrders(SIZES.orders * scale)),
    createReadOperation('list_secrets', () => getUsersWithSecrets(SIZES.users * scale)),
    createReadOperation('export_users', () => getUsers(SIZES.users * scale), { task: true }),
  ];
  const app = createApp(operations, { mount: (app) => app.use(auth, endpoint), annotate: mcpTool });
  addRoutes(app, openapi, (req, res) => res.json({ path: req.path, name: req.body?.name }));
  return app;
}

/** Creates a Nest app. The decorators are applied as functions, so that it needs no compiler. */
async function createNestApp({ scale, token }) {
  const { Controller, Get, Module, Param } = requireFromProject('@nestjs/common');
  const { NestFactory } = requireFromProject('@nestjs/core');
  const { McpModule, McpTool } = requireFromProject('express-mcp-endpoint/nestjs');
  const controllers = Array.from({ length: SIZES.nestRoutes * scale }, (_, index) => {
    class CatsController {
      getCat(id) {
        return { index, id };
      }
    }
    const { prototype } = CatsController;
    Reflect.defineMetadata('design:paramtypes', [String], prototype, 'getCat');
    Param('id')(prototype, 'getCat', 0);
    const decorators = [
      Get(':id'),
      McpTool({ name: `get_cat_${index}`, description: 'Get a cat.' }),
    ];
    Reflect.decorate(
      decorators,
      prototype,
      'getCat',
      Object.getOwnPropertyDescriptor(prototype, 'getCat'),
    );
    Controller(`cats${index}`)(CatsController);
    return CatsController;
  });
  class AppModule {}
  const options = { auth: { logger: LOGGER, token }, endpoint: { rateLimit: RATE_LIMIT } };
  Module({ imports: [McpModule.forRoot(options)], controllers })(AppModule);
  return (await NestFactory.create(AppModule, { logger: false })).init();
}

module.exports = { SIZES, addSecrets, createFeatureApp, createNestApp, getOrders, getUsers };
