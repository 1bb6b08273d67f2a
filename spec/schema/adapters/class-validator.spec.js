const { Exclude, Expose, Transform, Type } = require('class-transformer');
const validator = require('class-validator');
const { checkArguments, parseWith, toJsonSchema, withSchema } = require('../../../lib/schema');
const { decorateClass } = require('./decorate');
const { acceptsUnchanged, deriveRouteInput } = require('./libraries');

const { IsArray, IsInt, IsOptional, IsString, Min, ValidateNested } = validator;
const deriveSchema = (body) => deriveRouteInput({ input: { body } }).schema;

describe('the class-validator adapter', () => {
  test('reads a class from withSchema, and lists only constant initializers as defaults', () => {
    const query = decorateClass(
      { page: [IsInt(), Min(1)], seed: [IsString()], name: [IsString()] },
      class {
        page = 1;
        seed = crypto.randomUUID();
        isAdmin = false;
      },
    );

    const { schema } = deriveRouteInput({ middleware: [withSchema(() => {}, { query })] });

    expect(schema.properties).toEqual({
      page: { type: 'integer', minimum: 1, default: 1 },
      seed: { type: 'string' },
      name: { type: 'string' },
    });
    expect(schema.required).toEqual(['name']);
  });

  test('follows @Expose and @Exclude', () => {
    const dto = decorateClass({
      firstName: [IsString(), Expose({ name: 'first_name' })],
      role: [IsString(), Exclude()],
    });

    expect(Object.keys(toJsonSchema(dto, 'input').properties)).toEqual(['first_name']);
  });

  test('accepts the value that a transform expects, without calling the transform', () => {
    const split = jest.fn();
    const schema = deriveSchema(decorateClass({ ids: [Transform(split), IsArray()] }));

    expect(acceptsUnchanged(schema, { ids: '1,2' })).toBe(true);
    expect(split).not.toHaveBeenCalled();
  });

  test('does not enforce the rules of a group', () => {
    const schema = deriveSchema(decorateClass({ id: [IsInt({ groups: ['update'] })] }));

    expect(checkArguments(schema, {}).ok).toBe(true);
  });

  test('converts a recursive class', () => {
    const Node = decorateClass({
      id: [IsInt()],
      children: [IsOptional(), IsArray(), ValidateNested({ each: true }), Type(() => Node)],
    });
    const createTree = (leaf) => ({ id: 1, children: [{ id: 2, children: [leaf] }] });

    expect(checkArguments(deriveSchema(Node), createTree({ id: 3 })).ok).toBe(true);
    expect(checkArguments(deriveSchema(Node), createTree({})).ok).toBe(false);
  });

  test('converts the subtypes of a discriminator', () => {
    const subTypes = [
      { name: 'cat', value: decorateClass({ lives: [IsInt()] }) },
      { name: 'dog', value: decorateClass({ breed: [IsString()] }) },
    ];
    const discriminator = { property: 'kind', subTypes };
    const schema = deriveSchema(
      decorateClass({ pet: [ValidateNested(), Type(() => Object, { discriminator })] }),
    );

    expect(checkArguments(schema, { pet: { kind: 'dog', breed: 'pug' } }).ok).toBe(true);
    expect(checkArguments(schema, { pet: { kind: 'cat', breed: 'pug' } }).ok).toBe(false);
  });

  test('knows whether each decorator of the library makes its property required', () => {
    const names = Object.keys(validator).filter((name) => /^(Is|Array)[A-Z]/.test(name));
    const optionalNames = names.filter((name) => {
      const dto = decorateClass({ a: [validator[name]([])] });
      return !toJsonSchema(dto, 'input').required;
    });

    expect(optionalNames.sort()).toEqual(['IsEmpty', 'IsInstance', 'IsNotIn', 'IsOptional']);
  });

  test('parses to an instance, and reports nested errors with their path', async () => {
    const Item = decorateClass({ count: [IsInt()] });
    const Order = decorateClass({ items: [ValidateNested({ each: true }), Type(() => Item)] });

    expect((await parseWith(Order, { items: [{ count: 1 }] })).value.items[0]).toBeInstanceOf(Item);
    expect((await parseWith(Order, { items: [{ count: 'x' }] })).problems).toEqual([
      'items[0].count: count must be an integer number',
    ]);
  });
});
