// Each replica is an app with its own authorization server, token cache and Redis connection.
const { once } = require('node:events');
const { createRedisStore } = require('express-mcp-endpoint/stores');
const { Redis } = require('ioredis');
const { freezeDate, startSignInApp } = require('../auth/sign-in/harness');
const { RawClient, UserAgent } = require('../auth/sign-in/user-agent');
const { listen } = require('../support/listen');
const { startRedis } = require('./redis');

let redis, connections;

beforeAll(async () => {
  redis = await startRedis();
  connections = [new Redis(redis.url), new Redis(redis.url)];
  await Promise.all(connections.map((connection) => once(connection, 'ready')));
});

afterAll(async () => {
  for (const connection of connections) connection.disconnect();
  await redis.stop();
});

/** Starts two replicas behind one origin, which sends each request to the next replica. */
async function startReplicas() {
  let requestCount = 0;
  const origin = await listen((req, res) => replicas[requestCount++ % 2].app(req, res));
  const signIn = { resource: `${origin}/mcp`, getSubject: () => 'alice' };
  const replicas = await Promise.all(
    connections.map((connection) =>
      startSignInApp({ signIn: { ...signIn, store: createRedisStore(connection) } }),
    ),
  );
  return { origin, replicas, client: await RawClient.register(origin) };
}

const getStatuses = (replicas, tokens) =>
  Promise.all(replicas.map(async ({ callTool }) => (await callTool(tokens)).status));

it('completes a sign-in whose requests alternate between the replicas', async () => {
  const advanceClock = freezeDate();
  const { replicas, client } = await startReplicas();
  const { body: tokens } = await client.refresh(await client.getTokens()).expect(200);
  expect(await getStatuses(replicas, tokens)).toEqual([200, 200]);
  expect(await replicas[1].auth.listGrants('alice')).toMatchObject([{ clientId: client.id }]);

  await replicas[0].auth.revokeGrants('alice');
  advanceClock(30);

  expect(await getStatuses(replicas, tokens)).toEqual([401, 401]);
});

it('redeems a code once for concurrent requests to both replicas, and revokes its grant', async () => {
  const { replicas, client } = await startReplicas();
  const code = await client.getCode();

  const responses = await Promise.all([1, 2, 3, 4].map(() => client.redeem(code)));

  expect(responses.map(({ status }) => status).sort((a, b) => a - b)).toEqual([200, 400, 400, 400]);
  expect(await getStatuses(replicas, responses.find(({ ok }) => ok).body)).toEqual([401, 401]);
});

it('tolerates concurrent refreshes on both replicas, and detects later reuse', async () => {
  const advanceClock = freezeDate();
  const { replicas, client } = await startReplicas();
  const tokens = await client.getTokens();
  const responses = await Promise.all([1, 2, 3, 4].map(() => client.refresh(tokens).expect(200)));
  for (const { body } of responses) expect(await getStatuses(replicas, body)).toEqual([200, 200]);

  advanceClock(121);
  await client.refresh(tokens).expect(400, /invalid_grant/);

  expect(await getStatuses(replicas, responses[0].body)).toEqual([401, 401]);
});

it('responds with server errors while Redis is down, and keeps the tokens valid', async () => {
  const { origin, replicas, client } = await startReplicas();
  const tokens = await client.getTokens();
  const userAgent = new UserAgent(origin);
  const page = await userAgent.open(client.getAuthorizationUrl());

  redis.suspend();
  const responses = await Promise.all([
    replicas[0].callTool(tokens),
    client.refresh(tokens),
    client.post('revoke', { token: tokens.access_token }),
    RawClient.sendRegistration(origin),
    userAgent.open(client.getAuthorizationUrl()),
    userAgent.submit(page, { decision: 'allow' }),
  ]).finally(redis.resume);

  expect(responses.map(({ status }) => status)).toEqual([503, 500, 500, 500, 500, 500]);
  expect(await getStatuses(replicas, tokens)).toEqual([200, 200]);
  await client.refresh(tokens).expect(200);
});
