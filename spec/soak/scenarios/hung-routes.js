const assert = require('node:assert/strict');
const { STALLED_HANDLER_NAMES } = require('../app/stalled-handlers');
const { getCyclic } = require('../harness/polling');
const {
  createApiKey,
  createLegacyRequest,
  createModernRequest,
  createToolCall,
} = require('../harness/requests');

const TOKEN = createApiKey('alice');

/** Routes and handlers that never complete, with clients that wait for the timeout. */
module.exports = async (run) => {
  const server = await run.startServer({ stalledHandlers: true });
  const session = await server.createClients(1)[0].openSession(TOKEN);

  async function callHungTool(index, client) {
    const createRequest = getCyclic(
      [createModernRequest, createLegacyRequest, session, createModernRequest, session],
      index,
    );
    const meta = index % 7 === 0 ? { progressToken: index } : undefined;
    const request = createToolCall(
      createRequest,
      `hang_${getCyclic(STALLED_HANDLER_NAMES, index)}`,
      {},
      meta,
    );
    const { id, result, text } = await client.send(TOKEN, request);
    assert(id === request.body.id && result?.isError && text.includes('timed out'), text);
  }

  await run.runRequests('warm-up calls', 200, server.createClients(200), callHungTool);
  const before = await server.measureIdleResources();
  const clients = server.createClients(200);
  const initialCount = (await server.getCounters()).stalled;
  const expectedCount = run.scaleCount(5000);
  let counters = { stalled: initialCount };
  // On a busy machine, a call may time out before it reaches its route.
  for (let round = 0; round < 20 && counters.stalled - initialCount < expectedCount; round++) {
    await run.runRequests(
      'calls that time out',
      initialCount + expectedCount - counters.stalled,
      clients,
      callHungTool,
    );
    counters = await server.getCounters();
  }

  const [hungCount, aborted] = [counters.stalled - initialCount, counters.aborted - initialCount];
  run.check(
    hungCount >= expectedCount && aborted === hungCount,
    `${hungCount} routes hung, ${aborted} were aborted`,
  );
  await clients[0].assertToolCallSucceeds(createModernRequest, 'alice');
  await run.checkResourcesReleased(server, before);
};
