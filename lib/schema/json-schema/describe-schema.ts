import { isRecord } from '../../json';
import { quoteText, truncateText } from '../../text';
import type { JsonSchema } from '../types';
import {
  isNeverSchema,
  toSchemaObject,
  toSchemaList,
  getProperties,
  getRequiredNames,
  getUnions,
} from './keywords';
import { getAllowedValues, flattenAllOf, getDeclaredTypes } from './structure';

/** The description of a schema without constraints. */
export const ANY_VALUE = 'any value';

const MAX_VALUE_LENGTH = 100;
const MAX_LISTED_VALUES = 30;
const MAX_DEPTH = 3;

interface DescriptionLimits {
  readonly valueCount: number;
  readonly patternLength: number;
  readonly totalLength: number;
}

/** An error message only reminds the model of the listed schema. */
const MESSAGE_LIMITS = { valueCount: MAX_LISTED_VALUES, patternLength: 200, totalLength: 600 };
/** A listed description is the only statement of a rule that has no keyword. */
const LISTING_LIMITS = { valueCount: 1000, patternLength: 2000, totalLength: 8000 };

const TYPE_DESCRIPTIONS: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  integer: 'an integer',
  boolean: 'a boolean',
  object: 'an object',
  array: 'an array',
  null: 'null',
};

const FORMAT_EXAMPLES = new Map([
  ['date', '2030-01-31'],
  ['date-time', '2030-01-31T09:30:00Z'],
  ['time', '09:30:00Z'],
  ['duration', 'P1DT12H'],
  ['email', 'name@example.com'],
  ['uri', 'https://example.com/page'],
]);

/** A type name with its article, such as "an integer". */
export const describeType = (type: string): string => TYPE_DESCRIPTIONS[type] ?? type;

/** A value as truncated JSON, for a message. */
export function quoteValue(value: unknown): string {
  if (typeof value === 'string') return quoteText(value, MAX_VALUE_LENGTH);
  return truncateText(JSON.stringify(value), MAX_VALUE_LENGTH);
}

/** A comma-separated list of quoted values, with a count in place of those beyond the limit. */
export function quoteValues(values: readonly unknown[], maxCount = MAX_LISTED_VALUES): string {
  const list = values.slice(0, maxCount).map(quoteValue).join(', ');
  return values.length > maxCount ? `${list} and ${values.length - maxCount} more` : list;
}

const formatCount = (count: unknown, noun: string): string =>
  `${quoteValue(count)} ${noun}${count === 1 ? '' : 's'}`;

const isConstrained = (schema: unknown): boolean =>
  isRecord(schema) && Object.keys(schema).length > 0;

type DescribeSubschema = (schema: unknown) => string;
type KeywordDescriber = (
  value: unknown,
  schema: JsonSchema,
  describe: DescribeSubschema,
  limits: DescriptionLimits,
) => string | false;

const KEYWORD_DESCRIBERS: Record<string, KeywordDescriber> = {
  minimum: (limit) => limit !== Number.MIN_SAFE_INTEGER && `at least ${quoteValue(limit)}`,
  exclusiveMinimum: (limit) => `greater than ${quoteValue(limit)}`,
  maximum: (limit) => `at most ${quoteValue(limit)}`,
  exclusiveMaximum: (limit) => `less than ${quoteValue(limit)}`,
  multipleOf: (step) => `a multiple of ${quoteValue(step)}`,
  minLength: (limit) => `at least ${formatCount(limit, 'character')} long`,
  maxLength: (limit) => `at most ${formatCount(limit, 'character')} long`,
  format: (name) => {
    const example = FORMAT_EXAMPLES.get(name as string);
    return `in the format ${name as string}${example ? ` (such as ${example})` : ''}`;
  },
  pattern: (pattern, _, __, { patternLength }) =>
    `matching /${truncateText(pattern as string, patternLength)}/`,
  minItems: (limit) => `with at least ${formatCount(limit, 'item')}`,
  maxItems: (limit) => `with at most ${formatCount(limit, 'item')}`,
  uniqueItems: (unique) => unique === true && 'without duplicates',
  prefixItems: (items, _, describe) =>
    `with these items in order: ${toSchemaList(items).map(describe).join('; ')}`,
  items: (items, { prefixItems }, describe) =>
    items === false
      ? 'with no further items'
      : `with each ${prefixItems ? 'further ' : ''}item (${describe(items)})`,
  contains: (item, { minContains = 1, maxContains }, describe) =>
    `with ${quoteValue(minContains)} ${maxContains === undefined ? 'or more' : `to ${quoteValue(maxContains)}`} items that are (${describe(item)})`,
  unevaluatedItems: (items, _, describe) =>
    items === false
      ? 'with no items but those described'
      : isConstrained(items) && `with each other item (${describe(items)})`,
  required: (names, schema) => {
    const others = (names as string[]).filter(
      (name) => !Object.hasOwn(getProperties(schema), name),
    );
    return others.length > 0 && `with ${quoteValues(others)}`;
  },
  properties: (properties, schema, describe) => {
    const fields = Object.entries(properties as JsonSchema).slice(0, MAX_LISTED_VALUES);
    const getOptionalMarker = (name: string): string =>
      getRequiredNames(schema).includes(name) ? '' : '?';
    const list = fields.map(
      ([name, field]) => `${name}${getOptionalMarker(name)}: ${describe(field)}`,
    );
    return list.length > 0 && `with { ${list.join('; ')} }`;
  },
  patternProperties: (patterns, _, describe) =>
    Object.entries(patterns as JsonSchema)
      .map(([pattern, field]) => `with each field named like /${pattern}/ (${describe(field)})`)
      .join(', '),
  additionalProperties: (field, schema, describe, limits) =>
    field === false
      ? (limits === LISTING_LIMITS || 'patternProperties' in schema) && 'with no other fields'
      : isConstrained(field) && `with each other field (${describe(field)})`,
  unevaluatedProperties: (field, _, describe) =>
    field === false
      ? 'with no fields but those described'
      : isConstrained(field) && `with each other field (${describe(field)})`,
  propertyNames: (names, _, describe) => `with each field name (${describe(names)})`,
  minProperties: (limit) => `with at least ${formatCount(limit, 'field')}`,
  maxProperties: (limit) => `with at most ${formatCount(limit, 'field')}`,
  dependentRequired: (rules) =>
    Object.entries(rules as Record<string, string[]>)
      .map(([name, others]) => `with ${quoteValues(others)} whenever it has ${quoteValue(name)}`)
      .join(', '),
  dependentSchemas: (rules, _, describe) =>
    Object.entries(rules as JsonSchema)
      .map(([name, rule]) => `if it has ${quoteValue(name)}, then (${describe(rule)})`)
      .join(', '),
  not: (other, _, describe) => `anything but (${describe(other)})`,
  if: (condition, schema, describe) =>
    `if (${describe(condition)}), then (${describe(schema.then)}), otherwise (${describe(schema.else)})`,
};

