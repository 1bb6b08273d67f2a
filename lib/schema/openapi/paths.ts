import { is } from '../../options';
import { RefResolver } from '../json-schema/references';
import { dereferenceObject, toObject, toObjectList, type OpenApiObject } from './document';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace', 'query'];
const TEMPLATE_VARIABLE = /\{([^{}]*)\}/g;

/** An Operation Object with its position in the document. */
export interface OpenApiOperation {
  /** Upper case. */
  readonly method: string;
  /** The key in `paths`, without a server's base path. */
  readonly path: string;
  /** `path` under each base path, and then by itself. */
  readonly fullPaths: readonly string[];
  readonly operationId: string | undefined;
  readonly tags: readonly string[];
  readonly summary: string | undefined;
  readonly description: string | undefined;
  readonly deprecated: boolean;
  readonly pathItem: OpenApiObject;
  readonly operationObject: OpenApiObject;
}

/** The operations of one document. */
export interface OperationIndex {
  /** In the document's order. */
  readonly operations: readonly OpenApiOperation[];
  /** The paths with operations that are unknown, because a `$ref` leads to another file or nowhere. */
  readonly unresolvedPaths: readonly string[];
  /** The operation for a route's method and path template. */
  findOperation(method: string, template: string): OpenApiOperation | undefined;
}

const indicesByDocument = new WeakMap<object, OperationIndex>();

const toText = (value: unknown): string | undefined =>
  is.text.test(value) ? (value as string).trim() : undefined;

/** The names of the `{variables}` in a path or URL template, in order. */
export function getTemplateVariables(template: string): string[] {
  return Array.from(template.matchAll(TEMPLATE_VARIABLE), ([, name = '']) => name);
}

/** Ignores parameter names, letter case and empty segments, so that equivalent routes share a key. */
function createRouteKey(method: string, template: string): string {
  const segments = template.replace(TEMPLATE_VARIABLE, '{}').split('/').filter(Boolean);
  return `${method} /${segments.join('/')}`.toLowerCase();
}

/** The path of a Server Object's URL, for each combination of values of its variables. */
function getBasePaths({ url, variables }: OpenApiObject): string[] {
  if (typeof url !== 'string') return [];
  const template = url.replace(/^(?:[^/]*\/\/[^/]*|\.(?=\/|$))/, '');
  let basePaths = [template];
  for (const name of getTemplateVariables(template)) {
    const variable = toObject(toObject(variables)[name]);
    const values = [...new Set([variable.default, variable.enum].flat())].filter(
      (value) => typeof value === 'string',
    );
    basePaths = basePaths.flatMap((basePath) => [
      ...values.map((value) => basePath.replace(`{${name}}`, () => value)),
      basePath,
    ]);
  }
  // A variable's value may itself contain the origin.
  return basePaths.map((basePath) =>
    basePath
      .replace(/^[^/]*\/\/[^/]*/, '')
      .replace(/^\/?/, '/')
      .replace(/\/+$/, ''),
  );
}

function listOperations(document: OpenApiObject, unresolvedPaths: Set<string>): OpenApiOperation[] {
  const resolver = new RefResolver(document);
  const resolveObject = (path: string, value: unknown): OpenApiObject | undefined => {
    try {
      return dereferenceObject(resolver, value);
    } catch {
      unresolvedPaths.add(path);
      return undefined;
    }
  };
  const findBasePaths = ({ servers }: OpenApiObject): string[] | undefined => {
    const basePaths = toObjectList(servers).flatMap(getBasePaths);
    return basePaths.length > 0 ? basePaths : undefined;
  };
  const documentBasePaths = findBasePaths(document) ?? [];
  return Object.entries(toObject(document.paths)).flatMap(([key, value]) => {
    if (key.startsWith('x-')) return [];
    // Documents that are written in comments often keep Express's `:name`.
    const path = key.replace(/^\/?/, '/').replace(/\/:(\w+)(?=\/|$)/g, '/{$1}');
    const pathItem = resolveObject(path, value) ?? {};
    const entries = [
      ...Object.entries(pathItem).filter(([name, member]) => member && METHODS.includes(name)),
      ...Object.entries(toObject(pathItem.additionalOperations)),
    ];
    return entries.flatMap(([method, member]) => {
      const operationObject = resolveObject(path, member);
      if (!operationObject) return [];
      const { operationId, tags, summary, description, deprecated } = operationObject;
      const basePaths =
        findBasePaths(operationObject) ?? findBasePaths(pathItem) ?? documentBasePaths;
      return {
        method: method.toUpperCase(),
        path,
        fullPaths: [...new Set([...basePaths, ''])].map((basePath) => basePath + path),
        operationId: toText(operationId),
        // YAML parses a tag such as 2024 as a number.
        tags: Object.freeze(
          [tags ?? []]
            .flat()
            .flatMap((tag) => toText(typeof tag === 'number' ? String(tag) : tag) ?? []),
        ),
        summary: toText(summary) ?? toText(pathItem.summary),
        description: toText(description) ?? toText(pathItem.description),
        deprecated: deprecated === true,
        pathItem,
        operationObject,
      };
    });
  });
}

function indexOperations(document: object): OperationIndex {
  const unresolvedPaths = new Set<string>();
  const operations = listOperations(document as OpenApiObject, unresolvedPaths);
  const operationsByKey = new Map<string, OpenApiOperation>();
  // A path without its base path comes last, so that it never hides another operation's full path.
  for (const operation of operations) {
    for (const fullPath of operation.fullPaths.slice(0, -1)) {
      operationsByKey.getOrInsert(createRouteKey(operation.method, fullPath), operation);
    }
  }
  for (const operation of operations) {
    operationsByKey.getOrInsert(createRouteKey(operation.method, operation.path), operation);
  }
  return {
    operations,
    unresolvedPaths: [...unresolvedPaths],
    findOperation: (method, template) => operationsByKey.get(createRouteKey(method, template)),
  };
}

/**
 * The operations of `document`, cached by its identity. A route matches with a server's base path,
 * or else without one, as when a proxy strips it.
 */
export function getOperationIndex(document: object): OperationIndex {
  return indicesByDocument.getOrInsertComputed(document, indexOperations);
}
