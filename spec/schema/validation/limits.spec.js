const { body } = require('express-validator');
const { mcpTool } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { z } = require('zod');
const { checkArguments } = require('../../../lib/schema');
const { EXPRESS } = require('../../support/express');
const { getResultText, serve } = require('../../support/mcp');

const createObject = (properties, rest) => ({ type: 'object', properties, ...rest });
const createArray = (length, createItem) => Array.from({ length }, (_, index) => createItem(index));
const echoBody = (req, res) => res.json(req.body);

const EXPONENTIAL = /^(a+)+$/;
const QUADRATIC = /\S+@\S+\.com/;
const SLUG = '^[a-z0-9]+(-[a-z0-9]+)*$';

afterEach(() => jest.restoreAllMocks());

describe.each(EXPRESS)('%s', (_, express) => {
  /** Serves `POST /items` as the tool `save`, whose handler records each body. */
  async function serveTool(toolOptions, validators = [], endpointOptions = {}) {
    const bodies = [];
    const { call } = await serve({
      framework: express,
      ...endpointOptions,
      routes(app) {
        const tool = mcpTool({ name: 'save', description: 'Save items.', ...toolOptions });
        const limit = validators.length > 0 ? '100kb' : '4mb';
        app.post('/items', tool, express.json({ limit }), ...validators, (req, res) => {
          bodies.push(req.body);
          res.json({ saved: true });
        });
      },
    });
    return { call, bodies };
  }

  const branches = createArray(20, (index) =>
    z.object({ kind: z.literal(`k${index}`), amount: z.number() }),
  );
  const unionInput = { body: z.object({ items: z.array(z.discriminatedUnion('kind', branches)) }) };
  const createItems = (length) => createArray(length, () => ({ kind: 'k19', amount: '1' }));

  it('refuses more than 50,000 values, and converts the items of a union below that', async () => {
    const { call, bodies } = await serveTool({ input: unionInput });
    const refused = await call('save', { items: createItems(100_000) });
    expect(getResultText(refused)).toContain('more than 50000 values');
    expect(bodies).toEqual([]);
    await call('save', { items: createItems(16_666) });
    expect(bodies[0].items.filter(({ amount }) => amount === 1)).toHaveLength(16_666);
  });

  it('applies the same limit to arguments that a search tool forwards', async () => {
    const input = { body: createObject({ ids: { type: 'array' } }) };
    const { call, bodies } = await serveTool({ input }, [], { search: true });
    const forward = (args) => call('call_write_tool', { name: 'save', arguments: args });
    const tooMany = { ids: Array(50_000).fill(0) };
    expect(getResultText(await forward(tooMany))).toContain('more than 50000 values');
    expect((await forward(JSON.stringify(tooMany))).isError).toBe(true);
    expect(bodies).toEqual([]);
    await forward({ ids: Array(49_999).fill(0) });
    expect(bodies).toHaveLength(1);
  });

  it("leaves a long string to the route's validator, behind its body limit", async () => {
    const { call } = await serveTool({}, [body('email').isString().matches(QUADRATIC)]);
    expect(getResultText(await call('save', { email: 'a'.repeat(200_000) }))).toContain('413');
    expect(getResultText(await call('save', { email: 'a' }))).toContain('matching /');
  });

  it('enforces a pattern of `input` on a long string, since the route does not', async () => {
    const input = { body: z.object({ code: z.string().regex(/^a+$/) }) };
    const { call, bodies } = await serveTool({ input });
    expect((await call('save', { code: `${'a'.repeat(5000)}!` })).isError).toBe(true);
    await call('save', { code: 'a'.repeat(5000) });
    expect(bodies).toEqual([{ code: 'a'.repeat(5000) }]);
  });

  it('serves a schema with 2,000 fields', async () => {
    const names = createArray(2000, (index) => `field${index}`);
    const shape = Object.fromEntries(names.map((name) => [name, z.number().describe(name)]));
    const args = Object.fromEntries(names.map((name) => [name, 1]));
    const { call } = await serve({
      framework: express,
      routes(app) {
        const options = { name: 'save', description: 'Save.', input: { body: z.object(shape) } };
        app.post('/items', mcpTool(options), express.json(), echoBody);
      },
    });
    expect(JSON.parse(getResultText(await call('save', { ...args, field7: '1' })))).toEqual(args);
    const refused = await call('save', { ...args, field1999: 'x' });
    expect(getResultText(refused)).toContain('"field1999" must be a number');
  });
});

