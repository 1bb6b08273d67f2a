const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
const express = require('express');
const mcp = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { once } = require('node:events');
const { APP_SOURCE, createProject, REQUIRE_SOURCE } = require('../cli/temporary-project');
const { EXPRESS } = require('../support/express');
const { memoryLogger } = require('../support/logger');

const { definePrompt, defineResource, defineTool, getMcpCall, mcpAuth, mcpEndpoint, mcpTool } = mcp;

const createTool = (name, handler, options) =>
  defineTool({ name, description: name, handler, ...options });

function createApp(options, framework = express) {
  const logger = memoryLogger();
  const app = framework();
  const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };
  const question = {
    method: 'elicitation/create',
    params: { message: 'Name?', requestedSchema },
  };
  const tools = [
    createTool('wipe', () => (app.locals.wiped = 'wiped'), { confirm: () => 'Wipe it all?' }),
    createTool('greet', async (_, call) => (await call.ask({ who: question })).who.content.name),
    createTool('echo', (args) => args, {
      inputSchema: { type: 'object', additionalProperties: true },
    }),
    createTool('list', () => [1, 2]),
    createTool('hang', (_, call) => {
      app.locals.aborted = once(call.signal, 'abort');
      call.progress(1, 2);
      return app.locals.aborted;
    }),
  ];
  const resources = [
    defineResource({ uri: 'docs://home', name: 'home', description: 'Home.', handler: () => 'Hi' }),
    defineResource({
      uri: 'docs://p/{page}',
      name: 'page',
      description: 'A page.',
      complete: { page: ['one'] },
      handler: ({ page }) => page,
    }),
  ];
  const prompts = [
    definePrompt({ name: 'review', description: 'Review.', handler: () => 'Review it.' }),
  ];
  app.use(
    mcpAuth({ allowAnonymous: true, logger }),
    mcpEndpoint({ tools, resources, prompts, logger, ...options }),
  );
  app.get(
    '/me',
    mcpTool({ name: 'me', description: 'Me.', scopes: ['a'], roles: ['r'] }),
    (req, res) => res.json(getMcpCall(req).principal),
  );
  return app;
}

test.each(EXPRESS)('calls a route on %s with the given principal', async (_, framework) => {
  const caller = { subject: 'ann', scopes: ['a'], roles: ['r'], claims: { team: 1 } };
  const client = await testClient(createApp({}, framework), caller);

  expect((await client.callTool({ name: 'me' })).structuredContent).toEqual(caller);
});

describe('compared with the official client', () => {
  const app = createApp();
  const officialClient = new Client({ name: 'spec', version: '1' });
  let server;
  beforeAll(async () => {
    await once((server = app.listen(0, '127.0.0.1')), 'listening');
    const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);
    await officialClient.connect(new StreamableHTTPClientTransport(url));
  });
  afterAll(() => officialClient.close().then(() => server.close()));

  test.each([
    ['listTools', undefined],
    ['listResources', undefined],
    ['listResourceTemplates', undefined],
    ['listPrompts', undefined],
    ['callTool', { name: 'echo', arguments: { at: new Date(0), gone: undefined } }],
    ['callTool', { name: 'list' }],
    ['callTool', { name: 'list', arguments: { wrong: 1 } }],
    ['callTool', { name: 'me' }],
    ['readResource', { uri: 'docs://p/one' }],
    ['readResource', { uri: 'docs://gone' }],
    ['getPrompt', { name: 'review' }],
    [
      'complete',
      {
        ref: { type: 'ref/resource', uri: 'docs://p/{page}' },
        argument: { name: 'page', value: 'o' },
      },
    ],
  ])('%s(%j) has the same outcome', async (method, params) => {
    const getOutcome = (client) =>
      client[method](params).catch(({ code, message }) => ({ code, message }));

    expect(await getOutcome(await testClient(app))).toEqual(await getOutcome(officialClient));
  });
});

describe.each([
  ['2025', {}],
  ['2026', { protocolVersions: ['2026-07-28'] }],
])('with a %s protocol version', (_, options) => {
  test.each([
    [true, 'wiped'],
    [false, undefined],
    [async (question) => question === 'Wipe it all?', 'wiped'],
  ])('confirm: %p results in %p', async (confirm, wiped) => {
    const app = createApp(options);
    const result = await (await testClient(app, { confirm })).callTool({ name: 'wipe' });

    expect(app.locals.wiped).toBe(wiped);
    expect(!result.isError).toBe(wiped !== undefined);
  });

  test('rejects the call with the error that confirm throws', async () => {
    const confirm = () => Promise.reject(new Error('Wrong question'));
    const client = await testClient(createApp(options), { confirm });

    await expect(client.callTool({ name: 'wipe' })).rejects.toThrow('Wrong question');
  });

  test("responds to a handler's input request with the answer option", async () => {
    const answer = () => ({ action: 'accept', content: { name: 'Ann' } });
    const client = await testClient(createApp(options), { answer });

    expect((await client.callTool({ name: 'greet' })).content).toEqual([
      { type: 'text', text: 'Ann' },
    ]);
  });

  test('reports progress, and cancels when the signal aborts', async () => {
    const app = createApp(options);
    const controller = new AbortController();
    const onprogress = (progress) => controller.abort(progress);
    const client = await testClient(app);

    const call = client.callTool({ name: 'hang' }, { signal: controller.signal, onprogress });

    await expect(call).rejects.toEqual({ progress: 1, total: 2 });
    await app.locals.aborted;
  });

  test('rejects pending and subsequent calls after close()', async () => {
    const client = await testClient(createApp(options));
    const call = client.callTool({ name: 'hang' }).catch((error) => error.message);

    await client.close();

    expect(await call).toMatch(/closed/);
    await expect(client.listTools()).rejects.toThrow(/closed/);
  });
});

test.each([
  ['an app with no endpoint', express(), {}, 'MCP_NO_ENDPOINT'],
  ['no app', undefined, {}, 'MCP_NO_ENDPOINT'],
  ['an unknown option', createApp(), { scope: ['a'] }, 'MCP_BAD_OPTION'],
  ['scopes that are not an array', createApp(), { scopes: 'a' }, 'MCP_BAD_OPTION'],
])('rejects %s', async (_, app, options, code) => {
  await expect(testClient(app, options)).rejects.toMatchObject({ code });
});

test('fails a call that needs confirmation without the confirm option', async () => {
  const app = createApp();

  expect((await (await testClient(app)).callTool({ name: 'wipe' })).isError).toBe(true);
  expect(app.locals.wiped).toBeUndefined();
});

test('does not keep the process alive when it is not closed', async () => {
  const script = `${REQUIRE_SOURCE + APP_SOURCE}
    require('express-mcp-endpoint/testing').testClient(app)
      .then((client) => client.callTool({ name: 'ping' }))
      .then(({ content }) => console.log(content[0].text));`;

  expect(await createProject().runNode(['-e', script])).toMatchObject({
    code: 0,
    stdout: '{"pong":true}\n',
  });
});
