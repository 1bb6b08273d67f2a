const { modern } = require('../../support/mcp');
const { startWithClient } = require('./harness');

const REAL_TIMERS = ['hrtime', 'nextTick', 'performance', 'queueMicrotask'].concat(
  ['Immediate', 'Timeout'].flatMap((timer) => [`set${timer}`, `clear${timer}`]),
);

it.each([
  ['its grant is revoked', ({ auth }) => auth.revokeGrants('alice')],
  ['its account is disabled', ({ accounts }) => delete accounts.alice],
  ['its account loses a scope', ({ accounts }) => accounts.alice.scopes.pop()],
  ['its account loses a role', ({ accounts }) => accounts.alice.roles.pop()],
])('ends a notification stream within 45 seconds after %s', async (_, removeAccess) => {
  jest.useFakeTimers({ doNotFake: REAL_TIMERS });
  const server = await startWithClient();
  const tokens = await server.client.getTokens();
  const { body, headers } = modern('subscriptions/listen', {
    notifications: { toolsListChanged: true },
  });
  const response = await fetch(`${server.origin}/mcp`, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: {
      ...headers,
      authorization: `Bearer ${tokens.access_token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    },
  });
  const text = response.text();
  await jest.advanceTimersByTimeAsync(60_000);

  await removeAccess(server);
  await jest.advanceTimersByTimeAsync(45_000);

  // A keep-alive comment is sent every 15 seconds, so five show that it outlived the first minute.
  expect((await text).match(/^: keepalive$/gm).length).toBeGreaterThanOrEqual(5);
});
