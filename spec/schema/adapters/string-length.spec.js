const { toStandardJsonSchema } = require('@valibot/to-json-schema');
const { type } = require('arktype');
const { body, validationResult } = require('express-validator');
const v = require('valibot');
const { checkOutput, toObjectSchema } = require('../../../lib/schema');
const { acceptsUnchanged, JOI, deriveRouteInput, ZOD } = require('./libraries');

const acceptsValue = (schema, a) =>
  acceptsUnchanged(deriveRouteInput({ input: { body: schema } }).schema, { a });

describe('the length of an emoji', () => {
  const input = { a: '😀' };

  it.each(JOI)('is 2 in %s', (_, Joi) => {
    const schema = Joi.object({ a: Joi.string().min(2) });
    expect(schema.validate(input).error).toBeUndefined();
    expect([acceptsValue(schema, '😀'), acceptsValue(schema, 'x')]).toEqual([true, false]);
  });

  it.each([
    ...ZOD.slice(0, 2).map(([name, z]) => [name, z.object({ a: z.string().min(2) })]),
    ['ArkType', type({ a: 'string >= 2' })],
    ['Valibot', toStandardJsonSchema(v.object({ a: v.pipe(v.string(), v.minLength(2)) }))],
  ])('is 2 in %s', (_, schema) => {
    expect(schema['~standard'].validate(input).issues).toBeUndefined();
    expect([acceptsValue(schema, '😀'), acceptsValue(schema, 'x')]).toEqual([true, false]);
  });

  it('excludes a variation selector in express-validator', async () => {
    const chain = body('a').isLength({ max: 1 });
    const req = { body: { a: '❤️' } };
    await chain.run(req);
    expect(validationResult(req).isEmpty()).toBe(true);
    expect([acceptsValue([chain], '❤️'), acceptsValue([chain], '❤️x')]).toEqual([true, false]);
  });

  it('is 2 in a regular expression without the u flag', () => {
    const chains = [
      body('a')
        .matches(/^\S/)
        .matches(/^.{2}$/),
    ];
    expect(['😀', 'xy', 'x'].map((a) => acceptsValue(chains, a))).toEqual([true, true, false]);
  });

  it.each([
    [{ minLength: 2 }, '😀', false],
    [{ minLength: 2 }, '❤️', true],
    [{ maxLength: 1 }, '😀', true],
    [{ maxLength: 1 }, '❤️', false],
    [{ pattern: '^.{2}$' }, '😀', false],
  ])('is counted in code points by the plain JSON Schema %j, for %s', (rule, a, valid) => {
    const schema = { type: 'object', properties: { a: rule } };
    expect(acceptsValue(schema, a)).toBe(valid);
    expect(acceptsUnchanged(toObjectSchema(schema), { a })).toBe(valid);
    expect(checkOutput(schema, { a }).length === 0).toBe(valid);
  });
});
