import type { JsonSchema, ValidationResult } from '../types';

/** Whether to describe the values that a schema accepts, or those that it returns. */
export type SchemaDirection = 'input' | 'output';

/** The keys and indexes that lead from the root of a value to one of its members. */
export type ValuePath = readonly PropertyKey[];

/** The parsed value or the validation errors. A promise only if the library is asynchronous. */
export type ParseResult = ValidationResult<unknown> | Promise<ValidationResult<unknown>>;

/** A JSON Schema, with the presence rule that only the enclosing object can express. */
export interface ConvertedSchema {
  readonly schema: JsonSchema;
  readonly required: boolean;
  /** The value must be absent, so the enclosing object does not list it. */
  readonly forbidden?: boolean;
}

/** Support for one validation library. `LIBRARY_ADAPTERS` in `convert.ts` lists them. */
export interface SchemaAdapter<LibrarySchema = unknown> {
  /** Recognizes a schema by its structure, since the library is the app's and is never loaded. */
  isSchema(value: unknown): value is LibrarySchema;
  /**
   * Converts `schema` to JSON Schema 2020-12. A rule that has no keyword goes into `description`,
   * so the result never rejects a value that the library accepts unchanged.
   */
  convert(schema: LibrarySchema, direction: SchemaDirection): ConvertedSchema;
  /** Validates `value` with the library itself. Each error message starts with `path`. */
  parse(schema: LibrarySchema, value: unknown, path: ValuePath): ParseResult;
}

/** Marks `schema` as that of a value which must be present. */
export function markRequired(schema: JsonSchema): ConvertedSchema {
  return { schema, required: true };
}

/** Marks `schema` as that of a value which may be absent. */
export function markOptional(schema: JsonSchema): ConvertedSchema {
  return { schema, required: false };
}

/** The schemas of the `branches` that permit a value. */
export function getPermittedSchemas(branches: readonly ConvertedSchema[]): JsonSchema[] {
  return branches.filter(({ forbidden }) => !forbidden).map(({ schema }) => schema);
}

/** An object schema with `fields` as its properties, except the forbidden ones. */
export function createObjectSchema(
  fields: readonly (readonly [name: string, field: ConvertedSchema])[],
): JsonSchema {
  const properties: JsonSchema = {};
  const required: string[] = [];
  for (const [name, field] of fields) {
    if (field.forbidden || name === '__proto__') continue;
    properties[name] = field.schema;
    if (field.required) required.push(name);
  }
  return required.length > 0
    ? { type: 'object', properties, required }
    : { type: 'object', properties };
}

/** Prefixes a library's error `message` with the path of the value: `tags[0].name: Required`. */
export function formatIssue(path: ValuePath, message: string): string {
  const segments = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return path.length > 0 ? `${segments.join('').replace(/^\./, '')}: ${message}` : message;
}

interface TrackedNode {
  definitionName?: string;
  /** Undefined while the node's conversion is in progress. */
  converted?: ConvertedSchema;
}

/** Converts each node of a schema graph once, and replaces each cycle with a `$ref`. */
export class CycleTracker {
  readonly #nodes = new Map<object, TrackedNode>();
  #definitionCount = 0;
  #definitions: JsonSchema | undefined;

  /** The result of `convert`, or a `$ref` if `node` is its own ancestor. */
  convertOnce(node: object, convert: () => ConvertedSchema): ConvertedSchema {
    const existing = this.#nodes.get(node);
    if (existing?.converted) return existing.converted;
    if (existing) {
      existing.definitionName ??= `node${++this.#definitionCount}`;
      return markOptional({ $ref: `#/$defs/${existing.definitionName}` });
    }
    const tracked: TrackedNode = {};
    this.#nodes.set(node, tracked);
    tracked.converted = convert();
    if (tracked.definitionName) {
      (this.#definitions ??= {})[tracked.definitionName] = tracked.converted.schema;
    }
    return tracked.converted;
  }

  /** Adds the targets of the generated `$ref`s to `root`, as `$defs`. */
  attachDefinitions(root: ConvertedSchema): ConvertedSchema {
    const $defs = this.#definitions;
    return $defs ? { ...root, schema: { ...root.schema, $defs } } : root;
  }
}
