// fastmcp. It listens on its own port, in the same process as the app.
const { createApp } = require('../app/app');
const { HOST, findFreePort } = require('./listen');
const { createAuthenticator, serveRoutes } = require('./peer');

const noop = () => {};
// fastmcp warns for every session, because it reads client capabilities before the handshake.
const logger = { debug: noop, info: noop, log: noop, warn: noop, error: console.error };

module.exports = async function startContender(operations, config) {
  const { FastMCP, jsonSchemaAdapter } = await import('fastmcp');
  const { tools } = await serveRoutes(createApp(operations), operations);
  const server = new FastMCP({
    name: 'fastmcp',
    version: '1.0.0',
    logger,
    ping: { enabled: false },
    roots: { enabled: false },
    authenticate: config.stdio ? undefined : createAuthenticator(config),
  });
  for (const { tool, jsonSchema, execute } of tools) {
    server.addTool({ ...tool, parameters: jsonSchemaAdapter(jsonSchema), execute });
  }
  // Over stdio, start() waits for the client's handshake, which waits for this function.
  if (config.stdio) return void server.start({ transportType: 'stdio' });

  const port = await findFreePort();
  const httpStream = { host: HOST, port, enableJsonResponse: true, stateless: !config.session };
  await server.start({ transportType: 'httpStream', httpStream });
  return { port };
};
