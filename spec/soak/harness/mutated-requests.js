const { mutateBytes, mutateValue } = require('./mutate');
const {
  createBatch,
  createInitializeRequest,
  createLegacyRequest,
  createListenRequest,
  createModernRequest,
  createToolCall,
} = require('./requests');

const ARGUMENTS = [
  ['get_item', { id: 'a', page: 2, filter: { tags: ['a', 'b'] } }],
  ['add_note', { text: 'a', tags: ['a'], author: { email: 'a@example.com' } }],
  ['get_pair', { ids: ['a', 'b'] }],
  ['delete_item', { id: 'a' }],
  ['upload', { title: 'a', file: { filename: 'a.txt', mimeType: 'text/plain', data: 'YQ==' } }],
];

const CONFIRMATION_PARAMS = {
  requestState: 'a.b',
  inputResponses: { confirm: { action: 'accept' } },
};
const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
const toNotification = ({ body: { jsonrpc, method, params }, headers }) => ({
  body: { jsonrpc, method, params },
  headers,
});

const ENVELOPES = [
  (createRequest) =>
    createToolCall(createRequest, ...ARGUMENTS[0], { progressToken: 1, traceparent }),
  (createRequest) =>
    createRequest('tools/call', {
      name: 'delete_item',
      arguments: { id: 'a' },
      ...CONFIRMATION_PARAMS,
    }),
  (createRequest) => createRequest('tools/list', { cursor: 'a' }),
  (createRequest) => createRequest('resources/read', { uri: 'items://a' }),
  (createRequest) => createRequest('resources/subscribe', { uri: 'pages://a' }),
  (createRequest) => createRequest('prompts/get', { name: 'review', arguments: { id: 'a' } }),
  (createRequest) => createRequest('logging/setLevel', { level: 'info' }),
  (createRequest) =>
    toNotification(createRequest('notifications/cancelled', { requestId: 'a', reason: 'a' })),
  (createRequest) => ({
    ...createRequest('ping'),
    body: { jsonrpc: '2.0', id: 1, result: { action: 'accept' } },
  }),
  (createRequest) =>
    createBatch(
      createToolCall(createRequest, ...ARGUMENTS[1]),
      createRequest('ping'),
      createRequest('prompts/list'),
    ),
  (createRequest) =>
    createRequest('completion/complete', {
      ref: { type: 'ref/prompt', name: 'review' },
      argument: { name: 'id', value: 'a' },
      context: { arguments: { other: 'b' } },
    }),
  () => createModernRequest('server/discover'),
  () => createListenRequest('pages://a'),
  createInitializeRequest,
];

const HEADERS = {
  accept: ['', '*/*', 'text/event-stream', 'application/json;q=0', ';;,', 'application/json'],
  'content-type': ['', 'text/plain', 'application/json; charset=utf-16', 'application/json;;'],
  'content-encoding': ['gzip', 'identity', ''],
  'mcp-protocol-version': ['', '2026-07-28', '2025-03-26', '2099-01-01', 'é'],
  'mcp-method': ['', 'ping', 'tools/call', 'é'],
  'mcp-name': ['', 'other', '=?base64?!?=', '=?base64?/w==?='],
  'mcp-session-id': ['', 'unknown', '__proto__'],
  'x-forwarded-host': ['', 'a b', '[', 'é'],
  host: ['a b', '[', 'é', 'a:b:c'],
  origin: ['null', '', 'http://['],
  traceparent: ['', '00-0', traceparent],
};

function createMutatedEnvelope(random, session) {
  const { body, headers } = random.pick(ENVELOPES)(
    random.pick([createModernRequest, createLegacyRequest, session]),
  );
  const mutationKind = random.nextInt(8);
  if (mutationKind === 0)
    return { headers, body: mutateBytes(Buffer.from(JSON.stringify(body)), random) };
  if (mutationKind === 1) {
    const [name, values] = random.pick(Object.entries(HEADERS));
    return { body, headers: { ...headers, [name]: random.pick(values) } };
  }
  const mutated = mutateValue(body, random);
  return { headers, body: mutationKind === 2 ? mutateValue(mutated, random) : mutated };
}

function createMutatedArguments(random, session) {
  const [name, validArguments] = random.pick(ARGUMENTS);
  const mutated = mutateValue(validArguments, random);
  const args = random.nextInt(3) === 0 ? mutateValue(mutated, random) : mutated;
  return createToolCall(
    random.pick([createModernRequest, createLegacyRequest, session]),
    name,
    args,
  );
}

module.exports = { createMutatedArguments, createMutatedEnvelope };
