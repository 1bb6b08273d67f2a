const { toNodeHandler } = require('@modelcontextprotocol/node');
const { Server, ProtocolError, createMcpHandler } = require('@modelcontextprotocol/server');
const { defineTool } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { listen } = require('../../support/listen');
const { TOKEN, modern, rpc, serve } = require('../../support/mcp');

const info = { name: 'same', version: '1.0.0' };
const inputSchema = { type: 'object', properties: {}, additionalProperties: true };
const listedTool = { name: 'hi', description: 'Says hi.', inputSchema };

function createReferenceServer({ era }) {
  const listCapability = era === 'modern' ? { listChanged: true } : {};
  const resources = era === 'modern' ? { ...listCapability, subscribe: true } : {};
  const capabilities = {
    tools: listCapability,
    prompts: listCapability,
    resources,
    completions: {},
    ...(era === 'modern' && { logging: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } }),
  };
  const server = new Server(info, { capabilities });
  server.setRequestHandler('tools/list', () => ({ tools: [listedTool] }));
  server.setRequestHandler('tools/call', ({ params: { name } }) => {
    if (name !== 'hi') throw new ProtocolError(-32602, `Unknown tool: ${name}`);
    return { content: [{ type: 'text', text: 'hi' }] };
  });
  return server;
}

let endpointUrl;
let referenceUrl;
beforeAll(async () => {
  const tools = [defineTool({ ...listedTool, handler: () => 'hi' })];
  endpointUrl = (await serve({ ...info, tools, rateLimit: false })).url;
  referenceUrl = await listen(toNodeHandler(createMcpHandler(createReferenceServer)));
});

