const { createKey } = require('../../support/issuer');
const { startOAuthApp, freezeDate } = require('../harness');

let advanceSeconds;
beforeEach(() => {
  advanceSeconds = freezeDate();
});

const collectStatuses = async (requests) =>
  new Set((await Promise.all(requests)).map((response) => response.status));

it('fetches once for concurrent requests, and again when the TTL expires', async () => {
  const { post, issuer } = await startOAuthApp();
  const sendConcurrently = () =>
    collectStatuses(Array.from({ length: 20 }, () => post(issuer.sign())));
  expect(await sendConcurrently()).toEqual(new Set([200]));
  advanceSeconds(3599);
  await sendConcurrently();
  expect(issuer.getKeyFetchCount()).toBe(1);
  advanceSeconds(1);
  expect(await sendConcurrently()).toEqual(new Set([200]));
  expect(issuer.getKeyFetchCount()).toBe(2);
});

it('loads a rotated key despite many unknown key ids, with one fetch per 30 s', async () => {
  const { post, issuer } = await startOAuthApp();
  const key = createKey('ES256');
  let unknownKeyCount = 0;
  const signWithUnknownKey = () =>
    issuer.sign({}, { key, header: { kid: `unknown-${unknownKeyCount++}` } });
  async function sendAmongUnknownKeys(tokens) {
    const unknownKeyStatuses = collectStatuses(
      Array.from({ length: 30 }, () => post(signWithUnknownKey())),
    );
    const tokenStatuses = await collectStatuses(tokens.map((token) => post(token)));
    expect(await unknownKeyStatuses).toEqual(new Set([401]));
    return [...tokenStatuses];
  }

  const [oldKey] = issuer.keys;
  const signWithOldKey = () => issuer.sign({}, { key: oldKey });
  expect(await sendAmongUnknownKeys([signWithOldKey()])).toEqual([200]);
  issuer.rotate();
  advanceSeconds(29);
  expect(await sendAmongUnknownKeys([signWithOldKey()])).toEqual([200]);
  expect(await sendAmongUnknownKeys([issuer.sign()])).toEqual([401]);
  expect(issuer.getKeyFetchCount()).toBe(1);

  advanceSeconds(1);
  expect(await sendAmongUnknownKeys([issuer.sign(), signWithOldKey()])).toEqual([200]);
  advanceSeconds(29);
  expect(await sendAmongUnknownKeys([issuer.sign(), signWithOldKey()])).toEqual([200]);
  expect(issuer.getKeyFetchCount()).toBe(2);
});

it.each([['same-id'], [undefined]])('loads a new key whose id remains %p', async (kid) => {
  const { post, issuer } = await startOAuthApp();
  for (let round = 0; round < 2; round++) {
    issuer.keys = [createKey('ES256', kid), createKey('ES256')];
    await post(issuer.sign({}, { header: { kid } })).expect(200);
    advanceSeconds(30);
  }
});

describe('a withdrawn key', () => {
  it.each([1, 600])('is rejected after cacheTtlSeconds: %i', async (cacheTtlSeconds) => {
    const { post, issuer } = await startOAuthApp({ oauth: { cacheTtlSeconds } });
    const token = issuer.sign();
    await post(token).expect(200);
    issuer.rotate({ withdraw: true });
    advanceSeconds(cacheTtlSeconds);
    await post(token).expect(401);
  });

  it('is rejected as soon as a fetch omits it', async () => {
    const { post, issuer } = await startOAuthApp();
    const token = issuer.sign();
    await post(token).expect(200);
    issuer.rotate({ withdraw: true });
    advanceSeconds(30);
    await post(issuer.sign()).expect(200);
    await post(token).expect(401);
  });

  it('is not served stale when the issuer publishes an empty key set', async () => {
    const { post, issuer } = await startOAuthApp({ oauth: { cacheTtlSeconds: 60 } });
    const token = issuer.sign();
    await post(token).expect(200);
    issuer.keys = [];
    advanceSeconds(60);
    await post(token).expect(503);
  });
});

it.each([
  ['is for encryption', { use: 'enc' }],
  ['is for another algorithm', { alg: 'PS256' }],
])('does not verify with a key that %s', async (_, fields) => {
  const { post, issuer } = await startOAuthApp({ issuer: { alg: 'RS256' } });
  Object.assign(issuer.keys[0].jwk, fields);
  issuer.keys.push(createKey('ES256'));
  await post(issuer.sign()).expect(401);
});

describe('during an issuer outage', () => {
  it('gives 503 with no challenge if no key is cached, and retries after 5 s', async () => {
    const { post, issuer, logger } = await startOAuthApp();
    issuer.startOutage();
    const { headers } = await post(issuer.sign()).expect(503).expect('retry-after', '5');
    expect(headers['www-authenticate']).toBeUndefined();
    issuer.endOutage();
    advanceSeconds(3);
    await post(issuer.sign()).expect(503).expect('retry-after', '2');
    advanceSeconds(2);
    await post(issuer.sign()).expect(200);
    expect(logger.lines).toEqual([expect.stringContaining('MCP_ISSUER_UNAVAILABLE')]);
  });

  it('uses every cached key for exactly one hour after its TTL', async () => {
    const { post, issuer } = await startOAuthApp({ oauth: { cacheTtlSeconds: 600 } });
    issuer.rotate();
    const token = issuer.sign({ exp: 4e9 });
    await post(token).expect(200);
    issuer.startOutage();
    advanceSeconds(600);
    await post(token).expect(200);
    await post(issuer.sign({}, { key: issuer.keys[1] })).expect(200);
    advanceSeconds(3599);
    await post(token).expect(200);
    advanceSeconds(1);
    await post(token).expect(503);
  });

  it('gives 503 for an unknown key id, and 401 for an invalid token', async () => {
    const { post, issuer } = await startOAuthApp();
    const [cachedKey] = issuer.keys;
    await post(issuer.sign()).expect(200);
    issuer.startOutage();
    issuer.rotate();
    advanceSeconds(30);
    for (let attempt = 0; attempt < 5; attempt++) await post(issuer.sign()).expect(503);
    await post(issuer.sign({}, { header: { kid: cachedKey.kid } })).expect(401);
    await post(issuer.sign({ exp: 1 }, { key: cachedKey })).expect(401);
    expect(issuer.getKeyFetchCount()).toBe(2);
  });

  it('does not block requests on a retry', async () => {
    const { post, issuer, logger } = await startOAuthApp({ oauth: { cacheTtlSeconds: 60 } });
    await post(issuer.sign()).expect(200);
    issuer.startOutage();
    advanceSeconds(60);
    await post(issuer.sign()).expect(200);
    const retry = new Promise((resolve) => issuer.startOutage((req, res) => resolve(res)));
    advanceSeconds(30);
    await post(issuer.sign()).expect(200);
    expect(logger.lines).toEqual([expect.stringContaining('Cached keys remain in use')]);
    const pendingResponse = await retry;
    issuer.startOutage();
    pendingResponse.writeHead(503).end();
    // A new key id waits for the retry, which must not outlive the test.
    await post(issuer.sign({}, { header: { kid: 'new' } })).expect(503);
    expect(issuer.getKeyFetchCount()).toBe(2);
  });
});
