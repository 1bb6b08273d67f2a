const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { Grants } = require('../../../lib/auth/sign-in/grants');
const { createSqliteStore } = require('../../../lib/store/public');
const { freezeDate, startSignInApp, startWithClient } = require('./harness');
const { RawClient } = require('./user-agent');

const DAY_SECONDS = 24 * 3600;

async function startSignedIn(options) {
  const advanceClock = freezeDate();
  const server = await startWithClient(options);
  return { ...server, advanceClock, tokens: await server.client.getTokens() };
}

/** Starts another process's view of `server`: the same options, and no shared memory. */
async function startReplica({ signIn: { resource, store }, client }, overrides) {
  const replica = await startSignInApp({ signIn: { resource, store, ...overrides } });
  return { ...replica, client: new RawClient(replica.origin, client.id) };
}

describe('an access token', () => {
  it('gives the principal its subject, scopes, roles and client', async () => {
    const { getCaller, tokens, client } = await startSignedIn();
    expect(await getCaller(tokens)).toEqual({
      user: 'alice',
      scopes: ['posts:read', 'posts:write'],
      roles: ['editor'],
      clientId: client.id,
    });
  });

  it('costs one lookup in 30 seconds, however many calls use it', async () => {
    const { callTool, tokens, signIn, advanceClock } = await startSignedIn();
    const get = jest.spyOn(signIn.store, 'get');
    signIn.getAccount.mockClear();
    const callFiveTimes = () =>
      Promise.all([1, 2, 3, 4, 5].map(() => callTool(tokens).expect(200)));
    const getLookupCounts = () => [get.mock.calls.length, signIn.getAccount.mock.calls.length];

    await callFiveTimes();
    advanceClock(29);
    await callFiveTimes();
    expect(getLookupCounts()).toEqual([2, 1]);
    advanceClock(1);
    await callFiveTimes();
    expect(getLookupCounts()).toEqual([4, 2]);
  });

  it('expires after an hour, even if it is cached', async () => {
    const { callTool, tokens, advanceClock } = await startSignedIn();
    advanceClock(3599);
    await callTool(tokens).expect(200);
    advanceClock(1);
    await callTool(tokens)
      .expect(401)
      .expect('www-authenticate', /error="invalid_token".*resource_metadata=/);
  });

  it('loses a scope, and then all access, within 30 seconds of its account', async () => {
    const { callTool, getCaller, tokens, accounts, advanceClock } = await startSignedIn();
    await callTool(tokens).expect(200);

    accounts.alice = { scopes: ['posts:read'] };
    advanceClock(30);
    expect(await getCaller(tokens)).toMatchObject({ scopes: ['posts:read'], roles: [] });

    delete accounts.alice;
    advanceClock(30);
    await callTool(tokens).expect(401);
  });

  it('is not interchangeable with a refresh token or a code', async () => {
    const { callTool, tokens, client } = await startSignedIn();
    for (const value of [tokens.refresh_token, await client.getCode()]) {
      await callTool({ access_token: value }).expect(401);
      await callTool({ access_token: `mcp_at_${value}` }).expect(401);
    }
    await client.refresh({ refresh_token: tokens.access_token }).expect(400);
  });

  it.each([{ resource: 'https://other.example/mcp' }, { secret: 'another secret'.repeat(3) }])(
    'is refused by a server on the same store with %j',
    async (overrides) => {
      const server = await startSignedIn();
      await (await startReplica(server, overrides)).callTool(server.tokens).expect(401);
    },
  );

  it('gets 503, not 401, while the store or getAccount fails', async () => {
    const { callTool, tokens, signIn, logger } = await startSignedIn();
    jest.spyOn(signIn.store, 'get').mockRejectedValueOnce(new Error('store is down'));
    await callTool(tokens).expect(503).expect('retry-after', '5');
    signIn.getAccount.mockRejectedValueOnce(new Error('database is down'));
    const { text } = await callTool(tokens).expect(503);

    await callTool(tokens).expect(200);
    expect(text).not.toContain('database');
    expect(logger.text()).toMatch(/store is down[^]*database is down/);
  });

  it('combines with other credentials, and never reaches authenticate', async () => {
    const token = 'a-static-token-for-tests';
    const authenticate = jest.fn(() => ({ subject: 'key', scopes: ['posts:read'] }));
    const auth = { tokens: [{ token, subject: 'ci', scopes: ['posts:read'] }], authenticate };
    const { callTool, getCaller, tokens } = await startSignedIn({ auth });

    expect((await getCaller(tokens)).user).toBe('alice');
    expect((await getCaller({ access_token: token })).user).toBe('ci');
    await callTool({ access_token: 'mcp_at_unknown' }).expect(401);
    expect(authenticate).not.toHaveBeenCalled();
    expect((await getCaller({ access_token: 'api-key' })).user).toBe('key');
  });
});

