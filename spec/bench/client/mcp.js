// A client is `{ connect }`, and `connect()` returns `{ send(testCase), close() }`. `send`
// resolves to the result once it has arrived and passed the test case's check.
const assert = require('node:assert/strict');
const { createInterface } = require('node:readline');
const { connectHttp } = require('./http');

const PROTOCOL_VERSIONS = { 2025: '2025-11-25', 2026: '2026-07-28' };
const CLIENT_INFO = { name: 'bench', version: '1.0.0' };
const META = {
  'io.modelcontextprotocol/protocolVersion': PROTOCOL_VERSIONS[2026],
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
  'io.modelcontextprotocol/clientCapabilities': {},
};
const INITIALIZE = {
  method: 'initialize',
  params: { protocolVersion: PROTOCOL_VERSIONS[2025], capabilities: {}, clientInfo: CLIENT_INFO },
};
const INITIALIZED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/initialized' });

let lastId = 0;

function createMessage({ method, params, meta }, era) {
  const _meta = era === 2026 ? { ...META, ...meta } : undefined;
  return { jsonrpc: '2.0', id: ++lastId, method, params: { ...params, _meta } };
}

function checkResponse(testCase, request, response) {
  assert.equal(response.id, request.id);
  testCase.checkResult(response.result ?? { isError: true, error: response.error });
  return response.result;
}

function parseBody({ status, text }) {
  if (status !== 200) assert.fail(`Status ${status}: ${text.slice(0, 300)}`);
  // tmcp responds with an event stream whose only event is the response.
  return JSON.parse(text.startsWith('event:') ? text.slice(text.indexOf('{')) : text);
}

/** Performs the handshake, and resolves to the `Mcp-Session-Id` header line. */
async function openSession(port, headers) {
  const { request, close } = await connectHttp(port);
  const { rawHeaders } = await request('/mcp', headers, JSON.stringify(createMessage(INITIALIZE)));
  const headerIndex = rawHeaders.findIndex((name) => name.toLowerCase() === 'mcp-session-id');
  assert.notEqual(headerIndex, -1, 'The server opened no session.');
  const header = `mcp-session-id: ${rawHeaders[headerIndex + 1]}\r\n`;
  await request('/mcp', headers + header, INITIALIZED);
  close();
  return header;
}

async function createHttpClient({ port, config: { era, session, token } }) {
  const formatAuthorization = (value) => `authorization: Bearer ${value}\r\n`;
  let commonHeaders = `accept: application/json, text/event-stream\r\nmcp-protocol-version: ${PROTOCOL_VERSIONS[era]}\r\n`;
  if (session) commonHeaders += await openSession(port, commonHeaders + formatAuthorization(token));

  function formatHeaders({ method, params, token: requestToken = token }) {
    if (era !== 2026) return commonHeaders + formatAuthorization(requestToken);
    const target = params?.name ?? params?.taskId;
    const name = target ? `mcp-name: ${target}\r\n` : '';
    return `${commonHeaders}${formatAuthorization(requestToken)}mcp-method: ${method}\r\n${name}`;
  }

  async function connect() {
    const { request, close } = await connectHttp(port);
    async function send(testCase) {
      const message = createMessage(testCase, era);
      const path = `/mcp${testCase.query ?? ''}`;
      const response = await request(path, formatHeaders(testCase), JSON.stringify(message));
      if (testCase.expectedStatus) return assert.equal(response.status, testCase.expectedStatus);
      return checkResponse(testCase, message, parseBody(response));
    }
    return { send, close };
  }
  return { connect };
}

/** All connections of this client share the process's stdin and stdout. */
async function createStdioClient({ child, config: { era } }) {
  const pendingRequests = new Map();
  createInterface({ input: child.stdout }).on('line', (line) => {
    const response = JSON.parse(line);
    pendingRequests.get(response.id)?.(response);
    pendingRequests.delete(response.id);
  });

  async function send(testCase) {
    const message = createMessage(testCase, era);
    child.stdin.write(`${JSON.stringify(message)}\n`);
    return checkResponse(
      testCase,
      message,
      await new Promise((resolve) => pendingRequests.set(message.id, resolve)),
    );
  }

  if (era !== 2026) {
    await send({ ...INITIALIZE, checkResult: (result) => assert.ok(result.serverInfo) });
    child.stdin.write(`${INITIALIZED}\n`);
  }
  return { connect: () => ({ send, close() {} }) };
}

const createMcpClient = (server) =>
  server.config.stdio ? createStdioClient(server) : createHttpClient(server);

/** Creates a client that sends each test case directly to its route. */
const createRouteClient = ({ port }) => ({
  async connect() {
    const { request, close } = await connectHttp(port);
    async function send({ path, body, checkBody }) {
      checkBody(parseBody(await request(path, '', body && JSON.stringify(body))));
    }
    return { send, close };
  },
});

module.exports = { createMcpClient, createRouteClient };
