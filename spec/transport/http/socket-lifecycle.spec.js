const net = require('node:net');
const { setImmediate: nextTurn } = require('node:timers/promises');
const express = require('express');
const { mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { listen } = require('../../support/listen');
const { TOKEN, modern, rpc, waitUntil } = require('../../support/mcp');

const URI = `pages://${'a'.repeat(2000)}`;

function serializeRequest({ method = 'POST', body, headers }) {
  const text = body ? JSON.stringify(body) : '';
  const fields = Object.entries({
    host: 'localhost',
    authorization: `Bearer ${TOKEN}`,
    'content-type': 'application/json',
    'content-length': text.length,
    ...headers,
  });
  return [`${method} /mcp HTTP/1.1`, ...fields.map((it) => it.join(': ')), '', text].join('\r\n');
}

async function startServer(handler = () => 'Done.') {
  const endpoint = mcpEndpoint({
    sessions: true,
    tools: [{ name: 'work', description: 'Works.', handler }],
    resources: [{ uri: 'pages://{id}', name: 'page', description: 'A page.', handler }],
  });
  const sockets = [];
  const recordSocket = (req, res, next) => (sockets.push(req.socket), next());
  const origin = await listen(express().use(recordSocket, mcpAuth({ token: TOKEN }), endpoint));
  function sendRaw(...requests) {
    const socket = net.connect(new URL(origin).port, '127.0.0.1').on('error', () => {});
    socket.write(requests.map(serializeRequest).join(''));
    return socket;
  }
  const post = (body) => supertest(origin).post('/mcp').auth(TOKEN, { type: 'bearer' }).send(body);
  return { endpoint, sockets, sendRaw, post };
}

describe('pipelined requests', () => {
  const call = modern('tools/call', { name: 'work' });

  it('receive their responses in order', async () => {
    let runCount = 0;
    const { sendRaw } = await startServer(() => `Run ${++runCount}`);
    let text = '';
    const socket = sendRaw(call, call, call).on('data', (chunk) => (text += chunk));
    await waitUntil(() => text.includes('Run 3'));
    socket.destroy();
    expect(text.match(/Run \d/g)).toEqual(['Run 1', 'Run 2', 'Run 3']);
  });

  it('are all aborted when the client disconnects', async () => {
    const signals = [];
    const { sendRaw, sockets } = await startServer((args, { signal }) => {
      signals.push(signal);
      return new Promise(() => {});
    });
    const socket = sendRaw(call, call);
    await waitUntil(() => sockets.length === 2 && signals.length > 0);
    socket.destroy();
    await waitUntil(() => signals[0].aborted);
    expect(signals.map(({ aborted }) => aborted)).not.toContain(false);
  });
});

describe('close()', () => {
  const createListenRequest = () =>
    modern('subscriptions/listen', { notifications: { resourceSubscriptions: [URI] } });

  async function createSessionStreamRequest(post) {
    const clientInfo = { name: 'spec', version: '1.0.0' };
    const initializeParams = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo };
    const response = await post(rpc('initialize', initializeParams));
    const headers = { 'mcp-session-id': response.headers['mcp-session-id'] };
    await post(rpc('resources/subscribe', { uri: URI })).set(headers);
    return { method: 'GET', headers };
  }

  it.each([
    ['a subscription stream', createListenRequest],
    ["a session's stream", createSessionStreamRequest],
  ])('destroys the socket of %s whose client has stopped reading', async (_, createRequest) => {
    const { endpoint, sockets, sendRaw, post } = await startServer();
    const request = await createRequest(post);
    const socketCount = sockets.length;
    const client = sendRaw(request);
    await waitUntil(() => sockets.length > socketCount);
    const socket = sockets[socketCount];
    for (let sentCount = 0; sentCount < 20_000 && socket.writableLength < 500_000; sentCount++) {
      endpoint.catalog.resourceUpdated(URI);
      await nextTurn();
    }
    expect(socket.writableLength).toBeGreaterThan(0);
    await endpoint.close();
    await waitUntil(() => socket.destroyed || socket.writableLength === 0);
    client.destroy();
    expect(socket.destroyed).toBe(true);
  });
});
