import { formatPattern, generateSamplePaths, listParameters } from '../http';
import type { HttpRoute, PathPattern, PathValues, PatternParameter } from '../http';
import { lazy } from '../lazy';
import { getAnnotation, isExclusiveRoute } from './annotation';
import type { Annotation } from './annotation';
import { getLayerHandler, getMethodLayers, handlesMethod, isErrorHandler } from './layers';
import type { Layer, LayerMatch, RouterOwner } from './layers';
import { isSkippedForMcp } from './mcp-request';
import type { RouteTableEntry } from './options';
import { createQueryParser, detectBodyParsers, isBodyParser } from './parsers';
import {
  createVirtualRoute,
  hasSameSignature,
  isInMiddlewareChain,
  matchMountedLayer,
} from './router-scan';
import type { MountedLayer } from './router-scan';

/** What a {@link ResolvedRoute} needs to know about the rest of its app. */
export interface RouteLookup {
  readonly root: RouterOwner;
  /** The routes and middleware that some path of `pattern` could match, in Express's order. */
  findOverlapping(pattern: PathPattern): MountedLayer[];
  /** The annotations that expose `method` of `mounted`. Only a middleware's depend on `pattern`. */
  findAnnotations(mounted: MountedLayer, method: string, pattern: PathPattern): Annotation[];
  /** `mounted`, and the later routes on its method and path that it can pass a request to. */
  findRouteChain(mounted: MountedLayer, method: string, pattern: PathPattern): MountedLayer[];
  /** The routes of the table entries that `middleware` serves. */
  findEntryRoutes(middleware: MountedLayer): ResolvedRoute[];
  /** The root, and every router and sub-app in it. */
  listRouterOwners(): RouterOwner[];
  /** The layers that calls are traced through: those of shared middleware and of exposed routes. */
  readonly getTracedLayers: () => ReadonlyMap<Layer, MountedLayer>;
}

const stringifyParam = (value: LayerMatch['params'][string]): string | undefined =>
  (Array.isArray(value) ? value.join('/') : value) || undefined;

/** An `all()` after a method's own handler serves the other methods, usually with a 405. */
function dropFallbackLayers(layers: Layer[]): Layer[] {
  const handlerIndex = layers.findLastIndex((layer) => layer.method);
  const markerIndex = layers.findLastIndex(getAnnotation);
  return handlerIndex > markerIndex ? layers.slice(0, handlerIndex + 1) : layers;
}

/** One method of one Express route, at one full path. Its derived properties are memoized. */
export class ResolvedRoute implements HttpRoute {
  readonly label: string;
  readonly parameters: readonly PatternParameter[];
  /** The route's own layers for this method. The last is its handler. */
  readonly layers: readonly Layer[];
  /** Whether a path of this route belongs to an OpenAPI operation that has no route of its own. */
  isReservedPath: ((path: string) => boolean) | undefined;

  /**
   * @param pattern The path of `mounted`, or a configured path that matches it.
   * @param handler A function of the route to use as its handler, in place of the last.
   */
  constructor(
    readonly lookup: RouteLookup,
    readonly mounted: MountedLayer,
    readonly method: string,
    readonly pattern: PathPattern,
    handler?: unknown,
  ) {
    this.label = `${method} ${formatPattern(pattern)}`;
    this.parameters = listParameters(pattern);
    const { route, layer } = mounted;
    const layers = route ? getMethodLayers(route, method) : [layer];
    const handlerIndex = layers.findIndex((item) => getLayerHandler(item) === handler);
    this.layers =
      handlerIndex === -1 ? dropFallbackLayers(layers) : layers.slice(0, handlerIndex + 1);
  }

  /** The annotations that expose this route. */
  readonly getAnnotations = lazy(() =>
    this.lookup.findAnnotations(this.mounted, this.method, this.pattern),
  );

  /** The layers of the later routes on this method and path, which continue a handler's `next()`. */
  readonly getContinuationLayers = lazy((): Layer[] =>
    this.lookup
      .findRouteChain(this.mounted, this.method, this.pattern)
      .slice(1)
      .flatMap(({ route }) => dropFallbackLayers(getMethodLayers(route!, this.method))),
  );

