const express = require('express');
const { mcpEndpoint, mcpResource, mcpTool, rawResult, ToolError } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { z } = require('zod');
const {
  CREDENTIAL_NAMES,
  CREDENTIALS_BY_FORMAT,
  JWT,
  MARKER,
} = require('../result/redaction/credentials');
const { CLIENTS, getResultText, modern, serve } = require('../support/mcp');

const USER = { id: 7, passwordHash: CREDENTIALS_BY_FORMAT.bcrypt };
const REDACTED_USER = { id: 7, passwordHash: '[REDACTED]' };

const annotateTool = (name, options) => mcpTool({ name, description: 'A tool.', ...options });
const defineTool = (name, handler, options) => ({
  name,
  description: 'A tool.',
  handler,
  ...options,
});
const sendUser = (req, res) => res.json(USER);

test('a route result is redacted after mapResponse, with its notes, and logged once', async () => {
  const mapResponse = ({ json }) => ({ users: [json], hashLength: json.passwordHash.length });
  const { call, logger } = await serve({
    routes: (app) =>
      app.get(
        '/user',
        annotateTool('get_user', { mapResponse, exposeHeaders: ['X-Api-Key'] }),
        (req, res) => res.set('X-Api-Key', MARKER).location(`/welcome?token=${JWT}`).json(USER),
      ),
  });
  await call('get_user');
  const result = await call('get_user');
  expect(result.structuredContent).toEqual({ users: [REDACTED_USER], hashLength: 60 });
  expect(result.content[1].text).toBe('Location: /welcome?token=[REDACTED]\nX-Api-Key: [REDACTED]');
  expect(logger.lines.filter((line) => line.includes('"users.passwordHash"'))).toEqual([
    expect.stringMatching(/MCP_REDACTED: .* "get_user".* reveal: \["passwordHash"]/),
  ]);
  expect(logger.text()).not.toContain(MARKER);
});

test.each([
  ['redact: false', { redact: false }, {}],
  ['reveal', {}, { reveal: ['password_hash'] }],
])('%s returns the credential', async (_, endpointOptions, toolOptions) => {
  const routes = (app) => app.get('/user', annotateTool('get_user', toolOptions), sendUser);
  const { call } = await serve({ routes, ...endpointOptions });
  expect((await call('get_user')).structuredContent).toEqual(USER);
});

test.each([{ keys: 'ssn' }, { key: ['ssn'] }, { keys: ['-'] }, 'off'])(
  'redact: %j is refused at set-up',
  (redact) => {
    expect(() => mcpEndpoint({ redact })).toThrow('"redact" must be');
  },
);

test('call.request() gives the handler the credential, and its own result is redacted', async () => {
  const handler = async (args, { request }) => {
    const response = await request({ path: '/user' });
    return { isIntact: response.json.passwordHash === USER.passwordHash, response };
  };
  const { call } = await serve({
    routes: (app) => app.get('/user', sendUser),
    tools: [defineTool('read', handler)],
  });
  const result = await call('read');
  expect(result.structuredContent).toMatchObject({
    isIntact: true,
    response: { json: REDACTED_USER },
  });
  expect(JSON.stringify(result)).not.toContain(MARKER);
});

test.each(CLIENTS)(
  'a redacted result satisfies the outputSchema that client %s validates',
  async (kind) => {
    const outputSchema = z.object({
      passwordHash: z.string().length(60),
      token: z.string().regex(/^eyJ/),
      secret: z.enum(['a', 'b']),
      salary: z.number(),
      role: z.enum(['admin']).default('admin'),
    });
    const value = { passwordHash: USER.passwordHash, token: JWT, secret: 'a', salary: 5 };
    const tools = [defineTool('read', () => value, { outputSchema })];
    const client = await (
      await serve({ tools, redact: { keys: ['salary'] } })
    ).connect({ client: kind });
    const [listed] = (await client.listTools()).tools;
    expect(listed.outputSchema.properties.role.enum).toEqual(['admin']);
    expect(Object.values((await client.call('read')).structuredContent)).toEqual(
      Array(4).fill('[REDACTED]'),
    );
  },
);

test('resources, prompts, raw results, errors, progress and log messages are redacted', async () => {
  const message = `Using ${CREDENTIALS_BY_FORMAT.URL}`;
  const { connect } = await serve({
    sessions: true,
    routes(app) {
      app.get(
        '/user',
        mcpResource({ uri: 'app://user', name: 'user', description: 'A user.' }),
        sendUser,
      );
      app.get('/bad', annotateTool('bad', { reveal: true }), (req, res) =>
        res.status(400).json({ message }),
      );
    },
    prompts: [defineTool('prompt', () => message)],
    tools: [
      defineTool('fail', () => Promise.reject(new ToolError(message))),
      defineTool('raw', (args, call) => {
        call.progress(1, 2, message);
        call.log('error', message);
        return rawResult({
          content: [{ type: 'text', text: JSON.stringify(USER) }],
          structuredContent: USER,
        });
      }),
    ],
  });
  const client = await connect({ client: '2.x in 2025' });
  const logMessages = client.collect('notifications/message');
  const progress = [];
  const received = [
    await client.readResource({ uri: 'app://user' }),
    await client.getPrompt({ name: 'prompt' }),
    await client.call('bad'),
    await client.call('fail'),
    await client.call('raw', {}, { onprogress: (update) => progress.push(update) }),
    progress,
    logMessages,
  ].map((value) => JSON.stringify(value));
  expect(received.filter((text) => text.includes(MARKER) || !text.includes('[REDACTED]'))).toEqual(
    [],
  );
});

