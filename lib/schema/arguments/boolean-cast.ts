// Finds the values that a route's validator converts with `Boolean()`.
import { types } from 'node:util';
import { isRecord } from '../../json';
import { resolveRef } from '../json-schema/definitions';
import {
  BOOLEAN_CAST,
  getProperties,
  getSubschemas,
  getUnions,
  toSchemaList,
  toSchemaObject,
} from '../json-schema/keywords';
import type { JsonSchema } from '../types';

const castArgumentsCache = new WeakMap<JsonSchema, readonly string[]>();

/** `schemas`, and every schema reachable from them through `$ref` and `getChildren`. */
function collectSchemas(
  schemas: readonly unknown[],
  root: JsonSchema,
  getChildren: (schema: JsonSchema) => JsonSchema[],
): JsonSchema[] {
  const reachable = new Set(schemas.filter(isRecord));
  for (const schema of reachable) {
    const target = resolveRef(schema, root);
    if (target) reachable.add(target);
    for (const child of getChildren(schema)) reachable.add(child);
  }
  return [...reachable];
}

const isCast = (schema: JsonSchema): boolean => schema[BOOLEAN_CAST] === true;

const getBranches = (schema: JsonSchema): JsonSchema[] => [
  ...toSchemaList(schema.allOf),
  ...getUnions(schema).flat(),
];

function findCastArguments(root: JsonSchema): string[] {
  return Object.entries(getProperties(root))
    .filter(([, schema]) => collectSchemas([schema], root, getSubschemas).some(isCast))
    .map(([name]) => name);
}

/** The properties of `root` that are, or contain, a value that is converted with `Boolean()`. */
export function listBooleanCastArguments(root: JsonSchema): readonly string[] {
  return castArgumentsCache.getOrInsertComputed(root, findCastArguments);
}

/**
 * Copies `argumentValue`, the value of the property `name` of `root`, with `''` for each `false`
 * that is converted with `Boolean()`. No other string is converted to `false`.
 */
export function replaceCastFalse(root: JsonSchema, name: string, argumentValue: unknown): unknown {
  function replaceValue(value: unknown, schemas: readonly unknown[]): unknown {
    const parts = collectSchemas(schemas, root, getBranches);
    if (parts.length === 0) return value;
    if (value === false) return parts.some(isCast) ? '' : value;
    // A schema that does not enforce its type leaves this string uncoerced. In a union, it may be text.
    if (value === 'false') return parts.every(isCast) ? '' : value;
    if (Array.isArray(value)) {
      const getItemSchema = (part: JsonSchema, index: number): unknown =>
        isCast(part) ? part : (toSchemaList(part.prefixItems)[index] ?? part.items);
      return value.map((item, index) =>
        replaceValue(
          item,
          parts.map((part) => getItemSchema(part, index)),
        ),
      );
    }
    if (!isRecord(value) || types.isDate(value)) return value;
    const getMemberSchema = (part: JsonSchema, key: string): unknown =>
      Object.hasOwn(getProperties(part), key)
        ? getProperties(part)[key]
        : part.additionalProperties;
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [
        key,
        replaceValue(
          member,
          parts.map((part) => getMemberSchema(part, key)),
        ),
      ]),
    );
  }
  return replaceValue(argumentValue, [toSchemaObject(getProperties(root)[name])]);
}
