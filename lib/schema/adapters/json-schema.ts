// Plain JSON Schema, and TypeBox, whose schemas are JSON Schema with a few extra types.
import { Bundler } from '../json-schema/bundle';
import { intersectSchemas } from '../json-schema/intersect';
import type { JsonSchema } from '../types';
import { createPatternSchema } from './constraints';

const IDENTIFYING_KEYWORDS =
  '$ref $schema properties additionalProperties anyOf oneOf allOf not enum const'.split(' ');

const TYPEBOX_TYPES = new Map<unknown, (schema: JsonSchema) => JsonSchema>([
  ['Date', () => ({ type: 'string', format: 'date-time' })],
  ['bigint', () => ({ type: 'integer' })],
  ['undefined', () => ({ not: {} })],
  ['RegExp', (schema) => ({ type: 'string', ...createPatternSchema(schema as unknown as RegExp) })],
]);

/** Distinguishes a JSON Schema from an object of fields, one of which may be named `type`. */
export function isJsonSchema(value: Record<string, unknown>): boolean {
  const { type, required, description } = value;
  return (
    [type, description].some((text) => typeof text === 'string') ||
    [type, required].some(Array.isArray) ||
    IDENTIFYING_KEYWORDS.some((keyword) => keyword in value) ||
    Object.keys(value).length === 0
  );
}

/** Replaces a JavaScript type that TypeBox names, such as `Date`, with its JSON representation. */
export function convertTypeBoxNode(node: JsonSchema): JsonSchema {
  const { type, description } = node;
  const converted = TYPEBOX_TYPES.get(type)?.(node);
  return converted ? intersectSchemas({ description }, converted) : node;
}

/** Converts a JSON Schema of any draft to a 2020-12 bundle, applying `mapNode` to each subschema. */
export function convertJsonSchema(
  schema: JsonSchema,
  mapNode: (node: JsonSchema) => JsonSchema,
): JsonSchema {
  return new Bundler(schema, mapNode).bundleSchema(schema);
}
