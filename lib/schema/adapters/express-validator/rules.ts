// Converts one validator of a chain to keywords or a description.
import { isRecord } from '../../../json';
import { intersectSchemas } from '../../json-schema/intersect';
import { LENIENT_LENGTH } from '../../json-schema/keywords';
import type { JsonSchema } from '../../types';
import { createPatternSchema } from '../constraints';
import {
  createDescription,
  describeCustomCheck,
  describeNamedCheck,
  formatValues,
  isPrintableArgument,
} from '../descriptions';
import { createEnumSchema, isJsonValue } from '../values';
import { getStepOptions, type InferredType } from './analyze-chain';
import { probeArrayBounds, type ChainStep } from './internals';

/** Returns undefined if no keyword is equivalent to `step` for a field of that `type`. */
type RuleConverter = (step: ChainStep, type: InferredType | undefined) => JsonSchema | undefined;

const RANGE_KEYWORDS = {
  min: 'minimum',
  max: 'maximum',
  gt: 'exclusiveMinimum',
  lt: 'exclusiveMaximum',
};

const LENGTH_KEYWORDS = { min: 'minLength', max: 'maxLength' };

const STRONG_PASSWORD_DEFAULTS = {
  minLength: 8,
  minLowercase: 1,
  minUppercase: 1,
  minNumbers: 1,
  minSymbols: 1,
};

function convertLimits(
  options: Record<string, unknown>,
  keywordsByOption: Record<string, string>,
): JsonSchema {
  const schema: JsonSchema = {};
  for (const [option, keyword] of Object.entries(keywordsByOption)) {
    const limit = Number(options[option] ?? NaN);
    if (Number.isFinite(limit)) schema[keyword] = limit;
  }
  return schema;
}

const convertRange: RuleConverter = (step, type) =>
  type === 'integer' || type === 'number'
    ? convertLimits(getStepOptions(step), RANGE_KEYWORDS)
    : undefined;

function restrictToStrings(convert: (step: ChainStep) => JsonSchema | undefined): RuleConverter {
  return (step, type) => (type === 'string' || type === 'numeric' ? convert(step) : undefined);
}

/** With any of `wideningOptions`, the validator accepts more than `format` does. */
function createFormatConverter(format: string, ...wideningOptions: string[]): RuleConverter {
  return restrictToStrings((step) =>
    wideningOptions.some((option) => getStepOptions(step)[option]) ? undefined : { format },
  );
}

/** `pattern` is equivalent only for the default locale, with no ignored characters. */
function createAsciiConverter(pattern: string): RuleConverter {
  return restrictToStrings(({ options: [locale = 'en-US', options] }) =>
    locale === 'en-US' && !(isRecord(options) && options.ignore) ? { pattern } : undefined,
  );
}

function convertLength({ options: [first, second] }: ChainStep): JsonSchema | undefined {
  const options = isRecord(first) ? first : { min: first, max: second };
  const schema = convertLimits(options, LENGTH_KEYWORDS);
  if (!Object.values(schema).every((limit) => Number.isInteger(limit) && Number(limit) >= 0)) {
    return undefined;
  }
  if (schema.minLength === 0) delete schema.minLength;
  if ('maxLength' in schema) schema[LENIENT_LENGTH] = true;
  const { discreteLengths } = options;
  if (!Array.isArray(discreteLengths)) return schema;
  return intersectSchemas(schema, createDescription(`Length: ${formatValues(discreteLengths)}`));
}

/** The library compares `values` as strings, so each is cast to the `type` of the field. */
function castEnumValues(values: unknown[], type: InferredType | undefined): unknown[] {
  const strings = values.map((value) => String((value as string | null) ?? ''));
  if (type === 'string') return strings;
  if (type === 'boolean') return [true, false].filter((value) => strings.includes(String(value)));
  if (type === 'array' || type === 'object') return [];
  if (type === 'enum' || !type) {
    return (values.some((value) => value == null) ? [...values, ''] : values).filter(isJsonValue);
  }
  const numbers = strings
    .map(Number)
    .filter((number, index) => isJsonValue(number) && String(number) === strings[index]);
  return type === 'numeric' ? [...numbers, ...strings] : numbers;
}

function convertEnum(argument: unknown, type: InferredType | undefined): JsonSchema | undefined {
  const values: unknown = isRecord(argument) ? Object.keys(argument) : argument;
  if (!Array.isArray(values) || values.some((value) => typeof value === 'object' && value)) {
    return undefined;
  }
  const enumValues = castEnumValues(values, type);
  return enumValues.length > 0 ? createEnumSchema(enumValues) : undefined;
}

function convertMatches({ options: [pattern, flags], negated }: ChainStep): JsonSchema {
  const regExp =
    typeof pattern === 'string'
      ? { source: pattern, flags: typeof flags === 'string' ? flags : '' }
      : (pattern as RegExp);
  return createPatternSchema(regExp, negated);
}

