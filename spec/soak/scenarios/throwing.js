const assert = require('node:assert/strict');
const { THROWN_VALUE_NAMES, UNSERIALIZABLE_VALUE_NAMES } = require('../app/fault-injection');
const { assertNoLeak } = require('../harness/leaks');
const { getCyclic } = require('../harness/polling');
const {
  createApiKey,
  createLegacyRequest,
  createModernRequest,
  createToolCall,
} = require('../harness/requests');

const ref = { type: 'ref/prompt', name: 'prompt' };
const createReadCall = (createRequest) => createToolCall(createRequest, 'get_item', { id: 'a' });

/** The request that reaches each hook. The subject selects the failure mode. */
const REQUESTS_BY_HOOK = {
  authenticate: createReadCall,
  actAs: createReadCall,
  onCall: createReadCall,
  allow: (createRequest) => createToolCall(createRequest, 'allow'),
  confirm: (createRequest, subject) => createToolCall(createRequest, 'confirm', { subject }),
  mapResponse: (createRequest) => createToolCall(createRequest, 'mapResponse'),
  redirects: (createRequest) => createToolCall(createRequest, 'redirects'),
  route: (createRequest) => createToolCall(createRequest, 'route'),
  tool: (createRequest) => createToolCall(createRequest, 'tool'),
  resource: (createRequest) => createRequest('resources/read', { uri: 'bad://one' }),
  prompt: (createRequest) => createRequest('prompts/get', { name: 'prompt' }),
  complete: (createRequest) =>
    createRequest('completion/complete', { ref, argument: { name: 'id', value: '' } }),
};

const THROW_CASES = Object.keys(REQUESTS_BY_HOOK).flatMap((hook) =>
  THROWN_VALUE_NAMES.flatMap((valueName) =>
    ['throws', 'rejects'].map((mode) => [hook, `${hook}.${mode}.${valueName}`]),
  ),
);

const RETURN_CASES = UNSERIALIZABLE_VALUE_NAMES.flatMap((valueName) => [
  ...['value', 'raw', 'meta', 'ask'].map((prefix) => [
    'tools/call',
    { name: `${prefix}_${valueName}` },
  ]),
  ['prompts/get', { name: `prompt_${valueName}` }],
]);

/** Every hook and handler throws, rejects or returns an unserializable value. The logger throws. */
module.exports = async (run) => {
  const server = await run.startServer({ injectFaults: true });

  async function callThrowingHook(index, client) {
    const [hook, subject] = getCyclic(THROW_CASES, index >> 1);
    const request = REQUESTS_BY_HOOK[hook](
      getCyclic([createModernRequest, createLegacyRequest], index),
      subject,
    );
    const response = await client.send(createApiKey(subject), request);
    assertNoLeak(response);
    const failed = Boolean(response.status !== 200 || response.error || response.result.isError);
    assert.equal(failed, hook !== 'onCall', `${subject}: ${response.text}`);
    assert(
      hook === 'authenticate' || response.id === request.body.id,
      `${subject}: ${response.text}`,
    );
  }

  async function callUnserializableHandler(index, client) {
    const [method, params] = getCyclic(RETURN_CASES, index >> 1);
    const _meta = { 'io.modelcontextprotocol/clientCapabilities': { sampling: {} } };
    const request =
      index % 2
        ? createLegacyRequest(method, params)
        : createModernRequest(method, { ...params, _meta });
    const response = await client.send(createApiKey('alice'), request).catch((error) => {
      throw new Error(`${params.name}: ${error.message}`);
    });
    assertNoLeak(response);
    assert.equal(response.id, request.body.id, response.text);
  }

  await run.runRequests(
    'warm-up calls',
    2 * THROW_CASES.length,
    server.createClients(20),
    callThrowingHook,
  );
  const before = await server.measureIdleResources();
  const clients = server.createClients(50);
  await run.runRequests(
    'calls whose hook or handler throws',
    run.scaleCount(5000),
    clients,
    callThrowingHook,
  );
  const count = run.scaleCount(1000, 2 * RETURN_CASES.length);
  await run.runRequests(
    'calls whose handler returns an unserializable value',
    count,
    clients,
    callUnserializableHandler,
  );
  await clients[0].assertToolCallSucceeds(createModernRequest, 'alice');
  await run.checkResourcesReleased(server, before);
};
