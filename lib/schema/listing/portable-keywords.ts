import type { SchemaDirection } from '../adapters/adapter';
import { ANY_VALUE, appendDescription, describeFully } from '../json-schema/describe-schema';
import { hasDisjointBranches, indexUnion } from '../json-schema/discriminator';
import { deduplicateValues, isJsonEqual } from '../json-schema/equality';
import { intersectSchemas } from '../json-schema/intersect';
import {
  BOOLEAN_CAST,
  isNeverSchema,
  LENIENT_LENGTH,
  mapSubschemas,
  PREFERRED_TYPE,
  toSchemaList,
  toSchemaObject,
  TRIMMED,
  type Subschema,
} from '../json-schema/keywords';
import { createUnionSchema } from '../json-schema/properties';
import { isPortablePattern } from '../json-schema/regexp';
import { getAllowedValues, getDeclaredTypes } from '../json-schema/structure';
import type { JsonSchema } from '../types';

type ConvertSubschema = (schema: Subschema) => JsonSchema;

// For most of these, relaxing a subschema would make the enclosing schema stricter.
const NON_PORTABLE_KEYWORDS = `not if then else contains minContains maxContains dependentRequired
  dependentSchemas unevaluatedItems unevaluatedProperties exclusiveMinimum exclusiveMaximum
  prefixItems propertyNames`.split(/\s+/);

/** A client shows an input schema to a model, but validates results against an output schema. */
const DESCRIPTION_ONLY_KEYWORDS: Record<SchemaDirection, ReadonlySet<string>> = {
  input: new Set(NON_PORTABLE_KEYWORDS),
  output: new Set([...NON_PORTABLE_KEYWORDS, 'format', 'multipleOf', 'uniqueItems']),
};

const EXCLUSIVE_UNION_NOTE = 'Must match exactly one alternative.';

/** What is listed for a property that no value satisfies. */
export const ABSENT_SCHEMA: JsonSchema = Object.freeze({ description: 'Must be absent.' });

const UNLISTED_KEYWORDS = new Set(['$ref', '$defs', BOOLEAN_CAST, LENIENT_LENGTH, TRIMMED]);
const OBJECT_KEYWORDS = ['properties', 'required', 'additionalProperties'];

function isDescriptionOnly(
  keyword: string,
  schema: JsonSchema,
  direction: SchemaDirection,
): boolean {
  switch (keyword) {
    case 'pattern':
      return !isPortablePattern(schema.pattern as string);
    case 'patternProperties':
    case 'additionalProperties':
      return !Object.keys(schema.patternProperties ?? {}).every(isPortablePattern);
    case 'items':
      return schema.prefixItems !== undefined;
    case 'oneOf':
      return schema.anyOf !== undefined;
    default:
      return DESCRIPTION_ONLY_KEYWORDS[direction].has(keyword);
  }
}

/** Adds an inclusive bound for each exclusive one. For an integer it is exact and needs no note. */
function addInclusiveBounds(portable: JsonSchema, removed: JsonSchema): void {
  const { exclusiveMinimum, exclusiveMaximum } = removed;
  const isInteger = portable.type === 'integer';
  if (typeof exclusiveMinimum === 'number') {
    const minimum = isInteger ? Math.floor(exclusiveMinimum) + 1 : exclusiveMinimum;
    portable.minimum = Math.max(minimum, (portable.minimum as number | undefined) ?? minimum);
    if (isInteger) delete removed.exclusiveMinimum;
  }
  if (typeof exclusiveMaximum === 'number') {
    const maximum = isInteger ? Math.ceil(exclusiveMaximum) - 1 : exclusiveMaximum;
    portable.maximum = Math.min(maximum, (portable.maximum as number | undefined) ?? maximum);
    if (isInteger) delete removed.exclusiveMaximum;
  }
}

/** Sets `items` to the union of a tuple's schemas, since older drafts apply it to every item. */
function flattenTuple(portable: JsonSchema, tuple: JsonSchema, convert: ConvertSubschema): void {
  const prefixItems = toSchemaList(tuple.prefixItems);
  if (tuple.items === false) portable.maxItems ??= prefixItems.length;
  const isClosed = ((portable.maxItems as number | undefined) ?? Infinity) <= prefixItems.length;
  if (!isClosed && tuple.items === undefined) return;
  const itemSchemas = isClosed ? prefixItems : [...prefixItems, toSchemaObject(tuple.items)];
  const anyOf = deduplicateValues(itemSchemas.map(convert));
  portable.items = anyOf.length === 1 ? anyOf[0] : { anyOf };
}

