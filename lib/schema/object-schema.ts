import { toJsonSchema } from './adapters/convert';
import { bundleSchema } from './json-schema/bundle';
import { assembleBundle, resolveRef } from './json-schema/definitions';
import { getProperties, getRequiredNames, getUnions } from './json-schema/keywords';
import { collectProperties, isObjectSchema } from './json-schema/properties';
import { flattenAllOf } from './json-schema/structure';
import type { JsonSchema, Schema } from './types';

/** The keywords that apply to properties which `properties` does not name. */
const UNDECLARED_PROPERTY_KEYWORDS = [
  'additionalProperties',
  'unevaluatedProperties',
  'patternProperties',
];

const toInputBundle = (schema: Schema): JsonSchema => bundleSchema(toJsonSchema(schema, 'input'));

/** Whether `root`, or a branch of it, explicitly allows undeclared properties. */
export function allowsUndeclaredProperties(root: JsonSchema): boolean {
  const parts = new Set(flattenAllOf(root, root));
  for (const part of parts) {
    if (part.additionalProperties || part.unevaluatedProperties) return true;
    if (part.patternProperties && part !== root) return true;
    for (const branch of getUnions(part).flat()) {
      for (const branchPart of flattenAllOf(branch, root)) parts.add(branchPart);
    }
  }
  return false;
}

/** Copies `schema` with `names` declared in every part that constrains undeclared properties. */
function declareProperties(schema: JsonSchema, root: JsonSchema, names: string[]): JsonSchema {
  const declareInSubschema = (part: unknown): unknown =>
    typeof part === 'boolean' ? part : declareProperties(part as JsonSchema, root, names);
  const { $ref: _, $defs: __, ...copy } = schema;
  const target = resolveRef(schema, root);
  if (target) copy.allOf = [target, ...((copy.allOf ?? []) as unknown[])];
  for (const keyword of ['allOf', 'anyOf', 'oneOf']) {
    if (Array.isArray(copy[keyword])) copy[keyword] = copy[keyword].map(declareInSubschema);
  }
  if (UNDECLARED_PROPERTY_KEYWORDS.some((keyword) => keyword in copy)) {
    copy.properties = {
      ...getProperties(copy),
      ...Object.fromEntries(names.map((name) => [name, {}])),
    };
  }
  return copy;
}

/**
 * Converts a definition's input schema to exact JSON Schema. The root rejects unknown properties
 * unless `schema` explicitly allows them.
 *
 * @param extraProperties - Required properties to add to the root, by name.
 * @throws If a schema cannot be converted, or `schema` does not describe an object.
 */
export function toObjectSchema(
  schema: Schema | undefined,
  extraProperties: Record<string, Schema> = {},
): JsonSchema {
  const root = schema === undefined ? {} : toInputBundle(schema);
  if (!isObjectSchema(root, root)) throw new Error('it must describe an object of named arguments');
  const extraNames = Object.keys(extraProperties);
  const extended = declareProperties(root, root, extraNames);
  const properties = { ...getProperties(extended) };
  const isClosed = !allowsUndeclaredProperties(root);
  if (isClosed) {
    // `additionalProperties` sees only sibling `properties`, not those of subschemas.
    for (const [name, property = {}] of collectProperties(root, root).schemas) {
      if (!Object.hasOwn(properties, name)) properties[name] = property;
    }
  }
  const roots = [root];
  const ownProperties = getProperties(root);
  for (const [name, extraSchema] of Object.entries(extraProperties)) {
    const extraRoot = toInputBundle(extraSchema);
    roots.push(extraRoot);
    const { $defs: _, ...property } = extraRoot;
    properties[name] = Object.hasOwn(ownProperties, name)
      ? { allOf: [ownProperties[name], property] }
      : property;
  }
  const required = [...new Set([...getRequiredNames(extended), ...extraNames])];
  const objectSchema = {
    ...extended,
    type: 'object',
    properties,
    ...(required.length > 0 && { required }),
    ...(isClosed && { additionalProperties: false }),
  };
  return assembleBundle(objectSchema, roots);
}
