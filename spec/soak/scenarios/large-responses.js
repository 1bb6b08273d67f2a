const assert = require('node:assert/strict');
const { createArray } = require('../harness/polling');
const {
  createApiKey,
  createBatch,
  createLegacyRequest,
  createToolCall,
} = require('../harness/requests');
const { formatMegabytes } = require('../harness/scenario-run');

const TOKEN = createApiKey('alice');
// The server parses 200 responses of 8 MiB one after another, and the last client waits for all.
const TIMEOUT_MS = 600_000;
const HEAP_MEGABYTES = 256;
const MAX_RESIDENT_BYTES = 700e6;
const TOOL_NAMES = [
  'get_rows',
  'get_streamed_rows',
  'get_compressed_rows',
  'get_image',
  'get_file',
  'create_file',
];

const REQUEST_FACTORIES = new Map([
  ...TOOL_NAMES.map((name) => [name, () => createToolCall(createLegacyRequest, name)]),
  ['files://large', () => createLegacyRequest('resources/read', { uri: 'files://large' })],
]);

/** Asserts that a response is a success or, for a read, an error that names a limit. */
function classifyResponse(name, { result, error }) {
  if (result && !result.isError) return 'served';
  const message = error?.message ?? result.content[0].text;
  assert.notEqual(name, 'create_file', message);
  assert.match(message, name === 'get_file' ? /over the limit|Retry/ : /Retry in a moment/);
  return message.includes('Retry') ? 'told to retry' : 'over maxBinaryBytes';
}

/** A batch of 100, then 200 concurrent calls, to each route of the largest allowed size. */
module.exports = async (run) => {
  const server = await run.startServer({ largeResponses: true, heapMegabytes: HEAP_MEGABYTES });
  const clients = server.createClients(run.scaleCount(200));

  for (const [name, createRequest] of REQUEST_FACTORIES) {
    const batch = createBatch(...createArray(run.scaleCount(100), createRequest));
    const { messages } = await clients[0].send(TOKEN, batch);
    run.check(
      messages.length === batch.body.length,
      `a batch of ${batch.body.length} for ${name}: ${messages.length} responses`,
    );
    const outcomes = messages.map((message) => classifyResponse(name, message));

    await run.runRequests(
      `concurrent calls of ${name}`,
      clients.length,
      clients,
      async (_, client) => {
        outcomes.push(
          classifyResponse(
            name,
            await client.send(TOKEN, { ...createRequest(), timeoutMs: TIMEOUT_MS }),
          ),
        );
      },
    );
    const counts = [...Map.groupBy(outcomes, String)].map(
      ([outcome, { length }]) => `${length} ${outcome}`,
    );
    const expected = name === 'get_file' ? 'over maxBinaryBytes' : 'served';
    const retried = classifyResponse(name, await clients[0].send(TOKEN, createRequest()));
    run.check(retried === expected, `${counts.join(', ')}; the next call is ${retried}`);
  }

  const peakBytes = await server.runCommand('getPeakResidentBytes');
  run.check(
    peakBytes < MAX_RESIDENT_BYTES,
    `peak resident set ${formatMegabytes(peakBytes)}, limit ${formatMegabytes(MAX_RESIDENT_BYTES)}`,
  );
};
