import { arePatternsEquivalent, formatPattern, listParameters, parseConfiguredPath } from '../http';
import type { PathPattern } from '../http';
import { lazy } from '../lazy';
import { getAnnotation } from './annotation';
import type { Annotation, TableAnnotation } from './annotation';
import {
  getKnownSubApp,
  getLayerHandler,
  getMethodLayers,
  handlesMethod,
  isErrorHandler,
  isExpressApp,
} from './layers';
import type { Layer, RouterOwner } from './layers';
import type { ExposedToolOptions } from './options';
import { ResolvedRoute } from './resolved-route';
import type { RouteLookup } from './resolved-route';
import {
  listRouteChain,
  mayBeGuard,
  selectByHandler,
  selectMiddleware,
  selectRoute,
} from './route-selection';
import { getPathPrefix, RouteTrie } from './route-trie';
import {
  createVirtualRoute,
  getHandlerLayers,
  hasEquivalentPath,
  matchesPattern,
} from './router-scan';
import type { MountedLayer } from './router-scan';

/** A snapshot of an app's routes, which resolves a method and path to one of them. */
export class RouteMap implements RouteLookup {
  readonly mountedLayers: readonly MountedLayer[];
  /** The route of each entry of the `routes` option; `undefined` if the app has none. */
  readonly tableRoutes = new Map<TableAnnotation, ResolvedRoute | undefined>();
  readonly #scannedLayers: readonly MountedLayer[];
  readonly #trie: RouteTrie<MountedLayer>;
  readonly #tableAnnotations = new Map<MountedLayer, TableAnnotation[]>();

  constructor(
    readonly root: RouterOwner,
    mountedLayers: readonly MountedLayer[],
    table: readonly TableAnnotation[],
  ) {
    const entries = table.map((annotation) => {
      const { method, path } = annotation.options;
      const pattern = annotation.generated?.pattern ?? parseConfiguredPath(path)!;
      return { annotation, method: method.toUpperCase(), pattern };
    });
    // Hand-written routing works only if it tests `/users/all` before `/users/:id`.
    const virtualRoutes = isExpressApp(root)
      ? []
      : entries
          .toSorted((a, b) => listParameters(a.pattern).length - listParameters(b.pattern).length)
          .map(({ method, pattern }) => createVirtualRoute(root, method, pattern));
    this.#scannedLayers = mountedLayers;
    this.mountedLayers = [...mountedLayers, ...virtualRoutes];
    this.#trie = new RouteTrie(this.mountedLayers);

    for (const { annotation, method, pattern } of entries) {
      const mounted = annotation.generated?.mounted;
      const route = mounted
        ? this.createRoute(mounted, method, pattern, annotation.options.handler)
        : this.findRoute(method, pattern, annotation);
      this.tableRoutes.set(annotation, route);
      if (!route) continue;
      route.isReservedPath = annotation.generated?.isReservedPath;
      this.#tableAnnotations.getOrInsert(route.mounted, []).push(annotation);
    }
  }

  /** A map of the same app, whose table also has `entries`. */
  withEntries(entries: readonly TableAnnotation[]): RouteMap {
    return new RouteMap(this.root, this.#scannedLayers, [...this.tableRoutes.keys(), ...entries]);
  }

  findOverlapping(pattern: PathPattern): MountedLayer[] {
    return this.#trie.findOverlapping(getPathPrefix(pattern));
  }

  /** If the path of `mounted` reads the same as `pattern`, it is used, since it has the constraints. */
  createRoute(
    mounted: MountedLayer,
    method: string,
    pattern: PathPattern,
    handler?: unknown,
  ): ResolvedRoute {
    const { path } = mounted;
    const isSamePath = typeof path !== 'string' && formatPattern(path) === formatPattern(pattern);
    return new ResolvedRoute(this, mounted, method, isSamePath ? path : pattern, handler);
  }

  /**
   * Resolves a configured method and path to a route, or else to a mounted middleware.
   *
   * @param entry The table entry that is being resolved; `undefined` for a `call.request()`.
   */
  findRoute(
    method: string,
    pattern: PathPattern,
    entry?: { readonly options: ExposedToolOptions },
  ): ResolvedRoute | undefined {
    const candidates = this.#findCandidates(method, pattern);
    const mounted = entry
      ? this.#selectForEntry(candidates, method, pattern, entry)
      : this.#selectForSubrequest(candidates, method, pattern);
    return mounted && this.createRoute(mounted, method, pattern, entry?.options.handler);
  }

  #findCandidates(method: string, pattern: PathPattern): MountedLayer[] {
    return this.findOverlapping(pattern).filter(
      (mounted) =>
        (mounted.route ? handlesMethod(mounted.route, method) : !isErrorHandler(mounted.layer)) &&
        matchesPattern(mounted, pattern),
    );
  }