/** States the thresholds, which a model cannot derive from the validator's name. */
function describeStrongPassword(step: ChainStep): JsonSchema | undefined {
  const options: Record<string, unknown> = { ...STRONG_PASSWORD_DEFAULTS, ...getStepOptions(step) };
  if (options.returnScore) return undefined;
  const thresholds = Object.keys(STRONG_PASSWORD_DEFAULTS)
    .filter((key) => Number(options[key]) > 0)
    .map((key) => `${key.slice('min'.length).toLowerCase()} ${Number(options[key])}`);
  return createDescription(`A password with at least: ${thresholds.join(', ')}`);
}

const RULE_CONVERTERS: Record<string, RuleConverter> = {
  // `type` and `required` already express these four.
  exists: () => ({}),
  isString: () => ({}),
  isObject: () => ({}),
  isStrictBoolean: () => ({}),
  isTruthy: (_, type) =>
    type === 'string' ? { minLength: 1 } : createDescription('Must not be empty or 0'),
  isArray: probeArrayBounds,
  isBoolean: (_, type) => (type === 'boolean' ? {} : undefined),
  isInt: (step, type) =>
    type === 'numeric'
      ? { type: ['integer', 'string'], pattern: '^[+-]?[0-9]+$', ...convertRange(step, 'integer') }
      : convertRange(step, type),
  isFloat: convertRange,
  isPort: (_, type) => (type === 'integer' ? { minimum: 0, maximum: 65535 } : undefined),
  isNumeric: (step, type) => {
    if (type === 'integer') return {};
    const isText = (type === 'string' || type === 'numeric') && !getStepOptions(step).locale;
    return isText ? { pattern: '^[+-]?([0-9]*\\.)?[0-9]+$' } : undefined;
  },
  isLength: restrictToStrings(convertLength),
  isIn: ({ options }, type) => convertEnum(options[0], type),
  equals: ({ options }, type) => convertEnum([options[0]], type),
  matches: restrictToStrings(convertMatches),
  isEmail: createFormatConverter('email', 'allow_display_name', 'require_display_name'),
  isUUID: createFormatConverter('uuid'),
  isURL: restrictToStrings((step) => {
    const { require_tld: requiresTld, require_host: requiresHost } = getStepOptions(step);
    return requiresTld === false || requiresHost === false ? undefined : { format: 'uri' };
  }),
  isISO8601: createFormatConverter('date-time'),
  isRFC3339: createFormatConverter('date-time'),
  isDate: restrictToStrings(({ options: [first] }) => {
    const { format = 'YYYY-MM-DD', delimiters } = isRecord(first) ? first : { format: first };
    const acceptsIsoDate = /^YYYY[-/]MM[-/]DD$/.test(String(format)) && !delimiters;
    return acceptsIsoDate ? { format: 'date' } : undefined;
  }),
  isIP: restrictToStrings(({ options: [first] }) => {
    const version = Number(isRecord(first) ? first.version : first);
    return version === 4 || version === 6 ? { format: `ipv${version}` } : undefined;
  }),
  isStrongPassword: restrictToStrings(describeStrongPassword),
  isEmpty: () => createDescription('Must be empty or left out'),
  isJSON: restrictToStrings(() => ({
    contentMediaType: 'application/json',
    ...createDescription('JSON, as a string'),
  })),
  isMongoId: restrictToStrings(() => ({ pattern: '^(0[xXhH][0-9a-fA-F]{22}|[0-9a-fA-F]{24})$' })),
  isAlpha: createAsciiConverter('^[A-Za-z]+$'),
  isAlphanumeric: createAsciiConverter('^[0-9A-Za-z]+$'),
};

/** The fallback for any validator, including those that later versions of validator.js add. */
function describeStep(step: ChainStep): JsonSchema {
  const { name, negated } = step;
  if (name === 'custom') {
    return typeof step.message === 'string' ? {} : describeCustomCheck(step.custom);
  }
  if (name === 'exists') return createDescription('Must be left out');
  if (name === 'matches') {
    const schema = convertMatches(step);
    return schema.pattern ? createDescription(`Must match /${schema.pattern as string}/`) : schema;
  }
  const printableArguments = step.options.filter(isPrintableArgument);
  if (name === 'isIn') {
    const values = formatValues(printableArguments.flat());
    return createDescription(`Must ${negated ? 'not ' : ''}be one of ${values}`);
  }
  const checkName = name.replace(/^is(?=[A-Z])/, '');
  return describeNamedCheck(checkName, formatValues(printableArguments), negated);
}

function convertNotEmpty(step: ChainStep, type: InferredType | undefined): JsonSchema {
  if (type !== undefined && type !== 'string') return {};
  return getStepOptions(step).ignore_whitespace
    ? { minLength: 1, pattern: '\\S' }
    : { minLength: 1 };
}

/** The constraints that the validator `step` puts on a field of the given `type`. */
export function convertValidator(step: ChainStep, type: InferredType | undefined): JsonSchema {
  if (!step.negated) return RULE_CONVERTERS[step.name]?.(step, type) ?? describeStep(step);
  return step.name === 'isEmpty' ? convertNotEmpty(step, type) : describeStep(step);
}
