const { setImmediate: nextIteration } = require('node:timers/promises');
const { listen } = require('../../support/listen');
const { startApp, startOAuthApp, freezeDate } = require('../harness');

it.each([
  ['', '/.well-known/oauth-authorization-server'],
  ['', '/.well-known/openid-configuration'],
  ['/', '/.well-known/openid-configuration'],
  ['/realms/blog', '/realms/blog/.well-known/openid-configuration'],
  ['/tenant/', '/tenant/.well-known/openid-configuration'],
  ['/oauth2/default', '/.well-known/oauth-authorization-server/oauth2/default'],
  ['/oauth2/default', '/.well-known/openid-configuration/oauth2/default'],
])('discovers the issuer %p at %s, and advertises it unchanged', async (path, discovery) => {
  const { post, createRequest, issuer } = await startOAuthApp({ issuer: { path, discovery } });
  await post(issuer.sign()).expect(200);
  const { body } = await createRequest().get('/.well-known/oauth-protected-resource');
  expect(body.authorization_servers).toEqual([issuer.url]);
});

it('skips discovery when given jwksUri', async () => {
  const { issuer } = await startOAuthApp();
  const { post } = await startApp({ oauth: issuer.options({ jwksUri: issuer.jwksUri }) });
  await post(issuer.sign()).expect(200);
  expect(issuer.requestCounts).toEqual({ '/keys': 1 });
});

it('sends the issuer no request until one of its tokens arrives', async () => {
  const { post, createRequest, issuer } = await startOAuthApp();
  await post().expect(401);
  await post('opaque').expect(401);
  await createRequest().get('/.well-known/oauth-protected-resource').expect(200);
  await nextIteration();
  expect(issuer.requestCounts).toEqual({});
});

it('rejects metadata with a different issuer, and logs that value', async () => {
  const { post, issuer, logger } = await startOAuthApp();
  issuer.metadata.issuer += '/';
  await post(issuer.sign()).expect(503);
  expect(issuer.getKeyFetchCount()).toBe(0);
  expect(logger.text()).toContain(`its "issuer" is "${issuer.url}/"`);
});

it.each([[undefined], ['ftp://127.0.0.1/keys'], ['data:application/json,{"keys":[]}']])(
  'rejects the jwks_uri %p',
  async (jwksUri) => {
    const { post, issuer, logger } = await startOAuthApp();
    issuer.metadata.jwks_uri = jwksUri;
    await post(issuer.sign()).expect(503);
    expect(logger.text()).toContain('"jwks_uri" is not a public https URL');
  },
);

it('follows no redirect', async () => {
  const { issuer } = await startOAuthApp();
  const jwksUri = await listen((req, res) =>
    res.writeHead(302, { location: issuer.jwksUri }).end(),
  );
  const { post, logger } = await startApp({ oauth: issuer.options({ jwksUri }) });
  await post(issuer.sign()).expect(503);
  expect(issuer.requestCounts).toEqual({});
  expect(logger.text()).toContain('status 302');
});

it('repeats discovery when jwks_uri has changed', async () => {
  const advanceSeconds = freezeDate();
  const { post, issuer } = await startOAuthApp();
  issuer.metadata.jwks_uri = `${issuer.url}/old`;
  await post(issuer.sign()).expect(503);
  issuer.metadata.jwks_uri = issuer.jwksUri;
  advanceSeconds(5);
  await post(issuer.sign()).expect(200);
});

it('reads a key set with a byte order mark and unusable entries', async () => {
  const { issuer } = await startOAuthApp();
  const keys = [null, 'key', { kty: 'oct', k: 'AAAA' }, { kty: 'RSA' }, issuer.keys[0].jwk];
  const jwksUri = await listen((req, res) => res.end(`\uFEFF${JSON.stringify({ keys })}`));
  const { post } = await startApp({ oauth: issuer.options({ jwksUri }) });
  await post(issuer.sign()).expect(200);
});

describe.each([
  ['discovery', () => ({})],
  ['jwksUri', (issuer) => ({ jwksUri: issuer.jwksUri })],
])('through %s', (_, getOverrides) => {
  it.each([
    ['an error', (req, res) => res.writeHead(500).end(), /status 500/],
    ['HTML', (req, res) => res.end('<html>'), /not valid JSON/],
    ['null', (req, res) => res.end('null'), /not a JSON object/],
    ['another document', (req, res) => res.end('{}'), /not a JWK Set|its "issuer" is/],
    ['two megabytes', (req, res) => res.end(' '.repeat(2 ** 21)), /more than \d+ bytes/],
    ['a closed connection', (req) => req.socket.destroy(), /closed/],
  ])('gives 503 when the issuer responds with %s', async (_, respond, reason) => {
    const { issuer } = await startOAuthApp();
    const { post, logger } = await startApp({ oauth: issuer.options(getOverrides(issuer)) });
    issuer.startOutage(respond);
    await post(issuer.sign()).expect(503);
    expect(logger.lines).toEqual([expect.stringMatching(reason)]);
  });

  it.each([
    ['responds', () => {}],
    ['ends its response', (res) => res.write('{')],
  ])('gives 503 after the timeout when the issuer never %s', async (_, startResponse) => {
    const { issuer } = await startOAuthApp();
    const { post } = await startApp({ oauth: issuer.options(getOverrides(issuer)) });
    const controller = new AbortController();
    const timeoutSpy = jest.spyOn(AbortSignal, 'timeout').mockReturnValue(controller.signal);
    issuer.startOutage((req, res) => {
      startResponse(res);
      setTimeout(() => controller.abort(), 20);
    });
    await post(issuer.sign()).expect(503);
    expect(timeoutSpy.mock.calls).toEqual([[5000]]);
  });
});