it.each([
  ['zod', z.object({ text: z.string().regex(EXPONENTIAL) }), `${'a'.repeat(60)}!`],
  ['zod', z.object({ text: z.string().regex(QUADRATIC) }), 'a'.repeat(1_000_000)],
  ['JSON Schema', createObject({ text: { pattern: EXPONENTIAL.source } }), `${'a'.repeat(60)}!`],
])('interrupts a %s pattern of a hand-written tool (%#)', async (_, inputSchema, text) => {
  const handler = jest.fn();
  const { call } = await serve({
    tools: [{ name: 'save', description: 'Save text.', inputSchema, handler }],
  });
  expect(getResultText(await call('save', { text }))).toContain('"text" took too long to check');
  expect(handler).not.toHaveBeenCalled();
});

describe('patterns', () => {
  it('are interrupted on a property name', () => {
    const schema = { patternProperties: { [EXPONENTIAL.source]: { type: 'string' } } };
    const { problems } = checkArguments(schema, { [`${'a'.repeat(60)}!`]: 1 });
    expect(problems).toEqual([expect.stringContaining('took too long')]);
  });

  it('run once for a string that is validated, converted and explained', () => {
    const schema = createObject({ outer: createObject({ code: { pattern: '^once$' } }) });
    const test = jest.spyOn(RegExp.prototype, 'test');
    expect(checkArguments(schema, { outer: { code: 'twice' } }).ok).toBe(false);
    expect(test.mock.contexts.filter(({ source }) => source === '^once$')).toHaveLength(1);
  });

  it('that could backtrack accept many valid strings, and report an invalid one', () => {
    const items = { anyOf: [{ pattern: '^(x+-)+$' }, { pattern: SLUG }] };
    const schema = createObject({ slugs: { type: 'array', items } });
    const slugs = createArray(20_000, (index) => `a-post-with-a-long-title-${index}`);
    expect(checkArguments(schema, { slugs }).ok).toBe(true);
    const { problems } = checkArguments(schema, { slugs: [...slugs, 'a-post-with-a-capital-X'] });
    expect(problems).toEqual([expect.stringContaining('"slugs[20000]" must be')]);
  });
});

it('counts the values in JSON text toward the limit', () => {
  const schema = createObject({ first: { type: 'array' }, second: { type: 'array' } });
  const [first, second] = [0, 1].map((item) => JSON.stringify(Array(30_000).fill(item)));
  expect(checkArguments(schema, { first }).ok).toBe(true);
  expect(checkArguments(schema, { first, second }).ok).toBe(false);
});

it('validates a recursive union with `unevaluatedProperties` once for each value', () => {
  const createBranch = (name) =>
    createObject({ child: { $ref: '#/$defs/node' }, [name]: {} }, { required: ['child'] });
  const anyOf = [
    createBranch('a'),
    createBranch('b'),
    { required: ['end'], properties: { end: {} } },
  ];
  const schema = { $ref: '#/$defs/node', $defs: { node: { anyOf, unevaluatedProperties: false } } };
  const nest = (leaf) => createArray(60, () => 0).reduce((child) => ({ child }), leaf);
  expect(checkArguments(schema, nest({ end: 1 })).ok).toBe(true);
  expect(checkArguments(schema, nest({ end: 1, other: 1 })).ok).toBe(false);
});

it.each(['additionalProperties', 'unevaluatedProperties'])(
  'closes 2,000 fields with %s',
  (keyword) => {
    const fields = createArray(2000, (index) => [`f${index}`, { type: 'string' }]);
    const schema = createObject(Object.fromEntries(fields), { [keyword]: false });
    const results = [{ f1999: 'a' }, { f1999: null }, { other: 'a' }].map(
      (args) => checkArguments(schema, args).ok,
    );
    expect(results).toEqual([true, false, false]);
  },
);

it('selects the branches of a union without changing what it accepts', async () => {
  const { Ajv2020 } = require('ajv/dist/2020');
  const ajv = new Ajv2020({ strict: false });
  const constant = fc.constantFrom('a', 'b', 1, null);
  const constants = fc.record({ enum: fc.uniqueArray(constant, { minLength: 1, maxLength: 2 }) });
  const name = fc.constantFrom('kind', 'mode');
  const properties = fc.dictionary(name, constants, { noNullPrototype: true });
  const branch = fc.oneof(constants, fc.record({ properties, required: fc.uniqueArray(name) }));
  const value = fc.oneof(constant, fc.dictionary(name, constant, { noNullPrototype: true }));
  await fc.assert(
    fc.property(
      fc.constantFrom('anyOf', 'oneOf'),
      fc.array(branch, { minLength: 2, maxLength: 5 }),
      fc.array(value, { minLength: 15, maxLength: 15 }),
      (keyword, union, values) => {
        const schema = createObject({ value: { [keyword]: union } });
        const isValid = ajv.compile(schema);
        for (const args of values.map((item) => ({ value: item }))) {
          expect(checkArguments(schema, args).value === args).toBe(isValid(args));
        }
      },
    ),
    { seed: 1, numRuns: 80 },
  );
});
