const assert = require('node:assert/strict');
const { readResponse } = require('../harness/client');
const { assertNoLeak } = require('../harness/leaks');
const { SeededRandom } = require('../harness/mutate');
const { createMutatedArguments, createMutatedEnvelope } = require('../harness/mutated-requests');
const { createMutatedResponse } = require('../harness/mutated-responses');
const { createApiKey, createModernRequest } = require('../harness/requests');

const TOKEN = createApiKey('alice');

const MUTATION_SUITES = [
  { name: 'envelopes', count: 20_000, mutate: createMutatedEnvelope },
  { name: 'arguments', count: 15_000, mutate: createMutatedArguments },
  { name: 'route responses', count: 15_000, mutate: createMutatedResponse },
];

/** A subscription stream never ends, so only its status and headers are read. */
async function readUnlessStream(response) {
  if (response.headers['content-type'] !== 'text/event-stream') return readResponse(response);
  response.destroy();
  return { status: response.statusCode, headers: response.headers, text: '' };
}

/** Valid traffic with seeded mutations. No case may cause a 5xx, an internal error or a leak. */
module.exports = async (run) => {
  const server = await run.startServer({ scriptedRoutes: true });
  const clients = server.createClients(50);
  const session = await clients[0].openSession(TOKEN);

  async function sendMutatedRequest(request, client) {
    const isListenRequest = request.headers['mcp-method'] === 'subscriptions/listen';
    const response = await client.send(
      TOKEN,
      request,
      isListenRequest ? readUnlessStream : readResponse,
    );
    assertNoLeak(response);
    assert(response.status < 500 && !/internal error/i.test(response.text), response.text);
    const sessionId = response.headers['mcp-session-id'];
    if (sessionId && sessionId !== request.headers['mcp-session-id']) {
      await client.send(TOKEN, { method: 'DELETE', headers: { 'mcp-session-id': sessionId } });
    }
    return response;
  }

  for (const { name, count, mutate } of MUTATION_SUITES) {
    let successCount = 0;
    await run.runRequests(
      `mutated ${name}`,
      run.scaleCount(count),
      clients,
      async (index, client) => {
        const request = mutate(new SeededRandom(`${run.seed} ${name} ${index}`), session);
        try {
          const { result } = await sendMutatedRequest(request, client);
          if (result && !result.isError) successCount++;
        } catch (error) {
          error.message = `${error.message.slice(0, 400)}\n          for ${JSON.stringify(request)}`;
          throw error;
        }
      },
    );
    run.check(successCount > 0, `${successCount} of them still succeeded`);
  }
  await clients[0].assertToolCallSucceeds(createModernRequest, 'alice');
};
