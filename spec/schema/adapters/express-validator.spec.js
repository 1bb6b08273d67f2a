const { describeMiddleware } = require('../../../lib/schema/adapters/middleware');
const { LENIENT_LENGTH, PREFERRED_TYPE } = require('../../../lib/schema/json-schema/keywords');
const { EXPRESS_VALIDATOR } = require('./libraries');

const describeChains = (chains, method = 'POST', parameters = []) =>
  describeMiddleware([chains].flat(), method, parameters)[0];
const descriptionWith = (STRING) => ({ description: expect.stringContaining(STRING) });

describe.each(EXPRESS_VALIDATOR)('%s', (name, library) => {
  const { body, check, checkSchema, cookie, header, oneOf, param, query } = library;
  const createChain = () => body('a');
  const STRING = { type: 'string' };

  it.each([
    [
      'a length',
      createChain().isLength({ min: 2, max: 9 }),
      { ...STRING, minLength: 2, maxLength: 9, [LENIENT_LENGTH]: true },
    ],
    [
      'an integer',
      createChain().isInt({ min: 1, lt: 9 }),
      { type: 'integer', minimum: 1, exclusiveMaximum: 9 },
    ],
    ['a number', createChain().isFloat({ max: 1.5 }), { type: 'number', maximum: 1.5 }],
    ['a boolean', createChain().isBoolean(), { type: 'boolean' }],
    ['a strict boolean', createChain().isBoolean({ strict: true }), { type: 'boolean' }],
    ['a string', createChain().isString().notEmpty(), { ...STRING, minLength: 1 }],
    [
      'notEmpty() without a type',
      createChain().notEmpty(),
      { minLength: 1, 'x-preferred-type': 'string' },
    ],
    ['an object', createChain().isObject(), { type: 'object' }],
    [
      'an array',
      createChain().isArray({ min: 2, max: 500 }),
      { type: 'array', minItems: 2, maxItems: 500 },
    ],
    ['an email address', createChain().isEmail().normalizeEmail(), { ...STRING, format: 'email' }],
    ['a UUID', createChain().isUUID(4), { ...STRING, format: 'uuid' }],
    ['a URL', createChain().isURL(), { ...STRING, format: 'uri' }],
    ['a date', createChain().isISO8601().toDate(), { ...STRING, format: 'date-time' }],
    [
      'JSON',
      createChain().isJSON(),
      { ...STRING, contentMediaType: 'application/json', ...descriptionWith('JSON') },
    ],
    ['an enum', createChain().isIn(['x', 'y', 'x']), { ...STRING, enum: ['x', 'y'] }],
    [
      'an enum of numeric strings',
      createChain().isInt().isIn(['1', '2']),
      { type: 'integer', enum: [1, 2] },
    ],
    ['an enum after toInt()', createChain().toInt().isIn(['1']), { type: 'integer', enum: [1] }],
    ['a pattern', createChain().matches(/^[a-z]+$/), { ...STRING, pattern: '^[a-z]+$' }],
    [
      'a RegExp with flags',
      createChain().matches(/^a$/i),
      { ...STRING, ...descriptionWith('Must match /^a$/i') },
    ],
    ['a negated pattern', createChain().not().matches(/a/), descriptionWith('Must not match /a/')],
    [
      'a negated enum',
      createChain().not().isIn(['root']),
      descriptionWith('Must not be one of "root"'),
    ],
    [
      'a validator that has no keyword',
      createChain().isMobilePhone('en-GB'),
      { ...STRING, ...descriptionWith('mobile phone') },
    ],
    ['a default', createChain().default(20).isInt(), { type: 'integer', default: 20 }],
    [
      'a nullable field',
      createChain().optional({ nullable: true }).isInt(),
      { type: ['integer', 'null'] },
    ],
    ['a sanitizer alone', createChain().toFloat(), { type: 'number' }],
    [
      'a message',
      createChain().isInt().withMessage('Whole years'),
      { type: 'integer', description: 'Error if invalid: "Whole years".' },
    ],
    [
      'rules after bail()',
      createChain().isInt().bail().isInt({ min: 1 }),
      { type: 'integer', minimum: 1 },
    ],
    [
      'a condition',
      createChain().if(body('b').exists()).isInt({ min: 1 }),
      descriptionWith('an integer, at least 1'),
    ],
    [
      'rules after a custom sanitizer',
      createChain().customSanitizer(JSON.parse).isArray(),
      descriptionWith('an array'),
    ],
    [
      'two chains on one field',
      [createChain().isInt({ min: 1, max: 9 }), createChain().isInt({ max: 5 })],
      { type: 'integer', minimum: 1, maximum: 5 },
    ],
    [
      'a fixed-length digit code',
      createChain().isInt().isLength({ min: 6, max: 6 }),
      {
        type: ['integer', 'string'],
        pattern: '^[+-]?[0-9]+$',
        minLength: 6,
        maxLength: 6,
        [LENIENT_LENGTH]: true,
      },
    ],
    [
      'nested fields',
      [body('a.city').isString(), body('a["zip.code"]').optional().isString()],
      { type: 'object', properties: { city: STRING, 'zip.code': STRING }, required: ['city'] },
    ],
    [
      'the items of an array',
      [createChain().isArray(), body('a.*').isString()],
      { type: 'array', items: STRING },
    ],
    [
      'a wildcard alone',
      body('a.*').isString(),
      { type: ['array', 'object'], items: STRING, [PREFERRED_TYPE]: 'array' },
    ],
    [
      'the values of an object',
      [createChain().isObject(), body('a.*').isString()],
      { type: 'object', properties: {}, additionalProperties: STRING },
    ],
    [
      'an array index',
      [createChain().isArray(), body('a[1]').isString()],
      { type: 'array', prefixItems: [{}, STRING] },
    ],
  ])('converts %s', (_, chains, expected) => {
    expect(describeChains(chains).body.properties.a).toEqual(expected);
  });

  it.each([
    ['isEmail()', createChain().isEmail(), true],
    ['exists()', createChain().exists(), true],
    ['trim().notEmpty()', createChain().trim().notEmpty(), true],
    ['a required child', [createChain().optional(), body('a.b').isInt()], true],
    [
      'one optional and one required chain',
      [createChain().optional().isInt(), createChain().exists()],
      true,
    ],
    ['optional() at the end', createChain().isEmail().optional(), false],
    ['isLength({ max })', createChain().isLength({ max: 5 }), false],
    ['not().isIn()', createChain().not().isIn(['x']), false],
    ['default()', createChain().default(1).isInt(), false],
    ["an earlier chain's default", [createChain().default(1), createChain().isInt()], false],
    ['custom()', createChain().custom(() => false), false],
    ['a wildcard', body('a.*').isInt(), false],
  ])('determines whether a field with %s is required', (_, chains, required) => {
    expect(describeChains(chains).body.required).toEqual(required ? ['a'] : undefined);
  });

  it('assigns each field to the location of its chain, and omits headers and cookies', () => {
    const chains = [param('p'), query('q'), body(['b', 'c']), header('h'), cookie('k')];
    const { params, query: querySchema, body: bodySchema, warnings } = describeChains(chains);
    const names = [params, querySchema, bodySchema].map((schema) => Object.keys(schema.properties));
    expect([names, warnings]).toEqual([[['p'], ['q'], ['b', 'c']], []]);
  });

  it.each([
    ['GET', [], 'query'],
    ['DELETE', [], 'query'],
    ['PUT', [], 'body'],
    ['PUT', ['id'], 'params'],
  ])('sends a check() field of %s with parameters %j to %s', (method, parameters, location) => {
    expect(describeChains(check('id').isInt(), method, parameters)).toEqual({
      source: 'express-validator',
      [location]: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] },
      warnings: [],
    });
  });

  it('converts checkSchema()', () => {
    const chains = checkSchema({
      page: {
        in: ['query'],
        optional: true,
        isInt: { options: { min: 1 } },
        errorMessage: 'From 1',
      },
    });
    expect(describeChains(chains).query.properties).toEqual({
      page: { type: 'integer', minimum: 1, description: 'Error if invalid: "From 1".' },
    });
  });

  it('converts an array body, and ignores a wildcard sanitizer on the body', () => {
    expect(describeChains([body().isArray(), body('*').isString()]).body).toEqual({
      type: 'array',
      items: STRING,
    });
    expect(describeChains(body('*').trim()).body).toBeUndefined();
  });

  it('applies a validator to every array item in version 7, and to the first in version 6', () => {
    const expected = name.endsWith('7')
      ? { items: { type: 'integer' } }
      : descriptionWith('The first item');
    expect(describeChains(createChain().isArray().isInt()).body.properties.a).toEqual({
      type: 'array',
      ...expected,
    });
  });

  it("calls none of the app's functions", async () => {
    const spy = jest.fn(() => true);
    const createChains = () => [
      createChain().custom(spy).withMessage(spy),
      body('b').if(spy).customSanitizer(spy),
      body('c').default(spy),
      body('d.*').custom(spy),
      check(['e', 'f']).custom(spy),
      body().custom(spy),
    ];
    const groups = [oneOf(createChains(), name.endsWith('7') ? { message: spy } : spy)];
    if (library.checkExact) groups.push(library.checkExact(createChains(), { message: spy }));
    expect(
      describeChains([...createChains(), ...groups, Object.assign(() => {}, { run: spy })]).body,
    ).toBeDefined();
    await new Promise(setImmediate);
    expect(spy).not.toHaveBeenCalled();
  });

  it('keeps the other fields when a validator throws on an unknown option', () => {
    expect(
      describeChains([body('b').isAlpha('xx-XX'), createChain().isString()]).body.properties.a,
    ).toEqual(STRING);
  });

  it('warns about oneOf(), and keeps the other chains', () => {
    const { body: bodySchema, warnings } = describeChains([
      oneOf([body('b').isInt()]),
      createChain().isString(),
    ]);
    expect(bodySchema).toMatchObject({ properties: { a: STRING }, required: ['a'] });
    expect(warnings).toEqual([expect.stringContaining('oneOf()')]);
  });

  it('treats a built-in rule that a minifier has rewritten as a custom one', () => {
    const chain = createChain().custom((e) => 'string' == typeof e);
    expect(describeChains(chain).body.properties.a).toEqual(descriptionWith('custom check'));
  });
});