describe('a refresh', () => {
  it('rotates the token, and keeps a grant alive until it is idle for 30 days', async () => {
    const { client, callTool, tokens, advanceClock } = await startSignedIn();
    let current = tokens;
    for (let count = 0; count < 15; count++) {
      advanceClock(29 * DAY_SECONDS);
      const { body } = await client.refresh(current).expect(200);
      expect(body.refresh_token).not.toBe(current.refresh_token);
      current = body;
    }
    await callTool(current).expect(200);

    advanceClock(30 * DAY_SECONDS + 1);
    await client.refresh(current).expect(400);
  });

  it('asks getAccount again', async () => {
    const { client, tokens, accounts } = await startSignedIn();
    accounts.alice = { scopes: ['posts:read'] };
    const { body } = await client.refresh(tokens).expect(200);
    expect(body.scope).toBe('posts:read');

    delete accounts.alice;
    expect((await client.refresh(body).expect(400)).body.error).toBe('invalid_grant');
  });

  it('leaves its token valid if getAccount throws', async () => {
    const { client, tokens, signIn, advanceClock } = await startSignedIn();
    signIn.getAccount.mockRejectedValueOnce(new Error('database is down'));
    await client.refresh(tokens).expect(500);
    advanceClock(600);
    await client.refresh(tokens).expect(200);
  });

  it.each(['refresh-token', 'access-token'])(
    'leaves its token valid if the store fails to write the new %s',
    async (namespace) => {
      const { client, tokens, signIn, advanceClock } = await startSignedIn();
      const set = signIn.store.set.bind(signIn.store);
      const spy = jest
        .spyOn(signIn.store, 'set')
        .mockImplementation((key, ...rest) =>
          key.startsWith(`sign-in-${namespace}:`)
            ? Promise.reject(new Error('store is down'))
            : set(key, ...rest),
        );
      await client.refresh(tokens).expect(500);
      spy.mockRestore();

      advanceClock(600);

      await client.refresh(tokens).expect(200);
    },
  );

  it('cannot add a scope, or use the token of another client', async () => {
    const { client, register } = await startWithClient();
    const tokens = await client.getTokens({ scope: 'posts:read' });

    await client.refresh(tokens, { scope: 'posts:read posts:write' }).expect(400, /invalid_scope/);
    await (await register()).refresh(tokens).expect(400, /invalid_grant/);
  });

  it('tolerates reuse for two minutes; later reuse revokes the grant', async () => {
    const { client, callTool, tokens, advanceClock } = await startSignedIn();
    const responses = await Promise.all([1, 2].map(() => client.refresh(tokens).expect(200)));
    advanceClock(120);
    responses.push(await client.refresh(tokens).expect(200));
    for (const { body } of responses) await callTool(body).expect(200);

    advanceClock(1);
    await client.refresh(tokens).expect(400, /invalid_grant/);

    for (const { body } of responses) {
      await callTool(body).expect(401);
      await client.refresh(body).expect(400);
    }
  });

  it('detects a second chain that started from tolerated reuse', async () => {
    const { client, callTool, tokens, advanceClock } = await startSignedIn();
    const { body: first } = await client.refresh(tokens).expect(200);
    const { body: second } = await client.refresh(tokens).expect(200);
    advanceClock(3000);
    const { body: latest } = await client.refresh(second).expect(200);

    advanceClock(121);
    await client.refresh(first).expect(400);

    await callTool(latest).expect(401);
  });

  it('fails once after a step-up challenge, if the account can grant the scope', async () => {
    const { client, callTool } = await startWithClient();
    const alice = await client.getTokens({ scope: 'posts:read' });
    const bob = await client.getTokens({}, { username: 'bob' });
    for (const tokens of [alice, bob]) await callTool(tokens, 'create_post').expect(403);

    await client.refresh(bob).expect(200);
    await client.refresh(alice).expect(400, /consent_required/);
    await client.refresh(alice).expect(200);
  });

  it('is limited to 120 an hour for a grant', async () => {
    const { client, tokens } = await startSignedIn();
    for (let count = 0; count < 120; count++) await client.refresh(tokens).expect(200);
    await client.refresh(tokens).expect(429);
  });
});

