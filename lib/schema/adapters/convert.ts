import { types } from 'node:util';
import { isRecord } from '../../json';
import { bundleSchema } from '../json-schema/bundle';
import type { JsonSchema, Schema } from '../types';
import { createObjectSchema, markOptional } from './adapter';
import type { ConvertedSchema, SchemaAdapter, SchemaDirection } from './adapter';
import { classValidatorAdapter } from './class-validator/adapter';
import { createPatternSchema } from './constraints';
import { convertChains, toChainList } from './express-validator/adapter';
import { isChainOrGroup } from './express-validator/internals';
import { joiAdapter } from './joi/adapter';
import { isReference } from './joi/internals';
import { convertJsonSchema, convertTypeBoxNode, isJsonSchema } from './json-schema';
import { standardSchemaAdapter } from './standard-schema';
import { createEnumSchema, createUnionSchema, isJsonValue, isPlainObject } from './values';
import { yupAdapter } from './yup/adapter';
import { zodAdapter } from './zod/adapter';

/** The first match wins. Standard Schema is last, because Joi, zod and yup implement it too. */
const LIBRARY_ADAPTERS: readonly SchemaAdapter[] = [
  joiAdapter,
  zodAdapter,
  yupAdapter,
  classValidatorAdapter,
  standardSchemaAdapter,
];

const UNSUPPORTED_SCHEMA_MESSAGE =
  'the value is not a schema: expected zod, Joi, yup, a class-validator class, ' +
  'a Standard JSON Schema, TypeBox, plain JSON Schema, or express-validator chains';

const conversionCache = {
  input: new WeakMap<Schema, JsonSchema>(),
  output: new WeakMap<Schema, JsonSchema>(),
};

/** The adapter for the library that created `schema`, if there is one. */
export function findAdapter(schema: unknown): SchemaAdapter | undefined {
  return LIBRARY_ADAPTERS.find((adapter) => adapter.isSchema(schema));
}

/** Whether a supported validation library created `value`. */
export function isLibrarySchema(value: unknown): boolean {
  return findAdapter(value) !== undefined;
}

/** Whether `value` is a shape: a plain object of field schemas, such as `{ id: Joi.number() }`. */
export function isShape(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value) || isLibrarySchema(value)) return false;
  return Object.values(value).flat().some(isLibrarySchema) || !isJsonSchema(value);
}

/** A field is a schema, or Joi shorthand: a literal, a RegExp, a reference or an array of alternatives. */
function convertShapeField(field: unknown, direction: SchemaDirection): ConvertedSchema {
  if (types.isRegExp(field)) return markOptional({ type: 'string', ...createPatternSchema(field) });
  if (Array.isArray(field)) {
    const branches = field.map((branch) => convertShapeField(branch, direction).schema);
    return markOptional(branches.some(({ $defs }) => $defs) ? {} : createUnionSchema(branches));
  }
  if (Object(field) !== field) {
    return markOptional(isJsonValue(field) ? createEnumSchema([field]) : {});
  }
  if (isReference(field) && !isLibrarySchema(field)) return markOptional({});
  const converted = convertSchema(field as Schema, direction);
  // Bundling makes definition names unique, so that several fields can share one `$defs`.
  return converted.schema.$defs
    ? { ...converted, schema: bundleSchema(converted.schema) }
    : converted;
}

function convertShape(shape: Record<string, unknown>, direction: SchemaDirection): JsonSchema {
  const members = Object.values(shape).flat();
  if (!members.some((member) => isRecord(member) || isLibrarySchema(member))) {
    throw new TypeError(UNSUPPORTED_SCHEMA_MESSAGE);
  }
  let definitions: JsonSchema | undefined;
  const fields = Object.entries(shape).map(([name, field]) => {
    const converted = convertShapeField(field, direction);
    const { $defs, ...schema } = converted.schema;
    if ($defs) definitions = { ...definitions, ...$defs };
    return [name, { ...converted, schema }] as const;
  });
  return { ...createObjectSchema(fields), ...(definitions && { $defs: definitions }) };
}

function convertJsonSchemaNode(node: JsonSchema): JsonSchema {
  if ([joiAdapter, zodAdapter, yupAdapter].some((adapter) => adapter.isSchema(node))) {
    throw new TypeError(
      'a zod, Joi or yup schema is nested in plain JSON Schema: use one or the other',
    );
  }
  return convertTypeBoxNode(node);
}

function convertSchema(schema: Schema, direction: SchemaDirection): ConvertedSchema {
  const adapter = findAdapter(schema);
  if (adapter) return adapter.convert(schema, direction);
  const chains = toChainList(schema);
  if (chains?.every(isChainOrGroup)) return markOptional(convertChains(chains, []));
  if (!isRecord(schema) || !isPlainObject(schema)) throw new TypeError(UNSUPPORTED_SCHEMA_MESSAGE);
  return markOptional(
    isShape(schema)
      ? convertShape(schema, direction)
      : convertJsonSchema(schema, convertJsonSchemaNode),
  );
}

/**
 * Converts any supported `schema` to JSON Schema 2020-12. The result is cached and shared between
 * callers: do not mutate it.
 *
 * @throws If `schema` is unsupported or malformed.
 */
export function toJsonSchema(schema: Schema, direction: SchemaDirection): JsonSchema {
  let result = conversionCache[direction].get(schema);
  // Not `getOrInsertComputed()`: for a primitive `schema`, its error would preempt ours.
  if (!result) {
    result = convertSchema(schema, direction).schema;
    if (result.properties && !result.type) result = { type: 'object', ...result };
    conversionCache[direction].set(schema, result);
  }
  return result;
}
