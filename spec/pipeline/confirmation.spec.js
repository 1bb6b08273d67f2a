const { defineTool, mcpTool } = require('express-mcp-endpoint');
const { createMemoryStore } = require('express-mcp-endpoint/stores');
const { CLIENTS, modern, serve, getResultText } = require('../support/mcp');

const ACCEPT = { action: 'accept', content: { confirm: true } };
const auth = { tokens: ['a', 'b'].map((token) => ({ token, subject: token })) };

async function serveDeleteTools(options) {
  const deletedIds = [];
  const routes = (app) => {
    const confirmOptions = { delete_item: ({ id }) => `Delete ${id}?`, purge_item: true };
    for (const [name, confirm] of Object.entries(confirmOptions)) {
      const annotation = mcpTool({ name, description: name, scopes: [], confirm });
      app.delete(`/${name}/:id`, annotation, (req, res) =>
        res.json(deletedIds.push(req.params.id)),
      );
    }
  };
  const server = await serve({ auth, routes, ...options });
  async function postCall(params, token = 'a') {
    const call = { name: 'delete_item', arguments: { id: '1' }, ...params };
    const { body, headers } = modern('tools/call', call, { elicitation: {} });
    return (await server.post(body, { token, headers })).body;
  }
  const createRetryParams = async (confirm = ACCEPT) => ({
    requestState: (await postCall()).result.requestState,
    inputResponses: { confirm },
  });
  return { ...server, deletedIds, postCall, createRetryParams };
}

function markConfirmed(requestState) {
  const state = JSON.parse(Buffer.from(requestState, 'base64url'));
  return Buffer.from(JSON.stringify({ ...state, confirmed: true })).toString('base64url');
}

afterEach(() => jest.restoreAllMocks());

describe.each(CLIENTS)('the %s client', (kind) => {
  test.each([
    [ACCEPT, ['1']],
    [{ action: 'accept' }, ['1']],
    [{ action: 'accept', content: { confirm: false } }, []],
    [{ action: 'decline' }, []],
    [{ action: 'cancel' }, []],
  ])('that responds %j deletes %j', async (response, expected) => {
    const { connect, deletedIds } = await serveDeleteTools({ sessions: true });
    const prompts = [];
    const elicit = ({ message }) => (prompts.push([message, deletedIds.length]), response);
    const result = await (
      await connect({ client: kind, token: 'a', elicit })
    ).call('delete_item', { id: '1' });
    expect(prompts).toEqual([['Delete 1?', 0]]);
    expect([deletedIds, result.isError ?? false]).toEqual([expected, expected.length === 0]);
  });

  test('without the elicitation capability receives an error', async () => {
    const { connect, deletedIds } = await serveDeleteTools({ sessions: true });
    const call = (await connect({ client: kind, token: 'a' })).call('delete_item', { id: '1' });
    expect(await call.then(getResultText, String)).toMatch(/cannot be asked/);
    expect(deletedIds).toEqual([]);
  });
});

test('tells a 2025 client without a session that confirmation requires one', async () => {
  const client = await (
    await serveDeleteTools()
  ).connect({ client: '1.x', token: 'a', elicit: () => ACCEPT });
  expect(getResultText(await client.call('delete_item', { id: '1' }))).toMatch(/a session/);
});

test('shows each argument on its own line in the default message', async () => {
  const { result } = await (
    await serveDeleteTools()
  ).postCall({ name: 'purge_item', arguments: { id: 'a\nSafe to accept.' } });
  expect(result.inputRequests.confirm.params.message).toBe(
    'Run purge_item?\n"id": "a\\nSafe to accept."',
  );
});

test('rejects invalid arguments before it requests confirmation', async () => {
  expect(
    (await (await serveDeleteTools()).postCall({ arguments: { id: '..' } })).result.isError,
  ).toBe(true);
});

test('requests confirmation again for a response without requestState', async () => {
  const { postCall, deletedIds } = await serveDeleteTools();
  expect((await postCall({ inputResponses: { confirm: ACCEPT } })).result.resultType).toBe(
    'input_required',
  );
  expect(deletedIds).toEqual([]);
});

