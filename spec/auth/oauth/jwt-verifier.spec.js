const { createHmac } = require('node:crypto');
const fc = require('fast-check');
const { mcpAuth } = require('../../../lib/auth');
const { createKey } = require('../../support/issuer');
const { startOAuthApp, freezeDate } = require('../harness');

const getEpochSeconds = () => Math.floor(Date.now() / 1000);

function signWithPublicKey(issuer) {
  const [{ kid, publicKey }] = issuer.keys;
  const secret = publicKey.export({ type: 'spki', format: 'pem' });
  const sign = (text) => createHmac('sha256', secret).update(text).digest();
  return issuer.sign({}, { key: { alg: 'HS256', kid, sign } });
}

function replacePayload(token, other) {
  return token.split('.').with(1, other.split('.')[1]).join('.');
}

it.each(['RS256', 'PS256', 'ES256', 'EdDSA'])('accepts a token signed with %s', async (alg) => {
  const { post, issuer } = await startOAuthApp({ issuer: { alg } });
  const exp = getEpochSeconds() + 60;
  const { body } = await post(issuer.sign({ exp, scope: 'read', client_id: 'cli' })).expect(200);
  expect(body).toMatchObject({
    principal: { subject: 'alice', scopes: ['read'], clientId: 'cli', claims: { exp } },
    via: 'oauth',
    expiresAt: (exp + 5) * 1000,
  });
});

it.each([
  ['no exp', { exp: undefined }, "no valid 'exp'"],
  ['an exp that is a string', { exp: '4000000000' }, "no valid 'exp'"],
  ['a past exp', { exp: getEpochSeconds() - 60 }, 'has expired'],
  ['a future nbf', { nbf: getEpochSeconds() + 600 }, 'not valid yet'],
  ['no sub', { sub: undefined }, "no valid 'sub'"],
  ['an empty sub', { sub: '' }, "no valid 'sub'"],
  ['a sub that is not a string', { sub: { id: 1 } }, "no valid 'sub'"],
  ['no audience', { aud: undefined }, 'audience'],
  ['another audience', { aud: ['https://other.example/mcp'] }, 'audience'],
  ['the origin as its audience', { aud: 'https://app.example.com' }, 'audience'],
  ['an audience in another case', { aud: 'https://app.example.com/MCP' }, 'audience'],
  ['client_id for aud', { aud: undefined, client_id: 'https://app.example.com/mcp' }, 'audience'],
  ['no issuer', { iss: undefined }, 'another issuer'],
  ['another issuer', { iss: 'https://other.example' }, 'another issuer'],
  ['a key binding', { cnf: { jkt: 'abc' } }, 'bound to a key'],
  ["Cognito's ID token marker", { token_use: 'id' }, 'not an access token'],
  ["Keycloak's ID token marker", { typ: 'ID' }, 'not an access token'],
  ['the events of a logout token', { events: { logout: {} } }, 'not an access token'],
])('rejects a signed token with %s', async (_, claims, reason) => {
  const { post, issuer } = await startOAuthApp();
  const { body, headers } = await post(issuer.sign(claims)).expect(401);
  expect(body.detail).toContain(reason);
  expect(headers['www-authenticate']).toContain('error="invalid_token"');
  expect(headers['www-authenticate']).toContain(`error_description="${body.detail}"`);
});

it.each([
  ['alg none', (issuer) => issuer.sign({}, { key: { alg: 'none', sign: () => Buffer.alloc(0) } })],
  ['HS256 keyed with the public key', signWithPublicKey],
  ['changed claims', (issuer) => replacePayload(issuer.sign(), issuer.sign({ sub: 'root' }))],
  ['no signature', (issuer) => issuer.sign().replace(/[^.]*$/, '')],
  ['a slash after the issuer', (issuer) => issuer.sign({ iss: `${issuer.url}/` })],
  ['another type', (issuer) => issuer.sign({}, { header: { typ: 'logout+jwt' } })],
  ['an unknown critical header', (issuer) => issuer.sign({}, { header: { crit: ['x'], x: 1 } })],
  [
    'an alg that does not match the key type',
    (issuer) => issuer.sign({}, { header: { alg: 'RS256' } }),
  ],
  ['a key id that is not a string', (issuer) => issuer.sign({}, { header: { kid: { a: 1 } } })],
  [
    'an embedded key in the header',
    (issuer) => {
      const key = createKey('ES256', issuer.keys[0].kid);
      return issuer.sign({}, { key, header: { jwk: key.jwk, jku: `${issuer.url}/other` } });
    },
  ],
])('rejects a token with %s', async (_, createToken) => {
  const { post, issuer } = await startOAuthApp();
  await post(createToken(issuer)).expect(401);
  expect(issuer.requestCounts).not.toHaveProperty(['/other']);
});

