import type { JsonSchema } from '../types';
import { resolveRef } from './definitions';
import { getUnions, isNeverSchema, toSchemaList } from './keywords';

/** Every {@link JsonType}. */
export const JSON_TYPES = ['string', 'number', 'boolean', 'object', 'array', 'null'] as const;

/** The type of a JSON value. An integer is a `number`. */
export type JsonType = (typeof JSON_TYPES)[number];

const JSON_TYPES_BY_NAME = new Map<unknown, JsonType[]>(JSON_TYPES.map((type) => [type, [type]]));
JSON_TYPES_BY_NAME.set('integer', ['number']);

const jsonTypesCache = new WeakMap<JsonSchema, readonly JsonType[] | undefined>();

/** The type of the JSON value `value`. */
export function getJsonType(value: unknown): JsonType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

/** Like {@link getJsonType}, but `integer` for an integer. */
export function getNarrowestType(value: unknown): string {
  return Number.isInteger(value) ? 'integer' : getJsonType(value);
}

/** Whether a schema has `$ref`, `allOf`, `anyOf` or `oneOf`. */
export function isComposed({ $ref, allOf, anyOf, oneOf }: JsonSchema): boolean {
  return ($ref ?? allOf ?? anyOf ?? oneOf) !== undefined;
}

/** `schema` and every schema reachable through `$ref` and `allOf`. A value must satisfy them all. */
export function flattenAllOf(schema: JsonSchema, root: JsonSchema): JsonSchema[] {
  if (schema.$ref === undefined && schema.allOf === undefined) return [schema];
  const parts = new Set([schema]);
  for (const part of parts) {
    const target = resolveRef(part, root);
    if (target) parts.add(target);
    for (const member of toSchemaList(part.allOf)) parts.add(member);
  }
  return [...parts];
}

/** The values of `const` or `enum`, if `schema` has either. */
export function getAllowedValues(schema: JsonSchema): unknown[] | undefined {
  return schema.const === undefined ? (schema.enum as unknown[] | undefined) : [schema.const];
}

/** The `type` keyword as a list, which is empty if the keyword is absent. */
export function getDeclaredTypes({ type }: JsonSchema): string[] {
  if (type === undefined) return [];
  return Array.isArray(type) ? (type as string[]) : [type as string];
}

function computeJsonTypes(schema: JsonSchema, root: JsonSchema): JsonType[] | undefined {
  let types: JsonType[] | undefined;
  const restrictTypes = (allowed: readonly JsonType[] | undefined): void => {
    if (allowed) types = types?.filter((type) => allowed.includes(type)) ?? [...new Set(allowed)];
  };
  for (const part of flattenAllOf(schema, root)) {
    if (isNeverSchema(part)) restrictTypes([]);
    if (part.type) {
      restrictTypes(getDeclaredTypes(part).flatMap((name) => JSON_TYPES_BY_NAME.get(name) ?? []));
    }
    restrictTypes(getAllowedValues(part)?.map(getJsonType));
    for (const branches of getUnions(part)) {
      const branchTypes = branches.map((branch) => getJsonTypes(branch, root));
      if (branchTypes.every((allowed) => allowed !== undefined)) restrictTypes(branchTypes.flat());
    }
  }
  return types;
}

/** The JSON types that `schema` may accept, or `undefined` if it does not constrain the type. */
export function getJsonTypes(
  schema: JsonSchema,
  root: JsonSchema,
): readonly JsonType[] | undefined {
  const declaredTypes = JSON_TYPES_BY_NAME.get(schema.type);
  if (declaredTypes && !isComposed(schema)) return declaredTypes;
  return jsonTypesCache.getOrInsertComputed(schema, () => computeJsonTypes(schema, root));
}

/** Whether `schema` may accept a value of the given `type`. */
export function allowsType(type: JsonType, schema: JsonSchema, root: JsonSchema): boolean {
  return getJsonTypes(schema, root)?.includes(type) ?? true;
}
