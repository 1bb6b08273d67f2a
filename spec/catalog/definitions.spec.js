const { ToolError, mcpEndpoint, mcpTool, rawResult, ...define } = require('express-mcp-endpoint');
const { z } = require('zod');
const { CLIENTS, rpc, serve, getResultText } = require('../support/mcp');

const { definePrompt, defineProvider, defineResource, defineTool } = define;
const createTool = (name, handler, options) =>
  defineTool({ name, description: name, handler, ...options });
const createResource = (uri, handler, options) =>
  defineResource({ uri, name: 'doc', description: uri, handler, ...options });

describe.each(CLIENTS)('through the %s client', (kind) => {
  let client;
  let logger;
  beforeAll(async () => {
    const server = await serve({
      tools: [
        createTool('add', ({ a, b }) => ({ sum: a + b }), {
          inputSchema: z
            .object({ a: z.number(), b: z.number().default(10) })
            .refine(({ a }) => a !== 13, 'Unlucky'),
          outputSchema: z.object({ sum: z.number() }),
        }),
        createTool('list', () => [1, 2], { outputSchema: z.array(z.number()) }),
        createTool('wrong', () => ({ sum: 'many' }), {
          outputSchema: z.object({ sum: z.number() }),
        }),
        createTool('raw', () =>
          rawResult({ content: [{ type: 'image', data: 'AAAA', mimeType: 'image/png' }] }),
        ),
        createTool('refuse', () => Promise.reject(new ToolError('Send a later date.'))),
        createTool('crash', () => Promise.reject(new Error('password=hunter2'))),
        createTool('reject_null', () => Promise.reject(null)),
      ],
      resources: [
        createResource('docs://{+path}', ({ path }) => `any ${path}`),
        createResource(
          'docs://guide/{page}',
          ({ page }) => (page === 'none' ? undefined : `page ${page}`),
          {
            mimeType: 'text/markdown',
            complete: { page: ['Intro', 'install', 'usage'] },
          },
        ),
        createResource('docs://guide/index', () => ({ pages: 3 })),
        createResource('docs://crash', () => Promise.reject(new Error('password=hunter2'))),
      ],
      prompts: [
        definePrompt({
          name: 'review',
          description: 'Reviews.',
          inputSchema: z.object({
            id: z.int().describe('Which post'),
            tone: z.enum(['kind', 'blunt']).optional(),
          }),
          complete: { id: (prefix, context) => [prefix + context.arguments.tone] },
          handler: ({ id }) => `Review post ${id + 1}.`,
        }),
        definePrompt({
          name: 'chat',
          description: 'Chats.',
          handler: () => [{ role: 'assistant', content: 'Hi.' }],
        }),
        definePrompt({ name: 'odd', description: 'Returns a number.', handler: () => 5 }),
      ],
    });
    client = await server.connect({ client: kind });
    await client.listTools();
    ({ logger } = server);
  });

  test('passes coerced arguments and schema defaults to a tool', async () => {
    expect((await client.call('add', { a: '5' })).structuredContent).toEqual({ sum: 15 });
  });

  test.each([
    [{ a: 1, extra: 2 }, /extra/],
    [{ a: 'x', b: 'y' }, /\ba\b[^]*\bb\b/],
    [{ a: 13 }, /Unlucky/],
  ])('rejects the arguments %j', async (args, message) => {
    const result = await client.call('add', args);
    expect([result.isError, getResultText(result)]).toEqual([true, expect.stringMatching(message)]);
  });

  test('wraps an array result only for a 2025 client', async () => {
    const expected = kind === '2.x in 2026' ? [1, 2] : { result: [1, 2] };
    expect((await client.call('list')).structuredContent).toEqual(expected);
  });

  test('fails a result that does not match its outputSchema', async () => {
    expect((await client.call('wrong')).isError).toBe(true);
  });

  test('sends a rawResult unchanged', async () => {
    expect((await client.call('raw')).content).toEqual([
      { type: 'image', data: 'AAAA', mimeType: 'image/png' },
    ]);
  });

  test('sends the message of a ToolError', async () => {
    expect(await client.call('refuse')).toMatchObject({
      isError: true,
      content: [{ text: 'Send a later date.' }],
    });
  });

  test.each(['crash', 'reject_null'])(
    'masks the error of %s, and references its log entry',
    async (name) => {
      const text = getResultText(await client.call(name));
      expect(text).not.toContain('hunter2');
      expect(logger.text()).toContain(/reference \w+/.exec(text)[0]);
    },
  );

  test('responds to an unknown tool with a protocol error', async () => {
    await expect(client.call('nope')).rejects.toMatchObject({ code: -32602 });
  });

  test('lists resources and templates separately', async () => {
    const { resources } = await client.listResources();
    const { resourceTemplates } = await client.listResourceTemplates();
    expect(resources.map(({ uri }) => uri)).toEqual(['docs://guide/index', 'docs://crash']);
    expect(resourceTemplates.map((it) => it.uriTemplate)).toEqual([
      'docs://{+path}',
      'docs://guide/{page}',
    ]);
  });

  test.each([
    ['docs://guide/a%2Fb%20c', 'page a/b c'],
    ['docs://guide/index', '{"pages":3}'],
    ['docs://guide/%69ndex', '{"pages":3}'],
    ['docs://other/page', 'any other/page'],
  ])('resolves %s to the most specific resource', async (uri, text) => {
    expect((await client.readResource({ uri })).contents).toMatchObject([{ uri, text }]);
  });

  test.each(['docs://guide/none', 'docs://guide/%E0', 'other://x'])(
    'reports %s as not found',
    async (uri) => {
      await expect(client.readResource({ uri })).rejects.toMatchObject({ data: { uri } });
    },
  );

  test("masks a resource's exception", async () => {
    await expect(client.readResource({ uri: 'docs://crash' })).rejects.toThrow(
      /^(?!.*hunter2).*reference/,
    );
  });

  test("lists a prompt's arguments, and coerces their values", async () => {
    expect((await client.listPrompts()).prompts[0].arguments).toMatchObject([
      { name: 'id', description: expect.stringContaining('Which post'), required: true },
      { name: 'tone', required: false },
    ]);
    expect((await client.getPrompt({ name: 'review', arguments: { id: '4' } })).messages).toEqual([
      { role: 'user', content: { type: 'text', text: 'Review post 5.' } },
    ]);
    await expect(client.getPrompt({ name: 'review' })).rejects.toMatchObject({ code: -32602 });
  });

  test('accepts messages from a prompt, and rejects a malformed return value', async () => {
    expect((await client.getPrompt({ name: 'chat' })).messages[0].role).toBe('assistant');
    await expect(client.getPrompt({ name: 'odd' })).rejects.toThrow(/reference/);
  });

  test.each([
    [{ type: 'ref/resource', uri: 'docs://guide/{page}' }, 'page', 'in', ['Intro', 'install']],
    [{ type: 'ref/prompt', name: 'review' }, 'tone', 'b', ['blunt']],
    [{ type: 'ref/prompt', name: 'review' }, 'id', '4', ['4kind']],
    [{ type: 'ref/prompt', name: 'review' }, 'constructor', '', []],
  ])('%j completes %s', async (ref, name, value, values) => {
    const context = { arguments: { tone: 'kind' } };
    expect(
      (await client.complete({ ref, argument: { name, value }, context })).completion.values,
    ).toEqual(values);
  });
});

