const assert = require('node:assert/strict');
const { FLOOD_BYTES } = require('../app/stalled-handlers');
const { readResponse } = require('../harness/client');
const { pollUntil, getCyclic, waitUntil } = require('../harness/polling');
const {
  createApiKey,
  createLegacyRequest,
  createListenRequest,
  createModernRequest,
  createToolCall,
} = require('../harness/requests');
const { formatMegabytes } = require('../harness/scenario-run');

const TOKEN = createApiKey('alice');
const URI = `pages://${'a'.repeat(2000)}`;
const MAX_BUFFERED_BYTES = 1.2e6;

const checkOtherCalls = (run, server) =>
  run.runRequests(
    'concurrent calls',
    run.scaleCount(500),
    server.createClients(5),
    (index, client) => client.assertToolCallSucceeds(createModernRequest, 'bob'),
  );

async function stallProgress(run, server) {
  const clients = server.createClients(run.scaleCount(12, 3));
  const session = await clients[0].openSession(TOKEN);
  const before = await server.measureResources();
  const createFloodCall = (index) =>
    createToolCall(
      getCyclic([createModernRequest, createLegacyRequest, session], index),
      'flood',
      {},
      { progressToken: 1 },
    );
  const streams = await Promise.all(
    clients.map((client, index) => client.openResponse(TOKEN, createFloodCall(index))),
  );
  await waitUntil(async () => (await server.getCounters()).flooded === streams.length);

  const maxBufferedBytes = Math.max(...(await server.getCounters()).writeBufferSizes);
  const sent = `${streams.length} stalled streams were each sent ${formatMegabytes(FLOOD_BYTES)}`;
  run.check(
    maxBufferedBytes > 0 && maxBufferedBytes < MAX_BUFFERED_BYTES,
    `${sent} of progress, and buffer ${formatMegabytes(maxBufferedBytes)}`,
  );
  run.checkHeap(
    before,
    await server.measureResources(),
    5e6 + 2 * MAX_BUFFERED_BYTES * streams.length,
  );
  await checkOtherCalls(run, server);
  await server.runCommand('finishFloods');
  await run.runRequests(
    'resumed streams deliver their result',
    streams.length,
    [null],
    async (index) => {
      assert.deepEqual((await readResponse(streams[index])).result.structuredContent, {
        user: 'alice',
      });
    },
  );
  await clients[0].endSession(TOKEN, session);
}

async function openListeners(server, count) {
  async function openListener(client, index) {
    if (index % 2 === 0) return client.openResponse(TOKEN, createListenRequest(URI));
    const session = await client.openSession(TOKEN);
    await client.requestResult(TOKEN, session('resources/subscribe', { uri: URI }));
    return client.openResponse(TOKEN, { method: 'GET', headers: session().headers });
  }
  const streams = await Promise.all(server.createClients(count).map(openListener));
  return streams.map((stream) => stream.on('error', () => {}));
}

async function stallListeners(run, server) {
  await server.disconnect();
  const [reader, ...stalled] = await openListeners(server, run.scaleCount(10, 2) + 1);
  let [sent, maxBufferedBytes, received] = [0, 0, 0];
  reader.on('data', (chunk) => (received += chunk.length));
  const dropped = await pollUntil(async () => {
    await server.runCommand('sendResourceUpdates', URI, 100);
    sent += 100;
    await waitUntil(() => received > sent * URI.length);
    const { writeBufferSizes, connections } = await server.getCounters();
    maxBufferedBytes = Math.max(maxBufferedBytes, ...writeBufferSizes);
    return connections === 1 || maxBufferedBytes > MAX_BUFFERED_BYTES;
  });
  const message = `${stalled.length} stalled listeners were disconnected, buffering ${formatMegabytes(maxBufferedBytes)}`;
  run.check(
    dropped && maxBufferedBytes < MAX_BUFFERED_BYTES,
    `${message}; an active listener received ${sent} updates`,
  );
}

async function stallBodies(run, server) {
  const uploads = server.createClients(run.scaleCount(200, 2)).map((client, index) => {
    const upload = client.startRequest(
      TOKEN,
      createToolCall(createModernRequest, 'add_note', { text: `é${index}` }),
    );
    upload.outgoing.write(upload.bytes.subarray(0, 50));
    return upload;
  });
  await checkOtherCalls(run, server);
  await run.runRequests(
    'slow bodies, half of them aborted',
    uploads.length,
    [null],
    async (index) => {
      const { outgoing, bytes, response } = uploads[index];
      if (index % 2) return assert.rejects(response, void outgoing.destroy());
      for (const byte of bytes.subarray(50)) outgoing.write(Buffer.of(byte));
      outgoing.end();
      assert.equal((await readResponse(await response)).result.structuredContent.text, `é${index}`);
    },
  );
}

async function closeWithStalledReaders(run, server) {
  await server.disconnect();
  const { length } = await openListeners(server, 2);
  await waitUntil(async () => {
    await server.runCommand('sendResourceUpdates', URI, 50);
    return (await server.getCounters()).writeBufferSizes.length === length;
  });
  await server.runCommand('close');
  const ended = await pollUntil(
    async () => (await server.getCounters()).writeBufferSizes.length === 0,
  );
  run.check(ended, 'close() ends streams whose readers have stalled');
}

/** Clients that stop reading, or stop writing, and keep their connections open. */
module.exports = async (run) => {
  const server = await run.startServer({ stalledHandlers: true });
  const [client] = server.createClients(1);
  await client.assertToolCallSucceeds(await client.openSession(TOKEN), 'alice');
  // The first listener makes Node load its web streams, which is not a leak.
  await openListeners(server, 1);
  const before = await server.measureIdleResources();
  for (const runPhase of [stallProgress, stallListeners, stallBodies, closeWithStalledReaders]) {
    await runPhase(run, server);
  }
  await run.checkResourcesReleased(server, before);
};
