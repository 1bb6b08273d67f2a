// Express emits no event when a request enters a layer, so this file overrides the private methods
// through which a router calls one.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { types } from 'node:util';
import type { Next } from '../middleware';
import { getRouter, isErrorHandler } from './layers';
import type { Layer, LayerHandler, RouterOwner } from './layers';

type HandleRequest = (
  this: Layer,
  req: IncomingMessage,
  res: ServerResponse,
  next: Next,
) => unknown;
type HandleError = (this: Layer, error: unknown, ...args: Parameters<HandleRequest>) => unknown;
type HandleParam = (
  req: IncomingMessage,
  res: ServerResponse,
  next: Next,
  ...rest: unknown[]
) => unknown;
type GetListener = (req: IncomingMessage) => LayerListener | undefined;

/** Receives the events of one request from every hooked layer. */
export interface LayerListener {
  /** Whether the request may enter no further function of the app. */
  readonly isStopped: boolean;
  /** Returns the `next` to pass to `layer`, or `undefined` to prevent it from running. */
  onEnter(layer: Layer, next: Next): Next | undefined;
  /**
   * The request has reached an error handler, possibly through `req.next`, as in `res.render`.
   * Returns whether that handler may run.
   */
  onError(error: unknown): boolean;
}

// In Express 4, and in Express 5.
const REQUEST_METHOD_NAMES = ['handle_request', 'handleRequest'];
const ERROR_METHOD_NAMES = ['handle_error', 'handleError'];

const hookedLayers = new WeakSet<Layer>();
const paramHooks = new WeakSet<LayerHandler>();

/** Express 4 and Connect leave a rejected promise unhandled, so a call could terminate the process. */
function forwardRejection(result: unknown, next: Next): void {
  if (types.isPromise(result)) result.catch((error) => next(error || new Error('Rejected')));
}

function withRejectionHandler(layer: Layer): Layer {
  const handle: HandleRequest = (req, res, next) => {
    forwardRejection((layer.handle as HandleRequest).call(layer, req, res, next), next);
  };
  return Object.create(layer, { handle: { value: handle } }) as Layer;
}

function createRequestHook(
  layer: Layer,
  original: HandleRequest,
  getListener: GetListener,
  receiver = layer,
): HandleRequest {
  const tracedReceiver = 'handleRequest' in layer ? receiver : withRejectionHandler(receiver);
  return (req, res, next) => {
    const listener = getListener(req);
    if (!listener) return original.call(receiver, req, res, next);
    const tracedNext = listener.onEnter(layer, next);
    return tracedNext && original.call(tracedReceiver, req, res, tracedNext);
  };
}

function createErrorHook(
  layer: Layer,
  original: HandleError,
  getListener: GetListener,
): HandleError {
  return (error, req, res, next) => {
    if (getListener(req)?.onError(error) === false) return undefined;
    return original.call(layer, error, req, res, next);
  };
}

/** Connect calls `layer.handle` directly, and tells an error handler by its parameter count. */
function installConnectHook(layer: Layer, getListener: GetListener): void {
  const { handle } = layer;
  const original: Layer = { handle };
  const handleRequest: HandleRequest = function (req, res, next) {
    return (this.handle as HandleRequest).call(this, req, res, next);
  };
  const hook = isErrorHandler(layer)
    ? createErrorHook(layer, handle as HandleError, getListener)
    : createRequestHook(layer, handleRequest, getListener, original);
  Object.defineProperty(hook, 'name', { value: handle.name });
  Object.assign(layer, { handle: Object.assign(hook, { __original: handle }) });
}

/**
 * Reports each request that enters `layer` to that request's listener. The hook is installed once,
 * on this object alone, and has no effect on a request without a listener.
 */
export function installLayerHook(layer: Layer, getListener: GetListener): void {
  if (hookedLayers.has(layer)) return;
  hookedLayers.add(layer);
  if (typeof layer.route === 'string') return installConnectHook(layer, getListener);
  const handlesErrors = isErrorHandler(layer);
  const methodNames = handlesErrors ? ERROR_METHOD_NAMES : REQUEST_METHOD_NAMES;
  const methodName = methodNames.find((name) => name in layer);
  if (!methodName) return;
  const original = Reflect.get(layer, methodName) as HandleRequest & HandleError;
  const hook = (handlesErrors ? createErrorHook : createRequestHook)(layer, original, getListener);
  Object.defineProperty(layer, methodName, { value: hook, configurable: true, writable: true });
}

function createParamHook(callback: HandleParam, getListener: GetListener): HandleParam {
  const hook: HandleParam = (req, res, next, ...rest) => {
    const listener = getListener(req);
    if (!listener) return callback(req, res, next, ...rest);
    if (!listener.isStopped) forwardRejection(callback(req, res, next, ...rest), next);
    return undefined;
  };
  paramHooks.add(hook);
  return Object.defineProperty(hook, 'name', { value: callback.name });
}

/** Hooks the `param()` callbacks of `owner`, which its router calls in a loop and without a layer. */
export function installParamHooks(owner: RouterOwner, getListener: GetListener): void {
  for (const callbacks of Object.values(getRouter(owner)?.params ?? {})) {
    for (const [index, callback] of callbacks.entries()) {
      if (paramHooks.has(callback)) continue;
      callbacks[index] = createParamHook(callback as HandleParam, getListener);
    }
  }
}