test.each([
  [400, -32602],
  [404, -32602],
  [503, -32603],
])("maps status %i of a prompt's subrequest to error code %i", async (status, code) => {
  const handler = async (_args, call) => (await call.request({ path: '/post' })).body;
  const server = await serve({
    prompts: [definePrompt({ name: 'review', description: 'Reviews.', handler })],
    routes: (app) => app.get('/post', (_req, res) => res.sendStatus(status)),
  });
  const client = await server.connect();
  await expect(client.getPrompt({ name: 'review' })).rejects.toMatchObject({ code });
});

describe('a resource template', () => {
  const readResource = async (resources, uri) => {
    const { body } = await (await serve({ resources })).post(rpc('resources/read', { uri }));
    return body.result && JSON.parse(body.result.contents[0].text);
  };

  test.each([
    ['q://s{?a,b}', 'q://s', {}],
    ['q://s{?a,b}', 'q://s?b=x%20=+y', { b: 'x =+y' }],
    ['q://s/{id}{?a,b}', 'q://s/1?b=2&a=3', { id: '1', a: '3', b: '2' }],
    ['q://s{?a,b}', 'q://s?c=1', undefined],
    ['q://s{?a,b}', 'q://s?a=1&a=2', undefined],
    ['q://{a}/x', 'q://1,2/x', { a: '1,2' }],
    ['q://{name}.{type}', 'q://a.b.md', { name: 'a.b', type: 'md' }],
    ['q://{y}-{m}-{d}', 'q://2027-01-02', { y: '2027', m: '01', d: '02' }],
  ])('%s parses %s', async (template, uri, expected) => {
    expect(await readResource([createResource(template, (params) => params)], uri)).toEqual(
      expected,
    );
  });

  test('with many variables rejects a non-matching URI without excessive backtracking', async () => {
    const resources = [createResource('q://{y}-{m}-{d}-{h}-{n}', (params) => params)];
    expect(await readResource(resources, `q://${'-'.repeat(2000)}/`)).toBeUndefined();
  });

  test.each(['admin/keys', '%61dmin/keys', 'admin%2Fkeys'])(
    'without an access rule does not serve the restricted path %s',
    async (path) => {
      const resources = [
        createResource('q://{+path}', (params) => params),
        createResource('q://admin/{page}', (params) => params, { scopes: ['admin'] }),
      ];
      expect(await readResource(resources, `q://${path}`)).toBeUndefined();
    },
  );
});

