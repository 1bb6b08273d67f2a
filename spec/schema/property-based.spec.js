const Ajv = require('ajv').default;
const { Ajv2020 } = require('ajv/dist/2020');
const addFormats = require('ajv-formats').default;
const fc = require('fast-check');
const {
  toClientSchema,
  toClientOutputSchema,
  checkArguments,
  checkOutput,
} = require('../../lib/schema');
const { expectPortableSchema } = require('../support/portable-schema');

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 60) };

// Few names and values, so that random data often satisfies a random schema.
const name = fc.constantFrom('a', 'b', 'c');
const scalar = fc.constantFrom(null, true, 0, 1, 2, 0.3, '', 'a', '1', 'true', '[1]', '2030-01-31');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(name, tie('value'), { noNullPrototype: true }),
  ),
}));
const args = fc.dictionary(name, value, { noNullPrototype: true });
const type = fc.constantFrom('string', 'integer', 'number', 'boolean', 'null', 'array', 'object');
const smallCount = fc.nat(2);

const { node } = fc.letrec((tie) => {
  const child = fc.oneof(
    { maxDepth: 3, depthIdentifier: 'schema' },
    fc.oneof(fc.boolean(), fc.record({ type })),
    tie('node'),
    tie('node'),
  );
  const member = fc.oneof(
    { arbitrary: child, weight: 4 },
    { arbitrary: fc.constant({ $ref: '#/$defs/shared' }), weight: 1 },
  );
  const children = fc.array(child, { minLength: 1, maxLength: 3 });
  const keywords = {
    type: fc.oneof(type, fc.uniqueArray(type, { minLength: 1, maxLength: 3 })),
    enum: fc.array(scalar, { minLength: 1, maxLength: 6 }),
    const: scalar,
    minimum: smallCount,
    exclusiveMinimum: smallCount,
    exclusiveMaximum: smallCount,
    minLength: smallCount,
    maxItems: smallCount,
    required: fc.uniqueArray(name, { maxLength: 2 }),
    properties: fc.dictionary(name, member, { noNullPrototype: true }),
    patternProperties: fc.record({ '^a': member }, { noNullPrototype: true }),
    additionalProperties: member,
    dependentSchemas: fc.record({ a: child }, { noNullPrototype: true }),
    items: member,
    prefixItems: children,
    uniqueItems: fc.boolean(),
    anyOf: children,
    oneOf: children,
    allOf: children,
    not: child,
  };
  const entry = fc.oneof(
    ...Object.entries(keywords).map(([key, of]) => fc.tuple(fc.constant(key), of)),
  );
  return { node: fc.array(entry, { maxLength: 4 }).map(Object.fromEntries) };
});

const document = fc.tuple(node, node).map(([root, shared]) => ({ ...root, $defs: { shared } }));
const options = { strict: false, logger: false, validateSchema: false };
const ajv2020 = addFormats(new Ajv2020(options));
ajv2020.opts.unevaluated = false;
const ajvDraft7 = addFormats(new Ajv(options));
const batch = (arbitrary) => fc.array(arbitrary, { minLength: 20, maxLength: 20 });

it('agrees with unmodified ajv, and has a message for every rejection', async () => {
  await fc.assert(
    fc.property(document, batch(value), (schema, values) => {
      const referenceValidator = ajv2020.compile(schema);
      for (const sample of values)
        expect(checkOutput(schema, sample).length === 0).toBe(referenceValidator(sample));
    }),
    RUNS,
  );
});

it('coerces only invalid arguments, and only into valid ones', async () => {
  await fc.assert(
    fc.property(document, batch(args), (schema, calls) => {
      const referenceValidator = ajv2020.compile(schema);
      for (const input of calls) {
        const before = JSON.stringify(input);
        const { ok, value: accepted, problems } = checkArguments(schema, input);
        expect(JSON.stringify(input)).toBe(before);
        expect(accepted === input).toBe(referenceValidator(input));
        expect(ok ? referenceValidator(accepted) : problems.length > 0).toBe(true);
      }
    }),
    RUNS,
  );
});

it('lists an input schema that is portable and never stricter', async () => {
  await fc.assert(
    fc.property(document, batch(args), (schema, calls) => {
      const listed = toClientSchema(schema);
      expectPortableSchema(listed);
      const valid = calls.filter((input) => checkOutput(schema, input).length === 0);
      const client = ajv2020.compile(listed);
      expect(valid.filter((input) => !client(input))).toEqual([]);
    }),
    RUNS,
  );
});

it('lists an output schema under which clients of any draft accept valid output', async () => {
  const nonPortableKeyword = fc.constantFrom({}, { format: 'date-time' }, { multipleOf: 0.1 });
  await fc.assert(
    fc.property(document, nonPortableKeyword, batch(value), (base, extra, values) => {
      const schema = { ...base, ...extra };
      const listed = toClientOutputSchema(schema);
      expect(ajv2020.validateSchema(listed)).toBe(true);
      const valid = values.filter((sample) => checkOutput(schema, sample).length === 0);
      for (const client of [ajv2020.compile(listed), ajvDraft7.compile(listed)]) {
        expect(valid.filter((sample) => !client(sample))).toEqual([]);
      }
    }),
    RUNS,
  );
});

it('coerces a string to an integer without changing its value', async () => {
  const schema = { type: 'object', properties: { n: { type: 'integer' } } };
  await fc.assert(
    fc.property(fc.bigInt(-(10n ** 25n), 10n ** 25n), (n) => {
      expect(BigInt(checkArguments(schema, { n: String(n) }).value.n)).toBe(n);
    }),
    RUNS,
  );
});
