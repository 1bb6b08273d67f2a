const request = require('supertest');
const { freezeDate, startSignInApp, startWithClient } = require('./harness');
const { RawClient, REDIRECT_URI, UserAgent } = require('./user-agent');

const HOSTED_URI = 'https://client.example/callback';

describe('discovery', () => {
  it('leads from a 401 to the metadata, whose URLs ignore request headers', async () => {
    const resource = 'https://app.example.com/prod/mcp';
    const { origin } = await startSignInApp({ signIn: { resource } });
    const get = (path) => request(origin).get(path).set('x-forwarded-host', 'evil.example');

    const { headers } = await request(origin).post('/mcp').expect(401);
    const { body } = await get('/.well-known/oauth-protected-resource/prod/mcp').expect(200);
    const metadata = await get('/.well-known/oauth-authorization-server/prod/mcp/oauth');

    expect(headers['www-authenticate']).toContain('scope="posts:read posts:write"');
    expect(body).toMatchObject({ resource, authorization_servers: [`${resource}/oauth`] });
    expect(metadata.body).toMatchObject({
      issuer: `${resource}/oauth`,
      authorization_endpoint: `${resource}/oauth/authorize`,
      token_endpoint: `${resource}/oauth/token`,
      registration_endpoint: `${resource}/oauth/register`,
      revocation_endpoint: `${resource}/oauth/revoke`,
      scopes_supported: ['posts:read', 'posts:write'],
      response_types_supported: ['code'],
      grant_types_supported: ['authorization_code', 'refresh_token'],
      code_challenge_methods_supported: ['S256'],
      token_endpoint_auth_methods_supported: expect.arrayContaining(['none', 'private_key_jwt']),
      authorization_response_iss_parameter_supported: true,
      client_id_metadata_document_supported: true,
    });
    await get('/mcp/oauth/.well-known/openid-configuration').expect(200, metadata.body);
  });

  it('sets Secure cookies under the public path behind a proxy that ends TLS', async () => {
    const resource = 'https://app.example.com/prod/mcp';
    const { origin, client } = await startWithClient({ signIn: { resource } });

    const { headers } = await request(origin).get(
      client.getAuthorizationUrl().slice(origin.length),
    );

    expect(headers.location).toMatch(`${resource}/oauth/consent/`);
    expect(headers['set-cookie']).toHaveLength(4);
    for (const cookie of headers['set-cookie']) {
      expect(cookie).toMatch(/^mcp_.*path=\/prod\/mcp\/oauth\/.*samesite=lax; secure; httponly$/);
    }
  });

  it('allows cross-origin requests to the token endpoint, but not to the pages', async () => {
    const { origin } = await startSignInApp();
    const sendPreflight = (path) =>
      request(origin)
        .options(`/mcp/oauth/${path}`)
        .set({ origin: 'https://client.example', 'access-control-request-method': 'POST' });

    await sendPreflight('token').expect(204).expect('access-control-allow-origin', '*');
    await sendPreflight('register').expect(204).expect('access-control-allow-origin', '*');
    for (const path of ['authorize', 'consent/id']) {
      expect((await sendPreflight(path)).headers).not.toHaveProperty('access-control-allow-origin');
    }
  });
});

