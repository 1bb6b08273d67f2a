import { cloneAsJson, isRecord } from '../../json';
import { lazy } from '../../lazy';
import type { JsonSchema } from '../types';
import {
  assembleBundle,
  assertNoRefCycle,
  bundleCache,
  DEFS_PREFIX,
  getReferencedNames,
} from './definitions';
import { upgradeDialect } from './dialects';
import { KEYWORDS, mapSubschemas, toSchemaObject, type Subschema } from './keywords';
import { enterScope, RefResolver, type RefScope } from './references';

let definitionCount = 0;

/** Deep-copies a keyword's value as JSON, with each bigint as a string. */
function toJsonValue(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object') return typeof value === 'function' ? undefined : value;
  return cloneAsJson(value);
}

/** Converts schemas of one document to bundles, which share the definitions they have in common. */
export class Bundler {
  readonly #resolver: RefResolver;
  readonly #transform: (schema: JsonSchema) => JsonSchema;
  readonly #namesByTarget = new Map<unknown, string>();
  readonly #definitionFactories = new Map<string, () => JsonSchema>();
  /** The definitions that are copied and verified, together with all that they reference. */
  readonly #definitions: Record<string, JsonSchema> = {};
  readonly #visitedSchemas = new Set<JsonSchema>();

  /**
   * @param document - What references are resolved against.
   * @param transform - Applied to each schema and subschema before it is copied.
   */
  constructor(document: JsonSchema, transform = (schema: JsonSchema): JsonSchema => schema) {
    this.#resolver = new RefResolver(document);
    this.#transform = transform;
  }

  /**
   * Converts `schema` to a bundle.
   *
   * @throws If ajv could not compile it. This check costs a fraction of a compilation.
   */
  bundleSchema(schema: unknown): JsonSchema {
    const copy = toSchemaObject(this.#copySchema(schema, this.#resolver.rootScope));
    if (this.#namesByTarget.size === 0) return assembleBundle(copy);
    this.#addDefinitions(getReferencedNames(copy));
    return assembleBundle(copy, [{ $defs: this.#definitions }]);
  }

  /** Adds the named definitions and their transitive references, or throws and adds none. */
  #addDefinitions(referencedNames: readonly string[]): void {
    const added: Record<string, JsonSchema> = {};
    const names = new Set(referencedNames);
    for (const name of names) {
      if (name in this.#definitions) continue;
      const definition = (added[name] = toSchemaObject(this.#definitionFactories.get(name)?.()));
      for (const referencedName of getReferencedNames(definition)) names.add(referencedName);
    }
    // Existing definitions reference only each other, so any cycle is among the new ones.
    for (const definition of Object.values(added)) assertNoRefCycle(definition, { $defs: added });
    Object.assign(this.#definitions, added);
  }

  /** The `$ref` for `target`, which is copied when a bundle first needs it. */
  #createRef(target: unknown, scope: RefScope): string {
    let name = this.#namesByTarget.get(target);
    if (name === undefined) {
      name = `schema${++definitionCount}`;
      this.#namesByTarget.set(target, name);
      this.#definitionFactories.set(
        name,
        lazy(() => toSchemaObject(this.#copySchema(target, scope))),
      );
    }
    return DEFS_PREFIX + name;
  }

  #copySchema(original: unknown, parentScope: RefScope): Subschema {
    if (typeof original === 'boolean') return original;
    if (!isRecord(original)) throw new Error('a schema must be an object, true or false');
    const scope = enterScope(original, parentScope);
    const schema = upgradeDialect(this.#transform(original));
    const copy: JsonSchema = {};
    for (const keyword of Object.keys(schema)) {
      const definition = KEYWORDS.get(keyword);
      const value = schema[keyword];
      if (definition === undefined || value === undefined) continue;
      if (definition.isValid?.(value) === false) {
        if (definition.isAnnotation || value === Infinity || value === -Infinity) continue;
        throw new Error(`"${keyword}" has a value that JSON Schema does not allow`);
      }
      if (definition.subschemas) {
        this.#visitedSchemas.add(original);
        copy[keyword] = mapSubschemas(keyword, value, (child) => this.#copySubschema(child, scope));
      } else if (keyword === 'required' || (keyword === 'type' && Array.isArray(value))) {
        copy[keyword] = [...new Set(value as string[])];
      } else {
        copy[keyword] = toJsonValue(value);
      }
    }
    const reference = schema.$ref ?? schema.$dynamicRef ?? schema.$recursiveRef;
    if (typeof reference === 'string') {
      const resolved = this.#resolver.resolve(reference, scope);
      copy.$ref = this.#createRef(resolved.target, resolved.scope);
    }
    return copy;
  }

  /** A dereferenced document has shared and circular objects. Each becomes a definition. */
  #copySubschema(subschema: Subschema, scope: RefScope): Subschema {
    if (isRecord(subschema) && this.#visitedSchemas.has(subschema)) {
      return { $ref: this.#createRef(subschema, scope) };
    }
    return this.#copySchema(subschema, scope);
  }
}

const createBundle = (schema: JsonSchema): JsonSchema => new Bundler(schema).bundleSchema(schema);

/**
 * Converts a self-contained schema to a bundle, cached by identity.
 *
 * @throws If `schema` is malformed.
 */
export function bundleSchema(schema: JsonSchema): JsonSchema {
  return bundleCache.getOrInsertComputed(schema, createBundle);
}
