// Converts one decorator of class-validator to keywords or a description.
import { isRecord } from '../../../json';
import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema } from '../../types';
import {
  createDescription,
  describeCustomCheck,
  describeNamedCheck,
  formatValues,
  isPrintableArgument,
} from '../descriptions';
import { convertValidator } from '../express-validator/rules';
import { createEnumSchema, isJsonValue } from '../values';
import type { ValidationRule } from './internals';

type RuleConverter = (...constraints: never[]) => JsonSchema;

const DATE_SCHEMA = { type: 'string', format: 'date-time' };

/** The rules that require a string and pass it to the function of validator.js with that name. */
const STRING_RULE_NAMES = new Set(
  `contains notContains matches isAlpha isAlphanumeric isAscii isBase32 isBase58 isBase64 isBIC
  isBooleanString isBtcAddress isByteLength isCreditCard isCurrency isDataURI isDecimal isEAN isEmail
  isEthereumAddress IsFirebasePushId isFqdn isFullWidth isHalfWidth isHash isHexadecimal isHexColor
  isHSL isIBAN isIdentityCard isIsbn isIsin isISO31661Alpha2 isISO31661Alpha3 isISO31661Numeric
  isISO4217CurrencyCode isISO6391 isISRC isISSN isJwt isLatLong isLocale isLowercase isMacAddress
  isMagnetURI isMilitaryTime isMimeType isMobilePhone isMongoId isMultibyte isOctal isPassportNumber
  isPhoneNumber isPort isPostalCode isRFC3339 isRgbColor isSemVer isStrongPassword isSurrogatePair
  isTaxId isTimeZone isUppercase isVariableWidth`.split(/\s+/),
);

/** The built-in rules that accept `undefined`. Every other one makes its property required. */
const ABSENCE_ACCEPTING_NAMES = new Set<unknown>(['isEmpty', 'isNotIn', 'notEquals']);

/** express-validator calls the same functions of validator.js, so its conversion applies. */
function convertStringRule(name: string, ...options: readonly unknown[]): JsonSchema {
  const step = { kind: 'validator', name, options, negated: false, stringifies: true } as const;
  return { type: 'string', ...convertValidator(step, 'string') };
}

function createStringConverter(name: string): RuleConverter {
  return (...options: unknown[]) => convertStringRule(name, ...options);
}

/** A schema that accepts `values`, or describes them if they are compared by identity. */
function convertValues(values: unknown): JsonSchema {
  const isScalar = (value: unknown): boolean => isJsonValue(value) && Object(value) !== value;
  if (!Array.isArray(values)) return describeCustomCheck();
  const presentValues = values.filter((value) => value !== undefined);
  return presentValues.every(isScalar) ? createEnumSchema(presentValues) : describeCustomCheck();
}

/** A schema for the values of a TypeScript enum, without the reverse mappings of its numeric members. */
export function convertEnumObject(enumObject: object): JsonSchema {
  const members = enumObject as Record<string, unknown>;
  const values = Object.entries(members)
    .filter(([key, value]) => typeof value !== 'string' || members[value] !== Number(key))
    .map(([, value]) => value);
  return convertValues(values);
}

function describeDateLimit(prefix: string): RuleConverter {
  return (limit: unknown) => ({
    ...DATE_SCHEMA,
    ...(typeof limit === 'function'
      ? describeCustomCheck()
      : createDescription(`${prefix} ${formatValues([limit])}`)),
  });
}

function describeItems(prefix: string): RuleConverter {
  return (values: unknown[]) => ({
    type: 'array',
    ...createDescription(`${prefix} ${formatValues(values)}`),
  });
}

