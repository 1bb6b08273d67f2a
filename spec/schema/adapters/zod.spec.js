const { checkArguments, toJsonSchema } = require('../../../lib/schema');
const { LENIENT_LENGTH } = require('../../../lib/schema/json-schema/keywords');
const { ZOD } = require('./libraries');

const convertInput = (schema) => toJsonSchema(schema, 'input');
const descriptionWith = (STRING) => ({ description: expect.stringContaining(STRING) });
const STRING = { type: 'string' };

describe.each(ZOD)('%s', (_, z) => {
  it.each([
    [
      'a string',
      z.string().trim().min(2).max(9),
      { ...STRING, minLength: 2, maxLength: 9, [LENIENT_LENGTH]: true, 'x-trimmed': true },
    ],
    [
      'a format',
      z.string().email().describe('Who'),
      { ...STRING, format: 'email', description: 'Who' },
    ],
    ['a RegExp with flags', z.string().regex(/^a$/i), { ...STRING, ...descriptionWith('/^a$/i') }],
    ['a prefix', z.string().startsWith('a.'), { ...STRING, pattern: '^a\\.' }],
    ['an integer', z.coerce.number().int().positive(), { type: 'integer', exclusiveMinimum: 0 }],
    ['a bigint', z.coerce.bigint().min(1n), { type: 'integer', minimum: 1 }],
    [
      'a date',
      z.coerce.date().min(new Date(0)),
      { ...STRING, format: 'date-time', ...descriptionWith('1970') },
    ],
    [
      'an enum',
      z.enum(['a', 'b']).nullable(),
      { type: ['string', 'null'], enum: ['a', 'b', null] },
    ],
    ['a TypeScript enum', z.nativeEnum({ A: 0, 0: 'A' }), { type: 'integer', enum: [0] }],
    [
      'a union of literals',
      z.union([z.literal('a'), z.literal('b')]),
      { ...STRING, enum: ['a', 'b'] },
    ],
    ['a default', z.number().default(5), { type: 'number', default: 5 }],
    ['a timestamp default', z.number().default(Date.now), { type: 'number' }],
    ['a random default', z.number().default(Math.random), { type: 'number' }],
    ['a refinement', z.string().refine(Boolean), { ...STRING, ...descriptionWith('custom check') }],
    ['catch()', z.string().min(2).catch('x'), descriptionWith('Replaced unless')],
    ['a transform', z.string().transform((it) => it.length), STRING],
    [
      'a transform to a number',
      z.string().transform(Number),
      { ...STRING, ...descriptionWith('a number') },
    ],
    [
      'a pipe',
      z.string().pipe(z.coerce.number().min(1)),
      { ...STRING, ...descriptionWith('at least 1') },
    ],
    [
      'a preprocessed value',
      z.preprocess(JSON.parse, z.array(z.string())),
      descriptionWith('an array'),
    ],
    ['an array', z.array(z.string()).min(1), { type: 'array', items: STRING, minItems: 1 }],
    [
      'a tuple',
      z.tuple([z.string()]),
      { type: 'array', prefixItems: [STRING], minItems: 1, maxItems: 1 },
    ],
    [
      'a record',
      z.record(z.string(), z.string()),
      { type: 'object', additionalProperties: STRING },
    ],
    [
      'a strict object',
      z.object({}).strict(),
      { type: 'object', properties: {}, additionalProperties: false },
    ],
    [
      'an open object',
      z.object({}).passthrough(),
      { type: 'object', properties: {}, additionalProperties: true },
    ],
    ['a non-JSON type', z.set(z.string()), descriptionWith('"set"')],
    [
      'an intersection',
      z.object({ a: z.string() }).and(z.object({ b: z.string().optional() })),
      { type: 'object', properties: { a: STRING, b: STRING }, required: ['a'] },
    ],
    [
      'a shape',
      { type: z.string(), b: z.string().optional() },
      { type: 'object', properties: { type: STRING, b: STRING }, required: ['type'] },
    ],
  ])('converts %s', (__, schema, expected) => {
    expect(convertInput(schema)).toEqual(expected);
  });

  it.each([
    ['a string', 'Too long'],
    ['an option', { message: 'Too long' }],
  ])('quotes an error message that is passed as %s', (__, message) => {
    const { description } = convertInput(z.string().max(2, message));
    expect(description).toBe('Error if invalid: "Too long".');
  });

  it('converts the output type', () => {
    const schema = z.object({
      a: z.string().default('x'),
      b: z.string().transform(Number),
      c: z.date(),
    });
    expect(toJsonSchema(schema, 'output')).toEqual({
      type: 'object',
      properties: { a: STRING, b: {}, c: { ...STRING, format: 'date-time' } },
      required: ['c'],
    });
  });

  const tree = z.object({ n: z.number(), kids: z.lazy(() => z.array(tree)).optional() });
  const lazyTree = z.lazy(() => z.object({ n: z.number(), kids: z.array(lazyTree).optional() }));
  const factory = () => z.object({ n: z.number(), kids: z.array(z.lazy(factory)).optional() });

  it.each([
    ['is recursive', tree],
    ['is lazy at its root', lazyTree],
    ['comes from a recursive factory', factory()],
  ])('validates nested values against a schema that %s', (__, schema) => {
    const createTree = (n) => ({ n: 1, kids: [{ n: 1, kids: [{ n }] }] });
    expect([1, 'x'].map((n) => checkArguments(convertInput(schema), createTree(n)).ok)).toEqual([
      true,
      false,
    ]);
  });

  it('gives two recursive fields separate definitions', () => {
    const list = z.object({ next: z.lazy(() => list).optional(), word: z.boolean() });
    const schema = convertInput({ tree, list });
    const args = { tree: { n: 1, kids: [{ n: 2 }] }, list: { word: true, next: { word: false } } };
    expect(checkArguments(schema, args).ok).toBe(true);
  });

  it('calls no refinement or transform', () => {
    const spy = jest.fn();
    convertInput(z.preprocess(spy, z.string().refine(spy).transform(spy).catch(spy)));
    expect(spy).not.toHaveBeenCalled();
  });
});

it('does not call a default factory of zod 3', () => {
  const spy = jest.fn();
  expect(convertInput(require('zod3').z.string().default(spy))).toEqual(STRING);
  expect(spy).not.toHaveBeenCalled();
});

it('converts meta(), top-level formats and recursive getters of zod 4', () => {
  const { z } = require('zod');
  const node = z.object({
    id: z.uuid().meta({ title: 'Id', description: 'Its key' }),
    count: z.int(),
    get parent() {
      return node.optional();
    },
  });
  expect(convertInput(node)).toMatchObject({
    properties: {
      id: { ...STRING, format: 'uuid', title: 'Id', description: 'Its key' },
      count: { type: 'integer' },
      parent: { $ref: expect.any(String) },
    },
    required: ['id', 'count'],
  });
});

it.each(ZOD.slice(1))('does not call an error message function of %s', (_, z) => {
  let callCount = 0;
  const error = (_a, _b, _c) => `Error ${++callCount}`;
  expect(convertInput(z.string().max(2, { error }))).toEqual({ ...STRING, maxLength: 2 });
  expect(callCount).toBe(0);
});

it('converts zod/mini', () => {
  const z = require('zod/mini');
  const schema = z
    .string()
    .check(z.minLength(2))
    .register(z.globalRegistry, { description: 'Who' });
  expect(convertInput(schema)).toEqual({
    ...STRING,
    minLength: 2,
    description: 'Who',
    [LENIENT_LENGTH]: true,
  });
});