describe('grants', () => {
  it('are listed once for each client, most recently used first', async () => {
    const { auth, client, register, advanceClock, tokens } = await startSignedIn();
    const createdAt = new Date();
    await client.getTokens({ scope: 'posts:read' });
    advanceClock(10);
    const other = await register({ client_name: 'Other' });
    await other.getTokens({ scope: 'posts:read' });
    advanceClock(10);
    await client.refresh(tokens).expect(200);

    expect(await auth.listGrants('alice')).toEqual([
      {
        clientId: client.id,
        clientName: 'Notes',
        redirectHost: '127.0.0.1',
        scopes: ['posts:read', 'posts:write'],
        createdAt,
        lastUsedAt: new Date(),
      },
      expect.objectContaining({ clientName: 'Other', scopes: ['posts:read'] }),
    ]);
    expect(await auth.listGrants('bob')).toEqual([]);
  });

  it('are limited to 100 for an account, and one more evicts the least recently used', async () => {
    const { client, signIn, tokens, advanceClock } = await startSignedIn();
    const idleTokens = await client.getTokens();
    const bobTokens = await client.getTokens({}, { username: 'bob' });
    advanceClock(1);
    await client.refresh(tokens).expect(200);
    const grants = new Grants(signIn);
    const consent = { clientName: 'Other', redirectHost: '127.0.0.1', scopes: ['posts:read'] };
    for (let index = 0; index < 98; index++) {
      await grants.create('alice', { ...consent, clientId: `client-${index}` });
    }
    expect(await grants.list('alice')).toHaveLength(99);

    await client.getTokens();

    await client.refresh(idleTokens).expect(400, /invalid_grant/);
    await client.refresh(tokens).expect(200);
    await client.refresh(bobTokens).expect(200);
    expect(await grants.list('alice')).toHaveLength(99);
  });

  it('are revoked for a call that arrives during an earlier lookup of its token', async () => {
    const { auth, accounts, callTool, tokens, signIn } = await startSignedIn();
    const [started, account] = [Promise.withResolvers(), Promise.withResolvers()];
    signIn.getAccount.mockImplementationOnce(() => {
      started.resolve();
      return account.promise;
    });
    const earlierCall = Promise.allSettled([callTool(tokens)]);
    await started.promise;

    await auth.revokeGrants('alice');

    await callTool(tokens).expect(401);
    account.resolve(accounts.alice);
    await earlierCall;
    await callTool(tokens).expect(401);
  });

  it('expire after five minutes if the code is never redeemed', async () => {
    const advanceClock = freezeDate();
    const { auth, client } = await startWithClient();
    await client.getCode();
    advanceClock(301);
    expect(await auth.listGrants('alice')).toEqual([]);
  });

  it('are revoked at once, for one client or for all, and for one account only', async () => {
    const { auth, client, register, callTool, tokens } = await startSignedIn();
    const otherTokens = await (await register()).getTokens();
    const bobTokens = await client.getTokens({}, { username: 'bob' });
    const code = await client.getCode();
    const getStatuses = () =>
      Promise.all(
        [tokens, otherTokens, bobTokens].map(async (set) => (await callTool(set)).status),
      );
    expect(await getStatuses()).toEqual([200, 200, 200]);

    await auth.revokeGrants('alice', client.id);
    expect(await getStatuses()).toEqual([401, 200, 200]);
    await client.refresh(tokens).expect(400);
    await client.redeem(code).expect(400);

    await auth.revokeGrants('alice');
    expect(await getStatuses()).toEqual([401, 401, 200]);
    expect(await auth.listGrants('alice')).toEqual([]);
  });

  it.each(['access_token', 'refresh_token'])(
    'are revoked by their own client, with its %s',
    async (member) => {
      const { client, register, callTool, tokens } = await startSignedIn();
      await (await register()).post('revoke', { token: tokens[member] }).expect(200);
      await callTool(tokens).expect(200);

      await client.post('revoke', { token: tokens[member] }).expect(200);

      await callTool(tokens).expect(401);
      await client.refresh(tokens).expect(400);
    },
  );

  it('work on another replica, which sees a revocation within 30 seconds', async () => {
    const server = await startSignedIn();
    const replica = await startReplica(server);
    const { body: tokens } = await replica.client.refresh(server.tokens).expect(200);
    await replica.callTool(tokens).expect(200);

    await server.auth.revokeGrants('alice');
    server.advanceClock(30);

    await replica.callTool(tokens).expect(401);
  });

  it('survive a restart with a SQLite store', async () => {
    const directory = mkdtempSync(path.join(tmpdir(), 'sign-in-'));
    const openStore = () => createSqliteStore(path.join(directory, 'mcp.sqlite'));
    const server = await startSignedIn({ signIn: { store: openStore() } });
    server.signIn.store.close();

    const restarted = await startReplica(server, { store: openStore() });
    try {
      await restarted.callTool(server.tokens).expect(200);
      await restarted.client.refresh(server.tokens).expect(200);
    } finally {
      restarted.signIn.store.close();
      rmSync(directory, { recursive: true });
    }
  });
});

