// The literal values of a listed input schema: its `enum` and its `default`.
import { appendDescription, describeFully, quoteValue } from '../json-schema/describe-schema';
import { createMembershipTest } from '../json-schema/equality';
import { createTypeSchema, mapSubschemas, type Subschema } from '../json-schema/keywords';
import {
  getAllowedValues,
  getDeclaredTypes,
  getJsonType,
  getNarrowestType,
} from '../json-schema/structure';
import type { JsonSchema } from '../types';

const rewrittenSchemas = new WeakMap<JsonSchema, JsonSchema>();

/** Whether `values`, the value of `enum`, is acceptable to Gemini, which takes only strings. */
export function isPortableEnum(values: readonly unknown[]): boolean {
  return values.every((value) => typeof value === 'string' || value === null);
}

/** Replaces `enum` with its types, its numeric range, and a sentence that lists the values. */
function describeEnum({ enum: values, ...schema }: JsonSchema): JsonSchema {
  const list = values as unknown[];
  schema.type ??= createTypeSchema(list.map(getNarrowestType)).type;
  if (getDeclaredTypes(schema).includes('array')) schema.items ??= {};
  const numbers = list.filter((value) => typeof value === 'number').sort((a, b) => a - b);
  if (numbers.length > 0) {
    schema.minimum = Math.max(numbers[0]!, (schema.minimum ?? -Infinity) as number);
    schema.maximum = Math.min(numbers.at(-1)!, (schema.maximum ?? Infinity) as number);
  }
  return appendDescription(schema, `Must be ${describeFully({ enum: list }, {})}.`);
}

/** Whether `value` breaks the type, the values or a bound of `schema`. Listing does not load ajv. */
function violatesBasicKeywords(value: unknown, schema: JsonSchema): boolean {
  const types = getDeclaredTypes(schema);
  const valueTypes = [getJsonType(value), getNarrowestType(value)];
  if (types.length > 0 && !valueTypes.some((type) => types.includes(type))) return true;
  const allowedValues = getAllowedValues(schema);
  if (allowedValues && !createMembershipTest(allowedValues)(value)) return true;
  const { minimum, maximum, minLength, minItems } = schema as Record<string, number>;
  if (typeof value === 'number') return value < minimum! || value > maximum!;
  if (typeof value === 'string') return value.length < minLength!;
  return Array.isArray(value) && value.length < minItems!;
}

function rewriteSchema(original: JsonSchema): JsonSchema {
  let schema: JsonSchema = {};
  for (const keyword of Object.keys(original)) {
    schema[keyword] = mapSubschemas(keyword, original[keyword], toPortableValues);
  }
  // Validators do not check their own default, and a model would send a listed one.
  if ('default' in schema && violatesBasicKeywords(schema.default, schema)) {
    const { default: value, ...rest } = schema;
    schema = appendDescription(rest, `Omit it for the default, ${quoteValue(value)}.`);
  }
  return Array.isArray(schema.enum) && !isPortableEnum(schema.enum) ? describeEnum(schema) : schema;
}

/**
 * Moves into descriptions, throughout `schema`, each `enum` that a client rejects and each
 * `default` that a call may not send. It runs last, since merging schemas needs their `enum`.
 */
export function toPortableValues(schema: Subschema): Subschema {
  if (typeof schema === 'boolean') return schema;
  return rewrittenSchemas.getOrInsertComputed(schema, rewriteSchema);
}
