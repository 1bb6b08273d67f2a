const { fork } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const { once } = require('node:events');
const { CLIENTS, TOKEN, connect, waitUntil } = require('../support/mcp');

const ORDER_CALL = { name: 'get_order', arguments: { shop: 'north', id: '7' } };
const HEADERS_CALL = { name: 'show_headers', arguments: {} };

/** Creates the ids and `traceparent` of a client-side span. */
function createRemoteSpan() {
  const [traceId, spanId] = [16, 8].map((size) => randomBytes(size).toString('hex'));
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-01` };
}

/** Forks the app before the enclosing `describe`, and terminates it afterwards. */
function useApp(settings) {
  let child;
  let url;
  const receiveMessage = async () => (await once(child, 'message'))[0];
  const sendCommand = (command) => (child.send(command), receiveMessage());
  beforeAll(async () => {
    const env = Object.entries(process.env).filter(([name]) => !name.startsWith('OTEL_'));
    const args = [JSON.stringify({ token: TOKEN, ...settings })];
    child = fork(require.resolve('./tracing-app'), args, { env: Object.fromEntries(env) });
    url = `http://127.0.0.1:${await receiveMessage()}/mcp`;
  });
  afterAll(() => child.kill());

  /** Resolves to the span `name` and its ancestors up to `spanId`, once all have ended. */
  async function waitForSpanChain(name, { traceId, spanId }) {
    let chain;
    await waitUntil(async () => {
      const spans = (await sendCommand('spans')).filter((span) => span.traceId === traceId);
      const getAncestors = (span) =>
        span ? [span, ...getAncestors(spans.find((it) => it.spanId === span.parentId))] : [];
      chain = getAncestors(spans.find((span) => span.name === name));
      return chain.at(-1)?.parentId === spanId;
    });
    return chain;
  }
  return { sendCommand, waitForSpanChain, connect: (options) => connect(url, options) };
}

const getServerSpanNames = (spans) =>
  spans.filter(({ kind }) => kind === 'SERVER').map(({ name }) => name);

describe.each([
  ['without sessions', false],
  ['with sessions', true],
])('under the Node SDK with HTTP and Express instrumentation, %s', (_title, sessions) => {
  const app = useApp({ telemetry: 'full', sessions });

  describe.each(sessions ? CLIENTS.slice(0, 2) : CLIENTS)('client %s', (kind) => {
    // Before 2026, the SDK server knows the protocol version only from a session's handshake.
    const version = kind.endsWith('2026') ? '2026-07-28' : sessions ? '2025-11-25' : undefined;
    let client;
    beforeAll(async () => {
      client = await app.connect({ client: kind });
    });

    test('lists the routes of nested routers and sub-apps', async () => {
      expect(await client.toolNames()).toEqual([
        'get_order',
        'audit_order',
        'show_headers',
        'break',
      ]);
    });

    test.each([
      {
        send: ['callTool', ORDER_CALL],
        name: 'tools/call get_order',
        route: '/shops/:shop/orders/:id',
        attributes: { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'get_order' },
      },
      {
        send: ['readResource', { uri: 'shop://north/orders/7' }],
        name: 'resources/read',
        route: '/shops/:shop/orders/:id',
        attributes: { 'mcp.resource.uri': 'shop://north/orders/7' },
      },
      {
        send: ['getPrompt', { name: 'review_order' }],
        name: 'prompts/get review_order',
        route: '/admin/orders/:id',
        attributes: { 'gen_ai.prompt.name': 'review_order' },
      },
    ])('propagates the trace from _meta through "$name" to the route', async (row) => {
      const { send, name, route, attributes } = row;
      const remote = createRemoteSpan();
      await client[send[0]]({ ...send[1], _meta: { traceparent: remote.traceparent } });
      const chain = await app.waitForSpanChain('load order', remote);

      expect(getServerSpanNames(chain)).toEqual([`GET ${route}`, name]);
      expect(chain.at(-1)).toMatchObject({ status: 'UNSET', links: [expect.any(String)] });
      expect(chain.at(-1).attributes).toEqual({
        ...attributes,
        'mcp.method.name': name.split(' ')[0],
        'mcp.protocol.version': version,
        'mcp.session.id': sessions ? client.transport.sessionId : undefined,
        'jsonrpc.request.id': expect.any(String),
        'network.protocol.name': 'http',
        'network.transport': 'tcp',
      });
    });

    test('uses the traceparent header, and prefers _meta when both are sent', async () => {
      const [header, meta] = [createRemoteSpan(), createRemoteSpan()];
      const headers = { traceparent: header.traceparent };
      const tracedClient = await app.connect({ client: kind, headers });
      await tracedClient.callTool(ORDER_CALL);
      await tracedClient.callTool({ ...ORDER_CALL, _meta: { traceparent: meta.traceparent } });
      const innerSpanNames = ['GET /shops/:shop/orders/:id', 'tools/call get_order'];

      expect(getServerSpanNames(await app.waitForSpanChain('load order', header))).toEqual([
        ...innerSpanNames,
        expect.stringMatching(/^POST/),
      ]);
      expect(getServerSpanNames(await app.waitForSpanChain('load order', meta))).toEqual(
        innerSpanNames,
      );
    });

    test('sets the ERROR status on the span of a failed tool', async () => {
      const remote = createRemoteSpan();
      await client.callTool({ name: 'break', _meta: { traceparent: remote.traceparent } });

      expect(await app.waitForSpanChain('tools/call break', remote)).toMatchObject([
        { status: 'ERROR', attributes: { 'error.type': 'tool_error' } },
      ]);
    });
  });
});

