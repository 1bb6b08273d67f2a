const { defineTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { TOKEN, modern, rpc, serve } = require('../support/mcp');

const INITIALIZE = rpc('initialize', {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'spec', version: '1.0.0' },
});

async function openSession(options) {
  const server = await serve({ sessions: true, ...options });
  const { headers, body } = await server.post(INITIALIZE);
  const sessionHeaders = { 'mcp-session-id': headers['mcp-session-id'] };
  return { ...server, sessionHeaders, capabilities: body.result.capabilities };
}

test.each(['get', 'delete'])(
  '%s of a session with an unsupported version is a 400',
  async (method) => {
    const { origin, post, sessionHeaders } = await openSession();
    const headers = { ...sessionHeaders, 'mcp-protocol-version': '1999-01-01' };
    await supertest(origin)
      [method]('/mcp')
      .auth(TOKEN, { type: 'bearer' })
      .set(headers)
      .expect(400);
    await post(rpc('ping'), { headers: sessionHeaders }).expect(200);
  },
);

test.each(['tools/list', 'prompts/list', 'resources/list', 'resources/templates/list'])(
  '%s refuses a cursor, in both eras',
  async (method) => {
    const { post } = await serve();
    const { body, headers } = modern(method, { cursor: 'page-2' });
    expect((await post(body, { headers })).body.error.code).toBe(-32602);
    expect((await post(rpc(method, { cursor: 'page-2' }))).body.error.code).toBe(-32602);
    expect((await post(rpc(method, { cursor: '' }))).body.result).toBeDefined();
  },
);

test('an unknown resource is -32002 in 2025, with and without a session, and -32602 in 2026', async () => {
  const { post, sessionHeaders } = await openSession();
  const params = { uri: 'docs://missing' };
  const { body, headers } = modern('resources/read', params);
  const responses = [
    await post(rpc('resources/read', params)),
    await post(rpc('resources/read', params), { headers: sessionHeaders }),
    await post(rpc('resources/subscribe', params), { headers: sessionHeaders }),
    await post(body, { headers }),
  ];
  expect(responses.map((response) => response.body.error.code)).toEqual([
    -32002, -32002, -32002, -32602,
  ]);
});

test('a 2025 client is offered logging only with a session', async () => {
  expect((await openSession()).capabilities.logging).toEqual({});

  const handler = (_args, { log }) => (log('debug', 'Detail.'), 'done');
  const { post } = await serve({
    tools: [defineTool({ name: 'run', description: 'Logs.', handler })],
  });
  expect((await post(INITIALIZE)).body.result.capabilities.logging).toBeUndefined();
  expect((await post(rpc('logging/setLevel', { level: 'error' }))).body.error.code).toBe(-32601);
  const headers = { accept: 'application/json, text/event-stream' };
  await post(rpc('tools/call', { name: 'run' }), { headers }).expect('content-type', /json/);
});

test('the error for an unknown resource quotes a long URI briefly', async () => {
  const { post } = await serve();
  const { text } = await post(rpc('resources/read', { uri: `docs://${'a'.repeat(1_000_000)}` }));
  expect(text.length).toBeLessThan(1000);
});
