// The server's process. An uncaught exception or unhandled rejection terminates it.
const http = require('node:http');
const { setImmediate: yieldToEventLoop } = require('node:timers/promises');
const { createApp } = require('./app');
const { counters, measureResources } = require('./metrics');
const { finishFloods } = require('./stalled-handlers');

const { app, endpoint, redis } = createApp(JSON.parse(process.argv[2]));
// Node's timeouts would disconnect a client that is only starved of CPU.
const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, app);
const sockets = new Set();

server.on('connection', (socket) => {
  counters.acceptedConnections++;
  sockets.add(socket);
  socket.once('close', () => sockets.delete(socket));
});
process.on('warning', ({ name }) => name === 'ExperimentalWarning' || counters.warnings++);
process.on('disconnect', () => process.exit());

const commands = {
  measureResources: () =>
    measureResources([process, server, app, ...sockets, ...(redis ? [redis] : [])]),
  getCounters: () => ({
    ...counters,
    connections: sockets.size,
    writeBufferSizes: [...sockets].map((socket) => socket.writableLength).filter(Boolean),
  }),
  getPeakResidentBytes: () => process.resourceUsage().maxRSS * 1024,
  finishFloods,
  close: endpoint.close,

  async sendResourceUpdates(uri, count) {
    for (let sent = 0; sent < count; sent++) {
      endpoint.catalog.resourceUpdated(uri);
      await yieldToEventLoop();
    }
  },

  advanceClock(ms) {
    const { now } = Date;
    Date.now = () => now() + ms;
  },
};

process.on('message', async ({ command, args }) => {
  process.send((await commands[command](...args)) ?? null);
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 1024 }, () => process.send(server.address()));
