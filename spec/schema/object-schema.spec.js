const { z } = require('zod');
const { checkArguments, toClientSchema, toObjectSchema } = require('../../lib/schema');
const { expectPortableSchema } = require('../support/portable-schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const STRING = { type: 'string' };

describe('toObjectSchema', () => {
  const accepts = (schema, calls) => calls.map((args) => checkArguments(schema, args).ok);
  const createUnion = (createObject) =>
    z.union([createObject({ a: z.string() }), createObject({ b: z.number() })]);

  it('accepts no arguments by default', () => {
    expect(toObjectSchema(undefined)).toEqual(object({}, { additionalProperties: false }));
  });

  it.each([
    ['z.object', z.object({ a: z.string() }), false],
    ['z.looseObject', z.looseObject({ a: z.string() }), true],
    ['z.record', z.record(z.string(), z.string()), true],
    ['plain JSON Schema', object({ a: STRING }), false],
    [
      'plain JSON Schema with additionalProperties',
      object({ a: STRING }, { additionalProperties: true }),
      true,
    ],
    ['a union', createUnion(z.object), false],
    ['a union of strict objects', createUnion(z.strictObject), false],
    [
      'a reference',
      { $ref: '#/$defs/a', $defs: { a: object({ a: STRING }, { additionalProperties: false }) } },
      false,
    ],
  ])(
    'requires extra arguments, and preserves explicit openness, for %s',
    (_, inputSchema, isOpen) => {
      const schema = toObjectSchema(inputSchema, { site: z.number() });
      const calls = [{ a: 'x', site: 1 }, { a: 'x' }, { a: 'x', site: 1, other: 'x' }];
      expect(accepts(schema, calls)).toEqual([true, false, isOpen]);
      const listed = toClientSchema(schema);
      expectPortableSchema(listed);
      expect(listed.properties.site).toEqual({ type: 'number' });
    },
  );

  it('lists the properties of a union with their types', () => {
    expect(toClientSchema(toObjectSchema(createUnion(z.object))).properties).toEqual({
      a: STRING,
      b: { type: 'number' },
    });
  });

  it('does not require extra arguments inside a recursive schema', () => {
    const schema = toObjectSchema(object({ next: { $ref: '#' } }), { site: STRING });
    expect(accepts(schema, [{ site: 'a', next: { next: {} } }])).toEqual([true]);
  });

  it.each([z.string(), { type: 'array' }])(
    'rejects a schema that is not of an object (%#)',
    (schema) => {
      expect(() => toObjectSchema(schema)).toThrow('must describe an object');
    },
  );
});
