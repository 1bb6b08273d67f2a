import { isRecord } from '../../json';
import type { JsonSchema } from '../types';
import { getSubschemas } from './keywords';

/*
 * A bundle is the normal form that validation and listing operate on: well-formed 2020-12, known
 * keywords only, no `$id`, and every `$ref` naming an entry of the root's `$defs`. Those names are
 * unique in the process, so subschemas of different bundles can be combined without renaming.
 * A parameter named `root` is the bundle that contains the `schema` passed with it.
 */

/** The prefix of every `$ref` in a bundle. */
export const DEFS_PREFIX = '#/$defs/';

/** Maps a schema to its bundle, and a bundle to itself. */
export const bundleCache = new WeakMap<JsonSchema, JsonSchema>();

const referencedNamesCache = new WeakMap<JsonSchema, string[]>();
const acyclicSchemas = new WeakSet<JsonSchema>();

/** The `$defs` of `root`, or an empty object. */
export function getDefinitions(root: JsonSchema): Record<string, JsonSchema> {
  return (root.$defs ?? {}) as Record<string, JsonSchema>;
}

/** Looks up the definition that a schema's `$ref` names in the bundle `root`. */
export function resolveRef({ $ref }: JsonSchema, root: JsonSchema): JsonSchema | undefined {
  if (typeof $ref !== 'string') return undefined;
  return getDefinitions(root)[$ref.slice(DEFS_PREFIX.length)];
}

function collectReferencedNames(schema: JsonSchema, names: string[] = []): string[] {
  if (typeof schema.$ref === 'string') names.push(schema.$ref.slice(DEFS_PREFIX.length));
  for (const child of getSubschemas(schema)) collectReferencedNames(child, names);
  return names;
}

/** The definition name of each `$ref` in `schema`, excluding those in its `$defs`. */
export function getReferencedNames(schema: JsonSchema): readonly string[] {
  return referencedNamesCache.getOrInsertComputed(schema, collectReferencedNames);
}

/**
 * Makes a bundle of `schema`, which is built from subschemas of `roots`. Their `$defs` are shared,
 * not pruned: each of a thousand routes may reach every component of one OpenAPI document.
 */
export function assembleBundle(schema: JsonSchema, roots: readonly JsonSchema[] = []): JsonSchema {
  const tables = [...new Set(roots.map(({ $defs }) => $defs))].filter(isRecord);
  const $defs = tables.length > 1 ? (Object.assign({}, ...tables) as JsonSchema) : tables[0];
  const bundle = $defs && getReferencedNames(schema).length > 0 ? { ...schema, $defs } : schema;
  bundleCache.set(bundle, bundle);
  return bundle;
}

/** Throws if `schema` applies itself to the same value again, since validation would not end. */
export function assertNoRefCycle(
  schema: JsonSchema,
  root: JsonSchema,
  ancestors: readonly JsonSchema[] = [],
): void {
  if (acyclicSchemas.has(schema)) return;
  if (ancestors.includes(schema)) {
    throw new Error('a circular $ref applies a schema to the same value again');
  }
  const sameInstanceSubschemas = [
    resolveRef(schema, root),
    ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'].map((keyword) => schema[keyword]),
    Object.values(schema.dependentSchemas ?? {}),
  ];
  for (const subschema of sameInstanceSubschemas.flat().filter(isRecord)) {
    assertNoRefCycle(subschema, root, [...ancestors, schema]);
  }
  acyclicSchemas.add(schema);
}