/** Resolves to the response's status and messages. The SDK handler uses SSE where ours uses JSON. */
async function postRequest(url, { body, headers }) {
  const response = await fetch(url, {
    method: 'POST',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    headers: {
      authorization: `Bearer ${TOKEN}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...Object.fromEntries(Object.entries(headers ?? {}).filter(([, value]) => value)),
    },
  });
  const text = await response.text();
  const isStreamed = response.headers.get('content-type') === 'text/event-stream';
  const parts = isStreamed ? (text.match(/(?<=^data: ).+/gm) ?? []) : [text].filter(Boolean);
  const messages = parts.flatMap((part) => JSON.parse(part));
  return { status: response.status, messages: messages.sort((a, b) => a.id - b.id) };
}

async function expectSameResponse(request) {
  expect(await postRequest(endpointUrl, request)).toEqual(await postRequest(referenceUrl, request));
}

const call = { name: 'hi', arguments: {} };
const createInitializeRequest = (protocolVersion) =>
  rpc('initialize', { protocolVersion, capabilities: {}, clientInfo: info });
const withHeaders = ({ body, headers }, changes) => ({ body, headers: { ...headers, ...changes } });
const notification = { jsonrpc: '2.0', method: 'notifications/initialized' };
const VERSION = 'io.modelcontextprotocol/protocolVersion';

test.each(
  Object.entries({
    initialize: { body: createInitializeRequest('2025-11-25') },
    'initialize with an old revision': { body: createInitializeRequest('2024-11-05') },
    'initialize with an unknown revision': { body: createInitializeRequest('1999-01-01') },
    'initialize without parameters': { body: rpc('initialize') },
    'initialize in a batch': { body: [createInitializeRequest('2025-11-25'), rpc('ping', {}, 2)] },
    'a 2025 list': { body: rpc('tools/list') },
    'a 2025 call': { body: rpc('tools/call', call) },
    'a call with a string id': { body: rpc('tools/call', call, 'a') },
    'a call without a name': { body: rpc('tools/call', {}) },
    'a call whose arguments are a string': { body: rpc('tools/call', { ...call, arguments: 'x' }) },
    'an unknown tool': { body: rpc('tools/call', { name: 'nope' }) },
    'an unknown method': { body: rpc('nope') },
    'a method named constructor': { body: rpc('constructor') },
    'a 2026 method without its envelope': { body: rpc('server/discover') },
    'a notification': { body: notification },
    'a response': { body: { jsonrpc: '2.0', id: 1, result: {} } },
    'a batch': { body: [rpc('ping'), notification, rpc('tools/call', call, 2)] },
    'an empty batch': { body: [] },
    'a batch of 101': { body: Array.from({ length: 101 }, (_, id) => rpc('ping', {}, id)) },
    'a batch with a 2026 request': { body: [modern('tools/list').body] },
    'an unknown version header': { body: rpc('ping'), headers: { 'mcp-protocol-version': '2020' } },
    'no jsonrpc member': { body: { id: 1, method: 'ping' } },
    'a null id': { body: rpc('ping', {}, null) },
    'a JSON scalar': { body: '5' },
    'malformed JSON': { body: '{' },
    'an empty body': { body: '' },
    discovery: modern('server/discover'),
    'a 2026 list': modern('tools/list'),
    'a 2026 call': modern('tools/call', call),
    'a 2026 ping': modern('ping'),
    'a 2026 unknown method': modern('nope'),
    'a 2026 unknown tool': modern('tools/call', { name: 'nope' }),
    'a malformed subscription': modern('subscriptions/listen'),
    'an empty subscription': modern('subscriptions/listen', { notifications: {} }),
    'a 2026 notification': {
      body: notification,
      headers: { 'mcp-protocol-version': '2026-07-28' },
    },
    'no version header': withHeaders(modern('tools/list'), { 'mcp-protocol-version': '' }),
    'no method header': withHeaders(modern('tools/list'), { 'mcp-method': '' }),
    'a mismatched method header': withHeaders(modern('tools/list'), { 'mcp-method': 'ping' }),
    'no name header': withHeaders(modern('tools/call', call), { 'mcp-name': '' }),
    'a mismatched name header': withHeaders(modern('tools/call', call), { 'mcp-name': 'other' }),
    'an encoded name header': withHeaders(modern('tools/call', call), {
      'mcp-name': '=?base64?aGk=?=',
    }),
    'a misencoded name header': withHeaders(modern('tools/call', call), {
      'mcp-name': '=?base64?aGk?=',
    }),
    'a 2026 header without an envelope': { ...modern('tools/list'), body: rpc('tools/list') },
    'a future revision': withHeaders(modern('tools/list', { _meta: { [VERSION]: '2030-01-01' } }), {
      'mcp-protocol-version': '2030-01-01',
    }),
  }),
)("responds to %s as the SDK's handler does", (_name, request) => expectSameResponse(request));

test("responds to seeded combinations of valid and invalid members as the SDK's handler does", async () => {
  const invalidValues = [undefined, null, 1.5, 'x', [], {}];
  const validOrInvalid = (...validValues) =>
    fc.oneof(
      { arbitrary: fc.constantFrom(...validValues), weight: 5 },
      fc.constantFrom(...invalidValues),
    );
  const envelope = modern('x').body.params._meta;
  const requests = fc.record({
    body: fc.record({
      jsonrpc: validOrInvalid('2.0'),
      id: validOrInvalid(1, 'a'),
      method: validOrInvalid('tools/call', 'tools/list', 'ping'),
      params: fc.record({
        name: validOrInvalid('hi'),
        arguments: validOrInvalid({}),
        _meta: validOrInvalid(envelope, undefined),
      }),
    }),
    headers: fc.record({
      'mcp-protocol-version': fc.constantFrom('', '2026-07-28', '2025-11-25'),
      'mcp-method': fc.constantFrom('', 'tools/call', 'tools/call', 'tools/list'),
      'mcp-name': fc.constantFrom('', 'hi', 'hi', 'x'),
    }),
  });
  await fc.assert(fc.asyncProperty(requests, expectSameResponse), { seed: 7, numRuns: 300 });
});
