// Express has no public API that lists what is mounted, so this file reads the private structure of
// its apps, routers and layers. The specs run it against every supported version.
import type { IncomingMessage, RequestListener } from 'node:http';
import { getLiteralKey, getSubAppWrapper } from './library-functions';
import type { SubAppOwner } from './library-functions';

/** A middleware, a route handler or an error handler. */
export type LayerHandler = ((...args: never[]) => unknown) & {
  /** Set by OpenTelemetry on its wrappers, and on the hook of a Connect layer. */
  readonly __original?: LayerHandler;
};

/** The result of matching a path against one layer. */
export interface LayerMatch {
  /** The matched prefix of the path. */
  readonly path: string;
  readonly params: Readonly<Record<string, string | string[] | undefined>>;
}

/** Express's `Route`. */
export interface Route {
  readonly path: unknown;
  readonly stack: readonly Layer[];
  readonly methods: Readonly<Record<string, boolean | undefined>>;
}

/** One entry in the stack of a router or a route. Connect's has only `handle` and `route`. */
export interface Layer {
  readonly handle: LayerHandler;
  /** The name of the function as it was mounted, before any instrumentation wrapped it. */
  readonly name?: string;
  /** In Connect, the mount path. */
  readonly route?: Route | string;
  /** In a route's stack: lower case, or `undefined` for `all()`. */
  readonly method?: string;
  /** Up to router 2.2, this returns `true` and stores the match on the layer. */
  readonly match?: (path: string) => boolean | LayerMatch;
  /** Express 4. */
  readonly regexp?: RegExp & { readonly fast_slash?: boolean };
  readonly keys?: readonly { readonly name: string | number }[];
  /** Express 5. `rawPath` requires router 2.3. */
  readonly slash?: boolean;
  readonly rawPath?: unknown;
}

/** An Express app, a router or a Connect app. */
export interface RouterOwner extends SubAppOwner {
  readonly stack?: unknown;
  /** A router's `param()` callbacks, by parameter name. */
  readonly params?: Readonly<Record<string, LayerHandler[]>>;
  readonly router?: RouterOwner;
  readonly _router?: RouterOwner;
  readonly lazyrouter?: unknown;
  readonly parent?: RouterOwner;
  readonly set?: (setting: string) => unknown;
}

/** Whether `owner` is an Express app, as opposed to a router or a Connect app. */
export function isExpressApp(owner: RouterOwner): boolean {
  return typeof owner.set === 'function' && 'handle' in owner;
}

/** Whether the Express app `app` is of version 4. */
export function isExpress4(app: RouterOwner): boolean {
  return app.lazyrouter !== undefined;
}

/** The outermost Express app that is handling `req`; `undefined` in Connect. */
export function getRootApp(req: IncomingMessage | { app: unknown }): RequestListener | undefined {
  let { app } = req as { app?: RouterOwner };
  while (app?.parent) app = app.parent;
  return typeof app === 'function' ? app : undefined;
}

/** The router of an Express app, or else `owner` itself. */
export function getRouter(owner: RouterOwner | undefined): RouterOwner | undefined {
  // Reading `app.router` throws in Express 4.
  return owner?.set ? (isExpress4(owner) ? owner._router : owner.router) : owner;
}

/** The layers of `owner`; `undefined` if it has no router. */
export function getRouterStack(owner: RouterOwner | undefined): readonly Layer[] | undefined {
  const router = getRouter(owner);
  return Array.isArray(router?.stack) ? router.stack : undefined;
}

/** The function of `layer`, without OpenTelemetry's wrappers. */
export function getLayerHandler(layer: Layer): LayerHandler {
  let { handle } = layer;
  // OpenTelemetry does not wrap an error handler, and sets its `__original` to itself.
  while (handle.__original && handle.__original !== handle) handle = handle.__original;
  return handle;
}

/** The name of the function of `layer`, or `<anonymous>`. */
export function getLayerName(layer: Layer): string {
  return layer.name ?? (layer.handle.name || '<anonymous>');
}

/** Whether the function of `layer` takes `(error, req, res, next)`. */
export function isErrorHandler(layer: Layer): boolean {
  return layer.handle.length > 3;
}

/** Whether `handler` is an `mcpEndpoint()`. Its public `catalog` survives wrapping and bundling. */
export function isEndpointMiddleware(handler: LayerHandler): boolean {
  return 'catalog' in handler;
}

