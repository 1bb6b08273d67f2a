// @platformatic/mcp. Its Fastify instance listens on its own port, in the same process as the app.
const fastify = require('fastify');
const { createApp } = require('../app/app');
const { HOST, KEEP_ALIVE_MS } = require('./listen');
const { createAuthenticator, serveRoutes } = require('./peer');

const MAX_BODY_BYTES = 4 * 1024 * 1024;

module.exports = async function startContender(operations, config) {
  const { default: mcpPlugin, createStdioTransport } = await import('@platformatic/mcp');
  const { tools } = await serveRoutes(createApp(operations), operations);
  const server = fastify({ bodyLimit: MAX_BODY_BYTES, keepAliveTimeout: KEEP_ALIVE_MS });
  if (!config.stdio) {
    const authenticate = createAuthenticator(config);
    server.addHook('onRequest', async (request, reply) => {
      if (!(await authenticate(request))) return reply.code(401).send();
    });
  }
  await server.register(mcpPlugin, {
    validateJsonSchemaInputs: {},
    // The default of 10,000 characters would reject the large argument.
    toolArgumentLimits: { maxStringLength: MAX_BODY_BYTES },
  });
  for (const { tool, jsonSchema, execute } of tools) {
    server.mcpAddTool({ ...tool, inputSchema: jsonSchema }, execute);
  }
  await server.ready();
  if (config.stdio) return createStdioTransport(server).start();

  await server.listen({ host: HOST, port: 0 });
  return { port: server.server.address().port };
};
