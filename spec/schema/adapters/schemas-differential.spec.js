/* oxlint-disable unicorn/no-thenable -- Joi's conditions have a key named `then`. */
const { isDeepStrictEqual } = require('node:util');
const fc = require('fast-check');
const yup = require('yup');
const { toClientSchema, checkArguments } = require('../../../lib/schema');
const { expectPortableSchema } = require('../../support/portable-schema');
const { acceptsUnchanged, JOI, deriveRouteInput, ZOD } = require('./libraries');
const {
  applyCalls,
  createCall,
  createCallSequence,
  REGEXPS,
  UNAMBIGUOUS_STRINGS,
} = require('./arbitraries');
const { PROPERTY_OPTIONS, smallInteger, BOUNDARY_VALUES } = require('./arbitraries');

const regExpArbitrary = fc.constantFrom(...REGEXPS);
const lengthCall = createCall(fc.constantFrom('min', 'max', 'length'), smallInteger);

// For each type: the rules that have an equivalent keyword, then the others. `modifiers` suit any type.
const createJoiRules = (Joi) => ({
  string: [
    [
      lengthCall,
      createCall('pattern', /^[a-z]+$/),
      createCall(fc.constantFrom('email', 'guid', 'uri', 'alphanum')),
    ],
    [
      createCall('pattern', regExpArbitrary, fc.record({ invert: fc.boolean() })),
      createCall(
        fc.constantFrom('trim', 'lowercase', 'insensitive', 'isoDate', 'token', 'hex', 'truncate'),
      ),
      createCall(fc.constantFrom('min', 'max'), smallInteger, 'utf8'),
      createCall('uri', { allowRelative: true }),
      createCall('email', { tlds: false, minDomainSegments: 1 }),
      createCall(
        fc.constantFrom('allow', 'valid', 'invalid', 'empty', 'default'),
        fc.constantFrom('', 'a', 'AB'),
      ),
    ],
  ],
  number: [
    [
      createCall(fc.constantFrom('min', 'max', 'greater', 'less'), smallInteger),
      createCall(fc.constantFrom('integer', 'positive', 'port')),
    ],
    [
      createCall('multiple', fc.constantFrom(2, 0.1)),
      createCall('precision', 1),
      createCall('max', Joi.ref('other')),
      createCall(fc.constantFrom('allow', 'valid', 'invalid', 'default'), smallInteger),
    ],
  ],
  boolean: [[createCall('optional')], [createCall('valid', true), createCall('truthy', 'y')]],
  modifiers: [
    [createCall(fc.constantFrom('required', 'optional')), createCall('allow', null)],
    [
      createCall('custom', (value) => value),
      createCall('allow', Joi.ref('other')),
      createCall(
        'when',
        'other',
        fc.record({
          is: fc.constantFrom(2, 3),
          then: fc.constantFrom(
            Joi.required(),
            Joi.optional(),
            Joi.forbidden(),
            Joi.allow(null, '', 0),
          ),
          otherwise: fc.constantFrom(undefined, Joi.required(), Joi.forbidden()),
        }),
      ),
    ],
  ],
});

const createZodRules = (z) => ({
  string: [
    [
      lengthCall,
      createCall('regex', /^[a-z]+$/),
      createCall(fc.constantFrom('email', 'uuid', 'url', 'datetime', 'date')),
    ],
    [
      createCall('regex', regExpArbitrary),
      createCall(fc.constantFrom('trim', 'toLowerCase', 'emoji', 'base64', 'time')),
      createCall('datetime', { offset: true, local: true }),
      createCall(
        fc.constantFrom('startsWith', 'endsWith', 'includes'),
        fc.constantFrom('a', '.', '😀'),
      ),
    ],
  ],
  number: [
    [
      createCall(fc.constantFrom('min', 'max', 'gt', 'lt'), smallInteger),
      createCall(fc.constantFrom('int', 'positive', 'nonnegative')),
    ],
    [
      createCall('multipleOf', fc.constantFrom(2, 0.1)),
      createCall(fc.constantFrom('finite', 'safe')),
    ],
  ],
  boolean: [[createCall('describe', 'A flag')], []],
  modifiers: [
    [createCall(fc.constantFrom('optional', 'nullable', 'nullish'))],
    [
      createCall('refine', () => true),
      createCall('transform', (value) => value),
      createCall(
        'or',
        fc.constantFrom(z.literal(''), z.literal(0), z.enum(['a', 'AB']), z.null(), z.undefined()),
      ),
      createCall('pipe', z.any()),
      createCall(fc.constantFrom('default', 'catch'), fc.constantFrom('a', 1)),
      createCall(fc.constantFrom('readonly', 'brand')),
    ],
  ],
});

