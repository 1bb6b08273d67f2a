import { isRecord } from '../../json';
import type { JsonSchema } from '../types';

/** A schema in any position: `true` accepts every value and `false` accepts none. */
export type Subschema = JsonSchema | boolean;

/**
 * Internal keyword, never listed, on lengths and patterns derived from a validator library.
 * Libraries count characters differently, so a string is valid if it is under any counting method.
 */
export const LENIENT_LENGTH = 'x-lenient-length';

/** Internal keyword, never listed: which of several accepted types the listed schema shows. */
export const PREFERRED_TYPE = 'x-preferred-type';

/** Internal keyword, never listed: the validator trims a string before it applies the other keywords. */
export const TRIMMED = 'x-trimmed';

/**
 * Internal keyword, never listed: the validator converts the value, or each of its items, with
 * `Boolean()`, which returns `true` for the text "false".
 */
export const BOOLEAN_CAST = 'x-boolean-cast';

interface KeywordDefinition {
  /** How the keyword's value contains subschemas, if it does. */
  readonly subschemas?: 'single' | 'list' | 'map';
  readonly isValid?: (value: unknown) => boolean;
  /** An annotation does not affect validation, so a malformed one is dropped without an error. */
  readonly isAnnotation?: true;
}

const TYPE_NAMES = new Set<unknown>('string number integer boolean object array null'.split(' '));
const ANY_SCHEMA: JsonSchema = Object.freeze({});
const NEVER_SCHEMA: JsonSchema = Object.freeze({ not: ANY_SCHEMA });

const isString = (value: unknown): boolean => typeof value === 'string';
const isBoolean = (value: unknown): boolean => typeof value === 'boolean';
const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;
const isStringArray = (value: unknown): boolean => Array.isArray(value) && value.every(isString);
const isNonEmptyArray = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.length > 0;
const isTypeName = (value: unknown): boolean => TYPE_NAMES.has(value);
// An invalid pattern throws, and the `SyntaxError` is a better message than ours.
const isPattern = (value: unknown): boolean => typeof value === 'string' && !!toRegExp(value);

const defineKeywords = (
  names: string,
  definition: KeywordDefinition,
): [string, KeywordDefinition][] => names.split(' ').map((name) => [name, definition]);

/** The keywords of JSON Schema 2020-12, except identifiers and references, and the internal ones. */
export const KEYWORDS: ReadonlyMap<string, KeywordDefinition> = new Map([
  ...defineKeywords('items contains additionalProperties propertyNames', { subschemas: 'single' }),
  ...defineKeywords('not if then else', { subschemas: 'single' }),
  ...defineKeywords('unevaluatedItems unevaluatedProperties', { subschemas: 'single' }),
  ...defineKeywords('allOf anyOf oneOf prefixItems', {
    subschemas: 'list',
    isValid: isNonEmptyArray,
  }),
  ...defineKeywords('properties dependentSchemas', { subschemas: 'map', isValid: isRecord }),
  ...defineKeywords('patternProperties', {
    subschemas: 'map',
    isValid: (value) => isRecord(value) && Object.keys(value).every(isPattern),
  }),
  ...defineKeywords('type', {
    isValid: (value) => isTypeName(value) || (isNonEmptyArray(value) && value.every(isTypeName)),
  }),
  ...defineKeywords('minimum maximum exclusiveMinimum exclusiveMaximum', {
    isValid: Number.isFinite,
  }),
  ...defineKeywords('multipleOf', {
    isValid: (value) => Number.isFinite(value) && (value as number) > 0,
  }),
  ...defineKeywords('minLength maxLength minItems maxItems', { isValid: isCount }),
  ...defineKeywords('minContains maxContains minProperties maxProperties', { isValid: isCount }),
  ...defineKeywords('pattern', { isValid: isPattern }),
  ...defineKeywords('enum', { isValid: isNonEmptyArray }),
  ...defineKeywords('const', {}),
  ...defineKeywords('uniqueItems', { isValid: isBoolean }),
  ...defineKeywords('required', { isValid: isStringArray }),
  ...defineKeywords('dependentRequired', {
    isValid: (value) => isRecord(value) && Object.values(value).every(isStringArray),
  }),
  ...defineKeywords('format title description contentEncoding contentMediaType', {
    isValid: isString,
    isAnnotation: true,
  }),
  ...defineKeywords('deprecated readOnly writeOnly', { isValid: isBoolean, isAnnotation: true }),
  ...defineKeywords('examples', { isValid: Array.isArray, isAnnotation: true }),
  ...defineKeywords('default x-mcp-header', { isAnnotation: true }),
  ...defineKeywords(LENIENT_LENGTH, { isValid: isBoolean }),
  ...defineKeywords(BOOLEAN_CAST, { isValid: isBoolean, isAnnotation: true }),
  ...defineKeywords(TRIMMED, { isValid: isBoolean }),
  ...defineKeywords(PREFERRED_TYPE, { isValid: isTypeName }),
]);

