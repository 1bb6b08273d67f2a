import type { Bundler } from '../json-schema/bundle';
import { assembleBundle } from '../json-schema/definitions';
import { appendDescription, describeSchema } from '../json-schema/describe-schema';
import { collectProperties } from '../json-schema/properties';
import type { RefResolver } from '../json-schema/references';
import { getJsonTypes } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { dereferenceObject, toObject, type OpenApiObject } from './document';

/** Matches the media type of a URL-encoded form. */
export const FORM_MEDIA_TYPE = /^application\/x-www-form-urlencoded\s*(?:;|$)/i;

const DELIMITERS_BY_STYLE = new Map<unknown, string>([
  ['form', ','],
  ['spaceDelimited', ' '],
  ['pipeDelimited', '|'],
]);

/** The separator of a Parameter or Encoding Object whose style joins items into one value. */
export function getDelimiter({
  style = 'form',
  explode = style === 'form',
}: OpenApiObject): string | undefined {
  return explode ? undefined : DELIMITERS_BY_STYLE.get(style);
}

/** The schema for a value that the caller must serialize, as `serialization` describes. */
export function createSerializedSchema(root: JsonSchema, serialization: string): JsonSchema {
  return {
    type: 'string',
    description: `Serialized ${serialization}: ${describeSchema(root, root)}.`,
  };
}

/** Puts a Parameter Object's `description` before its schema's own. */
function prependDescription(schema: JsonSchema, description: unknown): JsonSchema {
  if (typeof description !== 'string') return schema;
  const described = { ...schema, description };
  return typeof schema.description === 'string'
    ? appendDescription(described, schema.description)
    : described;
}

/** Builds one object schema from the Parameter Objects of one location. */
export class ParameterSchemaBuilder {
  /** The item separator of each array parameter that is serialized as one value. */
  readonly delimiters = new Map<string, string>();
  readonly #resolver: RefResolver;
  readonly #bundler: Bundler;
  readonly #properties = new Map<string, JsonSchema>();
  readonly #required: string[] = [];
  readonly #roots: JsonSchema[] = [];

  constructor(resolver: RefResolver, bundler: Bundler) {
    this.#resolver = resolver;
    this.#bundler = bundler;
  }

  /**
   * Adds `parameter` as the property `name`.
   *
   * @throws If its schema is malformed. The property then exists and accepts any value.
   */
  addParameter(name: string, parameter: OpenApiObject): void {
    this.#properties.set(name, {});
    const { mediaType, root } = this.#readSchema(parameter);
    const { style = parameter.in === 'query' ? 'form' : 'simple' } = parameter;
    const containerType = getJsonTypes(root, root)?.find(
      (type) => type === 'array' || type === 'object',
    );
    const delimiter = getDelimiter(parameter);

    let serialization: string | undefined;
    if (mediaType !== undefined) {
      serialization = `as ${mediaType}`;
    } else if (style === 'label' || style === 'matrix') {
      serialization = `in the ${style} style`;
    } else if (containerType && style === 'simple') {
      serialization = 'as comma-separated values';
    } else if (containerType === 'array' && delimiter) {
      this.delimiters.set(name, delimiter);
    } else if (containerType === 'object' && DELIMITERS_BY_STYLE.has(style)) {
      if (!delimiter) {
        this.#properties.delete(name);
        return this.#addExplodedObject(parameter, root);
      }
      serialization = `as alternating names and values, separated by "${delimiter}"`;
    }

    const { $defs: _, ...ownSchema } = root;
    const schema = serialization ? createSerializedSchema(root, serialization) : ownSchema;
    this.#properties.set(name, prependDescription(schema, parameter.description));
    if (parameter.required === true) this.#required.push(name);
  }

  /**
   * Adds each field of a parameter that describes the whole query string.
   *
   * @throws Unless it is a URL-encoded form.
   */
  addQueryString(parameter: OpenApiObject): void {
    const { mediaType = '', media, root } = this.#readSchema(parameter);
    if (!FORM_MEDIA_TYPE.test(mediaType)) {
      throw new Error(`a query string can only be a form, and its media type is "${mediaType}"`);
    }
    this.#addExplodedObject(parameter, root);
    for (const [name, encoding] of Object.entries(toObject(media.encoding))) {
      const delimiter = getDelimiter(toObject(encoding));
      if (delimiter) this.delimiters.set(name, delimiter);
    }
  }

  /** The object schema as a bundle, or `undefined` if there are no parameters. */
  buildSchema(): JsonSchema | undefined {
    if (this.#properties.size === 0) return undefined;
    const properties = Object.fromEntries(this.#properties);
    return assembleBundle({ type: 'object', properties, required: this.#required }, this.#roots);
  }

  #readSchema(parameter: OpenApiObject): {
    mediaType?: string;
    media: OpenApiObject;
    root: JsonSchema;
  } {
    const [mediaType, value] = Object.entries(toObject(parameter.content))[0] ?? [];
    const media = dereferenceObject(this.#resolver, value);
    const root = this.#bundler.bundleSchema(parameter.schema ?? media.schema ?? {});
    this.#roots.push(root);
    return { mediaType, media, root };
  }

  /** An exploded object's name is not sent: each of its properties is a parameter. */
  #addExplodedObject(parameter: OpenApiObject, root: JsonSchema): void {
    const { schemas, required } = collectProperties(root, root);
    for (const [propertyName, schema = {}] of schemas) this.#properties.set(propertyName, schema);
    if (parameter.required === true) this.#required.push(...required);
  }
}
