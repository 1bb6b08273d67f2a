const MODERN_VERSION = '2026-07-28';
const LEGACY_VERSION = '2025-11-25';

let lastId = 0;

/** Creates a 2025-11-25 request. Ids are unique, so that a misrouted response is detected. */
function createLegacyRequest(method, params = {}) {
  const body = { jsonrpc: '2.0', id: ++lastId, method, params };
  return { body, headers: { 'mcp-protocol-version': LEGACY_VERSION } };
}

function createModernRequest(method, params = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN_VERSION,
    'io.modelcontextprotocol/clientCapabilities': { elicitation: { form: {} } },
    ...params._meta,
  };
  const name = params.name ?? params.uri;
  return {
    body: createLegacyRequest(method, { ...params, _meta }).body,
    headers: {
      'mcp-protocol-version': MODERN_VERSION,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    },
  };
}

const createSessionRequestFactory = (id) => (method, params) => {
  const { body, headers } = createLegacyRequest(method, params);
  return { body, headers: { ...headers, 'mcp-session-id': id } };
};

const createInitializeRequest = () =>
  createLegacyRequest('initialize', {
    protocolVersion: LEGACY_VERSION,
    capabilities: {},
    clientInfo: { name: 'soak', version: '1.0.0' },
  });

/** `createRequest` is `createModernRequest`, `createLegacyRequest` or a session's factory. */
const createToolCall = (createRequest, name, args = {}, _meta) =>
  createRequest('tools/call', { name, arguments: args, _meta });

const createListenRequest = (uri) =>
  createModernRequest('subscriptions/listen', {
    notifications: { toolsListChanged: true, resourceSubscriptions: [uri] },
  });

const createBatch = (...requests) => ({ ...requests[0], body: requests.map(({ body }) => body) });

/** Creates a token that the app's `authenticate` hook accepts as `subject`. */
const createApiKey = (subject) => `key.${subject}`;

module.exports = {
  createBatch,
  createSessionRequestFactory,
  createInitializeRequest,
  createApiKey,
  createLegacyRequest,
  createListenRequest,
  createModernRequest,
  createToolCall,
};
