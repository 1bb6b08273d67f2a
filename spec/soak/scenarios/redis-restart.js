const assert = require('node:assert/strict');
const { startRedis } = require('../../cluster/redis');
const { assertNoLeak } = require('../harness/leaks');
const { waitUntil } = require('../harness/polling');
const { createApiKey, createModernRequest, createToolCall } = require('../harness/requests');

const LIMIT = 20;

/** The rate limiter's Redis is killed under load, and later suspended. */
module.exports = async (run) => {
  const redis = await startRedis();
  run.defer(() => redis.stop());
  const server = await run.startServer({ redis: { url: redis.url, points: LIMIT } });
  const clients = server.createClients(200);
  const count = run.scaleCount(1000, 200);
  let subjectCount = 0;
  let successCount = 0;

  async function sendWrite(client, subject = `u${subjectCount++}`) {
    const response = await client.send(
      createApiKey(subject),
      createToolCall(createModernRequest, 'add_note', { text: 'a' }),
    );
    assertNoLeak(response);
    if (response.status !== 200) assert(response.headers['retry-after'], response.text);
    else assert.equal(response.result.structuredContent.user, subject);
    if (response.status === 200) successCount++;
    return response.status;
  }

  async function assertUnavailable(index, client) {
    assert.equal(await sendWrite(client), 503);
    await client.requestResult(createApiKey('alice'), createModernRequest('tools/list'));
  }

  // A slow store is treated as unavailable, so 503 is valid at any time.
  async function checkRateLimit(phase) {
    await waitUntil(async () => (await sendWrite(clients[0])) === 200);
    let acceptedCount = 0;
    await waitUntil(async () => {
      const status = await sendWrite(clients[0], `over-limit-${subjectCount}`);
      if (status === 200) acceptedCount++;
      return status === 429;
    });
    run.check(acceptedCount <= LIMIT, `${phase}, ${acceptedCount} calls pass a limit of ${LIMIT}`);
  }

  await checkRateLimit('initially');
  await run.runRequests('calls while Redis is killed', count, clients, async (index, client) => {
    if (index === count >> 1) await redis.stop();
    assert([200, 503].includes(await sendWrite(client)));
  });
  await run.runRequests(
    'calls get 503 while it is down, and lists work',
    400,
    clients,
    assertUnavailable,
  );
  await redis.start();
  await checkRateLimit('after the restart');

  redis.suspend();
  await run.runRequests(
    'calls get 503 while it is suspended, and lists work',
    400,
    clients,
    assertUnavailable,
  );
  redis.resume();
  await checkRateLimit('after resuming');

  const { writes } = await server.getCounters();
  run.check(
    writes === successCount,
    `${successCount} writes succeeded, and the app received ${writes}`,
  );
};
