// tmcp. It listens on its own port, in the same process as the app.
const { createApp } = require('../app/app');
const { listen } = require('./listen');
const { createAuthenticator, serveRoutes } = require('./peer');

module.exports = async function startContender(operations, config) {
  const { McpServer } = await import('tmcp');
  const { ZodJsonSchemaAdapter } = await import('@tmcp/adapter-zod');
  // The adapter converts schemas with its own copy of zod.
  const { z } = await import('zod');
  const { tools } = await serveRoutes(createApp(operations), operations);
  const server = new McpServer(
    { name: 'tmcp', version: '1.0.0', description: 'Benchmark peer.' },
    { adapter: new ZodJsonSchemaAdapter(), capabilities: { tools: {} } },
  );
  for (const { tool, createZodSchema, execute } of tools) {
    server.tool({ ...tool, schema: createZodSchema(z) }, execute);
  }
  if (config.stdio) {
    const { StdioTransport } = await import('@tmcp/transport-stdio');
    return new StdioTransport(server).listen();
  }

  const { HttpTransport } = await import('@tmcp/transport-http');
  const { createRequestListener } = await import('@remix-run/node-fetch-server');
  const transport = new HttpTransport(server, { path: '/mcp' });
  const handleRequest = createRequestListener((request) => transport.respond(request));
  const authenticate = createAuthenticator(config);
  const { port } = await listen(async (req, res) =>
    (await authenticate(req)) ? handleRequest(req, res) : res.writeHead(401).end(),
  );
  return { port };
};
