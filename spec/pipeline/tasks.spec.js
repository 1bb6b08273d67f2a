const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
const { TasksClientExtension } = require('@modelcontextprotocol/client/ext/tasks');
const { defineTool, getMcpCall, mcpEndpoint, mcpTool, ToolError } = require('express-mcp-endpoint');
const { createMemoryStore } = require('express-mcp-endpoint/stores');
const { EXPRESS } = require('../support/express');
const { CLIENTS, getResultText, serve, waitUntil } = require('../support/mcp');
const { TASKS_CAPABILITIES, createTaskClient } = require('../support/tasks');

const [ANN, ANN_WITHOUT_SCOPE, BOB] = ['ann', 'ann-without-scope', 'bob'].map(
  (name) => `the-test-token-of-${name}`,
);
const auth = {
  tokens: [
    { token: ANN, subject: 'ann', scopes: ['export'] },
    { token: ANN_WITHOUT_SCOPE, subject: 'ann' },
    { token: BOB, subject: 'bob', scopes: ['export'] },
  ],
};
const endpoints = [];

/** Serves a write and a read as tasks. Each request waits in `runs` until the test responds. */
async function serveTasks({ tool, ...options } = {}) {
  const [runs, events] = [[], []];
  const recordRun = (req, res) => runs.push({ call: getMcpCall(req), res });
  const createTool = (name) =>
    mcpTool({ name, description: name, scopes: ['export'], task: true, ...tool });
  const routes = (app) => {
    app.post('/exports', createTool('start_export'), recordRun);
    app.get('/report', createTool('get_report'), recordRun);
  };
  const server = await serve({
    auth,
    routes,
    onCall: (event) => events.push(event),
    ...options,
    tasks: { graceMs: 1, ...options.tasks },
  });
  endpoints.push(server.endpoint);
  const client = createTaskClient(server.origin, ANN);
  async function startTask(name = 'start_export') {
    const index = runs.length;
    const { taskId } = await client.callTool(name);
    await waitUntil(() => runs[index]);
    return { taskId, ...runs[index] };
  }
  const getOutcomes = () => events.map(({ outcome }) => outcome);
  return { ...server, client, runs, startTask, getOutcomes };
}

const createTools = (handler, options) => [
  defineTool({ name: 'job', description: 'A job.', task: true, handler, ...options }),
];

afterEach(async () => {
  jest.restoreAllMocks();
  await Promise.all(endpoints.splice(0).map((endpoint) => endpoint.close()));
});