const YUP_RULES = {
  string: [
    [
      lengthCall,
      createCall('matches', /^[a-z]+$/, fc.record({ excludeEmptyString: fc.boolean() })),
      createCall(fc.constantFrom('email', 'uuid')),
      createCall('oneOf', ['a', 'abc']),
    ],
    [
      createCall('matches', regExpArbitrary),
      createCall(fc.constantFrom('trim', 'lowercase', 'ensure', 'datetime', 'url')),
      createCall('datetime', { allowOffset: true }),
      createCall(fc.constantFrom('oneOf', 'notOneOf'), fc.constantFrom([''], ['a', 'AB', null])),
      createCall('default', 'a'),
    ],
  ],
  number: [
    [
      createCall(fc.constantFrom('min', 'max', 'moreThan', 'lessThan'), smallInteger),
      createCall(fc.constantFrom('integer', 'positive', 'negative')),
    ],
    [
      createCall(fc.constantFrom('round', 'truncate')),
      createCall('max', yup.ref('other')),
      createCall(
        fc.constantFrom('oneOf', 'notOneOf'),
        fc.constantFrom([1, 1.5], [yup.ref('other')]),
      ),
      createCall('default', smallInteger),
    ],
  ],
  boolean: [[createCall(fc.constantFrom('isTrue', 'isFalse'))], [createCall('default', true)]],
  modifiers: [
    [createCall(fc.constantFrom('required', 'defined', 'optional', 'nullable', 'notRequired'))],
    [
      createCall('test', () => true),
      createCall('transform', (value) => value),
      createCall(fc.constantFrom('strict', 'strip')),
      createCall(
        'when',
        'other',
        fc.record({
          is: fc.constantFrom(2, 3),
          then: fc.constantFrom(
            (schema) => schema.required(),
            (schema) => schema.notRequired(),
            () => yup.mixed(),
          ),
        }),
      ),
    ],
  ],
};

const LIBRARIES = [
  {
    name: 'yup',
    library: { ...yup, any: yup.mixed },
    rules: YUP_RULES,
    createObject: (fields) => yup.object(fields),
    createArray: (item, minItems) => yup.array(item).min(minItems),
    validate(schema, input) {
      try {
        return { value: schema.validateSync(input) };
      } catch (error) {
        return { error };
      }
    },
  },
  ...JOI.map(([name, Joi]) => ({
    name,
    library: Joi,
    rules: createJoiRules(Joi),
    createObject: (fields) => Joi.object(fields),
    createArray: (item, minItems) => Joi.array().items(item).min(minItems),
    validate: (schema, input) => schema.validate(input),
  })),
  ...ZOD.map(([name, z]) => ({
    name,
    library: z,
    rules: createZodRules(z),
    createObject: (fields) => z.object(fields),
    createArray: (item, minItems) => z.array(item).min(minItems),
    validate(schema, input) {
      const { error, data } = schema.safeParse(input);
      return { error, value: data };
    },
  })),
];

describe.each(LIBRARIES)(
  '$name against its derived schema',
  ({ library, rules, createObject, createArray, validate }) => {
    const createRouteArbitrary = (selectCalls) =>
      fc.constantFrom('string', 'number', 'boolean').chain((type) =>
        fc.record({
          type: fc.constant(type),
          calls: createCallSequence(selectCalls(rules[type])),
          modifiers: createCallSequence(selectCalls(rules.modifiers), 2),
          layout: fc.constantFrom('field', 'nested', 'item'),
          minItems: fc.integer({ min: 0, max: 2 }),
        }),
      );

    function buildRoute({ type, calls, modifiers, layout, minItems }) {
      let field;
      try {
        field = applyCalls(library[type](), [...calls, ...modifiers]);
      } catch {
        // The library throws on this combination of rules.
        fc.pre(false);
      }
      const [a, wrap] = {
        field: [field, (value) => value],
        nested: [createObject({ b: field, other: library.any() }), (b) => ({ b, other: 2 })],
        item: [createArray(field, minItems), (item) => (item === undefined ? [] : [item])],
      }[layout];
      const body = createObject({ a, other: library.any() });
      const { schema, warnings } = deriveRouteInput({ input: { body } });
      expect(warnings).toEqual([]);
      const createBody = (value) => JSON.parse(JSON.stringify({ a: wrap(value), other: 2 }));
      return { body, schema, createBody };
    }

    it('accepts every value that the library accepts unchanged', async () => {
      const property = fc.property(
        createRouteArbitrary((lists) => lists.flat()),
        (route) => {
          const { body, schema, createBody } = buildRoute(route);
          expectPortableSchema(toClientSchema(schema));
          const falseRejections = [undefined, null, ...BOUNDARY_VALUES[route.type]]
            .map(createBody)
            .filter((input) => {
              const { error, value } = validate(body, input);
              return !error && isDeepStrictEqual(value, input) && !acceptsUnchanged(schema, input);
            });
          expect(falseRejections).toEqual([]);
        },
      );
      await fc.assert(property, PROPERTY_OPTIONS);
    });

    it('gives the same result as the library for rules that have an equivalent keyword', async () => {
      const property = fc.property(
        createRouteArbitrary(([keywordCalls]) => keywordCalls),
        (route) => {
          const { body, schema, createBody } = buildRoute(route);
          const values =
            route.type === 'string' ? UNAMBIGUOUS_STRINGS : BOUNDARY_VALUES[route.type];
          const results = [undefined, null, ...values]
            .map(createBody)
            .map((input) => [
              input,
              !validate(body, input).error,
              checkArguments(schema, input).ok,
            ]);
          // Skips contradictory rules, which accept no value.
          fc.pre(results.slice(2).some(([, valid]) => valid));
          expect(results.filter(([, valid, ok]) => valid !== ok)).toEqual([]);
        },
      );
      await fc.assert(property, PROPERTY_OPTIONS);
    });
  },
);
