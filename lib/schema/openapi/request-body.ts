import type { Bundler } from '../json-schema/bundle';
import { getUnions, toSchemaObject } from '../json-schema/keywords';
import { collectProperties } from '../json-schema/properties';
import type { RefResolver } from '../json-schema/references';
import { flattenAllOf, getJsonTypes } from '../json-schema/structure';
import type { BodyEncoding, BodyFormat, FieldEncoding, JsonSchema } from '../types';
import { dereferenceObject, toObject, type OpenApiObject } from './document';
import { createSerializedSchema, FORM_MEDIA_TYPE, getDelimiter } from './parameters';

/** The schema and the serialization of an operation's request body. */
export interface RequestBodyInput extends BodyFormat {
  readonly body?: JsonSchema;
  /** The names of the upload fields. */
  readonly files?: readonly string[];
}

const JSON_MEDIA_TYPE = /^application\/(?:[^;]*\+)?json\s*(?:;|$)/i;
const JSON_RANGE = /^(?:application|\*)\/\*\s*(?:;|$)/i;
const TEXT_MEDIA_TYPE =
  /^(?:text\/|application\/(?:[^;]*[+-])?(?:xml|yaml|toml|sql|graphql|jsonl|ndjson|jwt)\s*(?:;|$))/i;
/** The types that the request encoder sends for their encoding, unless a parser needs another. */
const DEFAULT_MEDIA_TYPE =
  /^(?:application\/(?:json|x-www-form-urlencoded)|multipart\/form-data)\s*(?:;|$)/i;

// In order of preference: JSON preserves the type of every value.
const ENCODINGS_BY_MEDIA_TYPE: [RegExp, BodyEncoding][] = [
  [/^application\/json\s*(?:;|$)/i, 'json'],
  [FORM_MEDIA_TYPE, 'form'],
  [/^multipart\/form-data\s*(?:;|$)/i, 'multipart'],
  [JSON_MEDIA_TYPE, 'json'],
  [JSON_RANGE, 'json'],
  [TEXT_MEDIA_TYPE, 'text'],
  // Any other multipart type needs a boundary, which only form-data is given.
  [/^(?!multipart\/)/i, 'binary'],
];

/** OpenAPI 3.0 marks a file with `format: binary`, and 3.1 with a media type but no encoding. */
function isFileSchema(schema: JsonSchema, root: JsonSchema): boolean {
  const parts = new Set(flattenAllOf(schema, root));
  for (const part of parts) {
    if (part.format === 'binary' || (part.contentMediaType && !part.contentEncoding)) return true;
    const children = getUnions(part).flat();
    if (part.items) children.push(toSchemaObject(part.items));
    for (const childPart of children.flatMap((child) => flattenAllOf(child, root))) {
      parts.add(childPart);
    }
  }
  return false;
}

/** From 3.1 on, a file may also be an untyped property whose Encoding Object has a binary type. */
function findFileProperties(root: JsonSchema, encodings: OpenApiObject): string[] {
  const hasBinaryType = (name: string): boolean => {
    const { contentType } = toObject(encodings[name]);
    return (
      typeof contentType === 'string' &&
      !JSON_MEDIA_TYPE.test(contentType) &&
      !TEXT_MEDIA_TYPE.test(contentType)
    );
  };
  return [...collectProperties(root, root).schemas]
    .filter(
      ([name, property = {}]) =>
        isFileSchema(property, root) || (hasBinaryType(name) && !getJsonTypes(property, root)),
    )
    .map(([name]) => name);
}

/** Converts an Encoding Object, in which `style` and `explode` override `contentType`. */
function convertFieldEncoding(encoding: OpenApiObject): FieldEncoding {
  const { style, explode, contentType } = encoding;
  if (style === 'deepObject') return {};
  if (style === undefined && explode === undefined) {
    return typeof contentType === 'string' ? { contentType: contentType.split(/\s*,/)[0] } : {};
  }
  const delimiter = getDelimiter(encoding);
  return delimiter ? { delimiter } : { explode: true };
}

function selectMediaType(mediaTypes: readonly string[]): [string, BodyEncoding] {
  for (const [pattern, encoding] of ENCODINGS_BY_MEDIA_TYPE) {
    const mediaType = mediaTypes.find((name) => pattern.test(name));
    if (mediaType !== undefined) return [mediaType, encoding];
  }
  throw new Error(`its media type, ${mediaTypes.join(' or ')}, is not supported`);
}

/**
 * Converts a Request Body Object.
 *
 * @throws If its schema is malformed, or none of its media types is supported.
 */
export function convertRequestBody(
  requestBody: OpenApiObject,
  resolver: RefResolver,
  bundler: Bundler,
): RequestBodyInput {
  const content = toObject(requestBody.content);
  const mediaTypes = Object.keys(content);
  if (mediaTypes.length === 0) return {};
  const [declaredType, encoding] = selectMediaType(mediaTypes);
  const media = dereferenceObject(resolver, content[declaredType]);
  const body = bundler.bundleSchema(media.schema ?? {});
  const bodyRequired = requestBody.required === true;
  const types = getJsonTypes(body, body);

  // The body itself is base64 text, which the route decodes.
  const isBase64 = flattenAllOf(body, body).some(
    (part) => part.format === 'byte' || part.contentEncoding,
  );
  if (encoding === 'binary' && isBase64 && !declaredType.includes('*')) {
    return { body, bodyRequired, encoding: 'text', mediaType: declaredType };
  }
  const isBinaryRange = JSON_RANGE.test(declaredType) && isFileSchema(body, body);
  if (encoding === 'binary' || isBinaryRange) {
    const mediaType = mediaTypes.filter((name) => !/^multipart\//i.test(name)).join(', ');
    return { body, bodyRequired, encoding: 'binary', mediaType };
  }
  const isImplied = declaredType.includes('*') || DEFAULT_MEDIA_TYPE.test(declaredType);
  const format = { bodyRequired, encoding, mediaType: isImplied ? undefined : declaredType };
  if (encoding === 'json') return { ...format, body };
  if (encoding === 'text') {
    const isStructured = types !== undefined && !types.includes('string');
    return { ...format, body: isStructured ? createSerializedSchema(body, 'from') : body };
  }
  const encodings = toObject(media.encoding);
  const fieldEncodings = new Map(
    Object.entries(encodings).map(([name, value]) => [name, convertFieldEncoding(toObject(value))]),
  );
  const files = encoding === 'multipart' ? findFileProperties(body, encodings) : [];
  return { ...format, body, files, fieldEncodings };
}
