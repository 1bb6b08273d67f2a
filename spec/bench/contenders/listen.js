const { once } = require('node:events');
const http = require('node:http');

const HOST = '127.0.0.1';
/** Longer than a workload's idle periods, so that a peer's pool keeps its connections. */
const KEEP_ALIVE_MS = 120_000;

/** Serves an app on loopback. Resolves to its `port`, `origin` and `server`. */
async function listen(app) {
  const server = http.createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, app).listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address();
  return { port, origin: `http://${HOST}:${port}`, server };
}

async function findFreePort() {
  const { port, server } = await listen();
  await once(server.close(), 'close');
  return port;
}

module.exports = { HOST, KEEP_ALIVE_MS, findFreePort, listen };
