// A framework such as Nest mounts one function per route, which runs its own guards and then the
// app's method. These functions let the tracer treat that method as the route's handler.
import type { IncomingMessage } from 'node:http';
import { formatPattern } from '../http';
import type { Next } from '../middleware';
import { EXCLUSIVE_ROUTE_KEY } from './annotation';
import { getLayerHandler, getLayerName, getMethodLayers, getRouterStack } from './layers';
import type { Layer, LayerHandler, Route } from './layers';
import { getRouteTracer } from './route-tracer';
import { scanRouters } from './router-scan';

/** One function on one method of a route. */
export interface MountedHandler {
  readonly handler: LayerHandler;
  /** The route's full path; `undefined` if it cannot be derived. */
  readonly path: string | undefined;
  /** Adds `middleware` to the end of the route. The last one stands for the app's method. */
  append(middleware: readonly LayerHandler[]): void;
  /**
   * Makes every call for another route skip this one. For a route that shares its path with others
   * and selects its own requests, as by an API version.
   */
  makeExclusive(): void;
}

type RouteRequest = IncomingMessage & { route?: Route };
type RouteBuilder = Record<string, (...middleware: readonly LayerHandler[]) => void>;

function skipOtherCalls(req: RouteRequest, _res: unknown, next: Next): void {
  next(getRouteTracer(req)?.targetsRoute(req.route) === false ? 'route' : undefined);
}
Object.assign(skipOtherCalls, { [EXCLUSIVE_ROUTE_KEY]: true });

/** Lists the functions of every route of `app`. */
export function listRouteHandlers(app: object): MountedHandler[] {
  return scanRouters(app).mountedLayers.flatMap(({ route, path }) =>
    (route?.stack ?? []).map((layer) => {
      const append = (middleware: readonly LayerHandler[]): void =>
        (route as unknown as RouteBuilder)[layer.method ?? 'all']!(...middleware);
      return {
        handler: getLayerHandler(layer),
        path: typeof path === 'string' ? undefined : formatPattern(path),
        append,
        makeExclusive() {
          append([skipOtherCalls]);
          const stack = route!.stack as Layer[];
          stack.unshift(stack.pop()!);
        },
      };
    }),
  );
}

/**
 * Records that the framework is about to run the app's method for the MCP call `req`.
 *
 * @returns A function that records the method's failure, or `undefined` if the call has been
 * aborted and the method must not run.
 */
export function enterHandler(req: RouteRequest): ((error: Error) => void) | undefined {
  const layer = req.route && getMethodLayers(req.route, req.method!).at(-1);
  const tracer = getRouteTracer(req);
  return tracer && layer ? tracer.onEnter(layer, () => {}) : () => {};
}

/**
 * Names the last middleware of `app`, if it is anonymous. For one that the framework mounts first,
 * which `check` would otherwise advise the developer to move.
 */
export function nameLastMiddleware(app: object, name: string): void {
  const layer = getRouterStack(app)?.at(-1);
  if (layer && getLayerName(layer) === '<anonymous>') Object.assign(layer, { name });
}