test('a sampling request is redacted, and a question to the user is not', async () => {
  const messages = [{ role: 'user', content: { type: 'text', text: `Explain ${JWT}` } }];
  const sample = { method: 'sampling/createMessage', params: { messages, maxTokens: 9 } };
  const tools = [
    defineTool('sample', (args, { ask }) => ask({ sample })),
    defineTool('confirm', () => {}, { confirm: () => `Revoke ${JWT}?` }),
  ];
  const { post } = await serve({ tools });
  async function getInputRequests(name) {
    const { body, headers } = modern('tools/call', { name }, { sampling: {}, elicitation: {} });
    return JSON.stringify((await post(body, { headers })).body.result.inputRequests);
  }
  expect(await getInputRequests('sample')).toContain('Explain [REDACTED]');
  expect(await getInputRequests('confirm')).toContain(`Revoke ${JWT}?`);
});

test('a write whose arguments hold the placeholder is refused, and a read is not', async () => {
  const handler = jest.fn((req, res) => res.json({}));
  const { call } = await serve({
    routes(app) {
      app.put('/user', annotateTool('save'), express.json(), handler);
      app.get('/users', annotateTool('search'), handler);
    },
  });
  const refused = await call('save', { links: [{ url: 'https://a:[REDACTED]@example.com' }] });
  expect(getResultText(refused)).toContain('"links.0.url" holds [REDACTED]');
  expect(handler).not.toHaveBeenCalled();
  expect(await call('search', { q: '[REDACTED]' })).not.toHaveProperty('isError');
});

test('a planted credential appears in no result, at any depth, truncated or not', async () => {
  let response;
  const handler = (req, res) => res.status(response.status).type(response.type).send(response.text);
  const { call } = await serve({
    maxResultBytes: 1500,
    rateLimit: false,
    routes(app) {
      app.get('/data', annotateTool('read'), handler);
      app.post('/data', annotateTool('write'), handler);
    },
  });

  const planted = fc.oneof(
    fc.constantFrom(...CREDENTIAL_NAMES).map((name) => ({ [name]: MARKER })),
    fc.constantFrom(...Object.values(CREDENTIALS_BY_FORMAT)).map((value) => ({ note: value })),
  );
  const filler = fc.jsonValue({ maxDepth: 1 });
  const wrapper = fc.oneof(
    fc.tuple(fc.string(), filler).map(([key, other]) => (value) => ({ other, [`k${key}`]: value })),
    fc
      .tuple(filler, fc.nat(40))
      .map(([other, count]) => (value) => [...Array(count).fill(other), value, other]),
    fc
      .nat(30)
      .map(
        (count) => (value) =>
          JSON.stringify(value).length > 2000 ? [value] : Array(count + 1).fill(value),
      ),
    fc.constant((value) => ({ json: JSON.stringify(value) })),
  );
  const encodings = [
    (text) => text,
    (text) => JSON.stringify(JSON.parse(text), null, 2),
    (text) => text.replaceAll('/', '\\/'),
    (text) =>
      text.replace(
        /(?<!\\)(?<!\\u\w{0,3})[sSkJ$@]/g,
        (letter) => `\\u00${letter.charCodeAt(0).toString(16)}`,
      ),
  ];
  const counts = { redacted: 0, truncated: 0 };
  const property = fc.asyncProperty(
    planted,
    fc.array(wrapper, { maxLength: 6 }),
    fc.constantFrom(...encodings),
    fc.constantFrom(['read', 200], ['read', 200], ['read', 400], ['write', 201]),
    fc.constantFrom('json', 'json', 'text'),
    async (credential, wrappers, encode, [name, status], type) => {
      const value = wrappers.reduce((inner, wrap) => wrap(inner), credential);
      response = { status, type, text: encode(JSON.stringify(value)) };
      let _offset;
      for (let callCount = 0; callCount < 4; callCount++) {
        const text = JSON.stringify(await call(name, { _offset }));
        expect(text).not.toContain(MARKER);
        if (text.includes('[REDACTED]')) counts.redacted++;
        if (text.includes('Truncated')) counts.truncated++;
        _offset = /_offset: (\d+)/.exec(text)?.[1];
        if (_offset === undefined) break;
      }
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 200 });
  expect(counts.redacted).toBeGreaterThan(100);
  expect(counts.truncated).toBeGreaterThan(25);
});