describe.each(EXPRESS)('on %s', (_version, framework) => {
  test('the official client follows a route from progress to its result', async () => {
    const { url, runs, getOutcomes } = await serveTasks({ framework });
    const tasks = new TasksClientExtension();
    const client = new Client(
      { name: 'spec', version: '1.0.0' },
      { extensions: [tasks], versionNegotiation: { mode: 'auto' } },
    );
    const requestInit = { headers: { authorization: `Bearer ${ANN}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

    const { task } = await tasks.callTool({ name: 'start_export', arguments: {} });
    await waitUntil(() => runs[0]);
    runs[0].call.progress(1, 4);
    expect(await tasks.get(task.taskId)).toMatchObject({
      status: 'working',
      statusMessage: '1 of 4',
    });
    runs[0].call.progress(2, 4, 'Page 2');
    expect((await tasks.get(task.taskId)).statusMessage).toBe('Page 2');
    expect(getOutcomes()).toEqual([]);

    runs[0].res.json({ rowCount: 7 });
    const ended = await tasks.waitFor(task.taskId, { pollIntervalMs: 10 });
    expect(ended).toMatchObject({
      status: 'completed',
      result: { structuredContent: { rowCount: 7 } },
    });
    expect(getOutcomes()).toEqual(['success']);
    await client.close();
  });

  test('a cancellation reaches the route, and mentions its write', async () => {
    const { client, startTask, getOutcomes } = await serveTasks({ framework });
    const { taskId, call } = await startTask();
    await client.send('tasks/cancel', { taskId });

    expect(call.signal.aborted).toBe(true);
    expect(await client.getTask(taskId)).toMatchObject({
      status: 'cancelled',
      statusMessage: expect.stringContaining('may have taken effect'),
    });
    expect(getOutcomes()).toEqual(['cancelled']);
  });
});

describe.each(CLIENTS)('the %s client, without the extension,', (kind) => {
  test('gets a normal call', async () => {
    const { connect } = await serveTasks({ tools: createTools(() => 'done') });
    expect(getResultText(await (await connect({ client: kind, token: ANN })).call('job'))).toBe(
      'done',
    );
  });

  test('is refused by a tool that requires a task', async () => {
    const handler = jest.fn();
    const { connect } = await serveTasks({ tools: createTools(handler, { task: 'required' }) });
    const call = (await connect({ client: kind, token: ANN })).call('job');
    expect(await call.then(getResultText, String)).toContain('runs only as a task');
    expect(handler).not.toHaveBeenCalled();
  });
});

test("a task has one hour in place of the endpoint's timeoutMs, unless its tool has its own", async () => {
  const { client, startTask } = await serveTasks({
    timeoutMs: 1,
    tasks: { retentionMs: 60_000 },
    tools: createTools(() => new Promise(() => {}), { timeoutMs: 200 }),
  });
  const { taskId } = await startTask();
  const { result } = await client.waitForStatus((await client.callTool('job')).taskId, 'completed');

  expect([result.isError, getResultText(result)]).toEqual([
    true,
    expect.stringContaining('timed out'),
  ]);
  expect(await client.getTask(taskId)).toMatchObject({ status: 'working', ttlMs: 3_660_000 });
});

test('a ToolError completes a task, and an unexpected error fails it without its message', async () => {
  const errors = [new ToolError('No rows.'), new Error('connect ECONNREFUSED')];
  const { client } = await serveTasks({ tools: createTools(() => Promise.reject(errors.shift())) });
  const { result } = await client.waitForStatus((await client.callTool('job')).taskId, 'completed');
  expect([result.isError, getResultText(result)]).toEqual([true, 'No rows.']);

  const failed = await client.waitForStatus((await client.callTool('job')).taskId, 'failed');
  expect(failed.error).toEqual({ code: -32603, message: expect.stringContaining('reference') });
  expect(JSON.stringify(failed)).not.toContain('ECONNREFUSED');
});

test('the result of a task equals that of a normal call, through every result stage', async () => {
  const rows = Array.from({ length: 500 }, (_, id) => ({ id, password: 'hunter2' }));
  const { client, origin } = await serveTasks({
    maxResultBytes: 2000,
    tools: createTools(() => ({ rows })),
  });
  const { _meta, ...expected } = await createTaskClient(origin, ANN, {}).callTool('job');
  const { result } = await client.waitForStatus((await client.callTool('job')).taskId, 'completed');
  expect(result).toEqual(expected);
  expect(getResultText(result)).toContain('[REDACTED]');
  expect(getResultText(result)).not.toContain('"id":499');
});

test('call.request() to a task tool runs inside the calling task', async () => {
  const handler = async (_args, call) => (await call.request({ path: '/report' })).json;
  const { client, startTask } = await serveTasks({
    tool: { task: 'required' },
    tasks: { max: 1 },
    tools: createTools(handler),
  });
  const { taskId, res } = await startTask('job');
  res.json({ total: 3 });
  expect((await client.waitForStatus(taskId, 'completed')).result.structuredContent).toEqual({
    total: 3,
  });
});

test('a denied or invalid call creates no task', async () => {
  const { client, origin, runs } = await serveTasks({ tools: createTools(jest.fn()) });
  const denied = await createTaskClient(origin, ANN_WITHOUT_SCOPE).send('tools/call', {
    name: 'start_export',
  });
  expect(denied.error.message).toContain('Unknown tool');
  expect(await client.callTool('job', { extra: 1 })).toMatchObject({
    resultType: 'complete',
    isError: true,
  });
  expect(runs).toEqual([]);
});

test.each([
  ['another subject', BOB],
  ["a token that lacks the tool's scope", ANN_WITHOUT_SCOPE],
])('a task is unknown to %s', async (_title, token) => {
  const { client, origin, startTask } = await serveTasks();
  const { taskId } = await startTask();
  const other = createTaskClient(origin, token);
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
    const send = (id) => other.send(method, { taskId: id, inputResponses: {} });
    const response = await send(taskId);
    expect(response.error.code).toBe(-32602);
    expect(response).toEqual(await send(crypto.randomUUID()));
  }
  expect((await client.getTask(taskId)).status).toBe('working');
});

test('a task is unknown to another client of the same subject', async () => {
  const authenticate = (token) => ({
    subject: 'ann',
    scopes: ['export'],
    clientId: token,
  });
  const { client, origin, startTask } = await serveTasks({ auth: { authenticate } });
  const { taskId } = await startTask();
  const other = createTaskClient(origin, 'the-token-of-another-client');
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
    expect((await other.send(method, { taskId, inputResponses: {} })).error?.code).toBe(-32602);
  }
  expect((await client.getTask(taskId)).status).toBe('working');
});

test('a cancellation after the route has completed its write leaves the task a success', async () => {
  const mapped = Promise.withResolvers();
  const mapResponse = jest.fn(() => mapped.promise);
  const { client, startTask, getOutcomes } = await serveTasks({ tool: { mapResponse } });
  const { taskId, res } = await startTask();
  res.status(201).json({ id: 1 });
  await waitUntil(() => mapResponse.mock.calls.length > 0);
  await client.send('tasks/cancel', { taskId });
  mapped.resolve({ id: 1 });

  expect(await client.getTask(taskId)).toMatchObject({
    status: 'completed',
    result: { structuredContent: { id: 1 } },
  });
  expect(getOutcomes()).toEqual(['success']);
});

test('cancelling a completed task changes nothing, and the task expires after its ttlMs', async () => {
  const { client } = await serveTasks({ tools: createTools(() => 'done') });
  const { taskId, ttlMs } = await client.callTool('job');
  const completed = await client.waitForStatus(taskId, 'completed');
  await client.send('tasks/cancel', { taskId });
  expect(await client.getTask(taskId)).toEqual(completed);

  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + ttlMs);
  expect((await client.send('tasks/get', { taskId })).error.code).toBe(-32602);
});

describe('limits', () => {
  test('maxPerCaller holds for concurrent calls across endpoints, until a task ends', async () => {
    const options = { store: createMemoryStore(), tasks: { maxPerCaller: 3 } };
    const servers = [await serveTasks(options), await serveTasks(options)];
    const results = await Promise.all(
      Array.from({ length: 10 }, (_, index) => servers[index % 2].client.callTool('start_export')),
    );
    const [started, refused] = [
      results.filter(({ taskId }) => taskId),
      results.filter(({ isError }) => isError),
    ];
    expect([started.length, refused.length]).toEqual([3, 7]);
    expect(getResultText(refused[0])).toContain('limit of 3 running tasks');
    expect(servers.flatMap(({ getOutcomes }) => getOutcomes())).toEqual(
      Array(7).fill('rate_limited'),
    );

    const [{ client, origin }] = servers;
    expect((await createTaskClient(origin, BOB).callTool('start_export')).resultType).toBe('task');
    await client.send('tasks/cancel', { taskId: started[0].taskId });
    await client.waitForStatus(started[0].taskId, 'cancelled');
    expect((await client.callTool('start_export')).resultType).toBe('task');
  });

  test('max holds for all callers of a process', async () => {
    const { origin, startTask } = await serveTasks({ tasks: { max: 1 } });
    await startTask();
    expect(getResultText(await createTaskClient(origin, BOB).callTool('start_export'))).toContain(
      'too many tasks',
    );
  });

  test('concurrent reads of a large result are held to the byte budget', async () => {
    const backend = createMemoryStore();
    const gate = Promise.withResolvers();
    let readCount = 0;
    function get(key) {
      if (!key.startsWith('task-result:')) return backend.get(key);
      readCount++;
      return gate.promise.then(() => backend.get(key));
    }
    const { client, getOutcomes } = await serveTasks({
      store: { ...backend, get },
      tools: createTools(() => 'word '.repeat(1_800_000), { maxResultBytes: 10_000_000 }),
    });
    const { taskId } = await client.callTool('job');
    await waitUntil(() => getOutcomes().includes('success'));

    const errors = [];
    const polls = Array.from({ length: 6 }, async () => {
      const { error } = await client.send('tasks/get', { taskId });
      if (error) errors.push(error.message);
    });
    await waitUntil(() => readCount + errors.length === polls.length);
    gate.resolve();
    await Promise.all(polls);
    expect(readCount).toBeLessThan(polls.length);
    expect(errors).toContainEqual(expect.stringContaining('Retry in a moment'));
    expect((await client.getTask(taskId)).status).toBe('completed');
  });

  test('the default max leaves half of maxConcurrentCalls to other calls', async () => {
    const { client, startTask } = await serveTasks({
      maxConcurrentCalls: 2,
      tools: createTools(() => 'done', { task: false }),
    });
    await startTask();
    expect(await client.callTool('start_export')).toMatchObject({ isError: true });
    expect(getResultText(await client.callTool('job'))).toBe('done');
  });

  test.each([
    [() => mcpEndpoint({ tasks: { max: 256 } }), 'less than "maxConcurrentCalls" (256)'],
    [() => mcpEndpoint({ tasks: { limit: 1 } }), 'no option "limit"'],
    [() => mcpEndpoint({ tasks: { maxPerCaller: 0 } }), '"maxPerCaller" must be'],
    [() => createTools(() => {}, { task: 'yes' }), '"task" must be'],
  ])('an invalid option throws (%#)', (create, message) => expect(create).toThrow(message));
});

describe('input', () => {
  const createQuestion = (message) => ({
    method: 'elicitation/create',
    params: {
      message,
      requestedSchema: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] },
    },
  });
  const createAnswer = (n) => ({ action: 'accept', content: { n } });

  test('call.ask() waits for valid responses, after a write too, and the handler runs once', async () => {
    const handler = jest.fn(async (_args, { ask, request }) => {
      await request({ method: 'POST', path: '/exports' });
      const { a, b } = await ask({ a: createQuestion('A?'), b: createQuestion('B?') });
      const repeated = await ask({ a: createQuestion('A again?') });
      return [a, b, repeated.a].map(({ content }) => content.n).join();
    });
    const { client, startTask } = await serveTasks({ tools: createTools(handler) });
    const { taskId, res } = await startTask('job');
    res.json({});
    const getOpenKeys = async () =>
      Object.keys((await client.waitForStatus(taskId, 'input_required')).inputRequests);
    const respond = (key, n) =>
      client.send('tasks/update', { taskId, inputResponses: { [key]: createAnswer(n) } });

    const [first, second] = await getOpenKeys();
    expect((await respond(first, 'text')).error.code).toBe(-32602);
    await respond(first, 1);
    await respond(first, 9);
    expect(await getOpenKeys()).toEqual([second]);
    await respond(second, 2);
    const [third] = await getOpenKeys();
    expect(third).not.toBe(first);
    await respond(third, 3);

    expect(getResultText((await client.waitForStatus(taskId, 'completed')).result)).toBe('1,2,3');
    expect(handler).toHaveBeenCalledTimes(1);
  });

  test('call.ask() rejects on cancellation, and for a client that cannot be asked', async () => {
    const onError = jest.fn((error) => Promise.reject(error));
    const { client, origin } = await serveTasks({
      tools: createTools((_args, { ask }) => ask({ a: createQuestion('A?') }).catch(onError)),
    });
    const { taskId } = await client.callTool('job');
    await client.waitForStatus(taskId, 'input_required');
    await client.send('tasks/cancel', { taskId });
    await client.waitForStatus(taskId, 'cancelled');
    expect(onError).toHaveBeenCalledTimes(1);

    const other = createTaskClient(origin, ANN, { extensions: TASKS_CAPABILITIES.extensions });
    const { result } = await other.waitForStatus((await other.callTool('job')).taskId, 'completed');
    expect(getResultText(result)).toContain('cannot be asked');
  });

  test('a call.ask() that outlives its handler leaves no timer running', async () => {
    const timeoutMs = 654_321;
    const [setTimer, clearTimer] = ['setTimeout', 'clearTimeout'].map((name) =>
      jest.spyOn(globalThis, name),
    );
    const handler = (_args, { ask }) =>
      Promise.race([ask({ a: createQuestion('A?') }), Promise.resolve('done')]);
    const { client } = await serveTasks({ tools: createTools(handler, { timeoutMs }) });
    await client.waitForStatus((await client.callTool('job')).taskId, 'completed');

    const index = setTimer.mock.calls.findIndex(([, delayMs]) => delayMs === timeoutMs);
    const timer = setTimer.mock.results[index].value.unref();
    expect(clearTimer.mock.calls.some(([cleared]) => cleared === timer)).toBe(true);
  });

  test('confirm and askFirst are answered before the task exists', async () => {
    const askFirst = { count: createQuestion('How many?') };
    const handler = jest.fn(async (_args, { ask }) => (await ask(askFirst)).count.content.n);
    const { client } = await serveTasks({
      tools: createTools(handler, { confirm: true, askFirst }),
    });
    const retry = async ({ requestState }, inputResponses) =>
      (await client.send('tools/call', { name: 'job', requestState, inputResponses })).result;

    const declined = await retry(await client.callTool('job'), { confirm: { action: 'decline' } });
    expect(declined).toMatchObject({ resultType: 'complete', isError: true });
    const confirmed = await retry(await client.callTool('job'), { confirm: { action: 'accept' } });
    expect(Object.keys(confirmed.inputRequests)).toEqual(['count']);
    expect(handler).not.toHaveBeenCalled();

    const { taskId } = await retry(confirmed, { count: createAnswer(5) });
    expect(getResultText((await client.waitForStatus(taskId, 'completed')).result)).toBe('5');
  });
});

describe('close()', () => {
  test('aborts a read, waits for a write, and refuses new tasks', async () => {
    const { client, endpoint, startTask } = await serveTasks({ tasks: { graceMs: 60_000 } });
    const [read, write] = [await startTask('get_report'), await startTask()];
    const closed = endpoint.close();

    expect((await client.waitForStatus(read.taskId, 'failed')).error.message).toContain(
      'shut down',
    );
    expect(getResultText(await client.callTool('start_export'))).toContain('shutting down');
    expect(write.call.signal.aborted).toBe(false);
    write.res.json({ id: 1 });
    await closed;
    expect((await client.getTask(write.taskId)).result.structuredContent).toEqual({ id: 1 });
  });

  test('fails a write that exceeds graceMs', async () => {
    const { client, endpoint, startTask } = await serveTasks();
    const { taskId, call } = await startTask();
    await endpoint.close();
    expect(call.signal.aborted).toBe(true);
    expect((await client.getTask(taskId)).error.message).toMatch(
      /shut down[^]*may have taken effect/,
    );
  });
});

describe('a store', () => {
  /** A view of `store` whose `backend` can be replaced, or unset for an outage. */
  function createSwitchableStore(backend = createMemoryStore()) {
    const store = { backend };
    for (const method of Object.keys(backend)) {
      store[method] = async (...args) => {
        if (!store.backend) throw new Error('connect ECONNREFUSED');
        return store.backend[method](...args);
      };
    }
    return store;
  }

  test('that is down starts no task, and later gets the result of a running one', async () => {
    const store = createSwitchableStore();
    const { client, runs, startTask, getOutcomes } = await serveTasks({ store, rateLimit: false });
    const { taskId, res } = await startTask();
    const { backend } = store;
    store.backend = undefined;

    expect((await client.callTool('start_export')).isError).toBe(true);
    expect((await client.send('tasks/get', { taskId })).error).toEqual({
      code: -32603,
      message: expect.stringMatching(/^Internal error \(reference/),
    });
    res.json({ id: 1 });
    await waitUntil(() => getOutcomes().includes('success'));
    store.backend = backend;
    expect((await client.waitForStatus(taskId, 'completed')).result.structuredContent).toEqual({
      id: 1,
    });
    expect(runs).toHaveLength(1);
  });

  /** Completes a write while the store is down. `restore()` ends the outage. */
  async function completeDuringOutage(options) {
    const shared = createMemoryStore();
    const store = createSwitchableStore(shared);
    const server = await serveTasks({ store, ...options });
    const replica = await serveTasks({ store: shared });
    const { taskId, res } = await server.startTask();
    store.backend = undefined;
    res.json({ id: 1 });
    await waitUntil(() => server.getOutcomes().includes('success'));
    return { ...server, replica, taskId, restore: () => (store.backend = shared) };
  }
  const COMPLETED = { status: 'completed', result: { structuredContent: { id: 1 } } };

  test('that fails many times in a row still gets the result', async () => {
    const { client, taskId, restore } = await completeDuringOutage();
    for (let pollCount = 0; pollCount < 70; pollCount++) await client.getTask(taskId);
    restore();
    expect(await client.getTask(taskId)).toMatchObject(COMPLETED);
  });

  test('that is down for a whole lease fails no task whose replica is still running', async () => {
    const { replica, taskId, restore } = await completeDuringOutage();
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 20_001);
    restore();
    expect(await replica.client.getTask(taskId)).toMatchObject(COMPLETED);
  });

  test('that recovers within graceMs of close() gets the result', async () => {
    const options = { tasks: { graceMs: 15_000 } };
    const { endpoint, replica, taskId, restore } = await completeDuringOutage(options);
    const closed = endpoint.close();
    await new Promise((resolve) => setImmediate(resolve));
    restore();
    await closed;
    expect(await replica.client.getTask(taskId)).toMatchObject(COMPLETED);
  });

  test('that has no room for a result still reports the success', async () => {
    const backend = createMemoryStore();
    const set = (key, ...args) =>
      key.startsWith('task-result:') ? Promise.reject(new Error('OOM')) : backend.set(key, ...args);
    const { client, startTask, getOutcomes } = await serveTasks({ store: { ...backend, set } });
    const { taskId, res } = await startTask();
    res.json({ id: 1 });
    await waitUntil(() => getOutcomes().includes('success'));
    expect((await client.getTask(taskId)).status).toBe('working');

    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 10_001);
    expect(await client.getTask(taskId)).toMatchObject({
      status: 'completed',
      result: { isError: false },
    });
  });

  test('gets no change notification after close()', async () => {
    const publish = jest.fn();
    const store = { ...createMemoryStore(), publish, subscribe: () => () => {} };
    const { endpoint } = await serveTasks({ store });
    await endpoint.close();
    publish.mockClear();
    endpoint.catalog.addTool(createTools(jest.fn())[0]);
    await new Promise((resolve) => setImmediate(resolve));
    expect(publish).not.toHaveBeenCalled();
  });

  test('that loses its data does not lose a running task', async () => {
    const store = createSwitchableStore();
    const { client, startTask } = await serveTasks({ store });
    const { taskId } = await startTask();
    store.backend = createMemoryStore();
    expect((await client.getTask(taskId)).status).toBe('working');
  });

  test('that loses a result still reports the success', async () => {
    const store = createMemoryStore();
    const { client } = await serveTasks({ store, tools: createTools(() => 'done') });
    const { taskId } = await client.waitForStatus(
      (await client.callTool('job')).taskId,
      'completed',
    );
    await store.delete(`task-result:${taskId}`);
    const { result } = await client.getTask(taskId);
    expect([result.isError, getResultText(result)]).toEqual([
      false,
      'job succeeded, but its result is no longer stored.',
    ]);
  });

  test('that a replica cannot reach for a whole lease fails its task, which it then aborts', async () => {
    const shared = createMemoryStore();
    const store = createSwitchableStore(shared);
    const [first, second] = [await serveTasks({ store }), await serveTasks({ store: shared })];
    const { taskId, call } = await first.startTask();
    store.backend = undefined;
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 20_001);

    const failed = await second.client.getTask(taskId);
    expect(failed.error.message).toContain('A write may have taken effect');
    store.backend = shared;
    expect(await first.client.getTask(taskId)).toEqual(failed);
    expect([call.signal.aborted, second.runs]).toEqual([true, []]);
  });
});