/**
 * Rewrites the keywords of `schema`, except `$ref`, in forms that every client supports. The result
 * accepts every value that `schema` does, and its description states the removed constraints.
 *
 * @param convert - Converts each subschema.
 */
export function toPortableSchema(
  schema: JsonSchema,
  root: JsonSchema,
  direction: SchemaDirection,
  convert: ConvertSubschema,
): JsonSchema {
  if (isNeverSchema(schema)) return ABSENT_SCHEMA;
  const portable: JsonSchema = {};
  let removed: JsonSchema | undefined;
  for (const keyword of Object.keys(schema)) {
    const value = schema[keyword];
    if (UNLISTED_KEYWORDS.has(keyword)) continue;
    if (keyword === PREFERRED_TYPE && direction === 'output') continue;
    if (isDescriptionOnly(keyword, schema, direction)) {
      (removed ??= {})[keyword] = value;
    } else if (keyword === 'additionalProperties' && typeof value === 'boolean') {
      portable[keyword] = value;
    } else if (keyword === 'enum') {
      portable.enum = deduplicateValues(value as unknown[]);
    } else {
      portable[keyword === 'oneOf' ? 'anyOf' : keyword] = mapSubschemas(keyword, value, convert);
    }
  }
  if (schema.prefixItems) flattenTuple(portable, schema, convert);
  if (getDeclaredTypes(portable).includes('array')) portable.items ??= {};
  const isOverlapping =
    direction === 'input' &&
    schema.oneOf &&
    !schema.anyOf &&
    !hasDisjointBranches(indexUnion(schema.oneOf, root), root);
  if (isOverlapping) Object.assign(portable, appendDescription(portable, EXCLUSIVE_UNION_NOTE));
  if (!removed) return portable;
  // Without these, "no other fields" would read as if it forbade the listed ones.
  if ('additionalProperties' in removed && schema.properties) {
    removed.properties = mapSubschemas('properties', schema.properties, () => true);
    removed.required = schema.required;
  }
  addInclusiveBounds(portable, removed);
  // zod emits this for every record, and property names are always strings.
  if (isJsonEqual(removed.propertyNames, { type: 'string' })) delete removed.propertyNames;
  const constraints = describeFully(removed, root);
  if (constraints === ANY_VALUE) return portable;
  const note = `Must be ${constraints}.`.replace(/^Must be with /, 'Must have ');
  return appendDescription(portable, note);
}

/** Lists only the preferred type, where the others are accepted just because the route does. */
function applyPreferredType({ [PREFERRED_TYPE]: type, ...schema }: JsonSchema): JsonSchema {
  schema.type = getDeclaredTypes(schema).includes('null') ? [type, 'null'] : type;
  if (type !== 'array') delete schema.items;
  if (type !== 'object') for (const keyword of OBJECT_KEYWORDS) delete schema[keyword];
  return schema;
}

/** The single schema that is equivalent to a union of `branches`, if there is one. */
function mergeBranches(branches: JsonSchema[]): JsonSchema | undefined {
  const [first, second] = branches;
  // An optional form field. A client treats `format` as an annotation, so it need not exclude "".
  if (
    branches.length === 2 &&
    first?.format &&
    !(first.minLength ?? first.pattern) &&
    isJsonEqual(getAllowedValues(second!), [''])
  ) {
    return appendDescription(first, 'May be "".');
  }
  const union = createUnionSchema(branches);
  return union?.enum ? union : undefined;
}

function collapseUnion(schema: JsonSchema): JsonSchema {
  const { anyOf, ...ownKeywords } = schema;
  const merged = mergeBranches(toSchemaList(anyOf));
  if (!merged) return schema;
  const { description, ...constraints } = merged;
  if (Object.keys(constraints).some((keyword) => keyword in ownKeywords)) return schema;
  const collapsed = { ...constraints, ...ownKeywords };
  return typeof description === 'string' ? appendDescription(collapsed, description) : collapsed;
}

/** Shortens a portable input schema for a model. Subschemas are not visited. */
export function simplifySchema(schema: JsonSchema): JsonSchema {
  if (PREFERRED_TYPE in schema && schema.anyOf) {
    const { [PREFERRED_TYPE]: type, ...union } = schema;
    const { anyOf, ...ownKeywords } = collapseUnion(union);
    const isPreferred = (branch: JsonSchema): boolean =>
      getDeclaredTypes(branch).includes(type as string);
    return intersectSchemas(ownKeywords, toSchemaList(anyOf).find(isPreferred) ?? {});
  }
  const simplified = PREFERRED_TYPE in schema ? applyPreferredType(schema) : schema;
  return simplified.anyOf ? collapseUnion(simplified) : simplified;
}
