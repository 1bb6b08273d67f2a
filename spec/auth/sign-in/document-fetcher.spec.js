// Every host name here is "localhost", and every resolved address is on loopback. So no test can
// connect to another machine, even if the guard fails.
const { execFileSync } = require('node:child_process');
const { generateKeyPairSync, randomUUID, sign } = require('node:crypto');
const dns = require('node:dns');
const { once } = require('node:events');
const https = require('node:https');
const tls = require('node:tls');
const fetcher = require('../../../lib/auth/sign-in/document-fetcher');
const { freezeDate, startSignInApp } = require('./harness');
const { RawClient, REDIRECT_URI } = require('./user-agent');

const { fetchDocument, isPublicAddress, PUBLIC_ADDRESS_POLICY } = fetcher;
const toAddresses = (...addresses) => addresses.map((address) => ({ address, family: 4 }));
const LOOPBACK_POLICY = {
  resolveHost: async () => toAddresses('127.0.0.1'),
  isAllowedAddress: (address) => address === '127.0.0.1',
};

const defaultCertificates = tls.getCACertificates();
let server, origin, respond, connectionCount;

beforeAll(async () => {
  const command =
    'req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=localhost -days 1 ' +
    '-addext subjectAltName=DNS:localhost';
  const pem = execFileSync('openssl', command.split(' '), { encoding: 'utf8', stdio: 'pipe' });
  tls.setDefaultCACertificates([pem.slice(pem.indexOf('-----BEGIN CERTIFICATE'))]);
  server = https.createServer({ key: pem, cert: pem }, (req, res) => respond(req, res));
  server.on('connection', () => connectionCount++).listen(0, '127.0.0.1');
  await once(server, 'listening');
  origin = `https://localhost:${server.address().port}`;
});

beforeEach(() => {
  connectionCount = 0;
  respond = (req, res) => res.end('{}');
});

afterAll(() => {
  tls.setDefaultCACertificates(defaultCertificates);
  server.close().closeAllConnections();
});

describe('isPublicAddress', () => {
  it.each(
    `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 172.31.255.255 192.0.0.8
    192.168.1.1 198.18.0.1 203.0.113.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1
    ::ffff:7f00:1 64:ff9b::a00:1 2001::1 2001:db8::1 2002:a00:1:: fc00::1 fd12::1 fe80::1 fec0::1
    ff02::1 invalid`.split(/\s+/),
  )('is false for %s', (address) => expect(isPublicAddress(address)).toBe(false));

  it.each(['11.0.0.1', '100.128.0.1', '172.32.0.1', '223.255.255.254', '2600::1', '2001:200::1'])(
    'is true for %s',
    (address) => expect(isPublicAddress(address)).toBe(true),
  );
});

describe('the default resolver', () => {
  it('does not use the thread pool, and tolerates a missing address family', async () => {
    const lookup = jest.spyOn(dns.promises, 'lookup').mockResolvedValue([]);
    jest.spyOn(dns.promises, 'resolve4').mockResolvedValue(['127.0.0.1']);
    jest
      .spyOn(dns.promises, 'resolve6')
      .mockRejectedValueOnce(new Error('ENODATA'))
      .mockResolvedValue(['::1']);
    const resolveHost = () => PUBLIC_ADDRESS_POLICY.resolveHost('localhost');

    expect(await resolveHost()).toEqual(toAddresses('127.0.0.1'));
    expect(await resolveHost()).toEqual([
      ...toAddresses('127.0.0.1'),
      { address: '::1', family: 6 },
    ]);
    expect(lookup).not.toHaveBeenCalled();
  });
});

