require('reflect-metadata');
const { Test } = require('@nestjs/testing');
const { McpModule } = require('express-mcp-endpoint/nestjs');
const { testClient } = require('express-mcp-endpoint/testing');
const { memoryLogger } = require('../support/logger');
const { TOKEN } = require('../support/mcp');

const apps = [];

afterEach(() => Promise.all(apps.splice(0).map((app) => app.close())));

/**
 * Creates a Nest application that is not initialized yet, from module `metadata` and an `McpModule`.
 * `configure` receives the application.
 */
async function createApp({ configure, endpoint, adapter, imports = [], ...metadata }) {
  const logger = memoryLogger();
  const mcpModule = McpModule.forRoot({
    auth: { token: TOKEN },
    endpoint: { logger, ...endpoint },
  });
  const module = await Test.createTestingModule({
    imports: [mcpModule, ...imports],
    ...metadata,
  }).compile();
  const app = module.createNestApplication(...(adapter ? [adapter] : []), { logger: false });
  configure?.(app);
  apps.push(app);
  return { app, logger };
}

/** Like `createApp`, with a test client and the listed input schemas by tool name. */
async function connectApp(options) {
  const { app, logger } = await createApp(options);
  const client = await testClient(app);
  const { tools } = await client.listTools();
  return {
    app,
    logger,
    client,
    schemas: Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema])),
    callTool: (name, args = {}) => client.callTool({ name, arguments: args }),
  };
}

module.exports = { connectApp, createApp };
