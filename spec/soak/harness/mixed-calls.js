const assert = require('node:assert/strict');
const {
  createBatch,
  createLegacyRequest,
  createModernRequest,
  createToolCall,
} = require('./requests');

const UNSCOPED_TOOLS = ['add_note', 'delete_item', 'get_item', 'get_pair'];

/** Each function sends one kind of request, and checks the response's id and subject. */
module.exports = {
  callReadTool: ({ client, createRequest, subject, token }) =>
    client.assertToolCallSucceeds(createRequest, subject, token),

  async callWriteTool({ client, createRequest, subject, token, id }) {
    const result = await client.requestResult(
      token,
      createToolCall(createRequest, 'add_note', { text: `é ${id}` }),
    );
    assert.deepEqual(result.structuredContent, { text: `é ${id}`, user: subject });
  },

  async callComposedTool({ client, createRequest, subject, token, id }) {
    const ids = [`${id}/a`, `${id}/b`];
    const { structuredContent } = await client.requestResult(
      token,
      createToolCall(createRequest, 'get_pair', { ids }),
    );
    assert.deepEqual(structuredContent, {
      items: ids.map((itemId) => ({ id: itemId, user: subject })),
    });
  },

  async callScopedTool({ client, createRequest, subject, token, id, scopes, oauth }) {
    const request = createToolCall(createRequest, 'get_report', { id }, { progressToken: id });
    const { status, messages, result, error } = await client.send(token, request);
    if (scopes.length === 0 && oauth) return assert.equal(status, 403);
    if (scopes.length === 0) return assert.equal(error.message, 'Unknown tool: get_report');
    assert.deepEqual(messages[0].params, { progressToken: id, progress: 1, total: 2, message: id });
    assert.deepEqual(result.structuredContent, { id, user: subject });
  },

  async callFailingRoute({ client, createRequest, token, id }) {
    const { result } = await client.send(
      token,
      createToolCall(createRequest, 'get_item', { id: `missing${id}` }),
    );
    assert(result.isError && result.content[0].text.includes(`"missing${id}"`));
  },

  async sendInvalidArguments({ client, createRequest, token }) {
    const { result } = await client.send(
      token,
      createToolCall(createRequest, 'add_note', { text: '' }),
    );
    assert(result.isError && result.content[0].text.startsWith('Invalid arguments for add_note'));
  },

  async listTools({ client, createRequest, token, scopes }) {
    const { tools } = await client.requestResult(token, createRequest('tools/list'));
    const expected = scopes.length > 0 ? [...UNSCOPED_TOOLS, 'get_report'] : UNSCOPED_TOOLS;
    assert.deepEqual(new Set(tools.map(({ name }) => name)), new Set(expected));
  },

  async listTemplates({ client, createRequest, token }) {
    const { resourceTemplates } = await client.requestResult(
      token,
      createRequest('resources/templates/list'),
    );
    assert.deepEqual(new Set(resourceTemplates.map(({ name }) => name)), new Set(['item', 'page']));
  },

  async readRouteResource({ client, createRequest, subject, token, id }) {
    const { contents } = await client.requestResult(
      token,
      createRequest('resources/read', { uri: `items://${id}` }),
    );
    assert.deepEqual(JSON.parse(contents[0].text), { id, user: subject });
  },

  async readResource({ client, createRequest, subject, token, id }) {
    const { contents } = await client.requestResult(
      token,
      createRequest('resources/read', { uri: `pages://${id}` }),
    );
    assert.equal(contents[0].text, `${id} for ${subject}`);
  },

  async getPrompt({ client, createRequest, subject, token, id }) {
    const request = createRequest('prompts/get', { name: 'review', arguments: { id } });
    const { messages } = await client.requestResult(token, request);
    assert.equal(messages[0].content.text, `${id} for ${subject}`);
  },

  async completeArgument({ client, createRequest, subject, token, id }) {
    const ref = { type: 'ref/prompt', name: 'review' };
    const request = createRequest('completion/complete', {
      ref,
      argument: { name: 'id', value: id },
    });
    const { completion } = await client.requestResult(token, request);
    assert.deepEqual(completion.values, [`${id} for ${subject}`]);
  },

  async sendBatch({ client, createRequest, subject, token, id }) {
    const createBatchItem =
      createRequest === createModernRequest ? createLegacyRequest : createRequest;
    const calls = [1, 2].map((part) =>
      createToolCall(createBatchItem, 'get_item', { id: `${id}.${part}` }),
    );
    const { messages } = await client.send(token, createBatch(...calls));
    assert.deepEqual(
      new Map(messages.map((message) => [message.id, message.result.structuredContent])),
      new Map(calls.map(({ body }) => [body.id, { ...body.params.arguments, user: subject }])),
    );
  },
};
