// Converts Joi's rules, value lists and cross-field conditions to keywords or descriptions.
import { isRecord } from '../../../json';
import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema } from '../../types';
import { createMinLengthSchema, createMultipleOfSchema, createPatternSchema } from '../constraints';
import {
  appendSentence,
  createDescription,
  describeCustomCheck,
  describeNamedCheck,
  formatValues,
  isPrintableArgument,
} from '../descriptions';
import { addAllowedValues, createEnumSchema, isJsonValue } from '../values';
import { getLiterals, isReference } from './internals';
import type { JoiBranch, JoiDependency, JoiRule, JoiSchema, JoiValueSet } from './internals';

type RuleArguments = Readonly<Record<string, unknown>>;

/** By rule name. A converter returns undefined if no keyword is equivalent for these arguments. */
type RuleConverters = Record<
  string,
  (args: RuleArguments, node: JoiSchema) => JsonSchema | undefined
>;

function hasOption({ options }: RuleArguments, name: string): boolean {
  return isRecord(options) && Boolean(options[name]);
}

function createSizeConverters(minKeyword: string, maxKeyword: string): RuleConverters {
  return {
    min: ({ limit }) => ({ [minKeyword]: limit }),
    max: ({ limit }) => ({ [maxKeyword]: limit }),
    length: ({ limit }) => ({ [minKeyword]: limit, [maxKeyword]: limit }),
  };
}

const STRING_CONVERTERS: RuleConverters = {
  min: ({ limit, encoding }) => (encoding ? undefined : createMinLengthSchema(limit as number)),
  max: ({ limit, encoding }, { _flags }) =>
    encoding || _flags.truncate ? undefined : { maxLength: limit },
  length: ({ limit, encoding }) =>
    encoding ? undefined : { ...createMinLengthSchema(limit as number), maxLength: limit },
  pattern: (args) => createPatternSchema(args.regex as RegExp, hasOption(args, 'invert')),
  email: (args) => (hasOption(args, 'multiple') ? undefined : { format: 'email' }),
  guid: () => ({ format: 'uuid' }),
  uri: (args) =>
    hasOption(args, 'allowRelative') || hasOption(args, 'relativeOnly')
      ? undefined
      : { format: 'uri' },
  isoDate: () => ({ format: 'date-time' }),
  alphanum: () => ({ pattern: '^[a-zA-Z0-9]+$' }),
  token: () => ({ pattern: '^\\w+$' }),
  hex: (args) => (hasOption(args, 'prefix') ? undefined : { pattern: '^[a-fA-F0-9]+$' }),
  case: ({ direction }) => createDescription(`In ${String(direction)} case`),
  trim: () => ({}),
  normalize: () => ({}),
};

const NUMBER_CONVERTERS: RuleConverters = {
  integer: () => ({ type: 'integer' }),
  min: ({ limit }) => ({ minimum: limit }),
  max: ({ limit }) => ({ maximum: limit }),
  greater: ({ limit }) => ({ exclusiveMinimum: limit }),
  less: ({ limit }) => ({ exclusiveMaximum: limit }),
  sign: ({ sign }) => (sign === 'positive' ? { exclusiveMinimum: 0 } : { exclusiveMaximum: 0 }),
  port: () => ({ type: 'integer', minimum: 0, maximum: 65535 }),
  multiple: ({ base }, { _rules }) => {
    const isInteger = _rules.some(({ name }) => name === 'integer');
    return createMultipleOfSchema(base, isInteger);
  },
  precision: ({ limit }) => createDescription(`At most ${String(limit)} decimal places`),
};

const CONVERTERS_BY_TYPE: Record<string, RuleConverters> = {
  string: STRING_CONVERTERS,
  number: NUMBER_CONVERTERS,
  object: createSizeConverters('minProperties', 'maxProperties'),
  array: {
    ...createSizeConverters('minItems', 'maxItems'),
    items: () => ({}),
    sparse: () => ({}),
    unique: ({ comparator }) =>
      comparator ? createDescription('Items must be distinct') : { uniqueItems: true },
  },
};

const COMPARISON_PREFIXES: Record<string, string> = {
  min: 'At least',
  max: 'At most',
  greater: 'Greater than',
  less: 'Less than',
  length: 'Exactly',
};

const DATE_COMPARISON_PREFIXES: Record<string, string> = {
  min: 'Not before',
  max: 'Not after',
  greater: 'After',
  less: 'Before',
};

const DEPENDENCY_FORMATTERS: Record<string, (peers: string, key: string) => string> = {
  and: (peers) => `Give all of ${peers}, or none`,
  nand: (peers) => `Do not give all of ${peers} together`,
  or: (peers) => `Give at least one of ${peers}`,
  xor: (peers) => `Give exactly one of ${peers}`,
  oxor: (peers) => `Give at most one of ${peers}`,
  with: (peers, key) => `With "${key}", also give ${peers}`,
  without: (peers, key) => `With "${key}", do not give ${peers}`,
};