describe('fetchDocument', () => {
  const fetchFromMock = (policy) =>
    fetchDocument(new URL('/client.json', origin), { ...LOOPBACK_POLICY, ...policy });

  it('returns the body and cache headers, and resolves the host once', async () => {
    respond = (req, res) => res.setHeader('cache-control', 'max-age=60').end('\ufeff{"a":"é"}');
    const resolveHost = jest.fn(LOOPBACK_POLICY.resolveHost);

    const response = await fetchFromMock({ resolveHost });

    expect(await response.json()).toEqual({ a: 'é' });
    expect(response.headers.get('cache-control')).toBe('max-age=60');
    expect(resolveHost.mock.calls).toEqual([['localhost']]);
  });

  it.each([
    ['is not public', { isAllowedAddress: isPublicAddress }],
    ['is one of several', { resolveHost: async () => toAddresses('127.0.0.1', '127.0.0.2') }],
  ])('does not connect if a resolved address %s', async (_, policy) => {
    await expect(fetchFromMock(policy)).rejects.toThrow('is not a public address');
    expect(connectionCount).toBe(0);
  });

  it.each(['127.0.0.1', '0x7f.1', '2130706433', '[::1]', '[::ffff:127.0.0.1]'])(
    'does not connect to the literal address %s',
    async (host) => {
      const url = new URL(origin.replace('localhost', host));
      const policy = { ...LOOPBACK_POLICY, isAllowedAddress: isPublicAddress };
      await expect(fetchDocument(url, policy)).rejects.toThrow('is not a public address');
      expect(connectionCount).toBe(0);
    },
  );

  it.each([
    ['a redirect', (req, res) => res.writeHead(302, { location: '/next' }).end(), /status 302/],
    ['a body over 64 KiB', (req, res) => res.write(Buffer.alloc(70_000)), /too large/],
    ['no response', () => {}, /aborted/],
    ['a body that never ends', (req, res) => res.write('{'), /aborted/],
  ])('fails on %s', async (_, handler, message) => {
    respond = handler;
    await expect(fetchFromMock()).rejects.toThrow(message);
    expect(connectionCount).toBe(1);
  });

  it('fails if the resolver returns no address', async () => {
    await expect(fetchFromMock({ resolveHost: async () => [] })).rejects.toThrow('no address');
  });

  it('refuses plain HTTP', async () => {
    const url = new URL(origin.replace('https', 'http'));
    await expect(fetchDocument(url, LOOPBACK_POLICY)).rejects.toThrow('not supported');
  });
});

