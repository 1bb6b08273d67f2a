const assert = require('node:assert/strict');
const { startIssuer } = require('../../support/issuer');
const {
  createApiKey,
  createLegacyRequest,
  createModernRequest,
  createToolCall,
} = require('../harness/requests');

// Fills every per-caller table: 20,000 rate-limit windows, 20,000 pending
// confirmations, 2,500 verified tokens and 1,000 sessions. It is therefore never scaled.
const SATURATION_COUNT = 28_000;

/** Every call has a new subject, which never ends its session or completes its confirmation. */
module.exports = async (run) => {
  const issuer = await startIssuer({ alg: 'ES256' });
  run.defer(() => issuer.close());
  const server = await run.startServer({ oauth: issuer.options() });
  const clients = server.createClients(50);
  let subjectCount = 0;

  async function callAsNewSubject(index, client) {
    const sub = `subject-${String(subjectCount++).padStart(28, '0')}`;
    const variant = index % 20;
    if (variant === 0) return client.openSession(createApiKey(sub));
    if (variant === 1) return client.assertToolCallSucceeds(createLegacyRequest, sub);
    if (variant < 5)
      return client.assertToolCallSucceeds(createModernRequest, sub, issuer.sign({ sub }));
    const result = await client.requestResult(
      createApiKey(sub),
      createToolCall(createModernRequest, 'delete_item', { id: 'a' }),
    );
    assert(result.requestState);
  }

  await run.runRequests('warm-up calls', 100, clients, callAsNewSubject);
  const empty = await server.measureResources();
  await run.runRequests(
    'new subjects fill every table',
    SATURATION_COUNT,
    clients,
    callAsNewSubject,
  );
  const full = await server.measureResources();
  run.checkHeap(empty, full, 40e6);
  await run.runRequests('more new subjects', run.scaleCount(25_000), clients, callAsNewSubject);
  const after = await server.measureResources();
  // A full Map whose keys keep changing doubles its table once, by 1 MB at 20,000 keys.
  run.checkHeap(full, after, 3e6);
  const timers = `timers ${full.resourceCounts.timers} to ${after.resourceCounts.timers}`;
  run.check(after.resourceCounts.timers <= full.resourceCounts.timers, timers);
};
