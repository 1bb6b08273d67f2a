const { once } = require('node:events');
const net = require('node:net');
const { STALLED_HANDLER_NAMES } = require('../app/stalled-handlers');
const { HOST, serializeRequest } = require('../harness/client');
const { pollUntil, getCyclic, createArray, waitUntil } = require('../harness/polling');
const {
  createBatch,
  createApiKey,
  createLegacyRequest,
  createListenRequest,
  createModernRequest,
  createToolCall,
} = require('../harness/requests');

const BATCH_SIZE = 100;
const TOKEN = createApiKey('alice');

/** The request sequences that a connection can send. Each contains one call that stalls. */
const createRequestSequences = (session) => [
  (name) => [createToolCall(createModernRequest, name)],
  (name) => [createToolCall(createLegacyRequest, name)],
  (name) => [createToolCall(session, name)],
  (name) => [createToolCall(createModernRequest, name, {}, { progressToken: 1 })],
  (name) => [createToolCall(session, name, {}, { progressToken: 1 })],
  (name) => [
    createBatch(
      createToolCall(createLegacyRequest, 'get_item', { id: 'a' }),
      createToolCall(createLegacyRequest, name),
    ),
  ],
  // Pipelined, so that the second response is still waiting for the socket.
  (name) => [
    createToolCall(createModernRequest, name, {}, { progressToken: 1 }),
    createListenRequest('pages://a'),
  ],
  (name) => [createToolCall(createModernRequest, name), createListenRequest('pages://a')],
  (name) => [createToolCall(session, name), { method: 'GET', headers: session().headers }],
  (name) => [createToolCall(session, name), createListenRequest('pages://a')],
  (name) => [
    createToolCall(createLegacyRequest, 'get_item', { id: 'a' }),
    createToolCall(createLegacyRequest, name),
  ],
];

/** Clients that close or reset their connection once their call has reached its handler. */
module.exports = async (run) => {
  const server = await run.startServer({ stalledHandlers: true });
  const sequences = createRequestSequences(await server.createClients(1)[0].openSession(TOKEN));
  let connectionCount = 0;

  async function connect() {
    const index = connectionCount++;
    const socket = net.connect(server.port, HOST).on('error', () => {});
    const requests = getCyclic(sequences, index)(`wait_${getCyclic(STALLED_HANDLER_NAMES, index)}`);
    await once(socket, 'connect');
    socket.resume().write(requests.map((request) => serializeRequest(TOKEN, request)).join(''));
    return socket;
  }

  async function disconnectBatch() {
    const sockets = await Promise.all(createArray(BATCH_SIZE, connect));
    await waitUntil(async () => (await server.getCounters()).stalled === connectionCount);
    sockets.forEach((socket, index) => (index % 2 ? socket.destroy() : socket.resetAndDestroy()));
  }

  await disconnectBatch();
  const before = await server.measureIdleResources();
  const batchCount = run.scaleCount(5000 / BATCH_SIZE);
  for (let batchIndex = 0; batchIndex < batchCount; batchIndex++) await disconnectBatch();

  const allAborted = await pollUntil(
    async () => (await server.getCounters()).aborted === connectionCount,
  );
  const aborted = (await server.getCounters()).aborted - BATCH_SIZE;
  run.check(
    allAborted,
    `${batchCount * BATCH_SIZE} disconnects during a call: ${aborted} calls were aborted`,
  );
  await run.checkResourcesReleased(server, before);
  await server.createClients(1)[0].assertToolCallSucceeds(createModernRequest, 'alice');
};
