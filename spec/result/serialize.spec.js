const { rawResult } = require('express-mcp-endpoint');
const { modern, serve } = require('../support/mcp');

const description = 'Returns a value that JSON.stringify rejects.';
const createTextBlock = (_meta) => ({ type: 'text', text: 'Hello.', _meta });
const createSamplingRequest = (metadata) => ({
  method: 'sampling/createMessage',
  params: { messages: [], maxTokens: 1, metadata },
});

const MESSAGE_KINDS = [
  [
    "a tool's raw result",
    'tools/call',
    (value) => rawResult({ content: [createTextBlock(value)] }),
  ],
  [
    'an input request',
    'tools/call',
    (value, { ask }) => ask({ one: createSamplingRequest(value) }),
  ],
  ['a prompt', 'prompts/get', (value) => [{ role: 'user', content: createTextBlock(value) }]],
  [
    "a resource's raw result",
    'resources/read',
    (value) => rawResult({ contents: [{ uri: 'test://one', text: 'Hello.', _meta: value }] }),
  ],
];

describe.each(MESSAGE_KINDS)('a non-JSON value in %s', (_, method, createResult) => {
  async function getResponseText(value) {
    const definition = {
      name: 'test',
      description,
      handler: (args, call) => createResult(value, call),
    };
    const resources = [{ ...definition, uri: 'test://one' }];
    const { post } = await serve({ tools: [definition], prompts: [definition], resources });
    const params = method === 'resources/read' ? { uri: 'test://one' } : { name: 'test' };
    const { body, headers } = modern(method, params, { sampling: {} });
    return (await post(body, { headers })).text;
  }

  it('serializes a bigint as a string of its digits', async () => {
    expect(await getResponseText({ id: 9007199254740993n })).toContain('"id":"9007199254740993"');
  });

  it('fails the call with an error reference for a circular structure', async () => {
    const value = {};
    value.self = value;
    expect(await getResponseText(value)).toMatch(/internal error \(reference \w+\)/);
  });
});
