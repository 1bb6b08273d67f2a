const { intersectSchemas } = require('../../../lib/schema/json-schema/intersect');

const STRING = { type: 'string' };

it.each([
  [
    { type: 'number', minimum: 1 },
    { type: 'integer', minimum: 2 },
    { type: 'integer', minimum: 2 },
  ],
  [STRING, { type: 'integer' }, STRING],
  [{ enum: [1, 2, { a: 1 }] }, { enum: [{ a: 1 }, 1] }, { enum: [1, { a: 1 }] }],
  [{ uniqueItems: false }, { uniqueItems: true }, { uniqueItems: true }],
  [{ pattern: 'a' }, { pattern: 'b' }, { pattern: 'a', allOf: [{ pattern: 'b' }] }],
  [{ anyOf: [STRING] }, { anyOf: [STRING] }, { anyOf: [STRING] }],
  [
    { patternProperties: { '^a': STRING } },
    { patternProperties: { '^b': STRING }, additionalProperties: false },
    { patternProperties: { '^a': STRING, '^b': STRING }, additionalProperties: false },
  ],
  [{ description: 'First' }, { description: 'Second.' }, { description: 'First. Second.' }],
])('intersects %j and %j as %j', (first, second, expected) => {
  expect(intersectSchemas(Object.freeze(first), Object.freeze(second))).toEqual(expected);
});
