const { defineTool, mcpTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { serve, waitUntil } = require('../support/mcp');

test.each([
  [3_750_000, 'image'],
  [3_750_001, 'text'],
])('with the default maxBinaryBytes, an image of %i bytes is %s content', async (size, type) => {
  const annotation = mcpTool({ name: 'get_photo', description: 'Get the photo.' });
  const { call } = await serve({
    routes: (app) =>
      app.get('/photo', annotation, (_req, res) => res.type('png').send(Buffer.alloc(size))),
  });
  const { content, isError = false } = await call('get_photo');

  expect([content[0].type, isError]).toEqual([type, type === 'text']);
});

test('with the default maxConcurrentCalls, 256 calls run at once', async () => {
  const release = Promise.withResolvers();
  let runningCount = 0;
  let maxRunningCount = 0;
  async function handler() {
    maxRunningCount = Math.max(maxRunningCount, ++runningCount);
    await release.promise;
    runningCount--;
    return 'Complete.';
  }
  const { app } = await serve({
    tools: [defineTool({ name: 'wait', description: 'Wait for the release.', handler })],
  });
  const client = await testClient(app);

  const calls = Array.from({ length: 260 }, () => client.callTool({ name: 'wait' }));
  await waitUntil(() => runningCount >= 256);
  release.resolve();
  const results = await Promise.all(calls);
  await client.close();

  expect(maxRunningCount).toBe(256);
  expect(results.filter(({ isError }) => isError)).toEqual([]);
});

test.each(['If-None-Match', 'Accept-Language'])(
  'the header %s of an OpenAPI operation is an argument',
  async (name) => {
    const parameters = [{ name, in: 'header', schema: { type: 'string' } }];
    const { call } = await serve({
      openapi: { openapi: '3.1.0', paths: { '/pets': { get: { parameters } } } },
      expose: () => ({ name: 'list_pets' }),
      routes: (app) => app.get('/pets', (req, res) => res.json({ value: req.get(name) })),
    });

    expect((await call('list_pets', { [name]: 'de' })).structuredContent).toEqual({ value: 'de' });
  },
);
