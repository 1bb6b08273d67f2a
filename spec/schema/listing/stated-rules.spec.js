const { Ajv2020 } = require('ajv/dist/2020');
const { mcpTool } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { EXPRESS } = require('../../support/express');
const { expectPortableSchema } = require('../../support/portable-schema');
const { getResultText, rpc, serve } = require('../../support/mcp');

const SEED = Number(process.env.SEED ?? 1);
const SCHEMA_COUNT = Number(process.env.RUNS ?? 30);
const CALLS_PER_SCHEMA = 8;

// Few names and values, so that random data often fits a random schema.
const NAMES = ['a', 'b', 'c'];
const name = fc.constantFrom(...NAMES);
const text = fc.constantFrom('', 'a', 'aa', 'ab', 'b1', 'É', 'é', ' a ');
const number = fc.constantFrom(-1, 0, 0.5, 1, 2, 3, 5);
const createRecord = (model, requiredKeys = ['type']) =>
  fc.record(model, { requiredKeys, noNullPrototype: true });
const createDictionary = (values, minKeys) =>
  fc.dictionary(name, values, { minKeys, noNullPrototype: true });
const createList = (items) => fc.array(items, { minLength: 1, maxLength: 3 });

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(text, number, fc.boolean()),
    fc.array(tie('value'), { maxLength: 3 }),
    createDictionary(tie('value')),
  ),
}));

/** A schema of `type` with up to two of `keywords`. */
const createTyped = (type, keywords) =>
  fc
    .array(
      fc.oneof(...Object.entries(keywords).map(([key, of]) => fc.tuple(fc.constant(key), of))),
      { maxLength: 2 },
    )
    .map((entries) => ({ type, ...Object.fromEntries(entries) }));

const NUMBER_KEYWORDS = {
  enum: createList(number),
  minimum: number,
  exclusiveMinimum: number,
  exclusiveMaximum: number,
  not: createRecord({ const: number }, ['const']),
};
const scalarSchema = fc.oneof(
  createTyped('string', {
    enum: createList(text),
    minLength: fc.nat(2),
    pattern: fc.constantFrom('^a', '^(?!ab)', '(?<=b)\\d', '^(.)\\1$', '^\\p{Lu}', '^(?<x>a)'),
    not: createRecord({ enum: createList(text) }, ['enum']),
  }),
  createTyped('number', NUMBER_KEYWORDS),
  createTyped('integer', NUMBER_KEYWORDS),
  createTyped('boolean', { enum: fc.constant([true]) }),
);

const { schema: fieldSchema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 2 },
    { arbitrary: scalarSchema, weight: 3 },
    createTyped('array', {
      items: tie('schema'),
      prefixItems: createList(scalarSchema),
      contains: scalarSchema,
      uniqueItems: fc.constant(true),
    }),
    createTyped('object', {
      properties: createDictionary(tie('schema'), 1),
      additionalProperties: fc.oneof(fc.constant(false), scalarSchema),
      propertyNames: fc.constant({ enum: ['a', 'b'] }),
      dependentRequired: fc.constant({ a: ['b'] }),
      patternProperties: createRecord({ '^(?!a)': scalarSchema }, ['^(?!a)']),
    }),
    fc
      .tuple(fc.constantFrom('anyOf', 'oneOf'), createList(tie('schema')))
      .map(([keyword, branches]) => ({ [keyword]: branches })),
  ),
}));

const bodySchema = createRecord(
  {
    type: fc.constant('object'),
    properties: createDictionary(fieldSchema, 1),
    required: fc.uniqueArray(name, { maxLength: 1 }),
    dependentRequired: fc.constant({ a: ['b'] }),
  },
  ['type', 'properties'],
);

const toJson = JSON.stringify;

/** For each keyword that is not listed, the text that must state its rule. */
const PHRASE_FACTORIES = {
  enum: (values) => [...new Set(values)].map((item) => toJson(item)),
  pattern: (pattern) => [`matching /${pattern}/`],
  exclusiveMinimum: (limit) => [`greater than ${limit}`],
  exclusiveMaximum: (limit) => [`less than ${limit}`],
  not: (schema) => ['anything but', ...(schema.enum ?? [schema.const]).map((item) => toJson(item))],
  contains: () => ['1 or more items that are'],
  prefixItems: () => ['these items in order'],
  propertyNames: () => ['each field name (one of "a", "b")'],
  dependentRequired: () => ['"b" whenever it has "a"'],
  patternProperties: () => ['named like /^(?!a)/'],
  additionalProperties: (schema) => [schema ? 'each other field' : 'no other fields'],
  oneOf: () => ['exactly one alternative'],
};

