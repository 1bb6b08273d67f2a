const { Type } = require('@sinclair/typebox');
const { toStandardJsonSchema } = require('@valibot/to-json-schema');
const { type } = require('arktype');
const Joi = require('joi17');
const v = require('valibot');
const { z } = require('zod');
const { checkArguments, toJsonSchema } = require('../../../lib/schema');

const convertInput = (schema) => toJsonSchema(schema, 'input');

describe('toJsonSchema', () => {
  const count = { type: 'integer', minimum: 1 };

  it.each([
    ['ArkType', type({ n: 'number.integer >= 1' })],
    [
      'Valibot',
      toStandardJsonSchema(v.object({ n: v.pipe(v.number(), v.integer(), v.minValue(1)) })),
    ],
    ['TypeBox', Type.Object({ n: Type.Integer({ minimum: 1 }) })],
    ['JSON Schema', { type: 'object', properties: { n: count }, required: ['n'] }],
    ['chains', [require('express-validator').body('n').isInt({ min: 1 })]],
  ])('converts %s', (_, schema) => {
    expect(convertInput(schema)).toEqual({
      type: 'object',
      properties: { n: count },
      required: ['n'],
    });
  });

  const createValibotSchema = (...pipe) =>
    toStandardJsonSchema(v.object({ a: v.pipe(v.string(), ...pipe) }));
  const node = Type.Recursive((self) => Type.Object({ a: Type.Optional(self) }));
  const draft7 = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    properties: { a: { $ref: '#/definitions/pair' } },
    definitions: { pair: { type: 'array', items: [{ type: 'string' }], additionalItems: false } },
  };

  it.each([
    ['an ArkType refinement', type({ a: type('string').narrow(() => true) }), 'x', []],
    ['an ArkType conversion', type({ a: 'string.date.parse' }), '2030-01-31', []],
    ['ArkType RegExp flags', type({ a: /^x$/i }), 'X', []],
    ['an ArkType Date', type({ a: 'Date' }), '2030-01-31T09:30:00Z', 'soon'],
    ['a Valibot check', createValibotSchema(v.check(() => true)), 'x', []],
    ['a Valibot transform', createValibotSchema(v.transform(Number), v.number()), '5', []],
    ['Valibot RegExp flags', createValibotSchema(v.regex(/^x$/i)), 'X', []],
    ['a TypeBox date', Type.Object({ a: Type.Date() }), '2030-01-31', 'soon'],
    ['TypeBox RegExp flags', Type.Object({ a: Type.RegExp(/^x$/i) }), 'X', []],
    ['TypeBox recursion', node, { a: {} }, { a: { a: 1 } }],
    ['draft-07', draft7, ['x'], ['x', 'y']],
  ])('accepts valid and rejects invalid values for %s', (_, schema, valid, invalid) => {
    const results = [valid, invalid].map((a) => checkArguments(convertInput(schema), { a }).ok);
    expect(results).toEqual([true, false]);
  });

  it('converts a shape of JSON Schemas', () => {
    expect(convertInput({ n: count })).toEqual({ type: 'object', properties: { n: count } });
  });

  it.each([
    ['Valibot without its converter', v.object({}), 'toStandardJsonSchema()'],
    ['a Standard Schema alone', { '~standard': { vendor: 'acme' } }, 'pass plain JSON Schema'],
    ['a function', () => {}, 'not a schema'],
    ['an instance of a class', new Map(), 'not a schema'],
    ['an object of type names', { id: 'number' }, 'not a schema'],
    [
      'zod inside JSON Schema',
      { type: 'object', properties: { a: z.string() } },
      'one or the other',
    ],
    ['Joi inside JSON Schema', { properties: { a: Joi.string() } }, 'one or the other'],
  ])('throws for %s, with the fix in the message', (_, schema, message) => {
    expect(() => convertInput(schema)).toThrow(message);
  });

  it('caches the result for each schema', () => {
    const schema = z.object({});
    expect(convertInput(schema)).toBe(convertInput(schema));
  });
});