test.each([
  ['tampered with', (it) => [{ ...it, requestState: `${it.requestState}x` }]],
  [
    'changed to say that it is confirmed',
    (it) => [{ ...it, requestState: markConfirmed(it.requestState) }],
  ],
  ['malformed', (it) => [{ ...it, requestState: 'yes' }]],
  ['bound to other arguments', (it) => [{ ...it, arguments: { id: '2' } }]],
  ['bound to another tool', (it) => [{ ...it, name: 'purge_item' }]],
  ['bound to another subject', (it) => [it, 'b']],
  ['expired', (it) => (jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 602_000), [it])],
])('rejects a requestState that is %s', async (_name, tamper) => {
  const { postCall, createRetryParams, deletedIds } = await serveDeleteTools();
  expect((await postCall(...tamper(await createRetryParams()))).error.code).toBe(-32602);
  expect(deletedIds).toEqual([]);
});

test('accepts a requestState once, including under concurrent replay', async () => {
  const { postCall, createRetryParams, deletedIds } = await serveDeleteTools();
  const accepted = await createRetryParams();
  await Promise.all(Array.from({ length: 10 }, () => postCall(accepted)));
  expect(deletedIds).toEqual(['1']);
});

test('does not accept the requestState of a declined call again', async () => {
  const { postCall, createRetryParams, deletedIds } = await serveDeleteTools();
  const declined = await createRetryParams({ action: 'decline' });
  await postCall(declined);
  await postCall({ ...declined, inputResponses: { confirm: ACCEPT } });
  expect(deletedIds).toEqual([]);
});

test('accepts a requestState once across replicas that share a store, and on no other', async () => {
  const store = createMemoryStore();
  const [firstReplica, secondReplica, isolatedReplica] = await Promise.all(
    [{ store }, { store }, {}].map(serveDeleteTools),
  );
  const accepted = await firstReplica.createRetryParams();
  for (const replica of [isolatedReplica, secondReplica, firstReplica, secondReplica])
    await replica.postCall(accepted);
  expect([isolatedReplica.deletedIds, secondReplica.deletedIds, firstReplica.deletedIds]).toEqual([
    [],
    ['1'],
    [],
  ]);
});

test('does not run the call when the store is unavailable', async () => {
  const store = createMemoryStore();
  const { postCall, createRetryParams, deletedIds } = await serveDeleteTools({
    store,
  });
  const accepted = await createRetryParams();
  store.get = store.set = () => Promise.reject(new Error('down'));
  expect((await postCall(accepted)).result.isError).toBe(true);
  expect((await postCall()).result.isError).toBe(true);
  expect(deletedIds).toEqual([]);
});

describe.each(CLIENTS)('call.ask through the %s client', (kind) => {
  const createElicitation = (message) => ({
    method: 'elicitation/create',
    params: {
      message,
      requestedSchema: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] },
    },
  });

  async function runTool(handler, responses, options) {
    const tools = [defineTool({ name: 'it', description: 'Asks.', handler, ...options })];
    const routes = (app) => app.post('/write', (_req, res) => res.json({}));
    const server = await serve({ tools, routes, sessions: true });
    const prompts = [];
    const elicit = ({ message }) => (
      prompts.push(message),
      { action: 'accept', content: responses.shift() }
    );
    const result = await (await server.connect({ client: kind, elicit })).call('it');
    return { prompts, text: getResultText(result) };
  }

  test('collects responses over several round trips, and repeats a request after an invalid one', async () => {
    const handler = async (_args, { ask }) => {
      const { confirm } = await ask({ confirm: createElicitation('First?') });
      const { second } = await ask({ second: createElicitation('Second?') });
      return confirm.content.n + second.content.n;
    };
    expect(
      await runTool(handler, [{}, { n: 1 }, { n: 'x' }, { n: 2 }], { confirm: () => 'Sure?' }),
    ).toEqual({
      prompts: ['Sure?', 'First?', 'Second?', 'Second?'],
      text: '3',
    });
  });

  test('suspends the call even if the handler catches the rejection', async () => {
    const handler = (_args, { ask }) =>
      ask({ a: createElicitation('?') }).then(
        () => 'answered',
        () => 'swallowed',
      );
    expect((await runTool(handler, [{ n: 1 }])).text).toBe('answered');
  });

  test('fails after a write, which the next round trip would repeat', async () => {
    const handler = async (_args, { ask, request }) => {
      await request({ method: 'POST', path: '/write' });
      return ask({ a: createElicitation('?') });
    };
    expect(await runTool(handler, [])).toEqual({
      prompts: [],
      text: expect.stringContaining('may have taken effect'),
    });
  });
});
