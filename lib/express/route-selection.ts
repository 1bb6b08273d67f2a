import { formatPattern, generateSamplePaths, listParameters } from '../http';
import type { PathPattern } from '../http';
import { getLayerPath, isMountedAtRoot } from './layer-path';
import {
  getKnownSubApp,
  getLayerHandler,
  getMethodLayers,
  handlesAllMethods,
  isErrorHandler,
} from './layers';
import type { Layer } from './layers';
import { isBodyParser } from './parsers';
import {
  getHandlerLayers,
  hasEquivalentPath,
  hasSameSignature,
  matchesPattern,
  matchMountedLayer,
} from './router-scan';
import type { MountedLayer } from './router-scan';

const hasWildcard = (pattern: PathPattern): boolean =>
  listParameters(pattern).some((parameter) => parameter.wildcard);

function isCatchAll({ layer }: MountedLayer): boolean {
  const path = getLayerPath(layer);
  return typeof path !== 'string' && hasWildcard(path.pattern);
}

/** Whether the last function of a route can pass a request on. One with rest parameters can. */
function mayCallNext({ route }: MountedLayer, method: string): boolean {
  const lastLayer = getMethodLayers(route!, method).at(-1);
  return !lastLayer || ![1, 2].includes(getLayerHandler(lastLayer).length);
}

/**
 * The routes on the method and path of `first` that a request passes through, starting with it.
 *
 * @param candidates The routes for `method`, in Express's order.
 */
export function listRouteChain(
  first: MountedLayer,
  candidates: readonly MountedLayer[],
  method: string,
): MountedLayer[] {
  const chain = [first];
  for (const later of candidates.slice(candidates.indexOf(first) + 1)) {
    if (!later.route || handlesAllMethods(later.route)) continue;
    if (typeof first.path === 'string' || !hasSameSignature(later, first.path)) continue;
    if (!mayCallNext(chain.at(-1)!, method)) break;
    chain.push(later);
  }
  return chain;
}

/**
 * Prefers an equivalent path to one that only matches, and a specific method to `all()`. Of several
 * routes on that method and path, returns the last of their chain.
 */
export function selectRoute(
  candidates: readonly MountedLayer[],
  method: string,
  pattern: PathPattern,
): MountedLayer | undefined {
  const routes = candidates.filter(({ route }) => route);
  const exactMatches = routes.filter((mounted) => hasEquivalentPath(mounted, pattern));
  const matches =
    exactMatches.length > 0
      ? exactMatches
      : routes.filter((mounted) => hasWildcard(pattern) || !isCatchAll(mounted));
  const specificMatches = matches.filter(({ route }) => !handlesAllMethods(route!));
  // Equivalent paths may differ in a constraint, and then the parameter names tell them apart.
  const first =
    specificMatches.find(
      ({ path }) => typeof path !== 'string' && formatPattern(path) === formatPattern(pattern),
    ) ?? specificMatches[0];
  return first ? listRouteChain(first, matches, method).at(-1) : matches.at(-1);
}

/** Selects the middleware or route that has the function `handler`, or is inside that router or app. */
export function selectByHandler(
  candidates: readonly MountedLayer[],
  method: string,
  pattern: PathPattern,
  handler: unknown,
): MountedLayer | undefined {
  const hasHandler = (layer: Layer): boolean =>
    getLayerHandler(layer) === handler || getKnownSubApp(layer) === handler;
  const owner = candidates.find((mounted) => getHandlerLayers(mounted).some(hasHandler));
  if (owner) return owner;
  const descendants = candidates.filter(({ ancestors }) => ancestors.some(hasHandler));
  return selectRoute(descendants, method, pattern) ?? selectMiddleware(descendants);
}

/** The last middleware that is mounted on a path or, if there is none, at the root of a router. */
export function selectMiddleware(candidates: readonly MountedLayer[]): MountedLayer | undefined {
  const middleware = candidates.filter(({ route }) => !route);
  return middleware.findLast(({ layer }) => !isMountedAtRoot(layer)) ?? middleware.at(-1);
}

/**
 * Whether `mounted` has the position of a 404 handler: only error handlers follow it in its router.
 * A function without declared parameters forwards them to another, and is not taken for one.
 */
function isFallback(mounted: MountedLayer, laterLayers: readonly MountedLayer[]): boolean {
  const isInSameRouter = ({ ancestors }: MountedLayer): boolean =>
    mounted.ancestors.every((ancestor, depth) => ancestor === ancestors[depth]);
  return (
    getLayerHandler(mounted.layer).length > 0 &&
    laterLayers.every((later) => isErrorHandler(later.layer) || !isInSameRouter(later))
  );
}

/** Whether `middleware` runs for every path, or precedes something that it could be guarding. */
export function mayBeGuard(
  middleware: MountedLayer,
  pattern: PathPattern,
  mountedLayers: readonly MountedLayer[],
): boolean {
  if (isMountedAtRoot(middleware.layer)) return true;
  const laterLayers = mountedLayers.slice(mountedLayers.indexOf(middleware) + 1);
  return laterLayers.some((later, index) => {
    if (later.route) {
      if (typeof later.path === 'string' || isCatchAll(later)) return false;
      return generateSamplePaths(later.path, 1).some((path) => matchMountedLayer(middleware, path));
    }
    return (
      !hasEquivalentPath(middleware, pattern) &&
      !isErrorHandler(later.layer) &&
      matchesPattern(later, pattern) &&
      !isBodyParser(later.layer) &&
      !isFallback(later, laterLayers.slice(index + 1))
    );
  });
}
