const { setTimeout: sleep } = require('node:timers/promises');
const supertest = require('supertest');
const { connect, waitUntil } = require('../support/mcp');
const { createTaskClient } = require('../support/tasks');
const { useCluster } = require('./cluster');

describe('two replicas with Redis', () => {
  const cluster = useCluster({ limit: 1000 });

  /** Starts an export on the first replica, and resolves to a client of the second. */
  async function startExport(tag) {
    const token = cluster.takeToken();
    const [first, second] = cluster.replicas.map((origin) => createTaskClient(origin, token));
    const { taskId } = await first.callTool('start_export', { tag });
    await waitUntil(async () => (await second.getTask(taskId)).statusMessage === 'Running on a');
    return { taskId, second };
  }

  const finishExport = (tag) =>
    supertest(cluster.replicas[0]).post(`/exports/${tag}/finish`).expect(204);

  test('a task is polled to its result on the other replica, by its caller only', async () => {
    const { taskId, second } = await startExport('polled');
    const otherCaller = createTaskClient(cluster.replicas[1], cluster.takeToken());
    expect((await otherCaller.send('tasks/get', { taskId })).error.code).toBe(-32602);

    await finishExport('polled');
    const { result } = await second.waitForStatus(taskId, 'completed');
    expect(result.structuredContent).toEqual({ replica: 'a' });
  });

  test('a cancellation on the other replica reaches the route', async () => {
    const { taskId, second } = await startExport('cancelled');
    await second.send('tasks/cancel', { taskId });
    await second.waitForStatus(taskId, 'cancelled');
    expect(await cluster.getExecutions('cancelled:aborted')).toEqual(['a']);
  });

  test('a task that completes while Redis is suspended keeps its result', async () => {
    const { taskId, second } = await startExport('outage');
    cluster.redis.suspend();
    await finishExport('outage');
    const response = await second.send('tasks/get', { taskId }).finally(cluster.redis.resume);

    expect(response.error.code).toBe(-32603);
    expect((await second.waitForStatus(taskId, 'completed')).result.isError).toBeUndefined();
  });

  test("a list change reaches each replica's clients once", async () => {
    const notifications = [];
    for (const origin of cluster.replicas) {
      const client = await connect(`${origin}/mcp`, { token: cluster.takeToken() });
      const prompts = client.collect('notifications/prompts/list_changed');
      notifications.push({
        prompts,
        resources: client.collect('notifications/resources/list_changed'),
      });
      await client.listen({ promptsListChanged: true, resourcesListChanged: true });
    }
    await supertest(cluster.replicas[0]).post('/prompts').expect(204);
    await waitUntil(() => notifications.every(({ prompts }) => prompts.length > 0));
    // Messages keep their order, so a repeated notification would arrive before this one.
    await supertest(cluster.replicas[1]).post('/resources').expect(204);
    await waitUntil(() => notifications.every(({ resources }) => resources.length > 0));
    expect(notifications.map(({ prompts }) => prompts.length)).toEqual([1, 1]);
  });

  test('a task fails when its replica is killed, and does not run again', async () => {
    const { taskId, second } = await startExport('killed');
    await cluster.killReplica(0);
    let task = await second.getTask(taskId);
    for (let pollCount = 0; task.status === 'working' && pollCount < 30; pollCount++) {
      await sleep(1000);
      task = await second.getTask(taskId);
    }

    expect(task).toMatchObject({
      status: 'failed',
      error: { message: expect.stringContaining('A write may have taken effect') },
    });
    const { body } = await supertest(cluster.replicas[1]).get('/executions');
    expect(body.filter(({ tag }) => tag === 'killed')).toEqual([]);
  }, 60_000);
});

describe('two processes with one SQLite file', () => {
  const LIMIT = 30;
  const cluster = useCluster({ limit: LIMIT, isSqlite: true });

  test('share one rate limit under a burst', async () => {
    const client = createTaskClient(cluster.proxy, cluster.takeToken());
    const params = { name: 'add_note', arguments: { tag: 'burst' } };
    const responses = await Promise.all(
      Array.from({ length: 3 * LIMIT }, () => client.send('tools/call', params)),
    );

    expect(responses.filter(({ status }) => status === 429)).toHaveLength(2 * LIMIT);
    const executions = await cluster.getExecutions('burst');
    expect([executions.length, new Set(executions).size]).toEqual([LIMIT, 2]);
  });

  test("keep a completed task's result through a restart of both", async () => {
    const token = cluster.takeToken();
    const client = createTaskClient(cluster.replicas[0], token);
    const { taskId } = await client.callTool('start_export', { tag: 'kept' });
    await waitUntil(async () => (await cluster.getExecutions('kept')).length > 0);
    await supertest(cluster.replicas[0]).post('/exports/kept/finish').expect(204);
    const completed = await client.waitForStatus(taskId, 'completed');

    await Promise.all([cluster.killReplica(0), cluster.killReplica(1)]);
    const restarted = createTaskClient(await cluster.startReplica('c'), token);
    expect(await restarted.getTask(taskId)).toEqual(completed);
    expect(completed.result.structuredContent).toEqual({ replica: 'a' });
  });
});
