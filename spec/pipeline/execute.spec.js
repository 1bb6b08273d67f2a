const { defineTool, getMcpCall, mcpTool } = require('express-mcp-endpoint');
const { CLIENTS, TOKEN, modern, rpc, serve, getResultText, waitUntil } = require('../support/mcp');

const tool = (name, options) => mcpTool({ name, description: name, ...options });

async function serveHangingRoutes(options) {
  const requests = [];
  const hang = (req, res) => {
    const record = { signal: getMcpCall(req).signal, closed: false };
    res.on('close', () => (record.closed = true));
    requests.push(record);
  };
  const routes = (app) => {
    app.get('/read', tool('read'), hang);
    app.post('/write', tool('write'), hang);
    app.get('/short_timeout', tool('short_timeout', { timeoutMs: 200 }), hang);
  };
  const waitUntilClosed = () => waitUntil(() => requests[0].closed && requests[0].signal.aborted);
  return { ...(await serve({ routes, ...options })), requests, waitUntilClosed };
}

test('closes the request on timeout, and warns of a possible effect only for a write', async () => {
  const { call, waitUntilClosed } = await serveHangingRoutes({ timeoutMs: 500 });
  const [read, write] = (await Promise.all([call('read'), call('write')])).map(getResultText);
  expect(read).toMatch(/within 500 ms\.$/);
  expect(write).toMatch(/within 500 ms[^]*may have taken effect/);
  await waitUntilClosed();
});

test("a tool's timeoutMs overrides the endpoint's", async () => {
  expect(getResultText(await (await serveHangingRoutes()).call('short_timeout'))).toContain(
    '200 ms',
  );
});

test.each([
  ['2025', { body: rpc('tools/call', { name: 'read' }) }],
  ['2026', modern('tools/call', { name: 'read' })],
])('closes the request when a %s client disconnects', async (_era, { body, headers }) => {
  const events = [];
  const { url, requests, waitUntilClosed } = await serveHangingRoutes({
    onCall: (event) => events.push(event),
  });
  const controller = new AbortController();
  const pendingResponse = fetch(url, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { ...headers, authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
    signal: controller.signal,
  });
  await waitUntil(() => requests.length === 1);
  controller.abort();
  await expect(pendingResponse).rejects.toThrow(/abort/);
  await waitUntilClosed();
  expect(events).toMatchObject([{ outcome: 'cancelled' }]);
});

test.each(CLIENTS)('closes the request when the %s client cancels', async (kind) => {
  const { connect, requests, waitUntilClosed } = await serveHangingRoutes({ sessions: true });
  const controller = new AbortController();
  const call = (await connect({ client: kind })).call('read', {}, { signal: controller.signal });
  await waitUntil(() => requests.length === 1);
  controller.abort();
  await expect(call).rejects.toThrow(/abort/i);
  await waitUntilClosed();
});

test('rejects call.request() after the call has timed out', async () => {
  let lateRequest;
  const handler = (_args, { signal, request }) =>
    (lateRequest = new Promise((resolve) => signal.addEventListener('abort', resolve)).then(() =>
      request({ method: 'POST', path: '/write' }),
    ));
  const { call, requests } = await serveHangingRoutes({
    tools: [defineTool({ name: 'late', description: 'Late.', timeoutMs: 200, handler })],
  });
  expect((await call('late')).isError).toBe(true);
  await expect(lateRequest).rejects.toThrow(/timed out/);
  expect(requests).toEqual([]);
});

test.each(CLIENTS)(
  "sends a route's progress and log notifications to the %s client",
  async (kind) => {
    const routes = (app) =>
      app.get('/job', tool('job'), (req, res) => {
        const { progress, log } = getMcpCall(req);
        for (const done of [1, 1, NaN, 2]) progress(done, 2, `step ${done}`);
        log('warning', 'low\non disk');
        setTimeout(() => res.json({ ok: true }), 30);
      });
    const server = await serve({ routes, sessions: true });
    const client = await server.connect({ client: kind });
    const logs = client.collect('notifications/message');
    const steps = [];
    const _meta = kind === '2.x in 2026' ? { 'io.modelcontextprotocol/logLevel': 'info' } : {};
    const options = { onprogress: (step) => steps.push(step) };
    await client.callTool(
      { name: 'job', _meta },
      ...(kind === '1.x' ? [undefined, options] : [options]),
    );

    expect(steps).toEqual(
      [1, 2].map((progress) => ({ progress, total: 2, message: `step ${progress}` })),
    );
    expect(logs).toMatchObject([{ level: 'warning', data: 'low\non disk' }]);
    expect(server.logger.lines).toContain('[mcp] job: low\\non disk');
  },
);
