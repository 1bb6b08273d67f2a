/* oxlint-disable unicorn/no-thenable -- yup's conditions have a key named `then`. */
const yup = require('yup');
const { checkArguments, parseWith, toJsonSchema, withSchema } = require('../../../lib/schema');
const { acceptsUnchanged, deriveRouteInput } = require('./libraries');

const convert = (schema) => toJsonSchema(schema, 'input');
const deriveSchema = (body) => deriveRouteInput({ input: { body } }).schema;

describe('the yup adapter', () => {
  test.each([
    [yup.string().required().email(), { type: 'string', format: 'email' }],
    [
      yup.number().integer().positive().default(1),
      { type: 'integer', exclusiveMinimum: 0, default: 1 },
    ],
    [yup.string().oneOf(['a', 'b']).label('Kind'), { enum: ['a', 'b'], description: 'Kind' }],
    [
      yup.date().min(new Date(0)),
      { format: 'date-time', description: expect.stringContaining('1970') },
    ],
    [
      yup.tuple([yup.string(), yup.number()]),
      { prefixItems: [{ type: 'string' }, { type: 'number' }] },
    ],
    [yup.object({ a: yup.string() }).exact(), { additionalProperties: false }],
    [yup.string().max(2, 'Too long'), { description: 'Error if invalid: "Too long".' }],
  ])('converts schema %#', (schema, expected) => {
    expect(convert(schema)).toMatchObject(expected);
  });

  test('reads one schema of the whole request from withSchema', () => {
    const schema = yup.object({
      query: yup.object({ page: yup.number() }),
      body: yup.object({ title: yup.string().required() }),
    });

    const input = deriveRouteInput({ middleware: [withSchema(() => {}, schema)] });

    expect(input.schema.required).toEqual(['title']);
    expect(input.fields.get('page').location).toBe('query');
  });

  test('accepts a value that is valid only after a transform', () => {
    const schema = deriveSchema({ email: yup.string().trim().email().required() });

    expect(acceptsUnchanged(schema, { email: ' a@b.co ' })).toBe(true);
    expect(checkArguments(schema, {}).ok).toBe(false);
  });

  test('converts a recursive schema', () => {
    const node = yup.object({
      id: yup.number().required(),
      child: yup.lazy(() => node.default(undefined)),
    });
    const schema = deriveSchema(node);
    const createTree = (leaf) => ({ id: 1, child: { id: 2, child: { id: 3, child: leaf } } });

    expect(checkArguments(schema, createTree({ id: 4 })).ok).toBe(true);
    expect(checkArguments(schema, createTree({})).ok).toBe(false);
  });

  test('calls no test, transform, condition, default or value-dependent builder', () => {
    const spy = jest.fn();

    convert({
      a: yup.string().test(spy).transform(spy).default(spy).when('b', { is: spy, then: spy }),
      b: yup.lazy((value) => spy(value)),
    });

    expect(spy).not.toHaveBeenCalled();
  });

  test('parses with the library, and reports every error', async () => {
    const schema = yup.object({
      a: yup.string().trim().required(),
      b: yup.number().default(2).max(5),
    });

    expect(await parseWith(schema, { a: ' x ' })).toEqual({ ok: true, value: { a: 'x', b: 2 } });
    expect((await parseWith(schema, { b: 6 })).problems).toEqual([
      'a is a required field',
      'b must be less than or equal to 5',
    ]);
  });
});
