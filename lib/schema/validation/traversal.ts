import { isRecord } from '../../json';
import { truncateText } from '../../text';
import { quoteValue } from '../json-schema/describe-schema';
import { getProperties, getRequiredNames, toSchemaObject } from '../json-schema/keywords';
import { allowsType, flattenAllOf, getAllowedValues, getJsonType } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { getPattern } from './patterns';
import { getCurrentRun } from './run';

const MAX_KEY_LENGTH = 64;

/** A property name or an array index. */
export type Key = string | number;

/** The keys from the root value to a nested one. */
export type Path = readonly Key[];

/** An object or an array. */
export type Container = Record<Key, unknown>;

/** Whether `value` is an object or an array. */
export function isContainer(value: unknown): value is Container {
  return typeof value === 'object' && value !== null;
}

/** The indexes of an array, or the own property names of an object. */
export function getKeys(container: Container): Iterable<Key> {
  return Array.isArray(container) ? container.keys() : Object.keys(container);
}

/** Formats `path` as the subject of a message, such as `"items[2].price"`. */
export function formatPath(path: Path): string {
  if (path.length === 0) return 'The value';
  const segments = path.map((key) =>
    typeof key === 'number' ? `[${key}]` : `.${truncateText(key, MAX_KEY_LENGTH)}`,
  );
  return quoteValue(segments.join('').replace(/^\./, ''));
}

/** The path to the first value or key in `root` that is `text`. */
export function findPath(root: unknown, text: string): Path | undefined {
  if (!isContainer(root)) return root === text ? [] : undefined;
  for (const key of getKeys(root)) {
    const path = key === text ? [] : findPath(root[key], text);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** Creates a lookup of the subschemas that the own keywords of `schema` apply to one member. */
export function createMemberLookup(schema: JsonSchema): (key: Key) => readonly JsonSchema[] {
  const properties = getProperties(schema);
  const prefixItems = (schema.prefixItems ?? []) as unknown[];
  const patterns = Object.entries(schema.patternProperties ?? {}).map(
    ([pattern, subschema]) => [getPattern(pattern), toSchemaObject(subschema)] as const,
  );
  const itemSchemas = [toSchemaObject(schema.items)];
  const otherSchemas = [toSchemaObject(schema.additionalProperties)];
  return (key) => {
    if (typeof key === 'number') {
      return key < prefixItems.length ? [toSchemaObject(prefixItems[key])] : itemSchemas;
    }
    const matches: JsonSchema[] = [];
    for (const [pattern, subschema] of patterns) {
      if (getCurrentRun().patterns.test(pattern, key)) matches.push(subschema);
    }
    if (Object.hasOwn(properties, key)) matches.push(toSchemaObject(properties[key]));
    return matches.length > 0 ? matches : otherSchemas;
  };
}

/** Whether `value` contradicts a discriminator of `branch`, such as `kind: "card"`. */
function hasDiscriminatorMismatch(
  branch: JsonSchema,
  root: JsonSchema,
  value: Record<string, unknown>,
): boolean {
  return flattenAllOf(branch, root).some((part) =>
    Object.entries(getProperties(part)).some(([name, property]) => {
      const allowed = getAllowedValues(toSchemaObject(property));
      return allowed?.length === 1 && Object.hasOwn(value, name) && allowed[0] !== value[name];
    }),
  );
}

/** Whether `value` has every property that `schema` requires unconditionally. */
export function hasRequiredProperties(
  schema: JsonSchema,
  root: JsonSchema,
  value: object,
): boolean {
  return flattenAllOf(schema, root).every((part) =>
    getRequiredNames(part).every((name) => Object.hasOwn(value, name)),
  );
}

/**
 * For a `value` that satisfies no branch of a union, finds the only branch that matches its type,
 * then its discriminators, then its property names.
 */
export function findIntendedBranch(
  branches: readonly JsonSchema[],
  root: JsonSchema,
  value: unknown,
): JsonSchema | undefined {
  let candidates = branches.filter((branch) => allowsType(getJsonType(value), branch, root));
  if (candidates.length > 1 && isRecord(value)) {
    candidates = candidates.filter((branch) => !hasDiscriminatorMismatch(branch, root, value));
    if (candidates.length > 1) {
      candidates = candidates.filter((branch) => hasRequiredProperties(branch, root, value));
    }
  }
  return candidates.length === 1 ? candidates[0] : undefined;
}
