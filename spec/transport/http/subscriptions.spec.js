const { definePrompt, defineResource, defineTool } = require('express-mcp-endpoint');
const { TOKEN, modern, serve, waitUntil } = require('../../support/mcp');

const createResource = (name, rule) =>
  defineResource({ uri: `doc://${name}`, name, description: name, ...rule, handler: () => name });

/** Opens a `subscriptions/listen` stream, and collects its messages. */
async function openSubscription({ url }, notifications) {
  const { body, headers } = modern('subscriptions/listen', { notifications });
  const response = await fetch(url, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { ...headers, authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
  });
  let text = '';
  const ended = (async () => {
    for await (const chunk of response.body) text += Buffer.from(chunk).toString();
  })();
  const getMessages = () => (text.match(/(?<=^data: ).+/gm) ?? []).map((line) => JSON.parse(line));
  await waitUntil(() => text !== '');
  return { status: response.status, getMessages, ended };
}

test('coalesces changes in one tick into one notification', async () => {
  const server = await serve();
  const client = await server.connect();
  const tools = client.collect('notifications/tools/list_changed');
  const prompts = client.collect('notifications/prompts/list_changed');
  await client.listen({ toolsListChanged: true, promptsListChanged: true });

  const { catalog } = server.endpoint;
  const removeTool = catalog.addTool(
    defineTool({ name: 'a', description: 'A.', handler: () => 1 }),
  );
  catalog.addTool(defineTool({ name: 'b', description: 'B.', handler: () => 2 }));
  catalog.addPrompt(definePrompt({ name: 'p', description: 'P.', handler: () => 'p' }));
  await waitUntil(() => prompts.length === 1);
  expect(tools).toHaveLength(1);
  expect(await client.toolNames()).toEqual(['a', 'b']);

  removeTool();
  await waitUntil(() => tools.length === 2);
  expect(await client.toolNames()).toEqual(['b']);
});

test('notifies a stream only of resources that its principal is currently authorized to read', async () => {
  let isAllowed = true;
  const resources = [
    createResource('open'),
    createResource('secret', { scopes: ['admin'] }),
    createResource('revoked', { allow: () => isAllowed }),
  ];
  const server = await serve({ resources });
  const uris = ['doc://secret', 'doc://missing', 'doc://revoked', 'doc://open'];
  const stream = await openSubscription(server, { resourceSubscriptions: uris });
  expect(stream.getMessages()[0].params.notifications.resourceSubscriptions).toEqual(uris.slice(2));

  isAllowed = false;
  for (const uri of uris) server.endpoint.catalog.resourceUpdated(uri);
  await waitUntil(() => stream.getMessages().length > 1);
  await server.endpoint.close();
  await stream.ended;
  const [, ...rest] = stream.getMessages();
  expect(rest.map(({ params, result }) => params?.uri ?? result.resultType)).toEqual([
    'doc://open',
    'complete',
  ]);
  expect((await openSubscription(server, { toolsListChanged: true })).status).toBe(503);
});

test('ends a stream with a result when its credential expires', async () => {
  const authenticate = () => ({ subject: 'short-lived', claims: { exp: Date.now() / 1000 + 0.3 } });
  const stream = await openSubscription(await serve({ auth: { authenticate } }), {
    toolsListChanged: true,
  });
  await expect(stream.ended).resolves.toBeUndefined();
  expect(stream.getMessages().at(-1)).toMatchObject({ id: 1, result: { resultType: 'complete' } });
});
