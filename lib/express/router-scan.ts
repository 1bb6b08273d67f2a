import {
  arePatternsEquivalent,
  createPathMatcher,
  formatPattern,
  generateSamplePaths,
  joinPatterns,
  stringifyPattern,
} from '../http';
import type { PathPattern } from '../http';
import { getLayerPath, isMountedAtRoot } from './layer-path';
import type { UnknownPathReason } from './layer-path';
import {
  getLayerHandler,
  getLayerName,
  getRouterStack,
  getSubApp,
  isErrorHandler,
  isExpress4,
  isExpressApp,
  isSubAppLayer,
  matchLayer,
  registerWrappers,
} from './layers';
import type { Layer, LayerHandler, LayerMatch, Route, RouterOwner } from './layers';
import { registerLoadedParsers } from './library-functions';
import { isBodyParser } from './parsers';
import { getPathPrefix } from './route-trie';
import type { PathPrefix } from './route-trie';

/** A route or a middleware at one mount point. A router that is mounted twice yields two of each. */
export interface MountedLayer {
  readonly layer: Layer;
  /** `undefined` for a middleware. */
  readonly route: Route | undefined;
  /** The layers of the enclosing routers and apps, outermost first. */
  readonly ancestors: readonly Layer[];
  /** The innermost enclosing app. */
  readonly app: RouterOwner;
  /** The full path, or the reason why it is unknown. */
  readonly path: PathPattern | UnknownPathReason;
  readonly prefix: PathPrefix;
}

/** The result of {@link scanRouters}. */
export interface RouterScan {
  /** In the order in which Express tests them. */
  readonly mountedLayers: readonly MountedLayer[];
  /** Whether every router still has the same size. It costs one comparison per router. */
  readonly isCurrent: () => boolean;
}

interface ScanState extends Omit<MountedLayer, 'layer' | 'route'> {
  /** Set after an alias or a regular expression, which makes further segments uncertain. */
  readonly isPrefixFinal: boolean;
}

function appendLayerPath(state: ScanState, layer: Layer): ScanState {
  if (typeof state.path === 'string') return state;
  const layerPath = getLayerPath(layer);
  if (typeof layerPath === 'string') return { ...state, path: layerPath, isPrefixFinal: true };
  const path = joinPatterns(state.path, layerPath.pattern);
  const isPrefixFinal = state.isPrefixFinal || layerPath.hasAliases;
  const prefix = isPrefixFinal ? state.prefix : getPathPrefix(path);
  return { ...state, path, prefix, isPrefixFinal };
}

/** Lists every route and middleware of `root`, including those of its routers and sub-apps. */
export function scanRouters(root: RouterOwner): RouterScan {
  registerLoadedParsers();
  const mountedLayers: MountedLayer[] = [];
  const stackSizes: { stack: readonly Layer[]; length: number }[] = [];
  const uninitializedRouters: (() => RouterOwner | undefined)[] = [];

  function visitRouter(getOwner: () => RouterOwner | undefined, parentState: ScanState): void {
    const owner = getOwner();
    const stack = getRouterStack(owner);
    if (stack) stackSizes.push({ stack, length: stack.length });
    // An Express 4 app creates its router on first use.
    else uninitializedRouters.push(getOwner);
    registerWrappers(stack ?? []);
    const state = owner && isExpressApp(owner) ? { ...parentState, app: owner } : parentState;

    for (const layer of stack ?? []) {
      // A router may be mounted inside itself.
      if (state.ancestors.includes(layer)) continue;
      const layerState = appendLayerPath(state, layer);
      const route = typeof layer.route === 'object' ? layer.route : undefined;
      const handler = getLayerHandler(layer) as RouterOwner;
      const isSubApp = isSubAppLayer(layer, state.app);
      if (route || !(isSubApp || isExpressApp(handler) || getRouterStack(handler))) {
        mountedLayers.push({ layer, route, ...layerState });
        continue;
      }
      const childState = { ...layerState, ancestors: [...state.ancestors, layer] };
      visitRouter(() => (isSubApp ? getSubApp(layer) : handler), childState);
    }
  }

  visitRouter(() => root, { ancestors: [], app: root, path: [], prefix: [], isPrefixFinal: false });
  const isCurrent = (): boolean =>
    stackSizes.every(({ stack, length }) => stack.length === length) &&
    !uninitializedRouters.some((getOwner) => getRouterStack(getOwner()));
  return { mountedLayers, isCurrent };
}

/**
 * Creates a route for a configured path of a Connect app, which has no routes to scan. It has no
 * layers, so its responder cannot be traced.
 */
export function createVirtualRoute(
  app: RouterOwner,
  method: string,
  path: PathPattern,
): MountedLayer {
  const route = { path, stack: [], methods: { [method.toLowerCase()]: true } };
  const layer: Layer = { handle: () => {}, route, match: createPathMatcher(path) };
  return { layer, route, ancestors: [], app, path, prefix: getPathPrefix(path) };
}

