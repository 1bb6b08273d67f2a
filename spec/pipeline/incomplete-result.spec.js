const { mcpTool } = require('express-mcp-endpoint');
const { z } = require('zod');
const { CLIENTS, rpc, serve } = require('../support/mcp');

const outputSchema = z.object({ id: z.number(), text: z.string() });
const BODIES = {
  small: JSON.stringify({ id: 7, text: 'a' }),
  large: JSON.stringify({ id: 7, text: 'a'.repeat(120_000) }),
  malformed: '{"id":',
};

function routes(app) {
  for (const [name, body] of Object.entries(BODIES)) {
    app.post(`/${name}`, mcpTool({ name, description: 'A tool.', outputSchema }), (req, res) =>
      res.status(201).location('/posts/7').type('json').send(body),
    );
  }
}

test.each(CLIENTS)(
  'a completed write with an outputSchema is a success for client %s',
  async (kind) => {
    const client = await (await serve({ routes })).connect({ client: kind });
    await client.listTools();
    expect((await client.call('small')).structuredContent).toEqual({ id: 7, text: 'a' });
    for (const [name, pattern] of [
      ['large', /^\{"id":7\}\nLocation: \/posts\/7/],
      ['malformed', /status 201.*Location: \/posts\/7/s],
    ]) {
      const { isError, structuredContent } = await client.call(name);
      expect(isError).toBeFalsy();
      expect(structuredContent).toEqual({ _incomplete: expect.stringMatching(pattern) });
    }
  },
);

test('a prompt with an embedded resource is not limited by maxResultBytes', async () => {
  const content = { type: 'resource', resource: { uri: 'app://a', text: 'a'.repeat(150_000) } };
  const handler = () => [{ role: 'user', content }];
  const { post } = await serve({
    prompts: [{ name: 'review', description: 'A prompt.', handler }],
  });
  const { body } = await post(rpc('prompts/get', { name: 'review' }));
  expect(body.result.messages[0].content.resource.text).toHaveLength(150_000);
});
