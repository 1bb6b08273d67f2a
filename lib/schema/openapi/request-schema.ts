import { isRecord } from '../../json';
import { getRequiredNames } from '../json-schema/keywords';
import type { RefResolver } from '../json-schema/references';
import type { JsonSchema } from '../types';
import { flattenUnbundled, toObject, type OpenApiObject } from './document';
import { SubtypeResolver } from './subtypes';

function findReadOnlyNames(resolver: RefResolver, schema: JsonSchema): string[] {
  const isReadOnly = (property: unknown): boolean =>
    flattenUnbundled(resolver, property).some((part) => part.readOnly === true);
  return flattenUnbundled(resolver, schema)
    .flatMap((part) => Object.entries(toObject(part.properties)))
    .filter(([, property]) => isReadOnly(property))
    .map(([name]) => name);
}

function omitProperties(schema: JsonSchema, names: string[]): JsonSchema {
  const { properties, allOf } = schema;
  const entries = Object.entries(toObject(properties)).filter(([name]) => !names.includes(name));
  const required = getRequiredNames(schema).filter((name) => !names.includes(name));
  return {
    ...schema,
    properties: isRecord(properties) ? Object.fromEntries(entries) : properties,
    required: required.length > 0 ? required : undefined,
    allOf: Array.isArray(allOf)
      ? allOf.map((part: unknown) => (isRecord(part) ? omitProperties(part, names) : part))
      : allOf,
  };
}

/**
 * Creates the bundler transform that applies OpenAPI's request semantics to one Schema Object, such
 * as omitting `readOnly` properties.
 */
export function createRequestTransform(
  document: OpenApiObject,
  resolver: RefResolver,
): (schema: JsonSchema) => JsonSchema {
  const ignoresRefSiblings = /^3(?:\.0|$)/.test(String(document.openapi));
  const subtypes = new SubtypeResolver(document, resolver);
  return (original) => {
    let schema = original;
    if (schema.$ref !== undefined && ignoresRefSiblings) {
      // OpenAPI 3.0 ignores the siblings of a `$ref`. These two cannot make the schema stricter.
      return { $ref: schema.$ref, description: schema.description, nullable: schema.nullable };
    }
    // A generator emits these for an enumeration whose members it does not know.
    for (const keyword of ['enum', 'oneOf', 'anyOf']) {
      const value = schema[keyword];
      if (Array.isArray(value) && value.length === 0) schema = { ...schema, [keyword]: undefined };
    }
    if (schema.discriminator) schema = subtypes.addSubtypeUnion(schema);
    if (Array.isArray(schema.allOf)) {
      const allOf = schema.allOf.map((member) => subtypes.breakCycle(original, member));
      schema = { ...schema, allOf };
    }
    if (schema.oneOf !== undefined && schema.anyOf === undefined) {
      // Branches often overlap, and a discriminator or the handler selects one.
      schema = { ...schema, oneOf: undefined, anyOf: schema.oneOf };
    }
    if (!(schema.properties ?? schema.allOf ?? schema.required)) return schema;
    const readOnlyNames = findReadOnlyNames(resolver, schema);
    return readOnlyNames.length === 0 ? schema : omitProperties(schema, readOnlyNames);
  };
}