describe('an authorization request', () => {
  it('returns the code with state and iss', async () => {
    const { client, userAgent, origin } = await startWithClient();
    const query = await userAgent.authorize(client.getAuthorizationUrl());
    expect(Object.fromEntries(query)).toEqual({
      code: expect.any(String),
      state: 'state-1',
      iss: `${origin}/mcp/oauth`,
    });
  });

  it.each([
    [{ code_challenge: undefined, code_challenge_method: undefined }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ code_challenge_method: undefined }, 'invalid_request'],
    [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
    [{ scope: 'admin' }, 'invalid_scope'],
    [{ response_type: 'none' }, 'unsupported_response_type'],
    [{ prompt: 'none' }, 'consent_required'],
  ])('with %j fails with %s', async (parameters, error) => {
    const { client, userAgent } = await startWithClient();
    const { redirect } = await userAgent.open(client.getAuthorizationUrl(parameters));
    expect(redirect.searchParams.get('error')).toBe(error);
    expect(redirect.searchParams.has('code')).toBe(false);
  });

  it('needs PKCE from a confidential client too', async () => {
    const { register, userAgent } = await startSignInApp();
    const client = await register({ token_endpoint_auth_method: 'client_secret_post' });
    const withoutPkce = { code_challenge: undefined, code_challenge_method: undefined };
    const { redirect } = await userAgent.open(client.getAuthorizationUrl(withoutPkce));
    expect(redirect.searchParams.get('error_description')).toMatch(/PKCE/);
  });

  it.each([
    [HOSTED_URI, `${HOSTED_URI}/`],
    [HOSTED_URI, `${HOSTED_URI}?next=1`],
    [HOSTED_URI, 'https://client.example:8443/callback'],
    [HOSTED_URI, 'https://client.example.evil.example/callback'],
    [REDIRECT_URI, 'http://127.0.0.1:5000/other'],
    [REDIRECT_URI, 'http://localhost/callback'],
  ])('of a client with %s does not redirect to %s', async (registered, requested) => {
    const { register, userAgent } = await startSignInApp();
    const client = await register({ redirect_uris: [registered] });

    const page = await userAgent.open(client.getAuthorizationUrl({ redirect_uri: requested }));

    expect([page.status, page.redirect]).toEqual([400, undefined]);
    expect(page.text).toContain('invalid_redirect_uri');
  });

  it('may use any port on loopback', async () => {
    const { client, getCaller } = await startWithClient();
    const tokens = await client.getTokens({ redirect_uri: 'http://127.0.0.1:49152/callback' });
    expect(await getCaller(tokens)).toMatchObject({ user: 'alice' });
  });

  it.each([{ scope: 'admin' }, { prompt: 'none' }, { response_type: 'token' }])(
    'with %j is not an open redirect',
    async (parameters) => {
      const { register, userAgent } = await startSignInApp();
      const client = await register({ redirect_uris: [HOSTED_URI] });

      const url = client.getAuthorizationUrl({ redirect_uri: HOSTED_URI, ...parameters });
      const page = await userAgent.open(url);

      expect([page.status, page.redirect]).toEqual([400, undefined]);
      expect(page.text).toMatch(/<a href="https:\/\/client\.example\/callback[?#]error=/);
    },
  );

  it.each([{ client_id: 'unknown' }, { response_mode: 'form_post' }])(
    'with %j gets an error page',
    async (parameters) => {
      const { client, userAgent } = await startWithClient();
      const page = await userAgent.open(client.getAuthorizationUrl(parameters));
      expect([page.status, page.type]).toEqual([400, 'text/html']);
      expect(page.text).not.toMatch(/<script|<form/);
    },
  );

  it("follows the app's login every time", async () => {
    const { client, userAgent, getCaller } = await startWithClient();
    const first = await client.getTokens({}, { userAgent, username: 'alice' });

    await userAgent.open('/login', { username: 'bob' });
    const second = await client.getTokens({}, { userAgent });

    expect([(await getCaller(first)).user, (await getCaller(second)).user]).toEqual([
      'alice',
      'bob',
    ]);
  });

  it('is limited to 60 a minute from one address', async () => {
    const advanceClock = freezeDate();
    const { client, origin } = await startWithClient();
    const send = () => request(origin).get(client.getAuthorizationUrl().slice(origin.length));

    for (let count = 0; count < 60; count++) await send().expect(303);
    await send().expect(429).expect('retry-after', '60');
    advanceClock(61);
    await send().expect(303);
  });
});

describe('the scopes of a token', () => {
  it.each([
    ['alice', undefined, 'posts:read posts:write'],
    ['alice', 'openid offline_access', 'posts:read posts:write'],
    ['alice', 'posts:read', 'posts:read'],
    ['alice', 'openid admin posts:read', 'posts:read'],
    ['bob', 'posts:read posts:write', 'posts:read'],
  ])('for %s, with scope %j, are %j', async (username, scope, expected) => {
    const { client, getCaller } = await startWithClient();

    const tokens = await client.getTokens({ scope }, { username });

    expect(tokens).toEqual({
      access_token: expect.stringMatching(/^mcp_at_[\w-]{43}$/),
      refresh_token: expect.any(String),
      expires_in: 3600,
      scope: expected,
      token_type: 'Bearer',
    });
    expect((await getCaller(tokens)).scopes.join(' ')).toBe(expected);
  });

  it('follow implies, for the account and in a step-up challenge', async () => {
    const scopes = { 'posts:read': 'Read', 'posts:admin': 'Administer' };
    const implies = { owner: ['posts:admin'], 'posts:admin': ['posts:read', 'posts:write'] };
    const server = await startWithClient({ signIn: { scopes }, auth: { implies } });
    server.accounts.alice.scopes = ['owner'];

    const tokens = await server.client.getTokens({ scope: 'posts:read' });

    await server
      .callTool(tokens, 'create_post')
      .expect(403)
      .expect('www-authenticate', /scope="posts:admin posts:read"/);
  });

  it('are reported if a tool needs one that nobody can grant', async () => {
    const scopes = { 'posts:read': 'Read' };
    const { client, callTool, logger } = await startWithClient({ signIn: { scopes } });
    await callTool(await client.getTokens(), 'create_post').expect(403);
    expect(logger.text()).toMatch(/MCP_UNDECLARED_SCOPE.*"posts:write"/);
  });
});

describe('an authorization code', () => {
  it.each([
    [{ code_verifier: 'x'.repeat(43) }, 'invalid_grant'],
    [{ code_verifier: undefined }, 'invalid_grant'],
    [{ redirect_uri: 'http://127.0.0.1/other' }, 'invalid_grant'],
    [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
    [{ grant_type: 'client_credentials' }, 'unsupported_grant_type'],
  ])('with %j fails with %s', async (overrides, error) => {
    const { client } = await startWithClient();
    const { body } = await client.redeem(await client.getCode(), overrides).expect(400);
    expect(body.error).toBe(error);
  });

  it('is bound to its client, and expires after 60 seconds', async () => {
    const advanceClock = freezeDate();
    const { client, register } = await startWithClient();
    const code = await client.getCode();

    await client.redeem(code, { client_id: (await register()).id }).expect(400);
    advanceClock(61);
    await client.redeem(code).expect(400);
  });

  it('works once, and its reuse revokes the tokens', async () => {
    const { client, callTool } = await startWithClient();
    const code = await client.getCode();
    const { body: tokens } = await client.redeem(code).expect(200);
    await callTool(tokens).expect(200);

    await client.redeem(code).expect(400);

    await callTool(tokens).expect(401);
    await client.refresh(tokens).expect(400);
  });

  it('works once for concurrent requests', async () => {
    const { client, signIn } = await startWithClient();
    const code = await client.getCode();
    // Each read takes longer than the gap between requests, so all of them read before any writes.
    const { get } = signIn.store;
    signIn.store.get = (key) => new Promise((resolve) => setTimeout(resolve, 30, get(key)));

    const responses = await Promise.all([1, 2, 3, 4].map(() => client.redeem(code)));

    expect(responses.filter(({ ok }) => ok)).toHaveLength(1);
  });

  it.each([
    (resource) => `${resource}/`,
    (resource) => resource.replace('http', 'HTTP'),
    (resource) => `${resource}?tags=posts`,
  ])('accepts an equivalent spelling of resource (%#)', async (respell) => {
    const { client, signIn, callTool } = await startWithClient();
    const resource = respell(signIn.resource);
    const code = await client.getCode({ resource });

    const { body } = await client.redeem(code, { resource }).expect(200);

    await callTool((await client.refresh(body, { resource }).expect(200)).body).expect(200);
  });
});

describe('registration', () => {
  it('keeps only the metadata that the server supports', async () => {
    const { register } = await startSignInApp();

    const { registration } = await register({
      redirect_uris: ['cursor://callback', 'http://client.example/', HOSTED_URI],
      grant_types: ['authorization_code', 'urn:ietf:params:oauth:grant-type:device_code'],
      scope: 'posts:read',
      sector_identifier_uri: 'https://localhost/sector',
      logo_uri: 'https://client.example/logo.png',
    });

    expect(registration.redirect_uris).toEqual([HOSTED_URI]);
    expect(registration.grant_types).toEqual(['authorization_code', 'refresh_token']);
    expect(JSON.stringify(registration)).not.toMatch(/scope|sector|logo|registration_access/);
  });

  it.each([
    { redirect_uris: undefined },
    { redirect_uris: ['http://client.example/callback'] },
    { redirect_uris: ['javascript:alert(1)'] },
    { redirect_uris: ['https://claude.ai@client.example/callback'] },
    { redirect_uris: [`${HOSTED_URI}#fragment`] },
    { redirect_uris: [7, null] },
    { client_name: { toString: 1 } },
    { client_name: 'x'.repeat(5000) },
  ])('refuses invalid metadata (%#)', async (metadata) => {
    const { origin } = await startSignInApp();
    const { body } = await RawClient.sendRegistration(origin, metadata).expect(400);
    expect(body.error).toMatch(/^invalid_(client_metadata|redirect_uri)$/);
  });

  it("requires a confidential client's secret at the token endpoint", async () => {
    const { register } = await startSignInApp();
    const client = await register({ token_endpoint_auth_method: 'client_secret_post' });
    const code = await client.getCode();

    await client.redeem(code).expect(401);
    await client.redeem(code, { client_secret: 'incorrect' }).expect(401);
    await client.redeem(code, { client_secret: client.registration.client_secret }).expect(200);
  });

  it('is limited to 100 an hour for an address or an IPv6 /64, and 1,000 in all', async () => {
    const advanceClock = freezeDate();
    const { app, origin, signIn } = await startSignInApp();
    app.set('trust proxy', true);
    const send = (ip) => RawClient.sendRegistration(origin).set('x-forwarded-for', ip);
    const increment = jest.spyOn(signIn.store, 'increment');

    for (let count = 1; count <= 100; count++) await send(`2001:db8::${count}`).expect(201);
    await send('2001:db8:0:0:1::1').expect(429).expect('retry-after', '3600');
    await send('2001:db8:0:1::1').expect(201);

    const [totalKey] = increment.mock.calls.find(([key]) => key.includes('allRegistrations'));
    signIn.store.increment(totalKey, 898, 1);
    await send('192.0.2.1').expect(201);
    await send('192.0.2.2').expect(429);
    advanceClock(3601);
    await send('2001:db8::1').expect(201);
  });

  it.each(['192.0.2.1', '[2001:db8::1]'])(
    'has one counter for every port of %s',
    async (address) => {
      const { app, origin, signIn } = await startSignInApp();
      app.set('trust proxy', 'loopback');
      const increment = jest.spyOn(signIn.store, 'increment');
      for (const port of [5000, 5001]) {
        await RawClient.sendRegistration(origin)
          .set('x-forwarded-for', `${address}:${port}`)
          .expect(201);
      }
      const keys = increment.mock.calls
        .map(([key]) => key)
        .filter((key) => key.includes('-registration:'));
      expect(keys).toEqual([expect.any(String), keys[0]]);
    },
  );

  it('expires after a day unless the client has received a token', async () => {
    const advanceClock = freezeDate();
    const { client, register, origin } = await startWithClient();
    const unusedClient = await register();
    const tokens = await client.getTokens();

    advanceClock(24 * 3600 + 1);

    const page = await new UserAgent(origin).open(unusedClient.getAuthorizationUrl());
    expect(page.text).toContain('invalid_client');
    await client.refresh(tokens).expect(200);
  });
});
