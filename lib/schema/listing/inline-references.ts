import type { SchemaDirection } from '../adapters/adapter';
import { getDefinitions, getReferencedNames, resolveRef } from '../json-schema/definitions';
import { intersectSchemas } from '../json-schema/intersect';
import {
  getProperties,
  toSchemaList,
  toSchemaObject,
  type Subschema,
} from '../json-schema/keywords';
import { getJsonTypes } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { ABSENT_SCHEMA, simplifySchema, toPortableSchema } from './portable-keywords';

/** The total JSON length of the definitions inlined into one schema. Each character costs tokens. */
const MAX_INLINED_LENGTH = 16_000;
/** The limit for the definitions that the arguments reference directly, which matter most. */
const MAX_FIRST_LEVEL_LENGTH = 64_000;

const RECURSION_NOTE = 'Recursive: the same shape as the value that contains it.';
const DEPTH_LIMIT_NOTE = 'Details are left out for brevity.';

/** One position at which a definition would be inlined. */
interface InlineSite {
  readonly schema: JsonSchema;
  readonly parent?: InlineSite;
}

const jsonLengthCache = new WeakMap<JsonSchema, number>();

/** Directly referenced definitions after inlining, indexed by depth limit. Many tools share them. */
const firstLevelCache = {
  input: new WeakMap<JsonSchema, JsonSchema[]>(),
  output: new WeakMap<JsonSchema, JsonSchema[]>(),
};

function getJsonLength(definition: JsonSchema): number {
  return jsonLengthCache.getOrInsertComputed(definition, () => JSON.stringify(definition).length);
}

function isAncestor(definition: JsonSchema, site: InlineSite | undefined): boolean {
  return site !== undefined && (site.schema === definition || isAncestor(definition, site.parent));
}

/** How many levels of references fit the length limits. Length can grow exponentially with depth. */
function getMaxInlineDepth(schema: JsonSchema, root: JsonSchema): number {
  const definitions = getDefinitions(root);
  let sites: InlineSite[] = [{ schema }];
  let totalLength = 0;
  let depth = 0;
  for (; sites.length > 0; depth++) {
    const childSites: InlineSite[] = [];
    for (const site of sites) {
      for (const name of getReferencedNames(site.schema)) {
        const definition = definitions[name];
        if (!definition || isAncestor(definition, site)) continue;
        totalLength += getJsonLength(definition);
        if (totalLength > (depth === 0 ? MAX_FIRST_LEVEL_LENGTH : MAX_INLINED_LENGTH)) return depth;
        childSites.push({ schema: definition, parent: site });
      }
    }
    sites = childSites;
  }
  return depth;
}

/** Replaces a definition that is not inlined, keeping only its type and title. */
function createPlaceholder(definition: JsonSchema, root: JsonSchema, note: string): JsonSchema {
  const types = getJsonTypes(definition, root) ?? [];
  const placeholder: JsonSchema = {};
  if (types.length > 0) placeholder.type = types.length === 1 ? types[0] : types;
  if (types.includes('array')) placeholder.items = {};
  if (definition.title) placeholder.title = definition.title;
  placeholder.description = note;
  return placeholder;
}

/** Declares in `schema` the properties of `other` that its `additionalProperties` constrains. */
function declareOtherProperties(schema: JsonSchema, other: JsonSchema): JsonSchema {
  const { additionalProperties = true, patternProperties } = schema;
  if (additionalProperties === true || patternProperties || !other.properties) return schema;
  const properties = { ...getProperties(schema) };
  for (const name of Object.keys(other.properties)) {
    if (Object.hasOwn(properties, name)) continue;
    properties[name] = (additionalProperties as Subschema) || ABSENT_SCHEMA;
  }
  return { ...schema, properties };
}

/** `additionalProperties` sees only its own `properties`, which a plain merge would extend. */
function mergeSchemas(first: JsonSchema, second: JsonSchema): JsonSchema {
  return intersectSchemas(
    declareOtherProperties(first, second),
    declareOtherProperties(second, first),
  );
}

/**
 * Converts `schema` and its subschemas to portable keywords, inlining each `$ref` up to the length
 * limits. `allOf`, which few clients support, remains only for keywords that cannot be merged.
 */
export function inlineReferences(
  schema: JsonSchema,
  root: JsonSchema,
  direction: SchemaDirection,
): JsonSchema {
  const maxDepth = root.$defs ? getMaxInlineDepth(schema, root) : 0;
  const definitionStack: JsonSchema[] = [];

  function inlineDefinition(definition: JsonSchema): JsonSchema {
    if (definitionStack.includes(definition)) {
      return createPlaceholder(definition, root, RECURSION_NOTE);
    }
    if (definitionStack.length >= maxDepth) {
      return createPlaceholder(definition, root, DEPTH_LIMIT_NOTE);
    }
    if (definitionStack.length > 0) return convertDefinition(definition);
    const schemasByDepth = firstLevelCache[direction].getOrInsertComputed(definition, () => []);
    return (schemasByDepth[maxDepth] ??= convertDefinition(definition));
  }

  function convertDefinition(definition: JsonSchema): JsonSchema {
    definitionStack.push(definition);
    const converted = convertSubschema(definition);
    definitionStack.pop();
    return converted;
  }

  function convertSubschema(subschema: Subschema): JsonSchema {
    const original = toSchemaObject(subschema);
    let portable = toPortableSchema(original, root, direction, convertSubschema);
    if (direction === 'input') portable = simplifySchema(portable);
    if (portable.allOf) {
      const { allOf, ...ownKeywords } = portable;
      portable = toSchemaList(allOf).reduce(mergeSchemas, ownKeywords);
    }
    const definition = resolveRef(original, root);
    return definition ? mergeSchemas(portable, inlineDefinition(definition)) : portable;
  }

  return convertSubschema(schema);
}