describe('groups in express-validator 7', () => {
  const { body, check, checkExact, header, oneOf, query } = require('express-validator');
  const getPropertyNames = (schema) => Object.keys(schema.properties);

  it('lists the fields of every alternative, none required', () => {
    const group = oneOf([
      body('email').isEmail(),
      [body('user.id').isInt(), query('q')],
      header('h'),
    ]);
    const { body: bodySchema, query: querySchema } = describeChains(group);
    expect([
      getPropertyNames(bodySchema),
      getPropertyNames(querySchema),
      bodySchema.required,
    ]).toEqual([['email', 'user'], ['q'], undefined]);
  });

  it('lists the fields inside checkExact()', () => {
    const { query: querySchema, warnings } = describeChains(
      checkExact([check('q').notEmpty(), query('page')]),
      'GET',
    );
    expect([getPropertyNames(querySchema), warnings]).toEqual([
      ['q', 'page'],
      [expect.stringContaining('checkExact()')],
    ]);
  });

  it.each([
    ['null', { type: ['string', 'null'], minLength: 1 }],
    ['falsy', { type: ['string', 'null'] }],
  ])('converts optional({ values: %j })', (values, expected) => {
    const chain = body('a').optional({ values }).isString().notEmpty();
    expect(describeChains(chain).body.properties.a).toEqual(expected);
  });
});
