import { isRecord } from '../../json';
import type { RefResolver } from '../json-schema/references';

/** Any object in an OpenAPI document. Its shape is not validated. */
export type OpenApiObject = Record<string, unknown>;

/** `value` if it is an object, otherwise an empty object. */
export function toObject(value: unknown): OpenApiObject {
  return isRecord(value) ? value : {};
}

/** The objects in `value` if it is an array, otherwise an empty array. */
export function toObjectList(value: unknown): OpenApiObject[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

/**
 * Follows a chain of Reference Objects to its target. Siblings of a `$ref` override the target's
 * members.
 *
 * @throws If a reference is unresolvable or circular, or its target is not an object.
 */
export function dereferenceObject(resolver: RefResolver, value: unknown): OpenApiObject {
  let object = toObject(value);
  const visitedRefs = new Set<string>();
  while (typeof object.$ref === 'string') {
    const { $ref, ...siblings } = object;
    if (visitedRefs.has($ref)) throw new Error(`the $ref "${$ref}" is circular`);
    visitedRefs.add($ref);
    const { target } = resolver.resolve($ref);
    if (!isRecord(target)) throw new Error(`the $ref "${$ref}" does not resolve to an object`);
    object = { ...target, ...siblings };
  }
  return object;
}

/**
 * `schema` and every schema reachable through `$ref` and `allOf`, before bundling. An unresolvable
 * reference is left for the bundler to report.
 */
export function flattenUnbundled(resolver: RefResolver, schema: unknown): OpenApiObject[] {
  const parts = new Set([toObject(schema)]);
  for (const { $ref, allOf } of parts) {
    if (typeof $ref === 'string') parts.add(toObject(resolver.find($ref)?.target));
    for (const member of toObjectList(allOf)) parts.add(member);
  }
  return [...parts];
}
