import {
  createPathMatcher,
  formatPattern,
  generateSamplePaths,
  listParameters,
  parseConfiguredPath,
  toPathTemplate,
} from '../http';
import type { PathPattern, PathToken } from '../http';
import { lazy } from '../lazy';
import type { Diagnostic } from '../logger';
import type { OpenApiOperation, OperationIndex } from '../schema';
import { getAnnotation, hasMarkerName } from './annotation';
import {
  getLayerHandler,
  getMethodLayers,
  handlesAllMethods,
  handlesMethod,
  isEndpointMiddleware,
} from './layers';
import type { Route } from './layers';
import type { RouteMap } from './route-map';
import { getPathPrefix, RouteTrie } from './route-trie';
import { hasSameSignature } from './router-scan';
import type { MountedLayer } from './router-scan';

/** A method and path that the app declares, with the operation that documents it. */
export interface DeclaredRoute {
  readonly method: string;
  readonly pattern: PathPattern;
  readonly operation: OpenApiOperation | undefined;
  /** Whether it has a marker or a `routes` entry, even one that is withheld. */
  readonly isAnnotated: boolean;
  /** Whether it is another path to a route that is documented or annotated, and is neither itself. */
  readonly isAlias: boolean;
  /** Set if no other route has its method and path. */
  readonly mounted?: MountedLayer;
}

/** A route that would match an operation if `servers` had `prefix`. */
export interface PrefixMismatch {
  readonly route: DeclaredRoute;
  readonly operation: OpenApiOperation;
  readonly prefix: string;
}

/** An operation for which the app declares no route. A middleware may serve it. */
export interface UnroutedOperation {
  readonly operation: OpenApiOperation;
  /** One for each of its full paths. */
  readonly patterns: readonly PathPattern[];
}

const toTemplate = (pattern: PathPattern): string =>
  toPathTemplate(pattern, listParameters(pattern));

/** Parses an OpenAPI path template, in which `:` and `*` are literal. */
function parseTemplate(template: string): PathPattern {
  return template
    .split(/\{([^{}]*)\}/)
    .map((text, index): PathToken =>
      index % 2 === 0 ? { type: 'text', value: text } : { type: 'param', name: text },
    )
    .filter((token) => token.type !== 'text' || token.value !== '');
}

/** Whether `method` of a route has a marker, even one that a wrapper has hidden. */
export function hasMarker({ route }: MountedLayer, method: string): boolean {
  const layers = route ? getMethodLayers(route, method) : [];
  return layers.some((layer) => getAnnotation(layer) ?? hasMarkerName(layer));
}

/** The methods that a route names. An `all()` names none, and is usually a guard. */
function listMethods({ route }: MountedLayer): string[] {
  if (!route || handlesAllMethods(route)) return [];
  const isEndpoint = route.stack.some((layer) => isEndpointMiddleware(getLayerHandler(layer)));
  const names = isEndpoint ? [] : Object.keys(route.methods).filter((name) => name !== '_all');
  return names.map((name) => name.toUpperCase());
}

/** Pairs the routes of an app with the operations of its OpenAPI document, if it has one. */
export class RouteInventory {
  /** In the app's order. Several routes on one method and path count as one. */
  readonly routes: readonly DeclaredRoute[];
  readonly unroutedOperations: UnroutedOperation[] = [];

