const { defineResource, defineTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { rpc, serve, getResultText, waitUntil } = require('../../support/mcp');

const auth = {
  tokens: [
    { token: 'first', subject: 'first' },
    { token: 'first-admin', subject: 'first', scopes: ['admin'] },
    { token: 'second', subject: 'second' },
  ],
};
const INITIALIZE_REQUEST = rpc('initialize', {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'spec', version: '1' },
});
const adminTool = defineTool({
  name: 'admin',
  description: 'Guarded.',
  scopes: ['admin'],
  handler: () => 'ok',
});

async function serveWithSessions(options) {
  const server = await serve({ auth, sessions: true, ...options });
  const openSession = async (token) =>
    (await server.post(INITIALIZE_REQUEST, { token })).headers['mcp-session-id'];
  const postInSession = (id, token, body = rpc('ping')) =>
    server.post(body, { token, headers: { 'mcp-session-id': id } });
  return { ...server, openSession, postInSession };
}

function createHangingTool() {
  const signals = [];
  const handler = (_args, { signal }) => new Promise(() => signals.push(signal));
  return { signals, tools: [defineTool({ name: 'hang', description: 'Hangs.', handler })] };
}

test('creates no session by default', async () => {
  expect(await (await serveWithSessions({ sessions: false })).openSession('first')).toBeUndefined();
});

test('serves a request without a handshake when sessions are enabled', async () => {
  await (await serveWithSessions()).post(rpc('tools/list'), { token: 'first' }).expect(200);
});

test('binds a session to its subject, and authenticates every request', async () => {
  const { openSession, postInSession } = await serveWithSessions();
  const id = await openSession('first');
  await postInSession(id, 'first').expect(200);
  await postInSession(id, 'wrong').expect(401);
  const otherSubjectResponse = await postInSession(id, 'second').expect(404);
  await postInSession('no-such-session', 'second').expect(404, otherSubjectResponse.body);
});

test('authorizes each request with the scopes of its own token', async () => {
  const { openSession, postInSession } = await serveWithSessions({ tools: [adminTool] });
  const id = await openSession('first-admin');
  const call = rpc('tools/call', { name: 'admin' });
  expect(getResultText((await postInSession(id, 'first-admin', call)).body.result)).toBe('ok');
  expect((await postInSession(id, 'first', call)).body.error.message).toBe('Unknown tool: admin');
});

test('terminates a session and its calls on DELETE from its own subject only', async () => {
  const { signals, tools } = createHangingTool();
  const { openSession, postInSession, origin } = await serveWithSessions({ tools });
  const id = await openSession('first');
  const pending = postInSession(id, 'first', rpc('tools/call', { name: 'hang' })).then(
    ({ body }) => body,
  );
  await waitUntil(() => signals.length === 1);
  await postInSession(id, 'first').expect(400, /same id/);

  const deleteSession = (token) =>
    supertest(origin).delete('/mcp').auth(token, { type: 'bearer' }).set('mcp-session-id', id);
  await deleteSession('second').expect(404);
  await deleteSession('first').expect(200);
  expect((await pending).error.message).toMatch(/session ended/);
  expect(signals[0].aborted).toBe(true);
  await postInSession(id, 'first').expect(404);
});

test('responds 413 to an initialize request that is too large to store', async () => {
  const capabilities = { experimental: { padding: { text: 'x'.repeat(70_000) } } };
  const oversizedRequest = {
    ...INITIALIZE_REQUEST,
    params: { ...INITIALIZE_REQUEST.params, capabilities },
  };
  await (await serveWithSessions()).post(oversizedRequest, { token: 'first' }).expect(413);
});

test('expires a session after idleMs', async () => {
  const { openSession, postInSession } = await serveWithSessions({ sessions: { idleMs: 20 } });
  const id = await openSession('first');
  await new Promise((resolve) => setTimeout(resolve, 60));
  await postInSession(id, 'first').expect(404);
});

test('at the session limit, evicts the least recently used session of the subject with the most', async () => {
  const { openSession, postInSession } = await serveWithSessions({ sessions: { max: 3 } });
  const secondSubjectSession = await openSession('second');
  const firstSubjectSessions = [
    await openSession('first'),
    await openSession('first'),
    await openSession('first'),
  ];
  await postInSession(secondSubjectSession, 'second').expect(200);
  await postInSession(firstSubjectSessions[0], 'first').expect(404);
  await postInSession(firstSubjectSessions[2], 'first').expect(200);
});

describe.each(['1.x', '2.x in 2025'])('the %s client', (kind) => {
  test('cancels a call', async () => {
    const { signals, tools } = createHangingTool();
    const client = await (
      await serveWithSessions({ tools })
    ).connect({ client: kind, token: 'first' });
    const controller = new AbortController();
    const call = client.call('hang', {}, { signal: controller.signal });
    await waitUntil(() => signals.length === 1);
    controller.abort();
    await expect(call).rejects.toThrow(/abort/i);
    await waitUntil(() => signals[0].aborted);
  });

  test('receives updates only for subscribed resources that it is authorized to read', async () => {
    const createResource = (name, scopes) =>
      defineResource({
        uri: `doc://${name}`,
        name,
        description: name,
        scopes,
        handler: () => name,
      });
    const resources = [
      createResource('a'),
      createResource('b'),
      createResource('secret', ['admin']),
    ];
    const server = await serveWithSessions({ resources });
    const client = await server.connect({ client: kind, token: 'first' });
    const updates = client.collect('notifications/resources/updated');
    await client.subscribeResource({ uri: 'doc://a' });
    await client.subscribeResource({ uri: 'doc://b' });
    await client.unsubscribeResource({ uri: 'doc://b' });
    await expect(client.subscribeResource({ uri: 'doc://secret' })).rejects.toThrow(/not found/);
    await waitUntil(() => {
      for (const name of ['secret', 'b', 'a'])
        server.endpoint.catalog.resourceUpdated(`doc://${name}`);
      return updates.length > 0;
    });
    expect(new Set(updates.map(({ uri }) => uri))).toEqual(new Set(['doc://a']));
  });

  test('receives a list change notification when a tool is added', async () => {
    const server = await serveWithSessions();
    const client = await server.connect({ client: kind, token: 'first' });
    const changes = client.collect('notifications/tools/list_changed');
    await waitUntil(() => (server.endpoint.catalog.addTool(adminTool)(), changes.length > 0));
    expect(client.getServerCapabilities().tools).toEqual({ listChanged: true });
  });
});

test('close() ends the stream and the session, and rejects new sessions', async () => {
  const { openSession, postInSession, url, endpoint, post } = await serveWithSessions();
  const id = await openSession('first');
  const stream = await fetch(url, {
    headers: { authorization: 'Bearer first', 'mcp-session-id': id },
  });
  expect(stream.headers.get('content-type')).toBe('text/event-stream');
  await endpoint.close();
  expect(await stream.text()).toBe('');
  await postInSession(id, 'first').expect(404);
  await post(INITIALIZE_REQUEST, { token: 'first' }).expect(503);
});