  #selectForEntry(
    candidates: readonly MountedLayer[],
    method: string,
    pattern: PathPattern,
    { options }: { readonly options: ExposedToolOptions },
  ): MountedLayer | undefined {
    if (options.handler) return selectByHandler(candidates, method, pattern, options.handler);
    const mounted = selectRoute(candidates, method, pattern) ?? selectMiddleware(candidates);
    if (!mounted || mounted.route || options.answeredBy === 'earlier') return mounted;
    return mayBeGuard(mounted, pattern, this.mountedLayers) ? undefined : mounted;
  }

  /** Prefers what is exposed on that path, since its access rule must apply. */
  #selectForSubrequest(
    candidates: readonly MountedLayer[],
    method: string,
    pattern: PathPattern,
  ): MountedLayer | undefined {
    const isExposed = (mounted: MountedLayer): boolean =>
      this.findAnnotations(mounted, method, pattern).length > 0;
    const route =
      selectRoute(
        candidates
          .filter((mounted) => hasEquivalentPath(mounted, pattern) && isExposed(mounted))
          .slice(0, 1),
        method,
        pattern,
      ) ?? selectRoute(candidates, method, pattern);
    if (route) return route;
    const middleware = candidates.filter((mounted) => !mounted.route);
    const declared =
      middleware.find(isExposed) ??
      middleware.findLast((mounted) => this.#tableAnnotations.has(mounted));
    if (declared) return declared;
    if (!isExpressApp(this.root)) return createVirtualRoute(this.root, method, pattern);
    const last = selectMiddleware(middleware);
    return last && !mayBeGuard(last, pattern, this.mountedLayers) ? last : undefined;
  }

  findRouteChain(mounted: MountedLayer, method: string, pattern: PathPattern): MountedLayer[] {
    const candidates = this.#findCandidates(method, pattern);
    return mounted.route && candidates.includes(mounted)
      ? listRouteChain(mounted, candidates, method)
      : [mounted];
  }

  listRouterOwners(): RouterOwner[] {
    const layers = new Set(this.mountedLayers.flatMap(({ ancestors }) => ancestors));
    const getOwner = (layer: Layer): RouterOwner =>
      getKnownSubApp(layer) ?? (getLayerHandler(layer) as RouterOwner);
    return [this.root, ...layers.values().map(getOwner)];
  }

  findEntryRoutes(middleware: MountedLayer): ResolvedRoute[] {
    return (this.#tableAnnotations.get(middleware) ?? []).map((entry) =>
      this.tableRoutes.get(entry)!,
    );
  }

  /** One middleware serves many paths: an entry for `pattern` itself takes precedence over a wider one. */
  #findEntries(mounted: MountedLayer, pattern: PathPattern): TableAnnotation[] {
    const entries = this.#tableAnnotations.get(mounted) ?? [];
    if (mounted.route) return entries;
    const matches = entries.filter((entry) => this.tableRoutes.get(entry)!.coversPattern(pattern));
    const isExact = (entry: TableAnnotation): boolean =>
      arePatternsEquivalent(this.tableRoutes.get(entry)!.pattern, pattern);
    const getMethod = (entry: TableAnnotation): string => this.tableRoutes.get(entry)!.method;
    const exactMethods = new Set(matches.filter(isExact).map(getMethod));
    return matches.filter((entry) => isExact(entry) || !exactMethods.has(getMethod(entry)));
  }

  /**
   * If no annotation exposes `method` itself, returns those that expose the same handler under
   * another method, as with HEAD and GET, or with `app.all()`.
   */
  findAnnotations(mounted: MountedLayer, method: string, pattern: PathPattern): Annotation[] {
    const getLayers = (name: string): Layer[] =>
      mounted.route ? getMethodLayers(mounted.route, name) : [];
    const getHandler = (name: string): unknown => getLayers(name).slice(-1).map(getLayerHandler)[0];
    const getMethod = ({ kind, options }: Annotation): string =>
      kind === 'tool' ? (options.method?.toUpperCase() ?? method) : 'GET';

    const annotations = [
      ...getLayers(method).flatMap((layer) => getAnnotation(layer) ?? []),
      ...this.#findEntries(mounted, pattern),
    ];
    const exactMatches = annotations.filter((annotation) => getMethod(annotation) === method);
    return exactMatches.length > 0
      ? exactMatches
      : annotations.filter(
          (annotation) => getHandler(getMethod(annotation)) === getHandler(method),
        );
  }

  readonly getTracedLayers = lazy((): ReadonlyMap<Layer, MountedLayer> => {
    const ownersByLayer = new Map<Layer, MountedLayer>();
    for (const mounted of this.mountedLayers) {
      const layers = getHandlerLayers(mounted);
      const isExposed = this.#tableAnnotations.has(mounted) || layers.some(getAnnotation);
      if (mounted.route && !isExposed) continue;
      for (const layer of layers) ownersByLayer.set(layer, mounted);
    }
    return ownersByLayer;
  });
}
