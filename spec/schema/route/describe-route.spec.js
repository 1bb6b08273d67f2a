const { Type } = require('@sinclair/typebox');
const { body } = require('express-validator');
const { z } = require('zod');
const {
  toClientSchema,
  checkArguments,
  describeRoute,
  withSchema,
} = require('../../../lib/schema');
const { expectPortableSchema } = require('../../support/portable-schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const [INTEGER, STRING, BOOLEAN] = ['integer', 'string', 'boolean'].map((type) => ({ type }));
const parameter = (name, rest) => ({ name, optional: false, wildcard: false, ...rest });
const FILE = { filename: 'a.txt', mimeType: 'text/plain', data: 'YQ==' };

function describeTestRoute(metadata) {
  const input = describeRoute({
    method: 'POST',
    template: '/items',
    parameters: [],
    middleware: [],
    ...metadata,
  });
  expectPortableSchema(toClientSchema(input.schema));
  return { ...input, accepts: (args) => checkArguments(input.schema, args).ok };
}

describe('without a schema source', () => {
  it('accepts any argument', () => {
    const { schema, sources, warnings } = describeTestRoute({});
    expect(schema).toStrictEqual({ type: 'object', properties: {}, additionalProperties: true });
    expect(toClientSchema(schema)).toStrictEqual(schema);
    expect([sources, warnings]).toEqual([[], []]);
  });

  it('types path parameters as strings, and coerces an integer', () => {
    const parameters = [parameter('id'), parameter('rest', { optional: true, wildcard: true })];
    const { schema, fields } = describeTestRoute({ parameters });
    expect(schema).toMatchObject({ properties: { id: STRING, rest: STRING }, required: ['id'] });
    expect(fields.get('id')).toEqual({ location: 'params', name: 'id' });
    expect(checkArguments(schema, { id: 7 })).toEqual({ ok: true, value: { id: '7' } });
  });
});

describe('merging', () => {
  it('selects each field from input, then withSchema, then validators, then OpenAPI', () => {
    const createSchema = (names, maxLength) =>
      object(Object.fromEntries([...names].map((name) => [name, { maxLength }])));
    const content = { 'application/json': { schema: createSchema('abcd', 4) } };
    const { schema, sources } = describeTestRoute({
      input: { body: createSchema('a', 1) },
      middleware: [
        body(['a', 'b', 'c']).isLength({ max: 3 }),
        withSchema(() => {}, { body: createSchema('ab', 2) }),
      ],
      openapi: { openapi: '3.1.0', paths: { '/items': { post: { requestBody: { content } } } } },
    });
    expect('abcd'.split('').map((name) => schema.properties[name].maxLength)).toEqual([1, 2, 3, 4]);
    expect(sources).toEqual(['input', 'withSchema', 'express-validator', 'openapi']);
  });

  it('uses the next source for a field that is named without a schema', () => {
    const middleware = [withSchema(() => {}, { body: object({ a: INTEGER }) })];
    const { schema } = describeTestRoute({
      input: { body: object({}, { required: ['a'] }) },
      middleware,
    });
    expect(schema).toMatchObject({ properties: { a: INTEGER }, required: ['a'] });
  });

  it('lets an empty schema in input override a validator', () => {
    const { schema } = describeTestRoute({
      input: { body: object({ a: {} }) },
      middleware: [body('a').isInt()],
    });
    expect(schema.properties.a).toEqual({});
  });

  it('assigns a colliding name to the path, then the body, then the query', () => {
    const input = {
      query: object({ id: STRING, q: STRING }),
      body: object({ id: INTEGER, q: STRING }),
    };
    expect(
      Object.fromEntries(describeTestRoute({ input, parameters: [parameter('id')] }).fields),
    ).toEqual({
      id: { location: 'params', name: 'id' },
      body_id: { location: 'body', name: 'id' },
      q: { location: 'body', name: 'q' },
      query_id: { location: 'query', name: 'id' },
      query_q: { location: 'query', name: 'q' },
    });
  });

  it('never uses the name of a declared field as an alias', () => {
    const input = { body: object({ id: INTEGER, body_id: STRING }) };
    const { fields } = describeTestRoute({ input, parameters: [parameter('id')] });
    expect([fields.get('body_id').name, fields.get('body_body_id').name]).toEqual([
      'body_id',
      'id',
    ]);
  });

  it('warns of a property of input.params that is not in the path', () => {
    const { schema, warnings } = describeTestRoute({ input: { params: object({ id: INTEGER }) } });
    expect(schema.properties).toEqual({});
    expect(warnings).toEqual([expect.stringContaining('"id"')]);
  });

  it.each([
    ['DELETE', { method: 'DELETE' }, false],
    ['closed plain input', { input: { body: object({}, { additionalProperties: false }) } }, false],
    ['a strict zod input', { input: { body: z.strictObject({}) } }, false],
    ['a loose zod input', { input: { body: z.looseObject({}) } }, true],
    [
      'a closed withSchema body',
      { middleware: [withSchema(() => {}, { body: object({}, { additionalProperties: false }) })] },
      false,
    ],
  ])('sets additionalProperties for %s', (_, metadata, expected) => {
    expect(describeTestRoute(metadata).schema.additionalProperties).toBe(expected);
  });

  it('omits only the malformed schema, and reports it as the error', () => {
    const { schema, warnings, error } = describeTestRoute({
      input: { body: object({ a: { minimum: 'one' } }), query: object({ q: STRING }) },
    });
    expect(schema.properties).toEqual({ q: STRING });
    expect(warnings).toEqual([expect.stringMatching(/body.*input/)]);
    expect(error).toBe(warnings[0]);
  });
});

describe('bodies', () => {
  it.each([
    [z.array(z.number()), [1]],
    [z.string(), 'a'],
    [z.union([z.object({}), z.array(z.string())]), ['a']],
  ])('maps a body that is not an object to the argument "body" (%#)', (schema, value) => {
    const { wholeBody, fields, accepts } = describeTestRoute({
      input: { body: schema, query: object({ body: STRING }) },
    });
    expect([wholeBody, [...fields.keys()]]).toEqual([true, ['query_body']]);
    expect([accepts({ body: value }), accepts({ body: null }), accepts({})]).toEqual([
      true,
      false,
      false,
    ]);
  });

  it('collects the fields of every branch of a union', () => {
    const card = z.object({ kind: z.literal('card'), number: z.string() });
    const bank = z.object({ kind: z.literal('bank'), iban: z.string() });
    const { schema } = describeTestRoute({
      input: { body: z.discriminatedUnion('kind', [card, bank]) },
    });
    expect(schema).toEqual({
      ...object({ kind: { type: 'string', enum: ['card', 'bank'] }, number: STRING, iban: STRING }),
      description:
        'Must match at least one of (kind: "card"; with "number") or (kind: "bank"; with "iban").',
      required: ['kind'],
      additionalProperties: false,
    });
  });

  it('collects the fields of an intersection, a reference and a condition', () => {
    const { schema, accepts } = describeTestRoute({
      input: {
        body: {
          allOf: [{ $ref: '#/$defs/base' }, object({ n: { minimum: 1 } }, { required: ['n'] })],
          not: { required: ['a', 'b'] },
          $defs: { base: object({ n: INTEGER }) },
        },
      },
    });
    expect(Object.keys(schema.properties)).toEqual(['n', 'a', 'b']);
    expect(schema.description).toContain('anything but (');
    expect([{ n: 1 }, { n: 0 }, { n: 1.5 }, {}].map(accepts)).toEqual([true, false, false, false]);
  });

  it('does not apply the constraint of one branch to a shared field', () => {
    const schema = object(
      { n: INTEGER },
      { anyOf: [object({ n: { const: 1 } }), { required: ['m'] }] },
    );
    expect(describeTestRoute({ input: { body: schema } }).accepts({ n: 2, m: 1 })).toBe(true);
  });

  const zodTree = z.object({
    on: z.boolean(),
    children: z.array(z.lazy(() => zodTree)).optional(),
  });

  it.each([
    ['zod', zodTree],
    [
      'TypeBox',
      Type.Recursive((self) =>
        Type.Object({ on: Type.Boolean(), children: Type.Optional(Type.Array(self)) }),
      ),
    ],
    [
      'an anchor',
      object(
        { on: BOOLEAN, children: { items: { $ref: '#tree' } } },
        { $anchor: 'tree', required: ['on'] },
      ),
    ],
  ])('resolves recursion from %s to the body schema, not the arguments schema', (_, schema) => {
    const { accepts } = describeTestRoute({
      input: { body: schema },
      parameters: [parameter('id')],
    });
    const nestLeaf = (leaf) => ({ id: '1', on: true, children: [{ on: true, children: [leaf] }] });
    expect([{ on: false }, { on: 1 }, {}].map(nestLeaf).map(accepts)).toEqual([true, false, false]);
  });

  it('distinguishes equal $ids and definition names', () => {
    const createSchema = (name, type) =>
      object(
        { [name]: { $ref: '#/$defs/value' } },
        { $id: 'https://example.com/same', $defs: { value: type } },
      );
    const { accepts } = describeTestRoute({
      input: { body: createSchema('a', BOOLEAN), query: createSchema('b', INTEGER) },
    });
    expect([{ a: true, b: 1 }, { a: 1 }, { b: true }].map(accepts)).toEqual([true, false, false]);
  });
});

describe('uploads', () => {
  it('accepts one file or an array of files', () => {
    const { fields, accepts } = describeTestRoute({ files: ['photo'] });
    expect(fields.get('photo')).toEqual({ location: 'body', name: 'photo', file: true });
    const input = [FILE, [FILE, FILE], undefined, 'YQ==', { data: 'YQ==' }];
    expect(input.map((photo) => accepts({ photo }))).toEqual([true, true, true, false, false]);
  });

  it('requires a single file when a source declares a required non-array field', () => {
    const { accepts } = describeTestRoute({
      files: ['photo'],
      input: { body: object({ photo: STRING }, { required: ['photo'] }) },
    });
    expect([{ photo: FILE }, { photo: [FILE] }, {}].map(accepts)).toEqual([true, false, false]);
  });
});

it('derives and lists a schema without compiling a validator', () => {
  const compile = jest.spyOn(require('ajv/dist/2020').Ajv2020.prototype, 'compile');
  const input = { body: object({ uncached: INTEGER }) };
  toClientSchema(
    describeRoute({ method: 'PUT', template: '/', parameters: [], middleware: [], input }).schema,
  );
  expect(compile).not.toHaveBeenCalled();
  compile.mockRestore();
});
