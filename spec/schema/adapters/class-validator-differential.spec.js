const { plainToInstance, Transform, Type } = require('class-transformer');
const validator = require('class-validator');
const fc = require('fast-check');
const { checkArguments, toClientSchema } = require('../../../lib/schema');
const { expectPortableSchema } = require('../../support/portable-schema');
const {
  BOUNDARY_VALUES,
  PROPERTY_OPTIONS,
  REGEXPS,
  UNAMBIGUOUS_STRINGS,
} = require('./arbitraries');
const { createCall, createCallSequence, smallInteger } = require('./arbitraries');
const { decorateClass } = require('./decorate');
const { acceptsUnchanged, deriveRouteInput } = require('./libraries');

const TYPE_CALLS = { string: ['IsString'], number: ['IsNumber', {}], boolean: ['IsBoolean'] };

// For each type: the rules that have an equivalent keyword, then the others. Each call has every
// argument before `validationOptions`.
const RULES = {
  string: [
    [
      createCall(fc.constantFrom('MinLength', 'MaxLength'), smallInteger),
      createCall('Length', smallInteger, fc.constantFrom(3, undefined)),
      createCall('Matches', /^[a-z]+$/, undefined),
      createCall(fc.constantFrom('IsEmail', 'IsUUID', 'IsAlpha', 'IsAlphanumeric'), undefined),
      createCall(fc.constantFrom('IsNotEmpty', 'IsMongoId')),
      createCall('IsIn', ['a', 'abc']),
      createCall('IsEnum', { A: 'a', B: 'b' }),
    ],
    [
      createCall('Matches', fc.constantFrom(...REGEXPS), undefined),
      createCall('Matches', '^A', 'i'),
      createCall(fc.constantFrom('IsUrl', 'IsDateString', 'IsNumberString', 'IsIP'), undefined),
      createCall('IsUrl', { require_tld: false }),
      createCall('IsEmail', { allow_display_name: true }),
      createCall(fc.constantFrom('IsJSON', 'IsLowercase', 'IsPort', 'IsEmpty', 'IsRFC3339')),
      createCall(fc.constantFrom('Equals', 'NotEquals', 'Contains'), fc.constantFrom('', 'a')),
      createCall('IsNotIn', ['a']),
    ],
  ],
  number: [
    [
      createCall(fc.constantFrom('Min', 'Max'), smallInteger),
      createCall(fc.constantFrom('IsInt', 'IsPositive', 'IsNegative', 'IsNotEmpty')),
      createCall('IsEnum', { 1: 'A', 2: 'B', A: 1, B: 2 }),
    ],
    [
      createCall('IsNumber', { maxDecimalPlaces: 1 }),
      createCall('IsDivisibleBy', 2),
      createCall('IsLatitude'),
      createCall('IsIn', [1, 1.5, null, undefined]),
    ],
  ],
  boolean: [[createCall('Equals', true), createCall('IsDefined')], [createCall('Allow')]],
};

const MODIFIERS = {
  optional: () => validator.IsOptional(),
  skipped: () => validator.ValidateIf(() => false),
  transformed: () => Transform(({ value }) => value),
  custom: () => validator.ValidateBy({ name: 'isFine', validator: { validate: () => true } }),
  conditionalRule: () => validator.IsInt({ validateIf: () => false }),
};

function createRouteArbitrary({ isExact }) {
  return fc.constantFrom('string', 'number', 'boolean').chain((type) =>
    fc.record({
      type: fc.constant(type),
      hasTypeRule: isExact ? fc.constant(true) : fc.boolean(),
      calls: createCallSequence(isExact ? RULES[type][0] : RULES[type].flat()),
      modifiers: fc.subarray(isExact ? ['optional'] : Object.keys(MODIFIERS), { maxLength: 1 }),
      layout: fc.constantFrom('field', 'inherited', 'nested', 'item', ...(isExact ? [] : ['each'])),
    }),
  );
}

function buildRoute({ type, hasTypeRule, calls, modifiers, layout }) {
  const options = { each: layout === 'item' || layout === 'each' };
  const decorators = [
    validator.Allow(),
    ...[...(hasTypeRule ? [TYPE_CALLS[type]] : []), ...calls].map(([name, ...args]) =>
      validator[name](...args, options),
    ),
    ...modifiers.map((name) => MODIFIERS[name]()),
    ...(layout === 'item' ? [validator.IsArray()] : []),
  ];
  const Inner = decorateClass({ a: decorators });
  const [body, wrap] = {
    field: [Inner, (a) => ({ a })],
    each: [Inner, (a) => ({ a })],
    inherited: [class extends Inner {}, (a) => ({ a })],
    item: [Inner, (a) => ({ a: a == null ? a : [a] })],
    nested: [
      decorateClass({ b: [validator.ValidateNested(), Type(() => Inner)] }),
      (a) => ({ b: { a } }),
    ],
  }[layout];
  const { schema, warnings } = deriveRouteInput({ input: { body } });
  expect(warnings).toEqual([]);
  return {
    schema,
    createBody: (value) => JSON.parse(JSON.stringify(wrap(value))),
    isValid: (input) => validator.validateSync(plainToInstance(body, input)).length === 0,
  };
}

describe('class-validator against its derived schema', () => {
  it('accepts every value that the library accepts', async () => {
    const property = fc.property(createRouteArbitrary({ isExact: false }), (route) => {
      const { schema, createBody, isValid } = buildRoute(route);
      expectPortableSchema(toClientSchema(schema));
      const falseRejections = [undefined, null, ...BOUNDARY_VALUES[route.type]]
        .map(createBody)
        .filter((input) => isValid(input) && !acceptsUnchanged(schema, input));
      expect(falseRejections).toEqual([]);
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });

  it('gives the same result as the library for rules that have an equivalent keyword', async () => {
    const property = fc.property(createRouteArbitrary({ isExact: true }), (route) => {
      const { schema, createBody, isValid } = buildRoute(route);
      const values = route.type === 'string' ? UNAMBIGUOUS_STRINGS : BOUNDARY_VALUES[route.type];
      const results = [undefined, null, ...values]
        .map(createBody)
        .map((input) => [input, isValid(input), checkArguments(schema, input).ok]);
      // Skips contradictory rules, which accept no value.
      fc.pre(results.slice(2).some(([, valid]) => valid));
      expect(results.filter(([, valid, ok]) => valid !== ok)).toEqual([]);
    });
    await fc.assert(property, PROPERTY_OPTIONS);
  });
});