test.each(['inputSchema', 'outputSchema'])(
  'does not run a tool whose %s is invalid',
  async (option) => {
    const handler = jest.fn();
    const broken = { type: 'object', properties: { n: { type: 'int' } } };
    const server = await serve({ tools: [createTool('typo', handler, { [option]: broken })] });
    expect((await server.call('typo')).isError).toBe(true);
    expect(handler).not.toHaveBeenCalled();
    expect(server.logger.text()).toContain('MCP_SCHEMA_UNREADABLE');
  },
);

test('truncates a ToolError message to maxResultBytes', async () => {
  const handler = () => Promise.reject(new ToolError('é'.repeat(100_000)));
  const text = getResultText(
    await (await serve({ tools: [createTool('loud', handler)] })).call('loud'),
  );
  expect([Buffer.byteLength(text), text.slice(-13)]).toEqual([48_000, 'é [truncated]']);
});

test.each([
  ['icons', ['https://example.com/a.png']],
  ['icons', [{ src: 'a.png', sizes: '48x48' }]],
  ['annotations', { readOnlyHint: 'true' }],
  ['_meta', { id: 1n }],
])(
  'throws at definition time for malformed %s, which would invalidate the tool list',
  (option, value) => {
    expect(() => createTool('a', () => 1, { [option]: value })).toThrow(`"${option}" must be`);
  },
);

describe('the catalog', () => {
  test('lists all definitions regardless of access rules', async () => {
    const tools = [createTool('secret', () => 1, { scopes: ['admin'] })];
    const { catalog } = mcpEndpoint({
      tools,
      resources: [createResource('a://b', () => 1), createResource('a://{c}', () => 1)],
    });
    expect(await catalog.tools()).toMatchObject([{ name: 'secret' }]);
    expect(await catalog.resources()).toMatchObject([{ uri: 'a://b' }, { uriTemplate: 'a://{c}' }]);
    expect(await catalog.prompts()).toEqual([]);
  });

  test('rejects a duplicate name, and a definition of another kind', () => {
    const { catalog } = mcpEndpoint({ tools: [createTool('a', () => 1)] });
    expect(() => catalog.addTool(createTool('a', () => 2))).toThrow(/MCP_DUPLICATE_NAME/);
    expect(() => catalog.addPrompt(createTool('b', () => 2))).toThrow(/is a tool/);
  });

  test('excludes a duplicate name, an invalid template and a destructive tool with no access rule', async () => {
    const annotations = { destructiveHint: true };
    const server = await serve({
      tools: [
        createTool('twice', () => 1),
        createTool('wipe', () => 1, { annotations }),
        createTool('open', () => 1, { annotations, scopes: [] }),
      ],
      resources: [createResource('a://{b', () => 1)],
      routes: (app) =>
        app.get('/x', mcpTool({ name: 'twice', description: 'x' }), (_req, res) => res.json(1)),
    });
    expect(await (await server.connect()).toolNames()).toEqual(['open']);
    for (const code of ['DUPLICATE_NAME', 'UNGUARDED', 'BAD_URI_TEMPLATE']) {
      expect(server.logger.text()).toContain(`MCP_${code}`);
    }
  });
});

