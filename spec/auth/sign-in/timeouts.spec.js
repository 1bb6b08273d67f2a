const { startWithClient } = require('./harness');

/** Returns a promise that never settles, and makes the timer of its timeout fire at once. */
function expireTimeout() {
  const { setTimeout } = globalThis;
  const spy = jest.spyOn(globalThis, 'setTimeout').mockImplementation((callback) => {
    spy.mockRestore();
    return setTimeout(callback, 0);
  });
  return new Promise(() => {});
}

it.each(['getSubject', 'getAccount'])('shows an error page if %s times out', async (name) => {
  const signIn = { getSubject: () => 'alice', [name]: expireTimeout };
  const { client, userAgent, logger } = await startWithClient({ signIn });

  const page = await userAgent.open(client.getAuthorizationUrl());

  expect([page.status, page.type]).toEqual([500, 'text/html']);
  expect(logger.text()).toContain(`signIn.${name}() timed out after 10000 ms.`);
});

it('fails a call and a refresh, and keeps the tokens valid, if getAccount times out', async () => {
  const { client, callTool, signIn, logger } = await startWithClient();
  const tokens = await client.getTokens();
  signIn.getAccount.mockImplementationOnce(expireTimeout).mockImplementationOnce(expireTimeout);

  await callTool(tokens).expect(503);
  await client.refresh(tokens).expect(500);

  expect(logger.text()).toContain('signIn.getAccount() timed out after 10000 ms.');
  await callTool(tokens).expect(200);
  await client.refresh(tokens).expect(200);
});
