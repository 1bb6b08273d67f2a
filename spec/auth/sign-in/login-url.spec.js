const { startWithClient } = require('./harness');

function storeReturnPath(returnTo, req) {
  req.session.returnTo = returnTo;
  return '/session-login';
}

describe.each([
  ['Express 4', require('express4')],
  ['Express 5', require('express')],
])('a login that reads its return path from the session, on %s', (_, express) => {
  it.each([
    ['synchronous', storeReturnPath],
    ['async', async (returnTo, req) => storeReturnPath(returnTo, req)],
  ])('returns to the consent page when loginUrl is %s', async (_, loginUrl) => {
    const { app, client, getCaller } = await startWithClient({ express, signIn: { loginUrl } });
    app.get('/session-login', (req, res) => {
      req.session.userId = 'bob';
      res.redirect(req.session.returnTo ?? '/');
    });

    expect(await getCaller(await client.getTokens())).toMatchObject({ user: 'bob' });
  });
});
