const { admitRedaction } = require('../../lib/result/output-schema');
const { RedactionRules } = require('../../lib/result/redaction/rules');

test('admitRedaction removes an enum inside a member that has the name of a credential', () => {
  const createSchema = (tier) => ({ properties: { apiKey: { properties: { tier } } } });
  const rules = new RedactionRules([], [], false);
  expect(admitRedaction(createSchema({ enum: ['a'] }), rules)).toEqual(createSchema({}));
});