/** Whether `pattern` is valid in Unicode mode, as JSON Schema specifies. */
export function isUnicodePattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

/** Compiles `pattern` in Unicode mode, unless it uses an escape, such as `\-`, that the mode rejects. */
export function toRegExp(pattern: string): RegExp {
  return new RegExp(pattern, isUnicodePattern(pattern) ? 'u' : '');
}

/** Applies `transform` to each subschema in the `value` of `keyword`. Other values are unchanged. */
export function mapSubschemas(
  keyword: string,
  value: unknown,
  transform: (schema: Subschema, name?: string) => Subschema,
): unknown {
  const layout = KEYWORDS.get(keyword)?.subschemas;
  if (layout === undefined) return value;
  if (layout === 'single') return transform(value as Subschema);
  if (layout === 'list') return (value as Subschema[]).map((schema) => transform(schema));
  const mapped: Record<string, Subschema> = {};
  for (const name of Object.keys(value as object)) {
    // No argument may have this name, and assigning it would set the prototype.
    if (name === '__proto__') continue;
    mapped[name] = transform((value as typeof mapped)[name] ?? true, name);
  }
  return mapped;
}

/** The direct object subschemas of `schema`, excluding `$defs`. `schema` may be malformed. */
export function getSubschemas(schema: JsonSchema): JsonSchema[] {
  const subschemas: JsonSchema[] = [];
  for (const keyword of Object.keys(schema)) {
    const layout = KEYWORDS.get(keyword)?.subschemas;
    const value = schema[keyword];
    if (layout === undefined || typeof value !== 'object' || value === null) continue;
    const children = layout === 'map' || Array.isArray(value) ? Object.values(value) : [value];
    for (const child of children) if (isRecord(child)) subschemas.push(child);
  }
  return subschemas;
}

/** Converts a boolean subschema to its object form. An absent subschema accepts every value. */
export function toSchemaObject(schema: unknown): JsonSchema {
  if (isRecord(schema)) return schema;
  return schema === false ? NEVER_SCHEMA : ANY_SCHEMA;
}

/** Converts the value of `allOf`, `anyOf`, `oneOf` or `prefixItems` to object schemas. */
export function toSchemaList(value: unknown): JsonSchema[] {
  return Array.isArray(value) ? value.map(toSchemaObject) : [];
}

/** Whether a schema is the object form of `false`. */
export function isNeverSchema({ not }: JsonSchema): boolean {
  return not === true || (isRecord(not) && Object.keys(not).length === 0);
}

/** The `properties` of `schema`, or an empty object. */
export function getProperties(schema: JsonSchema): Record<string, Subschema> {
  return (schema.properties ?? {}) as Record<string, Subschema>;
}

/** The `required` list of `schema`, or an empty list. */
export function getRequiredNames(schema: JsonSchema): string[] {
  return Array.isArray(schema.required) ? (schema.required as string[]) : [];
}

/** One list of branches for each of `anyOf` and `oneOf` that a schema has. */
export function getUnions({ anyOf, oneOf }: JsonSchema): JsonSchema[][] {
  if (anyOf === undefined && oneOf === undefined) return [];
  return [toSchemaList(anyOf), toSchemaList(oneOf)].filter((branches) => branches.length > 0);
}

/** A schema with only `type`. `integer` is dropped beside `number`, which includes it. */
export function createTypeSchema(types: Iterable<string>): JsonSchema {
  const typeSet = new Set(types);
  if (typeSet.has('number')) typeSet.delete('integer');
  return { type: typeSet.size === 1 ? [...typeSet][0] : [...typeSet] };
}
