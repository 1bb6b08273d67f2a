// Schemas for literal values: enums, defaults, and unions that admit extra values.
import { types } from 'node:util';
import { isRecord } from '../../json';
import { deduplicateValues, toCanonicalJson } from '../json-schema/equality';
import { createTypeSchema, LENIENT_LENGTH } from '../json-schema/keywords';
import { getDeclaredTypes, getJsonType, getNarrowestType } from '../json-schema/structure';
import type { JsonSchema } from '../types';

const ANNOTATION_KEYWORDS = new Set(['title', 'description', 'default', 'examples', 'deprecated']);
const TYPE_INDEPENDENT_KEYWORDS = ['enum', 'const', 'anyOf', 'oneOf', 'allOf', 'not', '$ref'];
const RECENT_TIMESTAMP_WINDOW_MS = 400 * 24 * 60 * 60 * 1000;

/** Whether `value` is an object literal, from any realm, or has no prototype. */
export function isPlainObject(value: object): boolean {
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;
}

/** Whether `value` is unchanged by a JSON round trip. */
export function isJsonValue(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isJsonValue);
  if (!isRecord(value)) {
    return value === null || Number.isFinite(value) || ['string', 'boolean'].includes(typeof value);
  }
  return isPlainObject(value) && Object.values(value).every(isJsonValue);
}

/** A schema that accepts exactly `values`. */
export function createEnumSchema(values: readonly unknown[]): JsonSchema {
  if (values.length === 0) return { not: {} };
  return { type: createTypeSchema(values.map(getNarrowestType)).type, enum: [...new Set(values)] };
}

/** Sets `default` to `value`, provided that it is a JSON value. */
export function addDefault(schema: JsonSchema, value: unknown): JsonSchema {
  return isJsonValue(value) ? Object.assign({}, schema, { default: value }) : schema;
}

/** Whether `value` is close to the current time, as an ISO date or in epoch seconds or milliseconds. */
function isRecentTimestamp(value: unknown): boolean {
  const isRecent = (epochMs: number): boolean =>
    Math.abs(epochMs - Date.now()) < RECENT_TIMESTAMP_WINDOW_MS;
  if (typeof value === 'number') return isRecent(value) || isRecent(value * 1000);
  return typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value) && isRecent(Date.parse(value));
}

/**
 * Whether a default that a function may have computed is a constant. Only a constant is listed,
 * because a model would send a listed random id or timestamp with every call.
 *
 * @param recompute - Evaluates the default a second time.
 */
export function isConstantDefault(value: unknown, recompute: () => unknown): boolean {
  // Nothing awaits an async default, and an unhandled rejection would end the process.
  if (types.isPromise(value)) value.catch(() => {});
  return (
    isJsonValue(value) &&
    !isRecentTimestamp(value) &&
    toCanonicalJson(value) === toCanonicalJson(recompute())
  );
}

function hasOnlyConstraints(schema: JsonSchema, ...keywords: string[]): boolean {
  return Object.keys(schema).every((key) => ANNOTATION_KEYWORDS.has(key) || keywords.includes(key));
}

/** Widens `schema` to accept `value` without `anyOf`. Returns undefined if that is impossible. */
function widenKeywords(schema: JsonSchema, value: unknown): JsonSchema | undefined {
  if (Array.isArray(schema.enum) && hasOnlyConstraints(schema, 'type', 'enum')) {
    return { ...schema, ...createEnumSchema([...(schema.enum as unknown[]), value]) };
  }
  if (TYPE_INDEPENDENT_KEYWORDS.some((keyword) => keyword in schema)) return undefined;
  const declaredTypes = getDeclaredTypes(schema);
  if (declaredTypes.length > 0) {
    if (value === null) return { ...schema, ...createTypeSchema([...declaredTypes, 'null']) };
    const valueTypes = [getNarrowestType(value), getJsonType(value)];
    if (!valueTypes.some((type) => declaredTypes.includes(type))) return undefined;
  }
  if (value === null || hasOnlyConstraints(schema, 'type')) return schema;
  const { minLength = 0, ...rest } = schema;
  const rejectsOnlyEmptyString =
    (minLength as number) <= 1 && hasOnlyConstraints(rest, 'type', 'maxLength', LENIENT_LENGTH);
  return value === '' && rejectsOnlyEmptyString ? rest : undefined;
}

function flattenAnyOf(schema: JsonSchema): JsonSchema[] {
  const isBareUnion = Array.isArray(schema.anyOf) && Object.keys(schema).length === 1;
  return isBareUnion ? (schema.anyOf as JsonSchema[]) : [schema];
}

/** Widens `schema` to accept `values`, regardless of its constraints. */
export function addAllowedValues(schema: JsonSchema, values: readonly unknown[]): JsonSchema {
  let widened = schema;
  const remainingValues: unknown[] = [];
  for (const value of values) {
    const result = widenKeywords(widened, value);
    if (result) widened = result;
    else remainingValues.push(value);
  }
  if (remainingValues.length === 0) return widened;
  const constraints: JsonSchema = {};
  const annotations: JsonSchema = {};
  for (const [keyword, value] of Object.entries(widened)) {
    (ANNOTATION_KEYWORDS.has(keyword) ? annotations : constraints)[keyword] = value;
  }
  const anyOf = [...flattenAnyOf(constraints), createEnumSchema(remainingValues)];
  return { anyOf, ...annotations };
}

/** A schema that accepts what any of `schemas` accepts. Branches that are enums are merged. */
export function createUnionSchema(schemas: readonly JsonSchema[]): JsonSchema {
  if (schemas.length === 1) return schemas[0] as JsonSchema;
  const enumValues: unknown[] = [];
  const branches: JsonSchema[] = [];
  for (const branch of deduplicateValues(schemas.flatMap(flattenAnyOf))) {
    const isBareEnum =
      Array.isArray(branch.enum) && Object.keys(branch).length === 2 && 'type' in branch;
    if (isBareEnum) enumValues.push(...(branch.enum as unknown[]));
    else branches.push(branch);
  }
  const [firstBranch] = branches;
  if (!firstBranch) return createEnumSchema(enumValues);
  return addAllowedValues(branches.length === 1 ? firstBranch : { anyOf: branches }, enumValues);
}
