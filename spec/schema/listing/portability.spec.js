const { body } = require('express-validator');
const { mcpTool } = require('express-mcp-endpoint');
const Joi = require('joi');
const { z } = require('zod');
const { checkArguments, findUnsupportedKeywords, toClientSchema } = require('../../../lib/schema');
const { createProject, REQUIRE_SOURCE } = require('../../cli/temporary-project');
const { EXPRESS } = require('../../support/express');
const { getResultText, modern, rpc, serve } = require('../../support/mcp');

const createObject = (properties, rest) => ({ type: 'object', properties, ...rest });
const listField = (field) => toClientSchema(createObject({ field })).properties.field;
const createHeaderField = (name, type = 'string') => ({ type, 'x-mcp-header': name });
const PASSWORD = /^(?=.*\d).{4,}$/u;

describe.each(EXPRESS)('%s', (_, express) => {
  /** Serves `POST /items` as the tool `save`, and resolves to the server and the listed schema. */
  async function serveTool({ validators = [], endpoint, ...options }) {
    const server = await serve({
      framework: express,
      ...endpoint,
      routes(app) {
        const tool = mcpTool({ name: 'save', description: 'Save an item.', ...options });
        app.post('/items', tool, express.json(), ...validators, (req, res) => res.json(req.body));
      },
    });
    const { tools } = (await server.post(rpc('tools/list'))).body.result;
    return { ...server, listed: tools[0].inputSchema };
  }

  it.each([
    ['zod', { input: { body: { code: z.string().regex(PASSWORD), size: z.literal([1, 2, 4]) } } }],
    [
      'Joi',
      {
        input: {
          body: { code: Joi.string().pattern(PASSWORD), size: Joi.number().valid(1, 2, 4) },
        },
      },
    ],
    [
      'express-validator',
      { validators: [body('code').matches(PASSWORD), body('size').isInt().isIn([1, 2, 4])] },
    ],
  ])('states and validates a lookaround and a numeric enum of %s', async (_, options) => {
    const { listed, call } = await serveTool(options);
    expect(findUnsupportedKeywords(listed)).toEqual([]);
    expect(listed.properties.code.description).toContain(`/${PASSWORD.source}/`);
    expect(listed.properties.size).toMatchObject({ minimum: 1, maximum: 4 });
    expect(listed.properties.size.description).toContain('Must be one of 1, 2, 4');
    const refusal = getResultText(await call('save', { code: 'abcd', size: 3 }));
    expect(refusal).toMatch(/"code" must be[^]*"size" must be/);
    expect((await call('save', { code: 'abc1', size: 4 })).isError).toBeFalsy();
  });

  const exactInput = {
    body: createObject(
      { 'page[size]': { enum: [1, 2] }, tree: { $ref: '#/$defs/tree' } },
      { $defs: { tree: { type: 'array', items: { $ref: '#/$defs/tree' } }, unused: {} } },
    ),
  };

  it.each([[{ schemaMode: 'exact' }], [{ endpoint: { schemaMode: 'exact' } }]])(
    'lists the validated schema for %j',
    async (options) => {
      const { listed, call } = await serveTool({ input: exactInput, ...options });
      const tree = { $ref: '#/$defs/schema1' };
      expect(listed.properties).toEqual({ 'page[size]': { enum: [1, 2] }, tree });
      expect(listed.$defs).toEqual({ schema1: { type: 'array', items: tree } });
      const args = { 'page[size]': 2, tree: [[]] };
      expect(JSON.parse(getResultText(await call('save', args)))).toEqual(args);
    },
  );

  it("lets a tool's schemaMode override the endpoint's", async () => {
    const endpoint = { schemaMode: 'exact' };
    const { listed } = await serveTool({ input: exactInput, schemaMode: 'portable', endpoint });
    expect(findUnsupportedKeywords(listed)).toEqual([]);
  });

  const region = createHeaderField('Region');
  it.each([
    [
      'behind $ref',
      createObject({ region: { $ref: '#/$defs/region' } }, { $defs: { region } }),
      { region: 'eu' },
    ],
    [
      "in zod's meta",
      z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }).optional() }),
      { region: 'eu' },
    ],
    ['on an alias', createObject({ $region: region }), { region: 'eu' }],
    [
      'on a member',
      createObject({ target: createObject({ region }) }),
      { target: { region: 'eu' } },
    ],
  ])('lists and checks an x-mcp-header %s', async (_, schema, args) => {
    const { listed, post, connect } = await serveTool({ input: { body: schema } });
    expect(JSON.stringify(listed)).toContain('"x-mcp-header":"Region"');
    const request = modern('tools/call', { name: 'save', arguments: args });
    const headers = { ...request.headers, 'mcp-param-region': 'us' };
    expect((await post(request.body, { headers })).body.error.code).toBe(-32020);
    const client = await connect();
    await client.listTools();
    expect((await client.call('save', args)).isError).toBeFalsy();
  });

  it('does not let JSON text hide a member from its x-mcp-header', async () => {
    const input = { body: createObject({ target: createObject({ region }) }) };
    const { post } = await serveTool({ input });
    const request = modern('tools/call', {
      name: 'save',
      arguments: { target: '{"region":"eu"}' },
    });
    expect((await post(request.body, { headers: request.headers })).body.error.code).toBe(-32020);
  });

  it.each([
    [{ a: createHeaderField('My Region') }, 'is not a valid header name'],
    [{ a: createHeaderField(7) }, 'is not a valid header name'],
    [{ a: createHeaderField('A', 'number') }, 'needs the one type'],
    [{ a: { type: 'array', items: region } }, 'is not on a property'],
    [{ b: region, a: createHeaderField('REGION') }, 'is used twice'],
  ])('reports the x-mcp-header in %j, and keeps the tool', async (properties, problem) => {
    const { connect, logger } = await serveTool({ input: { body: createObject(properties) } });
    expect(await (await connect()).toolNames()).toEqual(['save']);
    expect(logger.text()).toContain(`"a" has an "x-mcp-header" that ${problem}`);
  });
});

