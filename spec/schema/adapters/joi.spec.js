/* oxlint-disable unicorn/no-thenable -- Joi's conditions have a key named `then`. */
const { checkArguments, toJsonSchema } = require('../../../lib/schema');
const { describeMiddleware } = require('../../../lib/schema/adapters/middleware');
const { LENIENT_LENGTH } = require('../../../lib/schema/json-schema/keywords');
const { JOI } = require('./libraries');

const convertInput = (schema) => toJsonSchema(schema, 'input');
const descriptionWith = (STRING) => ({ description: expect.stringContaining(STRING) });
const STRING = { type: 'string', minLength: 1 };

describe.each(JOI)('%s', (_, Joi) => {
  const string = Joi.string();

  it.each([
    [
      'a string',
      string.min(2).max(9),
      { ...STRING, minLength: 2, maxLength: 9, [LENIENT_LENGTH]: true },
    ],
    ['a string that may be empty', string.allow('', null), { type: ['string', 'null'] }],
    [
      'a format that may be empty',
      string.email().allow(''),
      {
        anyOf: [
          { type: 'string', format: 'email' },
          { type: 'string', enum: [''] },
        ],
      },
    ],
    [
      'a length in bytes',
      string.max(9, 'utf8'),
      { ...STRING, ...descriptionWith('At most 9 bytes') },
    ],
    ['an enum', string.valid('a', 'b'), { type: 'string', enum: ['a', 'b'] }],
    [
      'a case-insensitive enum',
      string.valid('a').insensitive(),
      { type: 'string', ...descriptionWith('any letter case') },
    ],
    ['invalid()', string.invalid('root'), { ...STRING, ...descriptionWith('Must not be "root"') }],
    ['a RegExp with flags', string.pattern(/^a$/i), { ...STRING, ...descriptionWith('/^a$/i') }],
    ['a warning', string.max(2).warn(), STRING],
    [
      'an integer',
      Joi.number().min(1).integer().default(5),
      { type: 'integer', minimum: 1, default: 5 },
    ],
    [
      'a bound that references another field',
      Joi.number().min(Joi.ref('b')),
      { type: 'number', ...descriptionWith('"b"') },
    ],
    [
      'a date',
      Joi.date().min('now'),
      { type: 'string', format: 'date-time', ...descriptionWith('now') },
    ],
    [
      'a timestamp',
      Joi.date().timestamp('unix'),
      { type: 'number', ...descriptionWith('Seconds') },
    ],
    [
      'an array',
      Joi.array().items(string).max(3).unique(),
      { type: 'array', items: STRING, maxItems: 3, uniqueItems: true },
    ],
    [
      'alternatives',
      Joi.alternatives(string, Joi.number()),
      { anyOf: [STRING, { type: 'number' }] },
    ],
    [
      'a description and an example',
      Joi.boolean().description('Draft').example(true),
      { type: 'boolean', description: 'Draft', examples: [true] },
    ],
    [
      'a type from an extension',
      Joi.extend({ type: 'money', base: Joi.number() }).money(),
      descriptionWith('money'),
    ],
  ])('converts %s', (__, schema, expected) => {
    expect(convertInput(schema)).toEqual(expected);
  });

  it('applies the presence preference and omits a forbidden field', () => {
    const fields = { a: string, b: string.optional(), c: Joi.forbidden() };
    expect(convertInput(Joi.object(fields).prefs({ presence: 'required' }))).toEqual({
      type: 'object',
      properties: { a: STRING, b: STRING },
      required: ['a'],
    });
  });

  it('does not require the target of rename()', () => {
    expect(
      convertInput(Joi.object({ a: string.required() }).rename('b', 'a')).required,
    ).toBeUndefined();
  });

  it('states when() and xor() in descriptions', () => {
    const c = string.when('a', { is: 'x', then: Joi.required() });
    expect(convertInput(Joi.object({ a: string, b: string, c }).xor('a', 'b'))).toEqual({
      type: 'object',
      properties: {
        a: { ...STRING, description: 'Give exactly one of "a", "b".' },
        b: { ...STRING, description: 'Give exactly one of "a", "b".' },
        c: { ...STRING, description: 'When "a" is "x", this is required.' },
      },
    });
  });

  it.each([
    ['an id', () => Joi.link('#node')],
    ['the root', () => Joi.link('/')],
  ])('resolves a link to %s', (__, link) => {
    const schema = convertInput(
      Joi.object({ n: Joi.number(), kids: Joi.array().items(link()) }).id('node'),
    );
    const results = [1, 'x'].map((n) => checkArguments(schema, { kids: [{ kids: [{ n }] }] }).ok);
    expect(results).toEqual([true, false]);
  });

  it('resolves a link to a schema that has a condition', () => {
    const node = Joi.object({ n: Joi.number(), next: Joi.link('#node') }).id('node');
    const schema = convertInput(node.when('.n', { is: 1, then: Joi.object({ why: string }) }));
    expect([1, 'x'].map((n) => checkArguments(schema, { next: { n } }).ok)).toEqual([true, false]);
  });

  it('converts a field written as an array of alternatives', () => {
    expect(convertInput({ type: [string, Joi.number()] }).properties.type.anyOf).toHaveLength(2);
  });

  it('converts a shape that uses Joi shorthand', () => {
    expect(
      convertInput({ type: 'post', id: string.required(), slug: /^a/, at: { city: string } }),
    ).toEqual({
      type: 'object',
      properties: {
        type: { type: 'string', enum: ['post'] },
        id: STRING,
        slug: { type: 'string', pattern: '^a' },
        at: { type: 'object', properties: { city: STRING } },
      },
      required: ['id'],
    });
  });

  it("calls none of the app's functions", () => {
    const spy = jest.fn();
    expect(convertInput(string.custom(spy).external(spy).default(spy))).toEqual({
      ...STRING,
      ...descriptionWith('custom'),
    });
    expect(spy).not.toHaveBeenCalled();
  });
});

describe('celebrate 15', () => {
  const { celebrate, Joi } = require('celebrate15');
  const middleware = celebrate({
    headers: Joi.object({ token: Joi.string().required() }).unknown(),
    query: { page: Joi.number() },
    body: Joi.object({ title: Joi.string().required() }),
  });
  const query = { type: 'object', properties: { page: { type: 'number' } } };

  it('converts the query and body schemas, and ignores headers', () => {
    const body = { type: 'object', properties: { title: STRING }, required: ['title'] };
    expect(describeMiddleware([middleware], 'POST')).toEqual([
      { source: 'celebrate', query, body, warnings: [] },
    ]);
  });

  it('skips the body of a GET, as celebrate does', () => {
    expect(describeMiddleware([middleware], 'GET')).toEqual([
      { source: 'celebrate', query, warnings: [] },
    ]);
  });

  it('intersects consecutive validators, where an earlier default satisfies required()', () => {
    const first = celebrate({ query: { page: Joi.number().max(9).default(1) } });
    const second = celebrate({ query: { page: Joi.number().min(1).required() } });
    expect(describeMiddleware([first, second], 'GET')[0].query).toEqual({
      type: 'object',
      properties: { page: { type: 'number', minimum: 1, maximum: 9, default: 1 } },
      required: [],
    });
  });
});
