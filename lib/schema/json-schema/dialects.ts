import { isRecord } from '../../json';
import type { JsonSchema } from '../types';
import { getRequiredNames } from './keywords';

const BOUND_KEYWORDS = [
  ['exclusiveMinimum', 'minimum'],
  ['exclusiveMaximum', 'maximum'],
] as const;

/** Draft 3 puts `required: true` on the property itself. */
const isMarkedRequired = (schema: unknown): boolean => isRecord(schema) && schema.required === true;

/** Keywords that may need rewriting. Most schemas have none, and are returned without a copy. */
const LEGACY_KEYWORDS = new Set(
  `exclusiveMinimum exclusiveMaximum prefixItems dependencies example nullable`.split(' '),
);

function hasLegacyKeywords(schema: JsonSchema): boolean {
  for (const key of Object.keys(schema)) {
    const value = schema[key];
    if (LEGACY_KEYWORDS.has(key) || (key === 'items' && Array.isArray(value))) return true;
    if (key === 'required' && typeof value === 'boolean') return true;
    if (key === 'properties' && isRecord(value) && Object.values(value).some(isMarkedRequired))
      return true;
  }
  return false;
}

function makeNullable(schema: JsonSchema): JsonSchema {
  const { description, ...rest } = schema;
  if (!schema.type || ['$ref', 'allOf', 'anyOf', 'oneOf', 'const'].some((key) => key in schema)) {
    return { description, anyOf: [rest, { type: 'null' }] };
  }
  const appendUnique = (list: unknown, item: unknown): unknown[] => [
    ...new Set([list, item].flat()),
  ];
  const values = Array.isArray(schema.enum) ? appendUnique(schema.enum, null) : schema.enum;
  return { ...schema, type: appendUnique(schema.type, 'null'), enum: values };
}

/** Rewrites keywords of older drafts and OpenAPI 3.0 as 2020-12. Subschemas are not visited. */
export function upgradeDialect(original: JsonSchema): JsonSchema {
  if (!hasLegacyKeywords(original)) return original;
  let schema = original;
  for (const [exclusive, inclusive] of BOUND_KEYWORDS) {
    if (schema[exclusive] === false) schema = { ...schema, [exclusive]: undefined };
    if (schema[exclusive] !== true) continue;
    schema = { ...schema, [exclusive]: schema[inclusive], [inclusive]: undefined };
  }
  if (Array.isArray(schema.items)) {
    schema = { ...schema, prefixItems: schema.items, items: schema.additionalItems };
  }
  if (Array.isArray(schema.prefixItems) && schema.prefixItems.length === 0) {
    schema = { ...schema, prefixItems: undefined };
  }
  if (typeof schema.required === 'boolean') schema = { ...schema, required: undefined };
  const { properties, dependencies } = schema;
  if (isRecord(properties) && Object.values(properties).some(isMarkedRequired)) {
    const requiredNames = Object.keys(properties).filter((name) =>
      isMarkedRequired(properties[name]),
    );
    schema = { ...schema, required: [...getRequiredNames(schema), ...requiredNames] };
  }
  if (isRecord(dependencies)) {
    const entries = Object.entries(dependencies);
    schema = {
      dependentRequired: Object.fromEntries(entries.filter(([, rule]) => Array.isArray(rule))),
      dependentSchemas: Object.fromEntries(entries.filter(([, rule]) => !Array.isArray(rule))),
      ...schema,
      dependencies: undefined,
    };
  }
  if (schema.example !== undefined) {
    schema = { examples: [schema.example], ...schema, example: undefined };
  }
  return schema.nullable === true ? makeNullable({ ...schema, nullable: undefined }) : schema;
}
