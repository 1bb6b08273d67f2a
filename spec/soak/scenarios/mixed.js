const { startIssuer } = require('../../support/issuer');
const CALL_FUNCTIONS = require('../harness/mixed-calls');
const { getCyclic, createArray } = require('../harness/polling');
const { createLegacyRequest, createModernRequest } = require('../harness/requests');

const CONNECTION_COUNT = 200;

function createCallers(issuer) {
  return createArray(20, (index) => {
    const subject = `user-${index}`;
    const oauth = index % 2 === 0;
    const scopes = index % 4 < 2 ? ['reports'] : [];
    const token = oauth
      ? issuer.sign({ sub: subject, scope: scopes.join(' '), exp: Date.now() / 1000 + 86_400 })
      : `a-static-token-for-${subject}`;
    return { subject, oauth, scopes, token };
  });
}

/** Every connection carries every kind of call, in both eras and in sessions, for every caller. */
module.exports = async (run) => {
  const issuer = await startIssuer();
  run.defer(() => issuer.close());
  const callers = createCallers(issuer);
  const tokens = callers.flatMap(({ oauth, ...entry }) => (oauth ? [] : [entry]));
  const server = await run.startServer({ tokens, oauth: issuer.options() });
  const clients = server.createClients(CONNECTION_COUNT);
  for (const caller of callers) caller.session = await clients[0].openSession(caller.token);

  const callFunctions = Object.values(CALL_FUNCTIONS);
  let writes = 0;
  async function sendMixedCall(index, client) {
    const caller = getCyclic(callers, index);
    const sendCall = getCyclic(callFunctions, index);
    const newSession = index % 101 === 0 && (await client.openSession(caller.token));
    const createRequest =
      newSession || getCyclic([createModernRequest, createLegacyRequest, caller.session], index);
    if (sendCall === CALL_FUNCTIONS.callWriteTool) writes++;
    await sendCall({ ...caller, client, createRequest, id: `call-${index}` });
    if (newSession) await client.endSession(caller.token, newSession);
  }

  await run.runRequests('warm-up calls', run.scaleCount(5000, 2000), clients, sendMixedCall);
  const before = await server.measureResources();
  await run.runRequests('mixed calls', run.scaleCount(200_000), clients, sendMixedCall);
  run.checkHeap(before, await server.measureResources(), 5e6);
  const counters = await server.getCounters();
  run.check(
    counters.acceptedConnections === CONNECTION_COUNT,
    `${counters.acceptedConnections} connections were accepted`,
  );
  run.check(
    counters.writes === writes,
    `${writes} writes were sent, and the app received ${counters.writes}`,
  );
};
