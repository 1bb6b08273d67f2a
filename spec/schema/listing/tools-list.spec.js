const { Type } = require('@sinclair/typebox');
const { toStandardJsonSchema } = require('@valibot/to-json-schema');
const { type } = require('arktype');
const { mcpTool } = require('express-mcp-endpoint');
const { body, oneOf, query } = require('express-validator');
const express = require('express');
const Joi = require('joi17');
const multer = require('multer');
const v = require('valibot');
const { z } = require('zod');
const z3 = require('zod3').z;
const { serve } = require('../../support/mcp');

/** Serves one route as a tool. Returns its listed input schema and a test for the argument `a`. */
async function listTool({ middleware = [], openapi, ...options }) {
  const server = await serve({
    openapi,
    routes: (app) =>
      app.post(
        '/items',
        mcpTool({ name: 'add', description: 'Add an item.', ...options }),
        express.json(),
        middleware,
        (req, res) => res.json({ files: req.files?.length }),
      ),
  });
  const [{ inputSchema }] = (await (await server.connect()).listTools()).tools;
  const accepts = async (a) => !(await server.call('add', { a })).isError;
  return { ...inputSchema, a: inputSchema.properties.a, accepts };
}

const withMiddleware = (...middleware) => ({ middleware });
const withField = (a) => ({ input: { body: { a } } });
const withBody = (schema) => ({ input: { body: schema } });
const withValibot = (a) => withBody(toStandardJsonSchema(v.object({ a })));
const withTypeBox = (a) => withBody(Type.Object({ a }));
const withOpenApi = (a, mediaType = 'application/json') => {
  const schema = { type: 'object', properties: { a }, required: ['a'] };
  const post = { requestBody: { content: { [mediaType]: { schema } } } };
  return { openapi: { openapi: '3.0.3', paths: { '/items': { post } } } };
};
const STRING = { type: 'string' };

describe.each([
  [
    'a required integer from 1',
    { type: 'integer', minimum: 1 },
    {
      'express-validator': withMiddleware(body('a').isInt({ min: 1 })),
      Joi: withField(Joi.number().integer().positive().required()),
      'zod 3': withField(z3.number().int().positive()),
      'zod 4': withField(z.int().min(1)),
      ArkType: withBody(type({ a: 'number.integer >= 1' })),
      Valibot: withValibot(v.pipe(v.number(), v.integer(), v.minValue(1))),
      TypeBox: withTypeBox(Type.Integer({ minimum: 1 })),
      OpenAPI: withOpenApi({ type: 'integer', minimum: 0, exclusiveMinimum: true }),
    },
  ],
  [
    'an email address',
    { ...STRING, format: 'email' },
    {
      'express-validator': withMiddleware(body('a').isEmail()),
      Joi: withField(Joi.string().email().required()),
      'zod 4': withField(z.email()),
      ArkType: withBody(type({ a: 'string.email' })),
      Valibot: withValibot(v.pipe(v.string(), v.email())),
    },
  ],
  [
    'a length',
    { ...STRING, minLength: 2, maxLength: 9 },
    {
      'express-validator': withMiddleware(body('a').isLength({ min: 2, max: 9 })),
      Joi: withField(Joi.string().min(2).max(9).required()),
      'zod 3': withField(z3.string().min(2).max(9)),
      ArkType: withBody(type({ a: '2 <= string <= 9' })),
    },
  ],
  [
    'an enum',
    { ...STRING, enum: ['x', 'y'] },
    {
      'express-validator': withMiddleware(body('a').isIn(['x', 'y'])),
      Valibot: withValibot(v.picklist(['x', 'y'])),
      TypeBox: withTypeBox(Type.Union([Type.Literal('x'), Type.Literal('y')])),
    },
  ],
  [
    'a pattern with a length quantifier',
    { ...STRING, pattern: '^.{8,}$' },
    {
      'express-validator': withMiddleware(body('a').matches(/^.{8,}$/)),
      'zod 4': withField(z.string().regex(/^.{8,}$/)),
    },
  ],
  [
    'a custom error message',
    { ...STRING, minLength: 3, description: 'Error if invalid: "Too short".' },
    {
      'express-validator': withMiddleware(body('a').isLength({ min: 3 }).withMessage('Too short')),
      'a Joi rule': withField(Joi.string().min(3).message('Too short').required()),
      'Joi messages': withField(
        Joi.string()
          .min(3)
          .required()
          .messages({ 'string.min': 'Too short', 'any.required': 'Give {#label}' }),
      ),
      'zod 3': withField(z3.string().min(3, 'Too short')),
      'zod 4': withField(z.string().min(3, { error: 'Too short' })),
      Valibot: withValibot(v.pipe(v.string(), v.minLength(3, 'Too short'))),
    },
  ],
])('%s', (_, expected, routes) => {
  it.each(Object.entries(routes))('has the same listed schema from %s', async (__, route) => {
    const { a, required } = await listTool(route);
    expect([a, required]).toEqual([expected, ['a']]);
  });
});

