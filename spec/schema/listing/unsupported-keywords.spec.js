const { findUnsupportedKeywords } = require('../../../lib/schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const STRING = { type: 'string' };

describe('findUnsupportedKeywords', () => {
  it.each([
    [STRING, 'the root is not of type "object"'],
    [object({}, { oneOf: [{}] }), 'the root uses "oneOf"'],
    [
      object({ a: object({ b: { type: ['array', 'null'] } }) }),
      '"a.b" is an array without an "items" schema',
    ],
    [object({ a: { anyOf: [{ $ref: '#' }] } }), '"a" uses "$ref"'],
    [object({ a: { nullable: true } }), '"a" uses "nullable"'],
    [object({ a: { exclusiveMinimum: 0 } }), '"a" uses "exclusiveMinimum"'],
    [object({ a: { enum: ['x', 'x'] } }), '"a" has duplicate "enum" values'],
  ])('finds in %j that %s', (schema, finding) => {
    expect(findUnsupportedKeywords(schema)).toEqual([finding]);
  });
});