/** The layers in a route's stack, or the single layer of a middleware. */
export function getHandlerLayers({ route, layer }: MountedLayer): readonly Layer[] {
  return route?.stack ?? [layer];
}

/** Matches `path` with Express's own matchers. Returns the `params` of each layer, outermost first. */
export function matchMountedLayer(
  mounted: MountedLayer,
  path: string,
): LayerMatch['params'][] | undefined {
  const paramsByLayer: LayerMatch['params'][] = [];
  let remainingPath = path;
  for (const layer of [...mounted.ancestors, mounted.layer]) {
    const match = matchLayer(layer, remainingPath);
    if (!match) return undefined;
    paramsByLayer.push(match.params);
    if (layer === mounted.layer && mounted.route) break;
    // The router requires a mount path to match from the start, and to end at a segment boundary.
    if (!remainingPath.startsWith(match.path)) return undefined;
    remainingPath = remainingPath.slice(match.path.length);
    if (remainingPath !== '' && !remainingPath.startsWith('/')) return undefined;
    remainingPath ||= '/';
  }
  return paramsByLayer;
}

/** Whether the full path of `mounted` is known, and is equivalent to `pattern`. */
export function hasEquivalentPath(mounted: MountedLayer, pattern: PathPattern): boolean {
  return typeof mounted.path !== 'string' && arePatternsEquivalent(mounted.path, pattern);
}

const getSignature = (pattern: PathPattern): string =>
  stringifyPattern(pattern, (token) => `(${token.constraint ?? token.type})`)
    .toLowerCase()
    .replace(/\/$/, '');

/** Whether the full path of `mounted` is equivalent to `pattern`, and has the same constraints. */
export function hasSameSignature({ path }: MountedLayer, pattern: PathPattern): boolean {
  return typeof path !== 'string' && getSignature(path) === getSignature(pattern);
}

/** Whether a request for `pattern` matches `mounted`. */
export function matchesPattern(mounted: MountedLayer, pattern: PathPattern): boolean {
  return (
    hasEquivalentPath(mounted, pattern) ||
    generateSamplePaths(pattern).some((path) => matchMountedLayer(mounted, path))
  );
}

/** Whether every request for `target`, whose paths `getSamplePaths` represents, enters `earlier`. */
export function isInMiddlewareChain(
  earlier: MountedLayer,
  target: MountedLayer,
  getSamplePaths: () => readonly string[],
): boolean {
  const isInEnclosingRouter = earlier.ancestors.every(
    (ancestor, depth) => ancestor === target.ancestors[depth],
  );
  if (isInEnclosingRouter && isMountedAtRoot(earlier.layer)) return true;
  const samplePaths = getSamplePaths();
  return samplePaths.length > 0 && samplePaths.every((path) => matchMountedLayer(earlier, path));
}

/** The result of {@link findMiddleware}. */
export interface MiddlewareLocation {
  readonly handle: LayerHandler;
  /** The names of the middleware that run before it, except body parsers and Express's own. */
  readonly precedingNames: string[];
  /** Its mount path; `undefined` if that is unknown, or if it is on a route. */
  readonly mount: string | undefined;
}

/** Express 4 starts each app with its query parser and its initializer. */
function isBuiltInLayer({ app, layer }: MountedLayer): boolean {
  return isExpress4(app) && getRouterStack(app)!.slice(0, 2).includes(layer);
}

/** Finds the first function in `app`, at any depth, that satisfies `predicate`. */
export function findMiddleware(
  app: object,
  predicate: (handler: LayerHandler) => boolean,
): MiddlewareLocation | undefined {
  const { mountedLayers } = scanRouters(app);
  for (const [mountedIndex, mounted] of mountedLayers.entries()) {
    const layers = getHandlerLayers(mounted);
    const layerIndex = layers.findIndex((layer) => predicate(getLayerHandler(layer)));
    if (layerIndex === -1) continue;
    const pattern = typeof mounted.path === 'string' ? undefined : mounted.path;
    const samplePaths = pattern ? generateSamplePaths(pattern, 1) : [];
    const precedingLayers = mountedLayers
      .slice(0, mountedIndex)
      .filter((other) => !other.route && isInMiddlewareChain(other, mounted, () => samplePaths))
      .filter((other) => !isBuiltInLayer(other))
      .map(({ layer }) => layer)
      .concat(layers.slice(0, layerIndex))
      .filter((layer) => !isErrorHandler(layer) && !isBodyParser(layer));
    return {
      handle: getLayerHandler(layers[layerIndex]!),
      precedingNames: precedingLayers.map(getLayerName),
      mount: pattern && !mounted.route ? formatPattern(pattern) : undefined,
    };
  }
  return undefined;
}