it('rejects a token in the query or the body', async () => {
  const { post, issuer } = await startOAuthApp();
  await post().query({ access_token: issuer.sign() }).expect(401);
  await post().type('form').send({ access_token: issuer.sign() }).expect(401);
});

it('rejects every change to the signed part of a token that it has cached', async () => {
  const { post, issuer } = await startOAuthApp();
  const token = issuer.sign();
  await post(token).expect(200);
  const indexArbitrary = fc.nat(token.lastIndexOf('.'));
  const property = fc.asyncProperty(
    indexArbitrary,
    fc.string({ maxLength: 3 }),
    async (index, text) => {
      const changed = token.slice(0, index) + text + token.slice(index + 1);
      fc.pre(changed.trim() !== token);
      await post(changed).expect(401);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it('tolerates five seconds of clock skew', async () => {
  freezeDate();
  const { post, issuer } = await startOAuthApp();
  await post(issuer.sign({ exp: getEpochSeconds() - 4 })).expect(200);
  await post(issuer.sign({ exp: getEpochSeconds() - 5 })).expect(401);
  await post(issuer.sign({ nbf: getEpochSeconds() + 5 })).expect(200);
  await post(issuer.sign({ nbf: getEpochSeconds() + 6 })).expect(401);
});

it('logs each rejection reason once, except expiry, and no content of the token', async () => {
  const { post, issuer, logger } = await startOAuthApp();
  for (const aud of ['aud-1', 'aud-2']) await post(issuer.sign({ aud }));
  await post(issuer.sign({ exp: 1 }));
  await post('opaque');
  expect(logger.lines).toEqual([
    expect.stringMatching(/MCP_TOKEN_REFUSED: .* audience "https:\/\/app.example.com\/mcp"/),
    expect.stringMatching(/MCP_TOKEN_REFUSED: .* is not a signed JWT/),
  ]);
  expect(logger.text()).not.toMatch(/aud-1|opaque/);
});

describe('a cached token', () => {
  /** Whether the middleware calls `next()` before it returns. Resolves after that call. */
  async function callsNextSynchronously(middleware, token) {
    const req = { url: '/mcp', headers: { authorization: `Bearer ${token}` }, socket: {} };
    let hasReturned = false;
    const isSynchronous = new Promise((resolve) =>
      middleware(req, {}, () => resolve(!hasReturned)),
    );
    hasReturned = true;
    return isSynchronous;
  }

  it('is accepted synchronously, until its exp or the TTL of its key', async () => {
    const advanceSeconds = freezeDate();
    const { issuer } = await startOAuthApp();
    const auth = mcpAuth({ oauth: issuer.options({ cacheTtlSeconds: 100 }) });
    const [shortLived, longLived] = [issuer.sign({ exp: getEpochSeconds() + 50 }), issuer.sign()];
    for (const token of [shortLived, longLived]) {
      expect(await callsNextSynchronously(auth, token)).toBe(false);
      expect(await callsNextSynchronously(auth, token)).toBe(true);
    }
    advanceSeconds(50);
    expect(await callsNextSynchronously(auth, shortLived)).toBe(false);
    expect(await callsNextSynchronously(auth, longLived)).toBe(true);
    advanceSeconds(50);
    expect(await callsNextSynchronously(auth, longLived)).toBe(false);
  });

  it('is evicted when the cache exceeds its size limit', async () => {
    const { issuer } = await startOAuthApp();
    const auth = mcpAuth({ oauth: issuer.options() });
    const first = issuer.sign();
    await callsNextSynchronously(auth, first);
    const padding = 'x'.repeat(100_000);
    for (let sub = 0; sub < 20; sub++)
      await callsNextSynchronously(auth, issuer.sign({ sub: `${sub}`, padding }));
    expect(await callsNextSynchronously(auth, first)).toBe(false);
  });

  it('gets 401 when it has expired', async () => {
    const advanceSeconds = freezeDate();
    const { post, issuer } = await startOAuthApp();
    const token = issuer.sign({ exp: getEpochSeconds() + 60 });
    await post(token).expect(200);
    advanceSeconds(65);
    await post(token).expect(401);
  });
});