describe('a provider', () => {
  const auth = {
    tokens: [
      { token: 'in', subject: 'a', scopes: ['shop.mcp'] },
      { token: 'out', subject: 'b' },
    ],
  };
  const createProvider = (name, register) =>
    defineProvider({ name, scopes: ['shop.mcp'], register });
  const shopProvider = defineProvider({
    name: 'shop',
    scopes: ['shop.mcp'],
    contextArgs: { project: { type: 'string' } },
    register(catalog) {
      catalog.addTool(
        createTool('stats', (args) => args, {
          inputSchema: z.strictObject({ days: z.int().default(7) }),
        }),
      );
      catalog.addTool(createTool('admin', () => 1, { scopes: ['admin'] }));
      catalog.addPrompt({ name: 'pitch', description: 'Pitches.', handler: () => 'Buy.' });
    },
  });

  test('prefixes names, enforces its scopes, and validates context arguments', async () => {
    const server = await serve({ auth, providers: [shopProvider] });
    const [authorizedClient, unauthorizedClient] = [
      await server.connect({ token: 'in' }),
      await server.connect({ token: 'out' }),
    ];
    expect(await unauthorizedClient.toolNames()).toEqual([]);
    expect((await unauthorizedClient.listPrompts()).prompts).toEqual([]);
    expect(await authorizedClient.toolNames()).toEqual(['shop_stats']);
    expect((await authorizedClient.listPrompts()).prompts).toMatchObject([{ name: 'shop_pitch' }]);
    expect((await authorizedClient.call('shop_stats', { project: 'p' })).structuredContent).toEqual(
      {
        project: 'p',
        days: 7,
      },
    );
    expect(getResultText(await authorizedClient.call('shop_stats', { other: 1 }))).toMatch(
      /project[^]*other|other[^]*project/,
    );
  });

  test('requires at least one scope', () => {
    expect(() => defineProvider({ name: 'a', scopes: [], register() {} })).toThrow(
      /at least one scope/,
    );
  });

  test.each([
    [
      'throws',
      () => {
        throw new Error('No licence.');
      },
    ],
    ['rejects', () => Promise.reject(new Error('No licence.'))],
    ['registers a duplicate name', (catalog) => catalog.addTool(createTool('first', () => 2))],
    [
      'registers a name that is too long',
      (catalog) => catalog.addTool(createTool('x'.repeat(64), () => 2)),
    ],
  ])('that %s is logged, and all its definitions are excluded', async (_name, fail) => {
    const broken = createProvider(
      'broken',
      (catalog) => (catalog.addTool(createTool('first', () => 1)), fail(catalog)),
    );
    const server = await serve({ auth, providers: [broken, shopProvider] });
    expect(await (await server.connect({ token: 'in' })).toolNames()).toEqual(['shop_stats']);
    expect(server.logger.text()).toMatch(/MCP_REGISTER_FAILED.*"broken"/);
  });

  test('applies its scopes to definitions that it adds after registration', async () => {
    let providerCatalog;
    const server = await serve({
      auth,
      providers: [createProvider('late', (catalog) => (providerCatalog = catalog))],
    });
    providerCatalog.addTool(createTool('arrival', () => 1));
    expect(await (await server.connect({ token: 'in' })).toolNames()).toEqual(['late_arrival']);
    expect(await (await server.connect({ token: 'out' })).toolNames()).toEqual([]);
  });
});