/** The descriptions in `listed` that apply to the value at `path`, or to one that contains it. */
function collectDescriptions(listed, path) {
  const [key, ...rest] = path;
  const members =
    path.length === 0
      ? []
      : [listed.properties?.[key] ?? listed.additionalProperties, listed.items];
  return [
    listed.description ?? '',
    ...(listed.anyOf ?? []).map((branch) => collectDescriptions(branch, path)),
    ...members.filter(Boolean).map((member) => collectDescriptions(member, rest)),
  ].join('\n');
}

/** Whether a description of `listed` states the rule that the ajv `error` reports. */
function isStated({ keyword, schema, schemaPath, instancePath }, listed) {
  const description = collectDescriptions(listed, instancePath.split('/').slice(1));
  const enclosingKeyword = /prefixItems|patternProperties|propertyNames/.exec(schemaPath)?.[0];
  const phrases = PHRASE_FACTORIES[enclosingKeyword ?? keyword]?.(schema);
  if (/further item/.test(description) && schemaPath.includes('/items/')) return true;
  if (/each other field/.test(description) && schemaPath.includes('/additionalProperties/'))
    return true;
  return phrases?.every((phrase) => description.includes(phrase)) ?? false;
}

/** A value that breaks a stated rule is refused, or converted as any value of the wrong type is. */
function classifyOutcome(args, receivedBody, fitsOriginal, listed) {
  if (toJson(receivedBody) === toJson(args)) return 'delivered';
  const breaksStatedRule =
    !fitsOriginal(args) && fitsOriginal.errors.some((error) => isStated(error, listed));
  if (!breaksStatedRule) return 'unexplained';
  if (receivedBody === undefined) return 'refused';
  const removeQuotes = (body) => toJson(body).replaceAll('"', '');
  return removeQuotes(receivedBody) === removeQuotes(args) ? 'converted' : 'unexplained';
}

const ajv = new Ajv2020({ strict: false, allErrors: true, verbose: true, validateSchema: false });
ajv.opts.unevaluated = false;

describe.each(EXPRESS.slice(1))('%s', (_, express) => {
  it('delivers each value that fits the listed schema, or refuses it for a stated rule', async () => {
    const schemas = await fc.sample(bodySchema, { seed: SEED, numRuns: SCHEMA_COUNT });
    const values = await fc.sample(value, { seed: SEED, numRuns: 400 });
    let receivedBody;
    const { call, post } = await serve({
      framework: express,
      rateLimit: false,
      routes(app) {
        for (const [index, body] of schemas.entries()) {
          const tool = mcpTool({ name: `save_${index}`, description: 'Save.', input: { body } });
          app.post(`/items/${index}`, tool, express.json(), (req, res) => {
            receivedBody = req.body ?? {};
            res.json({ saved: true });
          });
        }
      },
    });
    const { tools } = (await post(rpc('tools/list'))).body.result;
    const counts = { delivered: 0, refused: 0, converted: 0, unexplained: 0 };
    const failures = [];

    for (const [index, schema] of schemas.entries()) {
      const listed = tools.find((tool) => tool.name === `save_${index}`).inputSchema;
      expectPortableSchema(listed);
      const [fitsListed, fitsOriginal] = [ajv.compile(listed), ajv.compile(schema)];
      const fields = Object.entries(listed.properties).flatMap(([key, property]) => {
        const fitting = values.filter(ajv.compile(property));
        return fitting.length > 0 ? [[key, fc.constantFrom(...fitting)]] : [];
      });
      const candidates = await fc.sample(createRecord(Object.fromEntries(fields), []), {
        seed: SEED,
        numRuns: 3 * CALLS_PER_SCHEMA,
      });
      for (const args of candidates.filter((item) => fitsListed(item)).slice(0, CALLS_PER_SCHEMA)) {
        receivedBody = undefined;
        const result = await call(`save_${index}`, args);
        const outcome = classifyOutcome(args, receivedBody, fitsOriginal, listed);
        counts[outcome]++;
        if (outcome === 'unexplained') {
          failures.push(toJson({ schema, listed, args, result: getResultText(result) }));
        }
      }
    }
    expect(failures).toEqual([]);
    expect(counts.delivered).toBeGreaterThan(SCHEMA_COUNT);
    expect(counts.refused).toBeGreaterThan(SCHEMA_COUNT / 4);
  }, 120_000);
});