/** Whether `layer` is in the stack of a route. Only those layers have a `method` property. */
export function isRouteLayer(layer: Layer): boolean {
  return 'method' in layer;
}

/** Matches `path` against `layer` as its router does. */
export function matchLayer(layer: Layer, path: string): LayerMatch | undefined {
  if (typeof layer.route === 'string') {
    const hasPrefix = `${path}/`.toLowerCase().startsWith(`${layer.route.toLowerCase()}/`);
    return hasPrefix ? { path: layer.route, params: {} } : undefined;
  }
  try {
    const match = layer.match?.(path);
    return match === true ? (layer as unknown as LayerMatch) : match || undefined;
  } catch {
    // A parameter is not valid percent-encoding, so the router does not enter the layer either.
    return undefined;
  }
}

/** Whether a route has a handler for `method`. */
export function handlesMethod({ methods }: Route, method: string): boolean {
  return Boolean(
    methods._all || methods[method.toLowerCase()] || (method === 'HEAD' && methods.get),
  );
}

/** Whether a route was declared with `all()` alone. */
export function handlesAllMethods({ methods }: Route): boolean {
  // `route.all()` sets a flag, whereas `app.all()` registers each method by name.
  return Boolean(methods._all ? Object.keys(methods).length === 1 : methods.get && methods.trace);
}

/** The layers that `route` runs for `method`, excluding error handlers. */
export function getMethodLayers(route: Route, method: string): Layer[] {
  const name = method === 'HEAD' && !route.methods.head ? 'get' : method.toLowerCase();
  return route.stack.filter((layer) => (layer.method ?? name) === name && !isErrorHandler(layer));
}

const wrapperLiteralKeys = new Set<string>();

/** Finds instrumentation that wraps every layer and copies its name: one literal then has several. */
export function registerWrappers(stack: readonly Layer[]): void {
  const namesByLiteralKey = new Map<string, string>();
  for (const handler of stack.map(getLayerHandler)) {
    const key = getLiteralKey(handler);
    if (namesByLiteralKey.getOrInsert(key, handler.name) !== handler.name)
      wrapperLiteralKeys.add(key);
  }
}

/**
 * The name of the function that `layer` was created with, if a wrapper such as that of
 * express-async-errors has replaced it. Nothing else remains to identify that function.
 */
export function getReplacedName(layer: Layer): string | undefined {
  const name = getLayerName(layer);
  const handler = getLayerHandler(layer);
  return name !== handler.name || wrapperLiteralKeys.has(getLiteralKey(handler)) ? name : undefined;
}

/** Whether `layer` was created by `app.use(subApp)`. */
export function isSubAppLayer(layer: Layer, app: RouterOwner): boolean {
  const wrapper = isExpressApp(app) && !layer.route ? getSubAppWrapper(app) : undefined;
  return (
    (wrapper && getLiteralKey(wrapper) === getLiteralKey(getLayerHandler(layer))) ||
    getReplacedName(layer) === 'mounted_app'
  );
}

const subAppsByLayer = new WeakMap<Layer, RouterOwner>();
const noop = (): void => {};

/** The app that {@link getSubApp} has found for `layer`, if any. */
export function getKnownSubApp(layer: Layer): RouterOwner | undefined {
  return subAppsByLayer.get(layer);
}

/**
 * The app that a sub-app layer references, which it does only through a closure. An app sets the
 * prototype of a request and then reads `res.locals`, so a mock request that throws there exposes
 * the app before any middleware runs. An empty Express 4 app does neither, and gives `undefined`.
 */
export function getSubApp(layer: Layer): RouterOwner | undefined {
  if (subAppsByLayer.has(layer)) return subAppsByLayer.get(layer);
  const parent = { request: {}, response: {} };
  const req = { method: 'GET', url: '/', headers: {}, query: {}, app: parent };
  const res = {
    setHeader: noop,
    once: noop,
    removeListener: noop,
    get locals(): never {
      // Express 4 passes a thrown value to next(), and this one skips the app's error handlers.
      throw 'router';
    },
  };
  try {
    (getLayerHandler(layer) as (...args: unknown[]) => void)(req, res, noop);
  } catch {
    // Express 5 does not catch it.
  }
  const { app } = Object.getPrototypeOf(req) as { app?: RouterOwner };
  if (app) subAppsByLayer.set(layer, app);
  return app;
}