  constructor(
    routeMap: RouteMap,
    readonly index: OperationIndex | undefined,
  ) {
    const declared: (Omit<DeclaredRoute, 'isAlias'> & { route: Route | undefined })[] = [];
    const addRoute = (
      method: string,
      pattern: PathPattern,
      isAnnotated: boolean,
      route?: Route,
      mounted?: MountedLayer,
    ): void => {
      const operation = index?.findOperation(method, toTemplate(pattern));
      declared.push({ method, pattern, operation, isAnnotated, route, mounted });
    };
    for (const [{ options }, route] of routeMap.tableRoutes) {
      const pattern = route?.pattern ?? parseConfiguredPath(options.path)!;
      addRoute(options.method.toUpperCase(), pattern, true);
    }
    for (const mounted of routeMap.mountedLayers) {
      const { path } = mounted;
      if (typeof path === 'string') continue;
      for (const method of listMethods(mounted)) {
        const chain = routeMap
          .findOverlapping(path)
          .filter(
            (other) =>
              other === mounted ||
              (other.route && handlesMethod(other.route, method) && hasSameSignature(other, path)),
          );
        if (chain.find((other) => listMethods(other).includes(method)) !== mounted) continue;
        const isAnnotated = (other: MountedLayer): boolean =>
          hasMarker(other, method) || routeMap.findAnnotations(other, method, path).length > 0;
        addRoute(
          method,
          path,
          chain.some(isAnnotated),
          mounted.route,
          chain.length === 1 ? mounted : undefined,
        );
      }
    }
    // A router may be mounted twice, and a HEAD request runs what a GET does.
    const describedByRoute = Map.groupBy(
      declared.filter(({ operation, isAnnotated }) => operation ?? isAnnotated),
      ({ route }) => route,
    );
    this.routes = declared.map(({ method, pattern, operation, isAnnotated, route, mounted }) => {
      const methods = method === 'HEAD' ? [method, 'GET'] : [method];
      const described = operation || isAnnotated ? [] : (describedByRoute.get(route) ?? []);
      const isAlias = described.some((other) => methods.includes(other.method));
      return { method, pattern, operation, isAnnotated, isAlias, mounted };
    });

    const routedOperations = new Set(this.routes.map(({ operation }) => operation));
    for (const operation of index?.operations ?? []) {
      if (routedOperations.has(operation)) continue;
      // No request has a fragment or a query in its path, and adjacent variables are ambiguous.
      const patterns = operation.fullPaths
        .filter((path) => !/[?#]|\}\{/.test(path))
        .filter((path) => index!.findOperation(operation.method, path) === operation)
        .map(parseTemplate);
      this.unroutedOperations.push({ operation, patterns });
    }
  }

  /** The undocumented routes whose path ends with that of an operation without a route. */
  findPrefixMismatches(): PrefixMismatch[] {
    if (this.unroutedOperations.length === 0) return [];
    const unrouted = new Set(this.unroutedOperations.map(({ operation }) => operation));
    const mismatches = this.routes.flatMap((route): PrefixMismatch[] => {
      if (route.operation) return [];
      const segments = toTemplate(route.pattern).split('/').filter(Boolean);
      for (let length = 1; length <= segments.length; length++) {
        const suffix = segments.slice(length).join('/');
        const operation = this.index!.findOperation(route.method, suffix);
        if (!operation || !unrouted.has(operation)) continue;
        return [{ route, operation, prefix: `/${segments.slice(0, length).join('/')}` }];
      }
      return [];
    });
    // Many paths end like `/` or `/{id}`, so such a match needs another with the same prefix.
    const confirmedPrefixes = new Set(
      mismatches
        .filter(({ operation }) => /\/[^/{]/.test(operation.path))
        .map(({ prefix }) => prefix),
    );
    return mismatches.filter(({ prefix }) => confirmedPrefixes.has(prefix));
  }

  /**
   * Creates a test of whether a path of `pattern` belongs to another operation that has no route to
   * reveal it, as `/users/export` does beside `/users/{id}`.
   */
  createReservedPathTest(method: string, pattern: PathPattern): (path: string) => boolean {
    const getMatchers = lazy(() => {
      const [samplePath] = generateSamplePaths(pattern, 1);
      return this.#getUnroutedTrie()
        .findOverlapping(getPathPrefix(pattern))
        .filter((other) => other.method === method)
        .map((other) => other.getMatcher())
        .filter((matchPath) => !matchPath(samplePath!));
    });
    return (path) => getMatchers().some((matchPath) => matchPath(path));
  }

  readonly #getUnroutedTrie = lazy(() => {
    const items = this.unroutedOperations.flatMap(({ operation: { method }, patterns }) =>
      patterns.map((pattern) => ({
        method,
        prefix: getPathPrefix(pattern),
        getMatcher: lazy(() => createPathMatcher(pattern)),
      })),
    );
    return new RouteTrie(items);
  });
}

/** One diagnostic for each prefix. */
export function reportPrefixMismatches(mismatches: readonly PrefixMismatch[]): Diagnostic[] {
  return Array.from(
    Map.groupBy(mismatches, ({ prefix }) => prefix),
    ([prefix, group]) => {
      const { route, operation } = group[0]!;
      const others = group.length > 1 ? `, nor do ${group.length - 1} more under that prefix` : '';
      return {
        code: 'MCP_BAD_OPENAPI',
        message:
          `The route ${route.method} ${formatPattern(route.pattern)} does not match the OpenAPI path ` +
          `${operation.path}${others}. Add { "url": "${prefix}" } to the document's "servers", or ` +
          'set "basePath" in Swagger 2.0.',
      };
    },
  );
}
