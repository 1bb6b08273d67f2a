import { unescape } from 'node:querystring';

import { isRecord } from '../../json';
import type { JsonSchema } from '../types';
import { getSubschemas } from './keywords';

/** What a `$ref` is relative to: the nearest enclosing schema with an `$id`, or the document. */
export interface RefScope {
  readonly resource: JsonSchema;
  readonly baseUri: string;
}

/** The value that a `$ref` identifies, with the scope for the references inside that value. */
export interface ResolvedRef {
  readonly target: unknown;
  readonly scope: RefScope;
}

const DEFAULT_BASE_URI = 'schema://document/';

function resolveUri(reference: string, baseUri: string): string {
  return URL.parse(reference, baseUri)?.href ?? reference;
}

/** Evaluates a JSON Pointer (RFC 6901) in its URI fragment form. */
function evaluatePointer(root: unknown, pointer: string): unknown {
  let value = root;
  for (const token of pointer.split('/').slice(1)) {
    const key = unescape(token).replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonSchema)[key];
  }
  return value;
}

/** The scope inside `schema`: a new one if it has an `$id`, otherwise `parentScope`. */
export function enterScope(schema: JsonSchema, parentScope: RefScope): RefScope {
  const { $id } = schema;
  if (typeof $id !== 'string' || $id.startsWith('#') || schema === parentScope.resource) {
    return parentScope;
  }
  return { resource: schema, baseUri: resolveUri($id.replace(/#$/, ''), parentScope.baseUri) };
}

/** Resolves references within one JSON Schema or OpenAPI document. It never fetches a URI. */
export class RefResolver {
  readonly rootScope: RefScope;
  #identifiers: Map<string, ResolvedRef> | undefined;

  constructor(document: JsonSchema) {
    const { baseUri } = enterScope(document, { resource: {}, baseUri: DEFAULT_BASE_URI });
    this.rootScope = { resource: document, baseUri };
  }

  /** The target of `reference`, or `undefined` if the document does not contain it. */
  find(reference: string, origin = this.rootScope): ResolvedRef | undefined {
    const [uri = '', fragment = ''] = reference.split('#');
    const baseUri = uri === '' ? origin.baseUri : resolveUri(uri, origin.baseUri);
    if (fragment !== '' && !fragment.startsWith('/')) {
      return this.#getIdentifiers().get(`${baseUri}#${fragment}`);
    }
    const resourceScope =
      baseUri === origin.baseUri ? origin : this.#getIdentifiers().get(baseUri)?.scope;
    // Some generators give a subschema an `$id`, yet write its pointers relative to the document.
    for (const scope of uri === '' ? [origin, this.rootScope] : [resourceScope]) {
      const target = evaluatePointer(scope?.resource, fragment);
      if (scope && target !== undefined) return { target, scope };
    }
    return undefined;
  }

  /**
   * The target of `reference`.
   *
   * @throws If the document does not contain it.
   */
  resolve(reference: string, origin = this.rootScope): ResolvedRef {
    const resolved = this.find(reference, origin);
    if (resolved) return resolved;
    throw new Error(`the $ref "${reference}" cannot be resolved within the document`);
  }

  /** Indexes every `$id` and anchor by absolute URI, on first use. */
  #getIdentifiers(): Map<string, ResolvedRef> {
    if (this.#identifiers) return this.#identifiers;
    const identifiers = (this.#identifiers = new Map<string, ResolvedRef>());
    const parentScopes = new Map([[this.rootScope.resource, this.rootScope]]);
    for (const [target, parentScope] of parentScopes) {
      const scope = enterScope(target, parentScope);
      if (scope.resource === target) identifiers.set(scope.baseUri, { target, scope });
      for (const anchor of [target.$anchor, target.$dynamicAnchor, target.$id]) {
        if (typeof anchor !== 'string') continue;
        identifiers.set(`${scope.baseUri}#${anchor.replace(/^#/, '')}`, { target, scope });
      }
      const definitions = [
        target.$defs,
        target.definitions,
        evaluatePointer(target, '/components/schemas'),
      ]
        .filter(isRecord)
        .flatMap(Object.values)
        .filter(isRecord);
      for (const child of [...getSubschemas(target), ...definitions]) {
        parentScopes.getOrInsert(child, scope);
      }
    }
    return identifiers;
  }
}