describe('the store', () => {
  async function recordWrites() {
    const server = await startSignInApp();
    const spies = ['set', 'compareAndSet'].map((name) => jest.spyOn(server.signIn.store, name));
    const client = await server.register({ token_endpoint_auth_method: 'client_secret_post' });
    const { client_secret } = client.registration;
    const code = await client.getCode();
    const { body: tokens } = await client.redeem(code, { client_secret }).expect(200);
    const writes = spies.flatMap((spy) => spy.mock.calls);
    return { ...server, writes, tokens, secrets: [code, client_secret] };
  }

  it('holds no token, code, client secret or subject', async () => {
    const { writes, tokens, secrets } = await recordWrites();
    const text = writes.flat().join('\n');
    const decoded = text.match(/[\w+/=-]{20,}/g).map((part) => Buffer.from(part, 'base64'));

    expect(text).toContain('"version":1');
    for (const secret of [...secrets, tokens.access_token, tokens.refresh_token, '"alice"']) {
      expect(text + decoded.join('\n')).not.toContain(secret);
    }
  });

  it('cannot be used to create a token by copying a record', async () => {
    const { writes, signIn, callTool } = await recordWrites();
    const [, record] = writes.find(([key]) => key.includes('access-token'));
    jest.spyOn(signIn.store, 'get').mockReturnValueOnce(record);

    await callTool({ access_token: 'mcp_at_forged' }).expect(503);
  });
});