describe('with providers and no instrumentation', () => {
  const app = useApp({ telemetry: 'bare', sessions: true });

  test('records the duration of each call, without caller-supplied names as attributes', async () => {
    const client = await app.connect();
    await client.callTool(ORDER_CALL);
    await client.callTool(ORDER_CALL);
    await client.call('break');
    await client.readResource({ uri: 'shop://north/orders/7' });
    await client.getPrompt({ name: 'review_order' });
    await expect(client.call('made_up')).rejects.toThrow('made_up');
    await expect(client.getPrompt({ name: 'made_up' })).rejects.toThrow('made_up');
    const { descriptor, dataPoints } = await app.sendCommand('durations');
    const getCounts = (expected) =>
      dataPoints
        .filter(({ attributes }) =>
          Object.keys(expected).every((it) => attributes[it] === expected[it]),
        )
        .map(({ value }) => value.count);

    expect(descriptor).toMatchObject({ type: 'HISTOGRAM', unit: 's' });
    expect(getCounts({ 'gen_ai.tool.name': 'get_order', 'error.type': undefined })).toEqual([2]);
    expect(getCounts({ 'gen_ai.tool.name': 'break', 'error.type': 'tool_error' })).toEqual([1]);
    expect(getCounts({ 'mcp.method.name': 'resources/read' })).toEqual([1]);
    expect(getCounts({ 'gen_ai.prompt.name': 'review_order' })).toEqual([1]);
    expect(JSON.stringify(dataPoints)).not.toMatch(/made_up|shop:/);
  });

  test.each(CLIENTS)("the header of client %s is the parent of the tool's span", async (kind) => {
    const remote = createRemoteSpan();
    const headers = { traceparent: remote.traceparent, tracestate: 'vendor=1' };
    const client = await app.connect({ client: kind, headers });
    const received = (await client.callTool(HEADERS_CALL)).structuredContent;

    expect(received.traceparent).toContain(remote.traceId);
    const [{ traceId, spanId }] = await app.waitForSpanChain('tools/call show_headers', remote);
    expect(received).toEqual({ traceparent: `00-${traceId}-${spanId}-01`, tracestate: 'vendor=1' });
  });

  test.each([
    ['plan=gold', 'plan=gold'],
    ['plan=gold;note\r\nx-admin: 1', undefined],
    ['plan=gold;ノート', undefined],
  ])('propagates the baggage %j to the route as %j', async (baggage, expected) => {
    const client = await app.connect();
    const { structuredContent } = await client.callTool({ ...HEADERS_CALL, _meta: { baggage } });

    expect(structuredContent).toEqual({ traceparent: expect.any(String), baggage: expected });
  });
});

describe('a provider that is registered after startup', () => {
  const app = useApp({ sessions: true });

  test('traces the next call, including in an existing session', async () => {
    const clients = await Promise.all(CLIENTS.map((client) => app.connect({ client })));
    for (const client of clients) await client.callTool(ORDER_CALL);
    await app.sendCommand('start');
    for (const client of clients) await client.callTool(HEADERS_CALL);

    const calls = (await app.sendCommand('spans')).filter(({ name }) =>
      name.startsWith('tools/call'),
    );
    expect(getServerSpanNames(calls)).toEqual(CLIENTS.map(() => 'tools/call show_headers'));
  });
});

describe('without a provider', () => {
  const app = useApp({});
  const { traceId, spanId, traceparent } = createRemoteSpan();
  const context = { traceparent, tracestate: 'vendor=1,other=2' };
  const otherContext = { traceparent: createRemoteSpan().traceparent, tracestate: 'stale=1' };

  async function getRouteHeaders(kind, headers, _meta) {
    const client = await app.connect({ client: kind, headers });
    return (await client.callTool({ ...HEADERS_CALL, _meta })).structuredContent;
  }

  describe.each(CLIENTS)('the route called by client %s', (kind) => {
    test.each([
      ['the context in _meta', {}, context, context],
      ['the context in the headers', context, undefined, context],
      [
        'only the context in _meta when both are sent',
        otherContext,
        { traceparent },
        { traceparent },
      ],
      ['the headers when _meta is malformed', context, { traceparent: 'x' }, context],
      ['no tracestate without a traceparent', { tracestate: 'a=1' }, { tracestate: 'a=1' }, {}],
    ])('receives %s', async (_title, headers, meta, expected) => {
      expect(await getRouteHeaders(kind, headers, meta)).toEqual(expected);
    });
  });

  test.each([
    `${traceparent}\r\nx-admin: 1`,
    `${traceparent}\n`,
    `00-${'0'.repeat(32)}-${spanId}-01`,
    `00-${traceId}-${'0'.repeat(16)}-01`,
    `ff-${traceId}-${spanId}-01`,
    { traceparent },
    7,
  ])('a malformed traceparent is dropped, and the call is served (%#)', async (malformed) => {
    expect(await getRouteHeaders('2.x in 2026', {}, { traceparent: malformed })).toEqual({});
  });

  test.each(['a=1\r\nx-admin: 1', 'a=ノート', `a=${'1'.repeat(20_000)}`, { a: 1 }])(
    'a tracestate that is not a valid header value is dropped (%#)',
    async (tracestate) => {
      expect(await getRouteHeaders('2.x in 2026', {}, { traceparent, tracestate })).toEqual({
        traceparent,
      });
    },
  );
});