/** Returns an empty string for an argument that has no useful text, such as a function. */
function formatArgument(value: unknown): string {
  if (isReference(value)) return value.key ? `the value of "${value.key}"` : 'a computed value';
  const isDate = isRecord(value) && typeof value.toISOString === 'function';
  return isDate || isPrintableArgument(value) ? formatValues([value]) : '';
}

function describeRule({ name, args = {} }: JoiRule, { type }: JoiSchema): JsonSchema {
  if (name === 'custom') {
    return typeof args.description === 'string'
      ? createDescription(args.description)
      : describeCustomCheck(args.method);
  }
  const prefix = (type === 'date' ? DATE_COMPARISON_PREFIXES : COMPARISON_PREFIXES)[name];
  if (prefix) {
    const unit = args.encoding || type === 'binary' ? ' bytes' : '';
    const limit = formatArgument(args.limit ?? args.date);
    return createDescription(`${prefix} ${limit}${unit}${type === 'string' ? ' in length' : ''}`);
  }
  const formattedArguments = Object.values(args).map(formatArgument).filter(Boolean);
  return describeNamedCheck(name, formattedArguments.join(', '));
}

/** Adds the rules of `node` to `baseSchema`. */
export function applyRules(baseSchema: JsonSchema, node: JoiSchema): JsonSchema {
  let schema = baseSchema;
  for (const rule of node._rules) {
    const { name, args = {} } = rule;
    const isUnbounded = args.limit === Infinity || args.limit === -Infinity;
    if (rule.warn || name === 'warning' || isUnbounded) continue;
    const isDynamic = isReference(args.limit ?? args.base);
    const keywords = isDynamic ? undefined : CONVERTERS_BY_TYPE[node.type]?.[name]?.(args, node);
    schema = intersectSchemas(schema, keywords ?? describeRule(rule, node));
  }
  if (schema.format && schema.minLength === 1) {
    // Redundant, since no format accepts an empty string.
    const { minLength: _, ...rest } = schema;
    schema = rest;
  }
  return node.$_terms.externals?.length ? intersectSchemas(schema, describeCustomCheck()) : schema;
}

function formatValueSet(valueSet: JoiValueSet): string {
  const references = [...valueSet._refs].map(
    ({ key }) => `the value of "${key ?? 'another field'}"`,
  );
  return [formatValues(getLiterals(valueSet)), ...references].filter(Boolean).join(', ');
}

/** Applies `valid()` and `allow()`. References, dates and case-insensitive strings cannot be an `enum`. */
function applyValidValues(schema: JsonSchema, valids: JoiValueSet, node: JoiSchema): JsonSchema {
  const { only, insensitive } = node._flags;
  const literals = getLiterals(valids);
  const hasReferences = valids._refs.size > 0;
  const ignoresCase = insensitive && literals.some((value) => typeof value === 'string' && value);
  if (!hasReferences && !ignoresCase && literals.every(isJsonValue)) {
    return only ? createEnumSchema(literals) : addAllowedValues(schema, literals);
  }
  const typeSchema =
    schema.type === undefined || hasReferences
      ? {}
      : addAllowedValues({ type: schema.type }, literals.filter(isJsonValue));
  const exclusivePrefix = literals.length + valids._refs.size > 1 ? 'One of' : 'Must be';
  const prefix = only ? exclusivePrefix : 'May also be';
  const suffix = insensitive ? ', in any letter case' : '';
  return appendSentence(typeSchema, `${prefix} ${formatValueSet(valids)}${suffix}`);
}

/** Applies `valid()`, `allow()`, `invalid()` and `empty()`, which take precedence over every rule. */
export function applyValueSets(
  baseSchema: JsonSchema,
  node: JoiSchema,
  required: boolean,
): JsonSchema {
  const { _valids: valids, _invalids: invalids, _flags: flags } = node;
  let schema = valids ? applyValidValues(baseSchema, valids, node) : baseSchema;
  if (invalids && !flags.only) {
    schema = appendSentence(schema, `Must not be ${formatValueSet(invalids)}`);
  }
  if (!flags.empty || required) return schema;
  return addAllowedValues(schema, getLiterals(flags.empty._valids).filter(isJsonValue));
}

/** Describes a `when()` condition. */
export function describeCondition({ ref, is, then }: JoiBranch): string {
  if (!ref?.key) return 'The rules depend on a condition';
  const values = is?._flags.only ? getLiterals(is._valids) : [];
  const presence = then?._flags.presence;
  if (values.length === 0 || !presence) return `The rules depend on "${ref.key}"`;
  return `When "${ref.key}" is ${formatValues(values)}, this is ${presence}`;
}

/** Describes each of an object's `dependencies` that constrains the field `fieldName`. */
export function describeDependencies(
  dependencies: readonly JoiDependency[],
  fieldName: string,
): string[] {
  return dependencies
    .filter(({ key, paths }) => (key?.key ? key.key === fieldName : paths.includes(fieldName)))
    .map(({ rel, key, paths }) => {
      const peers = formatValues(paths);
      return DEPENDENCY_FORMATTERS[rel]?.(peers, key?.key ?? '') ?? `${rel}: ${peers}`;
    });
}