function describeKeywords(
  schema: JsonSchema,
  describe: DescribeSubschema,
  limits: DescriptionLimits,
): string[] {
  const phrases: string[] = [];
  for (const [keyword, describeKeyword] of Object.entries(KEYWORD_DESCRIBERS)) {
    const text =
      schema[keyword] !== undefined && describeKeyword(schema[keyword], schema, describe, limits);
    if (text) phrases.push(text);
  }
  for (const branches of getUnions(schema)) {
    const options = branches.slice(0, MAX_LISTED_VALUES).map((branch) => `(${describe(branch)})`);
    phrases.push(`${schema.oneOf ? 'exactly one of' : 'either'} ${options.join(' or ')}`);
  }
  return phrases;
}

/**
 * Describes the values that `schema` accepts, as a phrase that completes "must be".
 *
 * @example
 * describeSchema({ type: 'integer', minimum: 1 }, root); // 'an integer, at least 1'
 */
export function describeSchema(schema: JsonSchema, root: JsonSchema): string {
  return describeAtDepth(schema, root, MESSAGE_LIMITS, 0);
}

/** Like {@link describeSchema}, with the length that a listed description needs. */
export function describeFully(schema: JsonSchema, root: JsonSchema): string {
  return describeAtDepth(schema, root, LISTING_LIMITS, 0);
}

function describeAtDepth(
  schema: JsonSchema,
  root: JsonSchema,
  limits: DescriptionLimits,
  depth: number,
): string {
  const parts = flattenAllOf(schema, root);
  if (parts.some(isNeverSchema)) return 'absent';
  const allowedValues = parts.map(getAllowedValues).find(Boolean);
  if (allowedValues)
    return allowedValues.length === 1
      ? quoteValues(allowedValues)
      : `one of ${quoteValues(allowedValues, limits.valueCount)}`;
  const types = parts.map((part) => getDeclaredTypes(part).map(describeType).join(' or '));
  const describe: DescribeSubschema = (child) =>
    describeAtDepth(toSchemaObject(child), root, limits, depth + 1);
  const phrases =
    depth < MAX_DEPTH ? parts.flatMap((part) => describeKeywords(part, describe, limits)) : [];
  const text = [...new Set([...types, ...phrases])].filter(Boolean).join(', ');
  return truncateText(text || ANY_VALUE, limits.totalLength);
}

/** Appends a period to `text`, unless it ends with punctuation. */
export function toSentence(text: string): string {
  return /[.!?:。]$/.test(text) ? text : `${text}.`;
}

/** Appends the sentence `second` to `first`, unless `first` already contains it. */
export function joinSentences(first: string, second: string): string {
  if (first.includes(second)) return first;
  return first.trim() ? `${toSentence(first.trimEnd())} ${second}` : second;
}

/** A copy of `schema` with `sentence` appended to its description. */
export function appendDescription(schema: JsonSchema, sentence: string): JsonSchema {
  const { description } = schema;
  const existing = typeof description === 'string' ? description : '';
  return { ...schema, description: joinSentences(existing, sentence) };
}