describe('a client with a metadata document', () => {
  async function startWithDocument(overrides, { isLoopbackAllowed = true, jwks } = {}) {
    jest
      .spyOn(PUBLIC_ADDRESS_POLICY, 'resolveHost')
      .mockImplementation(LOOPBACK_POLICY.resolveHost);
    if (isLoopbackAllowed) {
      jest
        .spyOn(PUBLIC_ADDRESS_POLICY, 'isAllowedAddress')
        .mockImplementation(LOOPBACK_POLICY.isAllowedAddress);
    }
    const id = `${origin}/client.json`;
    const document = { client_id: id, client_name: 'Notes', redirect_uris: [REDIRECT_URI] };
    respond = (req, res) =>
      res.end(JSON.stringify(req.url === '/jwks' ? jwks : { ...document, ...overrides }));
    const app = await startSignInApp();
    return { ...app, client: new RawClient(app.origin, id) };
  }

  it('signs in without registering, and the page names its host', async () => {
    const { client, userAgent, getCaller } = await startWithDocument({ scope: 'other' });

    const page = await userAgent.openConsentPage(client.getAuthorizationUrl());
    const tokens = await client.getTokens({ redirect_uri: 'http://127.0.0.1:5000/callback' });

    expect(page.text).toContain(`<dd>${new URL(origin).host}</dd>`);
    expect(await getCaller(tokens)).toMatchObject({ user: 'alice', clientId: client.id });
    await client.refresh(tokens).expect(200);
    expect(connectionCount).toBe(1);
  });

  it('signs in if the cached document expires while the person logs in and decides', async () => {
    const advanceClock = freezeDate();
    const { client, userAgent } = await startWithDocument();
    const loginPage = await userAgent.open(client.getAuthorizationUrl());
    advanceClock(60);
    const page = await userAgent.submit(loginPage, { username: 'alice' });
    expect(page.text).toContain('<bdi>Notes</bdi>');
    advanceClock(60);

    const { redirect } = await userAgent.submit(page, { decision: 'allow' });

    await client.redeem(redirect.searchParams.get('code')).expect(200);
  });

  it('gets 503, not invalid_client, for a refresh while its document is unavailable', async () => {
    const advanceClock = freezeDate();
    const { client } = await startWithDocument();
    const tokens = await client.getTokens();
    const sendDocument = respond;
    respond = (req, res) => res.writeHead(502).end();
    advanceClock(3600);

    await client.refresh(tokens).expect(503, /temporarily_unavailable/);

    respond = sendDocument;
    await client.refresh(tokens).expect(200);
  });

  async function startWithKey() {
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const server = await startWithDocument(
      {
        token_endpoint_auth_methods_supported: ['none', 'private_key_jwt'],
        jwks_uri: `${origin}/jwks`,
      },
      { jwks: { keys: [publicKey.export({ format: 'jwk' })] } },
    );
    const { client, signIn } = server;
    function createAssertion(lifetimeSeconds = 60) {
      const exp = Math.floor(Date.now() / 1000) + lifetimeSeconds;
      const aud = `${signIn.resource}/oauth/token`;
      const input = [
        { alg: 'RS256' },
        { iss: client.id, sub: client.id, aud, exp, jti: randomUUID() },
      ]
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.');
      return {
        client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
        client_assertion: `${input}.${sign('sha256', Buffer.from(input), privateKey).toString('base64url')}`,
      };
    }
    return { ...server, createAssertion };
  }

  it('cannot use an assertion that lasts over an hour, whose id the store would keep', async () => {
    const { client, createAssertion } = await startWithKey();
    const code = await client.getCode();
    await client.redeem(code, createAssertion(86_400)).expect(401);
    await client.redeem(code, createAssertion(3600)).expect(200);
  });

  it.each([
    ['keyFetch', 0],
    ['clientAssertion', 1],
  ])('gets 429 above the limit of 600 a minute on %s', async (action, fetchCount) => {
    const { client, signIn, createAssertion } = await startWithKey();
    const code = await client.getCode();
    const { store } = signIn;
    const increment = store.increment.bind(store);
    jest
      .spyOn(store, 'increment')
      .mockImplementation((key, amount, ttlMs) =>
        increment(key, key.includes(action) ? 601 : amount, ttlMs),
      );
    connectionCount = 0;

    await client.redeem(code, createAssertion()).expect(429).expect('retry-after', '60');

    expect(connectionCount).toBe(fetchCount);
  });

  it('can authenticate with private_key_jwt', async () => {
    const { client, createAssertion } = await startWithKey();
    const assertion = createAssertion();
    const code = await client.getCode();

    await client.redeem(code).expect(401);
    const { body } = await client.redeem(code, assertion).expect(200);
    await client.refresh(body, assertion).expect(401);
  });

  it.each([
    ['another client_id', { client_id: 'https://localhost/other.json' }],
    ['no name', { client_name: undefined }],
    ['another redirect URI', { redirect_uris: ['https://client.example/callback'] }],
    ['a client secret', { client_secret: 'secret' }],
    ['over 5 KiB', { description: 'x'.repeat(6000) }],
  ])('is refused if the document has %s', async (_, overrides) => {
    const { client, userAgent } = await startWithDocument(overrides);
    const page = await userAgent.open(client.getAuthorizationUrl());
    expect([page.status, page.redirect]).toEqual([400, undefined]);
  });

  it('is refused, without a connection, if its host is not public', async () => {
    const { client, userAgent, logger } = await startWithDocument({}, { isLoopbackAllowed: false });

    const page = await userAgent.open(client.getAuthorizationUrl());

    expect([page.status, connectionCount]).toEqual([400, 0]);
    expect(page.text).not.toContain('public');
    expect(logger.text()).toContain('127.0.0.1 is not a public address');
  });

  it('causes at most 60 fetches a minute from one address', async () => {
    const { client } = await startWithDocument({}, { isLoopbackAllowed: false });
    for (let count = 0; count < 60; count++) await client.redeem('code').expect(503);
    await client.redeem('code').expect(429);
  });
});
