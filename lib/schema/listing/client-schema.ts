import { bundleSchema } from '../json-schema/bundle';
import {
  getProperties,
  isNeverSchema,
  toSchemaList,
  toSchemaObject,
} from '../json-schema/keywords';
import { collectProperties } from '../json-schema/properties';
import { getJsonTypes, isComposed } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { toExactSchema } from './exact-schema';
import { scanHeaders, type HeaderArgument, type HeaderScan } from './header-arguments';
import { inlineReferences } from './inline-references';
import { toPortableValues } from './literal-values';

/** `'portable'` lists a form that every major client accepts; `'exact'`, the validated schema. */
export type SchemaMode = 'portable' | 'exact';

const flatSchemaCache = new WeakMap<JsonSchema, JsonSchema>();
const portableSchemaCache = new WeakMap<JsonSchema, HeaderScan>();

/** Rewrites `root` as one object schema, since clients reject composition at the root. */
function flattenRoot(root: JsonSchema): JsonSchema {
  if (!isComposed(root) && !isNeverSchema(root)) {
    return { ...root, type: 'object', properties: getProperties(root) };
  }
  const { schemas, required, notes, closed } = collectProperties(root, root, true);
  return {
    type: 'object',
    ...(notes.length > 0 && { description: notes.join(' ') }),
    properties: Object.fromEntries(
      Array.from(schemas, ([name, property]) => [name, toSchemaObject(property)]),
    ),
    ...(required.size > 0 && { required: [...required] }),
    ...(closed && { additionalProperties: false }),
  };
}

/** An input schema as one object without references, in which every `enum` is still a keyword. */
export function toFlatSchema(schema: JsonSchema): JsonSchema {
  return flatSchemaCache.getOrInsertComputed(schema, () => {
    const root = bundleSchema(schema);
    return inlineReferences(flattenRoot(root), root, 'input');
  });
}

function convertToPortable(schema: JsonSchema): HeaderScan {
  return portableSchemaCache.getOrInsertComputed(schema, () =>
    scanHeaders(toPortableValues(toFlatSchema(schema)) as JsonSchema),
  );
}

/**
 * Converts an input schema to the form that `tools/list` returns. The portable form uses only
 * keywords that every major client supports, and moves other constraints to descriptions.
 */
export function toClientSchema(schema: JsonSchema, mode: SchemaMode = 'portable'): JsonSchema {
  return mode === 'exact' ? toExactSchema(bundleSchema(schema)) : convertToPortable(schema).schema;
}

/** The arguments of an input schema that a client repeats in headers. */
export function getHeaderArguments(schema: JsonSchema): readonly HeaderArgument[] {
  return convertToPortable(schema).headerArguments;
}

/** One phrase for each `x-mcp-header` of an input schema that a client would reject in `mode`. */
export function findHeaderProblems(
  schema: JsonSchema,
  mode: SchemaMode = 'portable',
): readonly string[] {
  if (mode === 'portable') return convertToPortable(schema).problems;
  const { $defs = {}, ...exact } = toClientSchema(schema, mode);
  // A client does not follow references, so a definition is as unreachable as a branch.
  const allOf = [...toSchemaList(exact.allOf), ...toSchemaList(Object.values($defs as object))];
  return scanHeaders({ ...exact, allOf }).problems;
}

/**
 * Like {@link toClientSchema}, for an output schema, whose root may have any type. Clients validate
 * results against it, so it is never stricter than `schema` under any draft.
 */
export function toClientOutputSchema(schema: JsonSchema): JsonSchema {
  const root = bundleSchema(schema);
  const isObject = getJsonTypes(root, root)?.join() === 'object';
  return inlineReferences(isObject ? flattenRoot(root) : root, root, 'output');
}
