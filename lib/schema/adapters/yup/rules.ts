// Converts yup's tests and value lists to keywords or descriptions.
import { types } from 'node:util';
import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema } from '../../types';
import { createMinLengthSchema, createPatternSchema } from '../constraints';
import {
  appendSentence,
  createDescription,
  describeCustomCheck,
  describeNamedCheck,
  formatValues,
} from '../descriptions';
import { addAllowedValues, createEnumSchema, isJsonValue } from '../values';
import { acceptsEmptyString, getAllowedValues, getTests, isYupReference } from './internals';
import type { YupNode, YupTest } from './internals';

/** By type, then by the name of the test's parameter. */
const LIMIT_CONVERTERS: Record<string, Record<string, (limit: number) => JsonSchema>> = {
  string: {
    min: createMinLengthSchema,
    max: (maxLength) => ({ maxLength }),
    length: (length) => ({ ...createMinLengthSchema(length), maxLength: length }),
  },
  number: {
    min: (minimum) => ({ minimum }),
    max: (maximum) => ({ maximum }),
    more: (exclusiveMinimum) => ({ exclusiveMinimum }),
    less: (exclusiveMaximum) => ({ exclusiveMaximum }),
  },
  array: {
    min: (minItems) => ({ minItems }),
    max: (maxItems) => ({ maxItems }),
    length: (length) => ({ minItems: length, maxItems: length }),
  },
};

const LIMIT_PREFIXES: Record<string, string> = {
  min: 'At least',
  max: 'At most',
  more: 'Greater than',
  less: 'Less than',
  length: 'Exactly',
};

const FORMATS = new Map([
  ['email', 'email'],
  ['uuid', 'uuid'],
  ['url', 'uri'],
  ['datetime', 'date-time'],
]);

/** By type and test name. A converter returns undefined if no keyword is equivalent. */
const TEST_CONVERTERS: Record<string, (params: YupTest['params']) => JsonSchema | undefined> = {
  'string required': () => ({ minLength: 1 }),
  'string trim': () => ({}),
  'string string_case': () => ({}),
  'string datetime_offset': (params) => (params?.allowOffset ? {} : createDescription('In UTC')),
  'string datetime_precision': (params) =>
    params?.precision === undefined
      ? {}
      : createDescription(`With ${formatValues([params.precision])} digits after the seconds`),
  'number integer': () => ({ type: 'integer' }),
  'boolean is-value': (params) => createEnumSchema([params?.value === 'true']),
  'object noUnknown': () => ({}),
  'object exact': () => ({}),
};

function formatOperand(value: unknown): string {
  return isYupReference(value) ? `the value of "${value.key}"` : formatValues([value]);
}

function convertLimit({ name = '', params = {} }: YupTest, type: string): JsonSchema | undefined {
  const [parameter = '', limit] = Object.entries(params)[0] ?? [];
  const prefix = LIMIT_PREFIXES[parameter];
  if (!prefix || !Object.hasOwn(LIMIT_PREFIXES, name)) return undefined;
  if (limit === Infinity || limit === -Infinity) return {};
  const convert = LIMIT_CONVERTERS[type]?.[parameter];
  if (convert && typeof limit === 'number') return convert(limit);
  const unit = type === 'string' || type === 'array' ? ' in length' : '';
  return createDescription(`${prefix} ${formatOperand(limit)}${unit}`);
}

function convertTest(test: YupTest, type: string): JsonSchema {
  const { name, params } = test;
  if (type === 'string' && types.isRegExp(params?.regex)) {
    const format = FORMATS.get(name ?? '');
    return format ? { format } : createPatternSchema(params.regex);
  }
  return (
    convertLimit(test, type) ??
    TEST_CONVERTERS[`${type} ${name}`]?.(params) ??
    (name ? describeNamedCheck(name) : describeCustomCheck(test.test))
  );
}

/** `email()`, `url()` and `datetime()` accept `''`, unless another test rejects it. */
function needsEmptyString(schema: JsonSchema, tests: readonly YupTest[]): boolean {
  const patternTests = tests.filter(({ params }) => types.isRegExp(params?.regex));
  if (schema.minLength || !patternTests.every(acceptsEmptyString)) return false;
  const matchesEmpty = ({ params }: YupTest): boolean => ''.search(params?.regex as RegExp) === 0;
  return !patternTests.every(matchesEmpty);
}

/** Adds the tests of `node`, and its `oneOf()` and `notOneOf()`, to `baseSchema`. */
export function applyTests(baseSchema: JsonSchema, node: YupNode): JsonSchema {
  const tests = getTests(node);
  let schema = tests
    .map((test) => convertTest(test, node.type))
    .reduce(intersectSchemas, baseSchema);
  const forbiddenValues = [...node._blacklist];
  if (forbiddenValues.length > 0) {
    schema = appendSentence(schema, `Must not be ${forbiddenValues.map(formatOperand).join(', ')}`);
  }
  const allowedValues = getAllowedValues(node)?.filter((value) => value != null);
  if (allowedValues?.every(isJsonValue)) {
    schema = intersectSchemas(schema, createEnumSchema(allowedValues));
  } else if (allowedValues) {
    schema = appendSentence(schema, `One of ${allowedValues.map(formatOperand).join(', ')}`);
  }
  const allowsEmpty = needsEmptyString(schema, tests) && (allowedValues?.includes('') ?? true);
  return allowsEmpty ? addAllowedValues(schema, ['']) : schema;
}