it.each([
  ['express-validator', withMiddleware(body('a').optional({ values: 'falsy' }).isEmail())],
  ['Joi', withField(Joi.string().email().allow('', null))],
  ['zod', withField(z.email().nullable().or(z.literal('')))],
])('lists a format that may be empty in %s without a union', async (_, route) => {
  const { a, accepts } = await listTool(route);
  expect(a).toEqual({ type: ['string', 'null'], format: 'email', description: 'May be "".' });
  expect([await accepts(''), await accepts('x')]).toEqual([true, false]);
});

it('lists a wildcard as an array, and still accepts an object', async () => {
  const { a, accepts } = await listTool(withMiddleware(body('a.*').isString()));
  expect(a).toEqual({ type: 'array', items: STRING });
  expect([await accepts({ key: 'x' }), await accepts([{}])]).toEqual([true, false]);
});

it('lists a query value that must not be empty as a string', async () => {
  const { a, accepts } = await listTool(withMiddleware(query('a').notEmpty()));
  expect([a, await accepts(1.5)]).toEqual([{ ...STRING, minLength: 1 }, true]);
});

it.each([
  [body('a').isStrongPassword({ minLength: 12, minSymbols: 0 }), /length 12, .*numbers 1\.$/],
  [body('a').not().exists(), /^Must be left out\.$/],
  [oneOf([body('a').isInt()]), /^Part of a set of alternatives\.$/],
])('describes a rule that has no keyword: %#', async (rule, message) => {
  expect((await listTool(withMiddleware(rule))).a.description).toMatch(message);
});

describe('a default', () => {
  const { randomUUID } = require('node:crypto');
  const routes = {
    'zod 4': (value) => withField(z.string().default(value)),
    Valibot: (value) => withValibot(v.optional(v.string(), value)),
    ArkType: (value) => withBody(type({ a: ['string', '=', value] })),
  };

  it.each(Object.entries(routes))('of %s is listed only if it is constant', async (_, route) => {
    const defaults = ['2000-01-01', () => randomUUID(), () => new Date().toISOString()];
    const tools = await Promise.all(defaults.map((value) => listTool(route(value))));
    expect(tools.map(({ a }) => a)).toEqual([{ ...STRING, default: '2000-01-01' }, STRING, STRING]);
  });

  it('that rejects is omitted, and its rejection is handled', async () => {
    const rejected = Promise.reject(new Error('No database'));
    const catchSpy = jest.spyOn(rejected, 'catch');
    void Promise.prototype.catch.call(rejected, () => {});
    const createDefault = jest.fn(() => rejected);
    expect((await listTool(routes['zod 4'](createDefault))).a).toEqual(STRING);
    expect([createDefault, catchSpy].map(({ mock }) => mock.calls.length)).toEqual([1, 1]);
  });
});

it('does not call a zod error message function', async () => {
  const error = jest.fn();
  await listTool(withField(z.string().min(1, { error })));
  expect(error).not.toHaveBeenCalled();
});

describe('an upload', () => {
  const FILE = { filename: 'a.txt', mimeType: 'text/plain', data: 'YQ==' };
  const listUploadTool = (route) =>
    listTool({ files: ['a'], middleware: [multer().any()], ...route });
  const fileSchema = {
    type: 'object',
    properties: {
      filename: expect.anything(),
      mimeType: expect.anything(),
      data: expect.anything(),
    },
    required: ['filename', 'mimeType', 'data'],
    additionalProperties: false,
  };

  it('is listed as one file, and accepts an array', async () => {
    const { a, required, accepts } = await listUploadTool({});
    expect([a, required]).toEqual([fileSchema, undefined]);
    const input = [FILE, [FILE, FILE], [{ data: 'YQ==' }], 'YQ=='];
    expect(await Promise.all(input.map(accepts))).toEqual([true, true, false, false]);
  });

  it.each([
    ['JSON Schema', withBody({ type: 'object', required: ['a'] })],
    ['zod', withField(z.file())],
  ])('is required when %s declares it', async (_, route) => {
    const { a, required } = await listUploadTool(route);
    expect([a, required]).toMatchObject([fileSchema, ['a']]);
  });

  it.each([
    ['input', withBody({ properties: { a: { type: 'array', maxItems: 2 } } })],
    [
      'OpenAPI',
      withOpenApi(
        { type: 'array', maxItems: 2, items: { ...STRING, format: 'binary' } },
        'multipart/form-data',
      ),
    ],
  ])('is listed as an array of files when %s declares it', async (_, route) => {
    const { a, accepts } = await listUploadTool(route);
    const description = 'Several files may be sent.';
    expect(a).toEqual({ type: 'array', items: fileSchema, maxItems: 2, description });
    expect([await accepts([FILE, FILE]), await accepts([FILE, FILE, FILE])]).toEqual([true, false]);
  });
});
