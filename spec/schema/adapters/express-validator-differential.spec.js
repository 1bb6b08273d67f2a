const { isDeepStrictEqual } = require('node:util');
const fc = require('fast-check');
const { expectPortableSchema } = require('../../support/portable-schema');
const { toClientSchema, checkArguments } = require('../../../lib/schema');
const { acceptsUnchanged, EXPRESS_VALIDATOR, deriveRouteInput } = require('./libraries');
const {
  applyCalls,
  createCall,
  createCallSequence,
  REGEXPS,
  UNAMBIGUOUS_STRINGS,
} = require('./arbitraries');
const { PROPERTY_OPTIONS, smallInteger, BOUNDARY_VALUES } = require('./arbitraries');

const createPartialRecord = (model) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });
const lengthOptions = createPartialRecord({ min: smallInteger, max: smallInteger });
const rangeOptions = createPartialRecord({
  min: smallInteger,
  max: smallInteger,
  gt: smallInteger,
  lt: smallInteger,
});
const negateCall = (arbitrary) => arbitrary.map((call) => [['not'], call]);

const OPTIONAL_CALL = createCall(
  'optional',
  fc.constantFrom(true, { nullable: true }, { checkFalsy: true }),
);

const KEYWORD_CALLS = {
  string: [
    createCall('isLength', lengthOptions),
    createCall('notEmpty'),
    createCall('isIn', fc.subarray(['a', 'b', 'ab', ''], { minLength: 1 })),
    createCall('matches', fc.constantFrom(/^[a-z]+$/, /b/)),
    createCall(fc.constantFrom('isEmail', 'isUUID', 'isISO8601', 'exists')),
  ],
  integer: [createCall('isInt', rangeOptions), createCall('isIn', [0, 1, 3]), createCall('exists')],
  number: [createCall('isFloat', rangeOptions), createCall('notEmpty')],
  boolean: [createCall('exists')],
};

const OTHER_CALLS = {
  string: [
    createCall('matches', fc.constantFrom(...REGEXPS)),
    createCall(fc.constantFrom('isURL', 'isDate', 'isRFC3339', 'isJSON', 'isMongoId', 'isNumeric')),
    createCall(fc.constantFrom('isAlpha', 'isAlphanumeric', 'isLowercase', 'isEmpty', 'isInt')),
    createCall(fc.constantFrom('trim', 'escape', 'toLowerCase', 'normalizeEmail')),
    createCall('isURL', { require_tld: false }),
    createCall('isEmail', { allow_display_name: true, require_tld: false }),
    createCall('isDate', { format: 'DD-MM-YYYY' }),
    createCall('isIn', 'abc'),
    createCall('equals', 'ab'),
    createCall('default', 'ab'),
  ],
  integer: [
    createCall('toInt'),
    createCall('default', 3),
    createCall('isPort'),
    createCall('isIn', ['1', '2']),
    createCall('isLength', lengthOptions),
  ],
  number: [
    createCall('toFloat'),
    createCall('isNumeric'),
    createCall('isDecimal'),
    createCall('isDivisibleBy', 2),
  ],
  boolean: [
    createCall('toBoolean'),
    createCall('default', false),
    createCall('isIn', ['true']),
    createCall('equals', 'false'),
  ],
};

const CONTROL_FLOW_CALLS = [
  OPTIONAL_CALL,
  createCall('bail'),
  createCall(
    'if',
    fc.boolean().map((result) => () => result),
  ),
  createCall('custom', () => true),
  createCall('customSanitizer', (value) => value),
  createCall('exists', fc.constantFrom({ checkFalsy: true }, { checkNull: true })),
];

const TYPE_VALIDATORS = {
  string: 'isString',
  integer: 'isInt',
  number: 'isFloat',
  boolean: 'isBoolean',
};

/** Field paths, each with a function that builds a body with a value at that path. */
const LAYOUTS = [
  { path: 'a', wrap: (a) => ({ a }) },
  { path: 'a.b', wrap: (b) => ({ a: { b } }) },
  { path: 'a.*.b', wrap: (b) => ({ a: [{ b }] }) },
];

function createRouteArbitrary(createCalls) {
  return fc.constantFrom(...Object.keys(TYPE_VALIDATORS)).chain((type) =>
    fc.record({
      type: fc.constant(type),
      layout: fc.constantFrom(...LAYOUTS),
      chains: fc.array(createCalls(type), { minLength: 1, maxLength: 2 }),
    }),
  );
}

describe.each(EXPRESS_VALIDATOR)(
  '%s against its derived schema',
  (_, { body, validationResult }) => {
    function buildRoute({ type, layout, chains: [first, ...others] }) {
      const callLists = [[[TYPE_VALIDATORS[type]], ...first], ...others];
      const middleware = callLists.map((calls) => applyCalls(body(layout.path), calls));
      return { middleware, schema: deriveRouteInput({ middleware }).schema };
    }

    async function runChains(middleware, requestBody) {
      const req = { body: JSON.parse(JSON.stringify(requestBody)) };
      for (const chain of middleware) await chain.run(req);
      return {
        valid: validationResult(req).isEmpty(),
        unchanged: isDeepStrictEqual(req.body, requestBody),
      };
    }

    const createBodies = (layout, values) =>
      values.map((value) => JSON.parse(JSON.stringify(layout.wrap(value))));

    it('accepts every value that the chains accept unchanged', async () => {
      const createAnyCalls = (type) => {
        const rules = fc
          .oneof(...KEYWORD_CALLS[type], ...OTHER_CALLS[type], ...CONTROL_FLOW_CALLS)
          .map((call) => [call]);
        return fc
          .array(fc.oneof(rules, rules, rules, negateCall(fc.oneof(...KEYWORD_CALLS[type]))), {
            maxLength: 4,
          })
          .map((calls) => calls.flat());
      };
      const property = fc.asyncProperty(createRouteArbitrary(createAnyCalls), async (route) => {
        const { middleware, schema } = buildRoute(route);
        expectPortableSchema(toClientSchema(schema));
        for (const requestBody of [
          {},
          ...createBodies(route.layout, [undefined, ...BOUNDARY_VALUES[route.type]]),
        ]) {
          if (acceptsUnchanged(schema, requestBody)) continue;
          expect([requestBody, await runChains(middleware, requestBody)]).not.toEqual([
            requestBody,
            { valid: true, unchanged: true },
          ]);
        }
      });
      await fc.assert(property, PROPERTY_OPTIONS);
    });

    it('gives the same result as the library for rules that have an equivalent keyword', async () => {
      const createKeywordCalls = (type) =>
        createCallSequence([...KEYWORD_CALLS[type], OPTIONAL_CALL]);
      const property = fc.asyncProperty(createRouteArbitrary(createKeywordCalls), async (route) => {
        const { middleware, schema } = buildRoute(route);
        const values = route.type === 'string' ? UNAMBIGUOUS_STRINGS : BOUNDARY_VALUES[route.type];
        const results = [];
        for (const requestBody of createBodies(route.layout, [undefined, ...values])) {
          results.push([
            requestBody,
            (await runChains(middleware, requestBody)).valid,
            checkArguments(schema, requestBody).ok,
          ]);
        }
        // Skips contradictory rules, which accept no value.
        fc.pre(
          results
            .slice(1)
            .some(
              ([requestBody, valid]) => valid && !/""|:0|false/.test(JSON.stringify(requestBody)),
            ),
        );
        expect(results.filter(([, valid, ok]) => valid !== ok)).toEqual([]);
      });
      await fc.assert(property, PROPERTY_OPTIONS);
    });
  },
);
