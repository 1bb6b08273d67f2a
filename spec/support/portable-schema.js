const { Ajv2020 } = require('ajv/dist/2020');
const { findUnsupportedKeywords } = require('../../lib/schema');

const ajv = new Ajv2020();

/** Asserts that a listed input schema is valid 2020-12 and that no major client rejects it. */
function expectPortableSchema(schema) {
  expect(ajv.validateSchema(schema) ? [] : ajv.errors).toEqual([]);
  expect(findUnsupportedKeywords(schema)).toEqual([]);
}

module.exports = { expectPortableSchema };
