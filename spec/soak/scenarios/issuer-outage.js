const assert = require('node:assert/strict');
const { startIssuer } = require('../../support/issuer');
const { assertNoLeak } = require('../harness/leaks');
const { createLegacyRequest, createModernRequest } = require('../harness/requests');

const MINUTE_MS = 60_000;

const OUTAGES = {
  'responds with 503': undefined,
  'resets connections': (req) => req.socket.resetAndDestroy(),
  'responds with HTML': (req, res) => res.end('<html>Back soon.</html>'),
  'stalls during the response': (req, res) => res.write('{"keys":['),
};

/** An issuer that fails in several ways. The server's clock is advanced instead of waiting. */
module.exports = async (run) => {
  const issuer = await startIssuer({ alg: 'ES256' });
  run.defer(() => issuer.close());
  const server = await run.startServer({ oauth: issuer.options() });
  const clients = server.createClients(50);
  const count = run.scaleCount(500, 50);
  // Every token is new, so that the cache of verified tokens never has a hit.
  const signToken = (sub) => issuer.sign({ sub, exp: Date.now() / 1000 + 86_400 });

  const assertAccepted = (index, client) =>
    client.assertToolCallSucceeds(createModernRequest, `u${index}`, signToken(`u${index}`));
  async function assertUnavailable(index, client) {
    const response = await client.send(signToken(`u${index}`), createModernRequest('tools/list'));
    assert(response.status === 503 && response.headers['retry-after'], response.text);
    assertNoLeak(response);
    await client.assertToolCallSucceeds(createLegacyRequest, 'api-key-user');
  }
  async function runPhase(elapsedMinutes, description, sendRequest) {
    await server.runCommand('advanceClock', elapsedMinutes * MINUTE_MS);
    await run.runRequests(`tokens ${description}`, count, clients, sendRequest);
  }

  issuer.startOutage();
  await runPhase(
    0,
    'get 503 while the issuer has never been available, and API keys work',
    assertUnavailable,
  );
  issuer.endOutage();
  await runPhase(1, 'are accepted once the issuer is available', assertAccepted);

  await server.runCommand('advanceClock', 60 * MINUTE_MS);
  for (const [name, handler] of Object.entries(OUTAGES)) {
    issuer.startOutage(handler);
    await runPhase(1, `are accepted with cached keys while the issuer ${name}`, assertAccepted);
  }
  issuer.startOutage();
  await runPhase(60, 'get 503 once the cached keys expire, and API keys work', assertUnavailable);
  issuer.rotate({ withdraw: true });
  issuer.endOutage();
  await runPhase(1, 'are accepted once the issuer recovers with a new key', assertAccepted);
};
