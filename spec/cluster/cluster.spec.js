const supertest = require('supertest');
const { CLIENTS, connect, modern, waitUntil } = require('../support/mcp');
const { useCluster } = require('./cluster');

const LIMIT = 30;
const ACCEPT_RESPONSE = { action: 'accept', content: { confirm: true } };

const runConcurrently = (count, callback) =>
  Promise.all(Array.from({ length: count }, (_, index) => callback(index)));

function postToolCall(origin, token, params) {
  const { body, headers } = modern('tools/call', params, { elicitation: { form: {} } });
  return supertest(origin).post('/mcp').auth(token, { type: 'bearer' }).set(headers).send(body);
}

const addNote = (origin, token, tag) =>
  postToolCall(origin, token, { name: 'add_note', arguments: { tag } });

/** Begins a payment, and resolves to the call that confirms it. */
async function beginPayment(origin, token, tag) {
  const params = { name: 'pay', arguments: { tag } };
  const { requestState } = (await postToolCall(origin, token, params)).body.result;
  return { ...params, requestState, inputResponses: { confirm: ACCEPT_RESPONSE } };
}

describe('two replicas behind round-robin', () => {
  const cluster = useCluster({ limit: LIMIT });

  test.each(CLIENTS)('share one rate limit for client %s', async (kind) => {
    const token = cluster.takeToken();
    const client = await connect(`${cluster.proxy}/mcp`, { client: kind, token });
    for (let index = 0; index < LIMIT; index++) await client.call('add_note', { tag: kind });

    for (const origin of cluster.replicas) {
      await addNote(origin, token, kind).expect(429).expect('retry-after', /^\d+$/);
    }
    await expect(client.call('add_note', { tag: kind })).rejects.toThrow('Too many calls');
    const executions = await cluster.getExecutions(kind);
    expect(executions).toHaveLength(LIMIT);
    expect(new Set(executions)).toEqual(new Set(['a', 'b']));
  });

  test('accept exactly the limit from a burst, and still serve other subjects', async () => {
    const token = cluster.takeToken();
    const responses = await runConcurrently(3 * LIMIT, () =>
      addNote(cluster.proxy, token, 'burst'),
    );

    expect(responses.filter(({ status }) => status === 429)).toHaveLength(2 * LIMIT);
    expect(await cluster.getExecutions('burst')).toHaveLength(LIMIT);
    await addNote(cluster.proxy, cluster.takeToken(), 'other').expect(200);
  });

  test('complete a confirmation that the official client started on the other replica', async () => {
    const elicit = jest.fn(() => ACCEPT_RESPONSE);
    const client = await connect(`${cluster.proxy}/mcp`, { token: cluster.takeToken(), elicit });
    const { replica } = (await client.call('pay', { tag: 'rent' })).structuredContent;

    const otherReplica = { a: 'b', b: 'a' }[replica];
    expect(elicit.mock.calls).toMatchObject([[{ message: `Requested by ${otherReplica}` }]]);
    expect(await cluster.getExecutions('rent')).toEqual([replica]);
  });

  test('run a confirmed call once when its confirmation is replayed to both concurrently', async () => {
    const token = cluster.takeToken();
    const confirmed = await beginPayment(cluster.replicas[0], token, 'replay');
    const responses = await runConcurrently(20, (index) =>
      postToolCall(cluster.replicas[index % 2], token, confirmed),
    );

    const rejected = responses.filter(({ body }) => body.error?.message.includes('already used'));
    expect(rejected).toHaveLength(19);
    expect(await cluster.getExecutions('replay')).toHaveLength(1);
  });

  test("reject another subject's confirmation without consuming it", async () => {
    const [first, second] = cluster.replicas;
    const token = cluster.takeToken();
    const confirmed = await beginPayment(first, token, 'other-subject');

    expect((await postToolCall(second, cluster.takeToken(), confirmed)).body.error.code).toBe(
      -32602,
    );
    expect(await cluster.getExecutions('other-subject')).toEqual([]);
    await postToolCall(second, token, confirmed).expect(200);
    expect(await cluster.getExecutions('other-subject')).toEqual(['b']);
  });
});

describe.each([
  ['queues commands while offline', { maxRetriesPerRequest: null }],
  ['fails immediately while offline', { enableOfflineQueue: false }],
])('with a Redis client that %s', (_title, redisOptions) => {
  const cluster = useCluster({ limit: 10_000, redisOptions });

  async function waitForRecovery(token) {
    for (const origin of cluster.replicas) {
      await waitUntil(async () => (await addNote(origin, token, 'probe')).status === 200);
    }
  }

  test.each([
    ['stopped', 'stop', 'start'],
    ['suspended', 'suspend', 'resume'],
  ])(
    'calls get 503 while Redis is %s, and then recover',
    async (tag, disruptMethod, restoreMethod) => {
      const token = cluster.takeToken();
      const confirmed = await beginPayment(cluster.replicas[0], token, tag);

      // Redis stays down until the responses arrive, so a call that waited for it would time out.
      await cluster.redis[disruptMethod]();
      const responses = await Promise.all(
        cluster.replicas.flatMap((origin) => [
          addNote(origin, token, tag),
          postToolCall(origin, token, confirmed),
        ]),
      );
      await cluster.redis[restoreMethod]();
      await waitForRecovery(token);

      expect(responses).toMatchObject(
        Array(4).fill({ status: 503, headers: { 'retry-after': '5' } }),
      );
      expect(await cluster.getExecutions(tag)).toEqual([]);
      await postToolCall(
        cluster.replicas[1],
        token,
        await beginPayment(cluster.replicas[0], token, tag),
      );
      expect(await cluster.getExecutions(tag)).toEqual(['b']);
    },
  );

  test('a consumed confirmation is still rejected after Redis restarts empty', async () => {
    const token = cluster.takeToken();
    const confirmed = await beginPayment(cluster.replicas[0], token, 'restart');
    await postToolCall(cluster.replicas[1], token, confirmed);
    await cluster.redis.stop();
    await cluster.redis.start();
    await waitForRecovery(token);

    for (const origin of cluster.replicas) {
      expect((await postToolCall(origin, token, confirmed)).body.error?.code).toBe(-32602);
    }
    expect(await cluster.getExecutions('restart')).toEqual(['b']);
  });
});
