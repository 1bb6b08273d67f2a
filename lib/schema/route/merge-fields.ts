import { appendDescription } from '../json-schema/describe-schema';
import { PREFERRED_TYPE } from '../json-schema/keywords';
import { flattenAllOf, getJsonTypes, isComposed } from '../json-schema/structure';
import type { Field, JsonSchema, ParameterLocation, PathParameter, RouteMetadata } from '../types';
import { addAnnotations, hasOnlyAnnotations } from './annotations';
import type { RouteSources } from './sources';
import { isStrictInput } from './unknown-arguments';

/** One request field with the schema of its argument. */
export interface MergedField {
  readonly field: Field;
  readonly schema: JsonSchema;
  readonly required: boolean;
  /** Another source declares it, and a strict `input` does not. */
  readonly isExcluded?: boolean;
}

/** A field's schema in the highest-priority source that has one. */
interface FieldSchema {
  readonly name: string;
  readonly schema: JsonSchema | undefined;
  readonly required: boolean;
  readonly root: JsonSchema;
  /** `schema` only adds to that of the next source. */
  readonly isAnnotation?: boolean;
  readonly isExcluded?: boolean;
}

const FILE_SCHEMA = {
  type: 'object',
  properties: {
    filename: { type: 'string', minLength: 1 },
    mimeType: { type: 'string', description: 'Such as image/png.' },
    data: { type: 'string', description: "The file's bytes in base64." },
  },
  required: ['filename', 'mimeType', 'data'],
  additionalProperties: false,
};

function selectFieldSchemas(
  sources: RouteSources,
  location: ParameterLocation,
): Map<string, FieldSchema> {
  const selected = new Map<string, FieldSchema>();
  let isClosed = false;
  for (const source of sources.schemas) {
    const { properties, root } = source;
    if (source.location !== location || !properties) continue;
    for (const [name, schema] of properties.schemas) {
      const key = location === 'headers' ? name.toLowerCase() : name;
      const existing = selected.get(key);
      const required = properties.required.has(name);
      if (!existing) {
        const isAnnotation = source.source === 'input' && hasOnlyAnnotations(schema);
        selected.set(key, { name, schema, root, required, isAnnotation, isExcluded: isClosed });
      } else if (existing.isAnnotation) {
        selected.set(key, {
          ...existing,
          schema: addAnnotations(schema ?? {}, existing.schema!),
          root,
          required: existing.required || required,
          isAnnotation: schema === undefined,
        });
      } else if (!existing.schema) {
        // A source that names a field without a schema defers to the next source.
        selected.set(key, { ...existing, schema, root });
      }
    }
    isClosed ||= isStrictInput(source);
  }
  return selected;
}

const constrainsType = (schema: JsonSchema): boolean =>
  isComposed(schema) || (schema.type ?? schema.enum ?? schema.const) !== undefined;

function createPathSchema(
  { wildcard, pattern }: PathParameter,
  declared: JsonSchema = {},
): JsonSchema {
  const constraint = pattern !== undefined && { pattern };
  if (declared.type === 'string') return { ...constraint, ...declared };
  if (constrainsType(declared)) return declared;
  const hint = wildcard && { description: 'The rest of the path. It may contain "/".' };
  return { type: 'string', ...constraint, ...hint, ...declared };
}

/** A query value is a string, so an untyped rule such as "not empty" is listed as one. */
function createQuerySchema(declared: JsonSchema = {}): JsonSchema {
  const impliesString = 'minLength' in declared && !constrainsType(declared);
  return impliesString ? { ...declared, [PREFERRED_TYPE]: 'string' } : declared;
}

/**
 * The schema for an upload field: an array of files if `declared` is an array, and one file if it
 * has another type. If it has no type, one file is listed and an array is accepted too.
 */
function createUploadSchema(declared: JsonSchema, root: JsonSchema): JsonSchema {
  const parts = flattenAllOf(declared, root);
  const pickKeyword = (keyword: string): JsonSchema => {
    const value = parts.find((part) => keyword in part)?.[keyword];
    return value === undefined ? {} : { [keyword]: value };
  };
  const allowObjectOrArray = (preferredType: string): JsonSchema => ({
    type: ['object', 'array'],
    [PREFERRED_TYPE]: preferredType,
  });
  const types = getJsonTypes(declared, root)?.filter((type) => type !== 'null');
  const description = pickKeyword('description');
  if (!types) {
    return { ...FILE_SCHEMA, items: FILE_SCHEMA, ...allowObjectOrArray('object'), ...description };
  }
  if (!types.includes('array')) return { ...FILE_SCHEMA, ...description };
  const bounds = { ...pickKeyword('minItems'), ...pickKeyword('maxItems') };
  const arraySchema = appendDescription(
    { type: 'array', items: FILE_SCHEMA, ...bounds, ...description },
    'Several files may be sent.',
  );
  if (types.length === 1) return arraySchema;
  return { ...FILE_SCHEMA, ...arraySchema, ...allowObjectOrArray('array') };
}

/** The path parameters. The path decides which exist and are required; sources supply schemas. */
export function mergePathFields(route: RouteMetadata, sources: RouteSources): MergedField[] {
  const fieldSchemas = selectFieldSchemas(sources, 'params');
  const parametersByName = new Map(
    route.parameters.map((parameter) => [parameter.name, parameter]),
  );
  return Array.from(parametersByName, ([name, parameter]) => ({
    field: { location: 'params', name },
    schema: createPathSchema(parameter, fieldSchemas.get(name)?.schema),
    required: !parameter.optional,
  }));
}

/** The fields of an object body, including uploads. */
export function mergeBodyFields(route: RouteMetadata, sources: RouteSources): MergedField[] {
  const fieldSchemas = selectFieldSchemas(sources, 'body');
  const uploadNames = new Set([...(route.files ?? []), ...(sources.operation?.files ?? [])]);
  for (const name of uploadNames) {
    fieldSchemas.getOrInsert(name, { name, schema: undefined, required: false, root: {} });
  }
  return Array.from(fieldSchemas, ([name, { schema = {}, root, required, isExcluded }]) =>
    uploadNames.has(name)
      ? {
          field: { location: 'body', name, file: true },
          schema: createUploadSchema(schema, root),
          required,
          isExcluded: isExcluded && !route.files?.includes(name),
        }
      : { field: { location: 'body', name }, schema, required, isExcluded },
  );
}

/** The query parameters. */
export function mergeQueryFields(sources: RouteSources): MergedField[] {
  return Array.from(
    selectFieldSchemas(sources, 'query'),
    ([name, { schema, required, isExcluded }]) => {
      const delimiter = sources.operation?.delimiters.get(name);
      return {
        field: { location: 'query', name, ...(delimiter && { delimiter }) },
        schema: createQuerySchema(schema),
        required,
        isExcluded,
      };
    },
  );
}

/** The request headers that are arguments. A constant header is not one. */
export function mergeHeaderFields(route: RouteMetadata, sources: RouteSources): MergedField[] {
  const fieldSchemas = selectFieldSchemas(sources, 'headers');
  for (const name of Object.keys(route.headers ?? {})) fieldSchemas.delete(name.toLowerCase());
  return Array.from(fieldSchemas.values(), ({ name, schema = {}, required, isExcluded }) => ({
    field: { location: 'headers', name },
    schema: constrainsType(schema) ? schema : { type: 'string', ...schema },
    required,
    isExcluded,
  }));
}
