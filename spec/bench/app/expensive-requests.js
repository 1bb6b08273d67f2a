// The requests that cost validation the most. Each has the `schema` of its argument `data`, the
// `error` that it must be refused with, if any, and `create(count)`, which returns a `data` that
// makes the arguments hold about `count` values, or about 75 bytes for each of them.

const createArray = (length, createItem) =>
  Array.from({ length: Math.floor(length) }, (_, index) => createItem(index));
const createRecord = (length, createEntry) => Object.fromEntries(createArray(length, createEntry));
const createArraySchema = (items, rest) => ({ type: 'array', items, ...rest });
const createObjectSchema = (properties, rest) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  ...rest,
});

const BYTES_PER_VALUE = 75;
const DEPTH = 28;
const NUMBER = { type: 'number' };
const NODE = { $ref: '#/$defs/node' };
const SLUG = { type: 'string', pattern: '^[a-z0-9]+(-[a-z0-9]+)*$' };

const DISCRIMINATED = createArraySchema({
  oneOf: createArray(20, (index) =>
    createObjectSchema({ kind: { const: `k${index}` }, amount: NUMBER }),
  ),
});
const UNDISCRIMINATED = createArraySchema({
  anyOf: createArray(20, (index) =>
    createObjectSchema({ amount: { type: 'number', minimum: index, maximum: index } }),
  ),
});

const TREE_DEFINITIONS = {
  node: {
    anyOf: createArray(4, (index) =>
      createObjectSchema({
        children: createArraySchema(NODE, { uniqueItems: true }),
        [`id${index}`]: NUMBER,
      }),
    ),
  },
};

/** A chain of `DEPTH` nodes, the last of which holds all the leaves. Each matches the last branch. */
function createTree(count, createId) {
  const leaves = createArray(count / 3 - 2 * DEPTH, (index) => ({
    children: [],
    id3: createId(index),
  }));
  return createArray(DEPTH, String).reduce((children) => [{ children, id3: 0 }], leaves)[0];
}

const createPayments = (count, amount) =>
  createArray(count / 3 - 1, () => ({ kind: 'k19', amount }));
const createText = (count, unit = 'a') =>
  unit.repeat((count * BYTES_PER_VALUE) / Buffer.byteLength(unit));

module.exports = {
  'union, valid': { schema: DISCRIMINATED, create: (count) => createPayments(count, 1) },
  'union, converted': { schema: DISCRIMINATED, create: (count) => createPayments(count, '1') },
  'union, invalid': {
    schema: DISCRIMINATED,
    create: (count) => createPayments(count, 'x'),
    error: /must be a number/,
  },
  'no discriminator, valid': {
    schema: UNDISCRIMINATED,
    create: (count) => createArray(count / 2 - 1, () => ({ amount: 19 })),
  },
  'no discriminator, invalid': {
    schema: UNDISCRIMINATED,
    create: (count) => createArray(count / 2 - 1, () => ({ amount: '20' })),
    error: /must be either/,
  },
  '250 constants': {
    schema: createArraySchema({ oneOf: createArray(250, (index) => ({ const: `c${index}` })) }),
    create: (count) => createArray(count - 1, () => 'c249'),
  },
  'recursion, valid': {
    schema: NODE,
    $defs: TREE_DEFINITIONS,
    create: (count) => createTree(count, Number),
  },
  'recursion, converted': {
    schema: NODE,
    $defs: TREE_DEFINITIONS,
    create: (count) => createTree(count, String),
  },
  'recursion, invalid': {
    schema: NODE,
    $defs: TREE_DEFINITIONS,
    create: (count) => createTree(count, (index) => `x${index}`),
    error: /must be a number/,
  },
  uniqueItems: {
    schema: createArraySchema({}, { uniqueItems: true }),
    create: (count) =>
      createArray(count / 2 - 1, (index) => ({ id: `${'a'.repeat(130)}${index}` })),
  },
  'many keys, converted': {
    schema: { type: 'object', patternProperties: { '^key\\d+$': NUMBER } },
    create: (count) => createRecord(count - 1, (index) => [`key${index}`, '1']),
  },
  'many keys, unknown': {
    schema: { type: 'object', additionalProperties: false },
    create: (count) => createRecord(count - 1, (index) => [`key${index}`, 1]),
    error: /is unknown/,
  },
  '2,000 fields, converted': {
    schema: createArraySchema(
      createObjectSchema(createRecord(2000, (index) => [`field${index}`, NUMBER])),
    ),
    create: (count) =>
      createArray(count / 2001, () => createRecord(2000, (index) => [`field${index}`, '1'])),
  },
  'JSON text': {
    schema: DISCRIMINATED,
    create: (count) => JSON.stringify(createPayments(count, '1')),
  },
  'JSON text, too many values': {
    schema: createArraySchema({}),
    create: (count) => `[${createText(count, '{},')}{}]`,
    error: /must be an array/,
  },
  'pattern, many strings': {
    schema: createArraySchema(SLUG),
    create: (count) => createArray(count - 1, (index) => `${'a-slug-'.repeat(9)}${index}`),
  },
  'pattern, quadratic': {
    schema: createArraySchema({ type: 'string', pattern: '\\S+@' }),
    create: (count) => [createText(count)],
    error: /took too long/,
  },
  'pattern, exponential': {
    schema: createArraySchema({ type: 'string', pattern: '^(a+)+$' }),
    create: (count) => createArray(count - 1, (index) => `${'a'.repeat(60)}${index}`),
    error: /took too long/,
  },
  'format, many URLs': {
    schema: createArraySchema({ type: 'string', format: 'uri' }),
    create: (count) =>
      createArray(count - 1, (index) => `https://${'é'.repeat(25)}${index}.example`),
  },
  'format, one long host': {
    schema: { type: 'string', format: 'uri' },
    create: (count) =>
      `https://${createArray(count * 20, (index) => String.fromCodePoint(0x4e00 + (index % 20_000))).join('')}.example`,
  },
  'long fractions': {
    schema: createArraySchema(NUMBER),
    create: (count) =>
      createArray(count - 1, (index) => JSON.rawJSON(`${index}.${'1'.repeat(60)}`)),
    error: /more digits/,
  },
  'long fractions in a string': {
    schema: { type: 'string' },
    create: (count) => createText(count, ',0.30000000000000004'),
  },
};
