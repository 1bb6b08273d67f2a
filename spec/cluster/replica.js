// One replica's process. It sends its port to the parent over IPC.
const { once } = require('node:events');
const express = require('express');
const { getMcpCall, mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const { createRedisStore, createSqliteStore } = require('express-mcp-endpoint/stores');
const { Redis } = require('ioredis');

const { name, redisUrl, redisOptions, sqlitePath, limit, tokens } = JSON.parse(process.argv[2]);

async function createStore() {
  if (sqlitePath) return createSqliteStore(sqlitePath);
  const client = new Redis(redisUrl, { retryStrategy: () => 50, ...redisOptions });
  // The specs observe an outage through the responses.
  client.on('error', () => {});
  await once(client, 'ready');
  return createRedisStore(client);
}

const logger = { debug() {}, info() {}, warn() {}, error() {} };
const routes = express.Router();

// In memory, so that it can be read while Redis is down.
const executions = [];
routes.get('/executions', (req, res) => res.json(executions));

function recordExecution(req, res) {
  const execution = { replica: name, tag: req.body.tag };
  executions.push(execution);
  res.json(execution);
}

routes.post('/notes', mcpTool({ name: 'add_note', description: 'Adds a note.' }), recordExecution);
routes.post(
  '/payments',
  mcpTool({ name: 'pay', description: 'Pays a bill.', confirm: () => `Requested by ${name}` }),
  recordExecution,
);

const exportResponses = new Map();
routes.post(
  '/exports',
  mcpTool({ name: 'start_export', description: 'Runs until it is finished.', task: true }),
  (req, res) => {
    const { tag } = req.body;
    const { signal, progress } = getMcpCall(req);
    executions.push({ replica: name, tag });
    signal.addEventListener('abort', () =>
      executions.push({ replica: name, tag: `${tag}:aborted` }),
    );
    exportResponses.set(tag, res);
    progress(1, 2, `Running on ${name}`);
  },
);
routes.post('/exports/:tag/finish', (req, res) => {
  exportResponses.get(req.params.tag).json({ replica: name });
  res.sendStatus(204);
});

process.once('disconnect', () => process.exit());
void createStore().then((store) => {
  const endpoint = mcpEndpoint({ rateLimit: { limit, windowMs: 600_000 }, store, logger });
  const definition = { name: 'added', description: 'Added later.', handler: () => 'Text.' };
  routes.post('/prompts', (req, res) => {
    endpoint.catalog.addPrompt(definition);
    res.sendStatus(204);
  });
  routes.post('/resources', (req, res) => {
    endpoint.catalog.addResource({ ...definition, uri: 'docs://added' });
    res.sendStatus(204);
  });
  const app = express().use(mcpAuth({ tokens, logger }), endpoint, express.json(), routes);
  const server = app.listen(0, '127.0.0.1', () => process.send(server.address().port));
});