it('has `check` report an invalid x-mcp-header, and only that for an exact schema', async () => {
  const createTool = (name, field, schemaMode) => ({
    name,
    description: 'Does what its name says.',
    schemaMode,
    inputSchema: createObject({ field }, { $defs: { region: createHeaderField('Region') } }),
  });
  const tools = [
    createTool('portable', { enum: [1, 2] }),
    createTool('exact', { enum: [1, 2] }, 'exact'),
    createTool('bad_header', createHeaderField('My Region')),
    createTool('exact_reference', { $ref: '#/$defs/region' }, 'exact'),
  ];
  const { runCli } = createProject({
    'app.js': `${REQUIRE_SOURCE}
      const tools = ${JSON.stringify(tools)}.map((tool) => ({ ...tool, handler() {} }));
      module.exports = express().use(mcpAuth(), mcpEndpoint({ tools }));`,
  });
  const { errors } = JSON.parse((await runCli(['check', 'app.js', '--json'])).stdout);
  expect(errors).toEqual(
    ['bad_header', 'exact_reference'].map((name) => ({
      code: 'MCP_REFUSED_SCHEMA',
      message: expect.stringContaining(`"${name}"`),
    })),
  );
});

it.each([
  '(?=a)',
  '(?!a)',
  '(?<=a)',
  '(?<!a)',
  '(?<name>a)',
  '(a)\\1',
  '\\p{L}',
  '[\\u0041]',
  '[^]',
  'a{1,1001}',
])('moves the pattern %s to the description', (pattern) => {
  expect(listField({ pattern })).toEqual({ description: `Must be matching /${pattern}/.` });
  expect(findUnsupportedKeywords(createObject({ a: { pattern } }))).toHaveLength(1);
});

it.each(['^(?:a|b)+$', '\\(?=', '[(?=]', '\\\\1', 'a{1,1000}', '^\\d{4}\\b'])(
  'keeps the pattern %s',
  (pattern) => expect(listField({ pattern })).toEqual({ pattern }),
);

it('states every value of a long numeric enum, and all of a long pattern', () => {
  const values = Array.from({ length: 250 }, (_, index) => 1000 + 2 * index);
  expect(listField({ enum: values }).description).toContain(values.join(', '));
  const pattern = `^(?!${values.join('|')})`;
  expect(listField({ pattern }).description).toContain(pattern);
});

it('states that oneOf is exclusive only if its branches can overlap', () => {
  const createBranch = (kind) => createObject({ kind: { const: kind } }, { required: ['kind'] });
  const descriptions = [
    [{ type: 'integer' }, { type: 'number' }],
    [{ type: 'integer' }, { type: 'string' }],
    [createBranch('a'), createBranch('b'), { type: 'null' }],
  ].map((oneOf) => listField({ oneOf }).description);
  expect(descriptions).toEqual(['Must match exactly one alternative.', undefined, undefined]);
});

it('does not offer a property that another part of allOf forbids', () => {
  const allOf = [createObject({ a: {} }, { additionalProperties: false }), createObject({ b: {} })];
  expect(listField({ allOf }).properties.b).toEqual({ description: 'Must be absent.' });
});

it('does not offer a default that a call may not send', () => {
  const field = { type: 'string', minLength: 1, default: '' };
  expect(checkArguments(createObject({ field }), { field: '' }).ok).toBe(false);
  expect(listField(field)).toEqual({
    type: 'string',
    minLength: 1,
    description: 'Omit it for the default, "".',
  });
});