  /** Extracts the parameters. A middleware matches only its mount path, and not all of `pattern`. */
  readonly #getMatcher = lazy((): MountedLayer =>
    this.mounted.route
      ? this.mounted
      : createVirtualRoute(this.lookup.root, this.method, this.pattern),
  );

  /** Whether every request for `pattern` is also one for this route. */
  coversPattern(pattern: PathPattern): boolean {
    return generateSamplePaths(pattern, 1).some((path) =>
      matchMountedLayer(this.#getMatcher(), path),
    );
  }

  /** Paths with arbitrary values that match the route. Empty if no value fits a constraint. */
  readonly getSamplePaths = lazy((): string[] => {
    const isUnconstrained =
      !this.#hasConfiguredPath() && !this.parameters.some(({ token }) => token.constraint);
    // The first value that fits a constraint may be a number, which an earlier route may match.
    const candidates = generateSamplePaths(this.pattern, isUnconstrained ? 1 : undefined);
    return candidates.filter((path) => matchMountedLayer(this.mounted, path));
  });

  /** The earlier routes and middleware that match every request for this route, or only some. */
  readonly #getPredecessors = lazy(() => {
    const unconditional: MountedLayer[] = [];
    const conditional: MountedLayer[] = [];
    for (const other of this.lookup.findOverlapping(this.pattern)) {
      if (other === this.mounted) break;
      if (isExclusiveRoute(other.route)) continue;
      // Matching compiles a route's path, so one of another method is left to `isShadowed`, in
      // case it gains this method later.
      const alwaysMatches =
        (!other.route || handlesMethod(other.route, this.method)) &&
        (isInMiddlewareChain(other, this.mounted, this.getSamplePaths) ||
          hasSameSignature(other, this.pattern));
      (alwaysMatches ? unconditional : conditional).push(other);
    }
    return { unconditional, conditional };
  });

  /** Every layer that a call enters, in order, up to and including the handler. */
  readonly getMiddlewareChain = lazy((): Layer[] =>
    this.#getPredecessors()
      .unconditional.flatMap(({ route, layer }) =>
        route ? getMethodLayers(route, this.method) : [layer],
      )
      .concat(this.layers)
      .filter((layer) => !isErrorHandler(layer) && !isSkippedForMcp(layer)),
  );

  readonly getQueryParser = lazy(() => createQueryParser(this.lookup.root, this.mounted.app));

  readonly getBodyParsers = lazy(() => detectBodyParsers(this.getMiddlewareChain()));

  /** The first body parser in the middleware chain. */
  readonly getFirstParserLayer = lazy(() => this.getMiddlewareChain().find(isBodyParser));

  // A route that matches every request is assumed to be a guard that calls next(), unless it is
  // exposed: then it is known to respond, and has its own access rule.
  readonly #getShadowingCandidates = lazy((): MountedLayer[] => {
    const { unconditional, conditional } = this.#getPredecessors();
    return [...conditional, ...unconditional.filter((other) => this.#isExposed(other))].filter(
      ({ route }) => route && route !== this.mounted.route,
    );
  });

  /** The other entries on the same middleware, which have their own access rules, unless they are wider. */
  readonly #getSiblingMatchers = lazy((): MountedLayer[] =>
    this.mounted.route
      ? []
      : this.lookup
          .findEntryRoutes(this.mounted)
          .filter(
            (other) =>
              other.method === this.method ||
              this.getAnnotations().length === 0 ||
              (other.method === 'GET' && this.method === 'HEAD'),
          )
          .filter((other) => !other.coversPattern(this.pattern))
          .map((other) => other.#getMatcher()),
  );

  isShadowed(path: string): boolean {
    if (this.isReservedPath?.(path)) return true;
    return (
      this.#getShadowingCandidates().some(
        (other) => handlesMethod(other.route!, this.method) && matchMountedLayer(other, path),
      ) || this.#getSiblingMatchers().some((matcher) => matchMountedLayer(matcher, path))
    );
  }

  matchesPath(path: string, values: PathValues): boolean {
    if (!this.mounted.route && !matchMountedLayer(this.mounted, path)) return false;
    const paramsByLayer = matchMountedLayer(this.#getMatcher(), path);
    if (!paramsByLayer) return false;
    return this.parameters.every((parameter) => {
      const { name } = parameter.token;
      const expected = values.get(parameter);
      const captured = paramsByLayer.flatMap((params) => stringifyParam(params[name]) ?? []);
      if (expected === undefined) {
        const sentCount = [...values.keys()].filter(({ token }) => token.name === name).length;
        return captured.length <= sentCount;
      }
      if (captured.length > 0 || !this.#hasConfiguredPath()) return captured.includes(expected);
      // A configured path may rename a parameter, and a RegExp need not capture what it matches.
      return (
        this.mounted.path === 'regexp' ||
        paramsByLayer.some((params) => Object.values(params).map(stringifyParam).includes(expected))
      );
    });
  }

  /** The values that `mounted` extracts from `path`, under the names of this route's parameters. */
  extractParams(path: string, mounted: MountedLayer): Record<string, string | undefined> {
    const matcher = mounted.route ? mounted : this.#getMatcher();
    const captures = (matchMountedLayer(matcher, path) ?? []).flatMap((params) =>
      Object.entries(params),
    );
    const entries = this.parameters.map(({ name, token }) => {
      const index = captures.findIndex(([key]) => key === token.name);
      // A parameter that a configured path has renamed takes the next unused capture.
      const hasCapture = index !== -1 || this.#hasConfiguredPath();
      const [capture] = hasCapture ? captures.splice(Math.max(index, 0), 1) : [];
      return [name, stringifyParam(capture?.[1])] as const;
    });
    return Object.fromEntries(entries);
  }

  /** Whether a middleware was taken for the handler by its position alone, so that it may be a guard. */
  hasInferredHandler(): boolean {
    const hasHandler = ({ options }: Annotation): boolean =>
      (options as RouteTableEntry).handler !== undefined;
    return !this.mounted.route && !this.getAnnotations().some(hasHandler);
  }

  /** Whether `layer` belongs to an earlier route on the same method and path. */
  isInEarlierRouteOnPath(layer: Layer): boolean {
    return this.#getPredecessors().unconditional.some(
      (other) => other.route?.stack.includes(layer) && hasSameSignature(other, this.pattern),
    );
  }

  /** Whether `layer` belongs to a different route that is exposed, and so has its own access rule. */
  isInOtherExposedRoute(layer: Layer): boolean {
    const owner = this.lookup.getTracedLayers().get(layer);
    if (isExclusiveRoute(owner?.route)) return false;
    return (
      owner?.route !== undefined && owner.route !== this.mounted.route && this.#isExposed(owner)
    );
  }

  #isExposed(mounted: MountedLayer): boolean {
    return this.lookup.findAnnotations(mounted, this.method, this.pattern).length > 0;
  }

  #hasConfiguredPath(): boolean {
    return this.pattern !== this.mounted.path;
  }
}