const RULE_CONVERTERS = new Map<unknown, RuleConverter>(
  Object.entries({
    isDefined: () => ({}),
    isNotEmpty: () => ({}),
    isEmpty: () => createDescription('Must be empty or left out'),
    equals: (value: unknown) => convertValues([value]),
    notEquals: (value: unknown) => createDescription(`Must not be ${formatValues([value])}`),
    isIn: convertValues,
    isNotIn: (values: unknown[]) => createDescription(`Must not be ${formatValues(values)}`),
    isEnum: convertEnumObject,

    isString: () => ({ type: 'string' }),
    isBoolean: () => ({ type: 'boolean' }),
    isObject: () => ({ type: 'object' }),
    isNotEmptyObject: () => ({ type: 'object', minProperties: 1 }),
    isDate: () => DATE_SCHEMA,
    minDate: describeDateLimit('Not before'),
    maxDate: describeDateLimit('Not after'),

    isInt: () => ({ type: 'integer' }),
    isNumber: (options: unknown) => ({
      type: 'number',
      ...(isRecord(options) &&
        typeof options.maxDecimalPlaces === 'number' &&
        createDescription(`At most ${options.maxDecimalPlaces} decimal places`)),
    }),
    min: (minimum: number) => ({ type: 'number', ...(Number.isFinite(minimum) && { minimum }) }),
    max: (maximum: number) => ({ type: 'number', ...(Number.isFinite(maximum) && { maximum }) }),
    isPositive: () => ({ type: 'number', exclusiveMinimum: 0 }),
    isNegative: () => ({ type: 'number', exclusiveMaximum: 0 }),
    isDivisibleBy: (divisor: number) => ({
      type: 'number',
      ...createDescription(`A multiple of ${divisor}`),
    }),
    isLatitude: () => ({ type: ['number', 'string'], ...createDescription('A latitude') }),
    isLongitude: () => ({ type: ['number', 'string'], ...createDescription('A longitude') }),

    isArray: () => ({ type: 'array' }),
    arrayNotEmpty: () => ({ type: 'array', minItems: 1 }),
    arrayMinSize: (minItems: number) => ({ type: 'array', minItems }),
    arrayMaxSize: (maxItems: number) => ({ type: 'array', maxItems }),
    // The library compares items by identity or by a function, whereas `uniqueItems` compares deeply.
    arrayUnique: () => ({ type: 'array', ...createDescription('Items must be distinct') }),
    arrayContains: describeItems('Must contain'),
    arrayNotContains: describeItems('Must not contain'),

    minLength: (min: number) => convertStringRule('isLength', { min }),
    maxLength: (max: number) => convertStringRule('isLength', { max }),
    isLength: (min: number, max: number) => convertStringRule('isLength', { min, max }),
    isUuid: createStringConverter('isUUID'),
    isUrl: createStringConverter('isURL'),
    isIp: createStringConverter('isIP'),
    isJson: createStringConverter('isJSON'),
    isIso8601: createStringConverter('isISO8601'),
    isDateString: createStringConverter('isISO8601'),
    isNumberString: createStringConverter('isNumeric'),
  }),
);

/** Whether `rule` is certain to reject a property that is absent. */
export function rejectsAbsence({ name = '', constraints = [] }: ValidationRule): boolean {
  if (name === 'equals' || name === 'isIn') return !constraints.flat().includes(undefined);
  const isBuiltIn = RULE_CONVERTERS.has(name) || STRING_RULE_NAMES.has(name);
  return isBuiltIn && !ABSENCE_ACCEPTING_NAMES.has(name);
}

function convertRule({ name, constraints = [], constraintCls }: ValidationRule): JsonSchema {
  const converter = RULE_CONVERTERS.get(name);
  if (converter) return converter(...(constraints as never[]));
  if (!name) return describeCustomCheck(constraintCls);
  if (STRING_RULE_NAMES.has(name)) return convertStringRule(name, ...constraints);
  return describeNamedCheck(name, formatValues(constraints.filter(isPrintableArgument)));
}

/** Adds `rules` to `baseSchema`. */
export function applyRules(baseSchema: JsonSchema, rules: readonly ValidationRule[]): JsonSchema {
  const schema = rules.map(convertRule).reduce(intersectSchemas, baseSchema);
  const rejectsEmptyString = rules.some(({ name }) => name === 'isNotEmpty');
  return rejectsEmptyString && (schema.type ?? 'string') === 'string'
    ? intersectSchemas(schema, { minLength: 1 })
    : schema;
}
