const { toStandardJsonSchema } = require('@valibot/to-json-schema');
const { type } = require('arktype');
const Joi = require('joi17');
const v = require('valibot');
const { z } = require('zod');
const { parseWith } = require('../../../lib/schema');
const { ZOD } = require('./libraries');

describe('parseWith', () => {
  const joiFields = { n: Joi.number().default(1), list: Joi.array().items(Joi.string().trim()) };
  const createZodFields = (zod) => ({
    n: zod.number().default(1),
    list: zod.array(zod.string().trim()),
  });
  const schemas = [
    ['Joi 17', Joi.object(joiFields)],
    [
      'Joi 18',
      require('joi').object({
        n: require('joi').number().default(1),
        list: require('joi').array().items(require('joi').string().trim()),
      }),
    ],
    ['Joi fields', joiFields],
    ...ZOD.map(([name, zod]) => [name, zod.object(createZodFields(zod))]),
    ['zod fields', createZodFields(z)],
    ['ArkType', type({ n: 'number = 1', list: 'string.trim[]' })],
    [
      'Valibot',
      toStandardJsonSchema(
        v.object({ n: v.optional(v.number(), 1), list: v.array(v.pipe(v.string(), v.trim())) }),
      ),
    ],
  ];

  it.each(schemas)('applies the defaults and transforms of %s', async (_, schema) => {
    expect(await parseWith(schema, { list: [' a'] })).toEqual({
      ok: true,
      value: { n: 1, list: ['a'] },
    });
  });

  it.each(schemas)('reports the path of every value that %s rejects', async (_, schema) => {
    const { problems } = await parseWith(schema, { n: 'x', list: [1] });
    expect(problems.map((problem) => problem.split(':')[0]).sort()).toEqual(['list[0]', 'n']);
  });

  it('awaits an asynchronous refinement', async () => {
    const schema = z.string().refine(async () => false, 'is taken');
    expect(await parseWith(schema, 'a')).toEqual({ ok: false, problems: ['is taken'] });
  });

  it('rethrows a TypeError from a custom Joi rule instead of reporting invalid input', async () => {
    const schema = Joi.string().custom((value) => value.missing.key);
    await expect(parseWith(schema, 'a')).rejects.toThrow(TypeError);
  });

  it('returns the value unchanged for plain JSON Schema', () => {
    expect(parseWith({ type: 'string' }, 5)).toEqual({ ok: true, value: 5 });
  });
});
