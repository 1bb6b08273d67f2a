const { toClientSchema, toClientOutputSchema } = require('../../../lib/schema');
const { expectPortableSchema } = require('../../support/portable-schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const [INTEGER, STRING] = ['integer', 'string'].map((type) => ({ type }));

describe('toClientSchema', () => {
  it.each([
    [{ type: 'array' }, { type: 'array', items: {} }],
    [{ type: 'string', nullable: true }, { type: ['string', 'null'] }],
    [{ enum: ['a', 'b', 'a'] }, { enum: ['a', 'b'] }],
    [
      { type: 'integer', exclusiveMinimum: 0, exclusiveMaximum: 9.5 },
      { type: 'integer', minimum: 1, maximum: 9 },
    ],
    [
      { type: 'number', exclusiveMinimum: 0, description: 'Price' },
      { type: 'number', minimum: 0, description: 'Price. Must be greater than 0.' },
    ],
    [{ oneOf: [STRING, INTEGER] }, { anyOf: [STRING, INTEGER] }],
    [
      { type: 'string', not: { const: 'root' } },
      { type: 'string', description: 'Must be anything but ("root").' },
    ],
    [{ pattern: '^a\\-b' }, { description: 'Must be matching /^a\\-b/.' }],
    [
      { type: 'array', prefixItems: [STRING, INTEGER], items: false },
      {
        type: 'array',
        maxItems: 2,
        items: { anyOf: [STRING, INTEGER] },
        description: expect.stringContaining('in order: a string; an integer'),
      },
    ],
    [
      { $ref: '#/$defs/id', description: 'Whose.' },
      { type: 'integer', description: 'Whose.' },
    ],
    [{ allOf: [{ $ref: '#/$defs/id' }] }, INTEGER],
    [
      { type: 'string', 'x-mcp-header': 'Region', $id: 'a' },
      { type: 'string', 'x-mcp-header': 'Region' },
    ],
    [
      {
        allOf: [
          object({ a: INTEGER }, { required: ['a'] }),
          object({ a: { minimum: 1 }, b: STRING }),
        ],
      },
      object({ a: { type: 'integer', minimum: 1 }, b: STRING }, { required: ['a'] }),
    ],
    [{ allOf: [{ pattern: 'a' }, { pattern: 'b' }] }, { pattern: 'a', allOf: [{ pattern: 'b' }] }],
    [true, {}],
  ])('lists %j as %j', (x, expected) => {
    const listed = toClientSchema(object({ x }, { $defs: { id: INTEGER } }));
    expect(listed).toEqual(object({ x: expected }));
    expectPortableSchema(listed);
  });

  it('preserves properties that are named like keywords', () => {
    const schema = object({ nullable: STRING, $ref: STRING, not: { default: { $ref: 1 } } });
    expect(toClientSchema(schema)).toEqual(schema);
    expectPortableSchema(schema);
  });

  it('replaces a recursive reference with a placeholder', () => {
    const { next } = toClientSchema(object({ next: { $ref: '#' } })).properties;
    expect(next.properties.next).toEqual({
      type: 'object',
      description: expect.stringContaining('Recursive'),
    });
  });

  it('bounds the length when inlining grows exponentially', () => {
    const createLevel = (level) =>
      object(
        Object.fromEntries('abcdef'.split('').map((name) => [name, { $ref: `#/$defs/${level}` }])),
      );
    const levels = Array.from({ length: 30 }, (_, level) => [level, createLevel(level + 1)]);
    const $defs = { ...Object.fromEntries(levels), 30: STRING };
    const listed = toClientSchema({ ...createLevel(0), $defs });
    expect(JSON.stringify(listed).length).toBeLessThan(40_000);
    expect(listed.properties.f.properties.f.type).toBe('object');
  });
});

describe('toClientOutputSchema', () => {
  it('keeps a root that is not an object, and moves a format to the description', () => {
    expect(
      toClientOutputSchema({ type: 'array', items: { type: 'string', format: 'uuid' } }),
    ).toEqual({
      type: 'array',
      items: { type: 'string', description: 'Must be in the format uuid.' },
    });
  });

  it('gives a union of objects an object root', () => {
    expectPortableSchema(
      toClientOutputSchema({ oneOf: [object({ a: STRING }), object({ b: STRING })] }),
    );
  });
});
