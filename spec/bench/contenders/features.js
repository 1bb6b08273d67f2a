const { randomUUID } = require('node:crypto');
const { SIZES, createFeatureApp, createNestApp } = require('../app/features');
const { loadLibrary, requireFromProject } = require('../project');
const { HOST, listen } = require('./listen');

const SCOPES = { read: 'Read your records' };

const stores = requireFromProject('express-mcp-endpoint/stores');

/** Opens the store that `config` selects, and fills it with the counters of other callers. */
async function openStore({ sqliteFile, redisPort, scale }) {
  let store;
  if (sqliteFile) store = stores.createSqliteStore(sqliteFile);
  else if (!redisPort) store = stores.createMemoryStore();
  else store = stores.createRedisStore(new (requireFromProject('ioredis'))(redisPort, HOST));
  const keys = Array.from({ length: SIZES.storeKeys * scale }, (_, index) => `other:${index}`);
  await Promise.all(keys.map(async (key) => store.increment(key, 1, 600_000)));
  return store;
}

const createSignInOptions = (origin) => ({
  resource: `${origin}/mcp`,
  scopes: SCOPES,
  loginUrl: () => '/login',
  getSubject: () => 'alice',
  getAccount: () => ({ scopes: Object.keys(SCOPES) }),
  store: stores.createSqliteStore(':memory:'),
  secret: randomUUID(),
});

/** This library with its features on. One process serves both HTTP and stdio. */
module.exports = async function startContender(_operations, config) {
  const { mcpConsent, serveStdio } = loadLibrary();
  const { port, origin, server } = await listen();
  const signIn = config.hasSignIn ? createSignInOptions(origin) : undefined;
  const app = config.isNest
    ? (await createNestApp(config)).getHttpAdapter().getInstance()
    : createFeatureApp({ ...config, signIn, store: await openStore(config) });
  if (signIn) app.use(mcpConsent());
  server.on('request', app);
  await serveStdio(app);
  return { port, origin };
};
