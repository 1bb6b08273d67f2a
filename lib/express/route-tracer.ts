import type { IncomingMessage, ServerResponse } from 'node:http';
import type { CallContext, McpCall } from '../catalog';
import { ToolError } from '../errors';
import type { BodyAssertion, EncodedRequest, RenderCall } from '../http';
import { isReadMethod } from '../http-methods';
import { getInjectionContext, InjectError } from '../inject';
import type { Next } from '../middleware';
import { getValidationErrors } from '../schema';
import type { ValidationError } from '../schema';
import { getAnnotation } from './annotation';
import type { Annotation } from './annotation';
import { observeParsers } from './hidden-parsers';
import { installLayerHook } from './layer-hooks';
import type { LayerListener } from './layer-hooks';
import { isRouteLayer } from './layers';
import type { Layer, Route } from './layers';
import type { RouteOptions } from './options';
import { isBodyParser } from './parsers';
import type { ResolvedRoute } from './resolved-route';
import type { HandlerState, ResponderState } from './responder';
import { ResponseObserver } from './response-observer';
import { restoreArrays, restoreQueryArrays } from './single-item-arrays';
import { stopRouting } from './stop-routing';

type ExpressRequest = IncomingMessage & { baseUrl?: string; body?: unknown; route?: Route };

/** The tracer of an injected request; `undefined` for an ordinary request. */
export function getRouteTracer(req: IncomingMessage): RouteTracer | undefined {
  const context = getInjectionContext(req);
  return context instanceof RouteTracer ? context : undefined;
}

/**
 * Traces one injected request through the app, and aborts it if it would reach another route or
 * deliver other values. It is also the injection context of that request.
 */
export class RouteTracer implements LayerListener {
  /** The number of traced layers that the request has entered. */
  layerCount = 0;
  /** Set when the response headers are written. */
  responder: ResponderState | undefined;
  /** The value that a layer threw, or passed to `next`. */
  thrown: unknown;
  /** Whether this request is included in `lifetime.writeCount`. */
  isWriteCounted = false;
  /** Called when a traced layer passes the request on. */
  onLayerExit: (() => void) | undefined;

  #req!: ExpressRequest;
  #mountPath = '';
  /** Set by {@link stop}. */
  #onLateError: ((error: unknown) => void) | undefined;
  #observer: ResponseObserver | undefined;
  #currentLayer: Layer | undefined;
  /** The value of `req.route` when the request entered `#currentLayer`. */
  #routeAtEntry: Route | undefined;
  #handlerState: HandlerState = 'pending';
  #hasError = false;
  #areBodyArraysRestored = false;
  /** Whether a middleware has called a parser that might have read the values as JSON. */
  #hasHiddenParser = false;
  #call: McpCall | undefined;

  constructor(
    private readonly route: ResolvedRoute,
    private readonly answeredBy: RouteOptions['answeredBy'],
    private readonly request: EncodedRequest,
    private readonly context: CallContext,
    private readonly abortExchange: (reason: Error, advice?: string) => void,
  ) {}

  /** The result of `getMcpCall()`. It omits `request`, and creates the costly `signal` on demand. */
  get call(): McpCall {
    const { call } = this.context;
    return (this.#call ??= Object.freeze({
      principal: call.principal,
      name: call.name,
      get signal() {
        return call.signal;
      },
      progress: (...args) => call.progress(...args),
      log: (...args) => call.log(...args),
    } satisfies McpCall));
  }

  get isStopped(): boolean {
    return this.#onLateError !== undefined;
  }

  get renders(): RenderCall[] | undefined {
    return this.#observer?.renders;
  }

  get validationErrors(): ValidationError[] {
    // Node responds to a request that it cannot parse without passing it to the app.
    return this.#req ? getValidationErrors(this.#req) : [];
  }

  /**
   * Call this immediately before the app receives the request.
   *
   * @param mountPath The prefix of the URL that an outer app removes.
   */
  startTracing(req: IncomingMessage, res: ServerResponse, mountPath: string): void {
    this.#req = req;
    if (this.request.singleItemArrays) restoreQueryArrays(req, this.request.singleItemArrays);
    this.#mountPath = mountPath;
    // A virtual route has no layers to trace, so it is assumed to run.
    if (this.route.layers.length === 0) return this.countWrite();
    // Any middleware on the way may be the one that performs the write.
    if (this.answeredBy === 'earlier') this.countWrite();
    this.#observer = new ResponseObserver(res, (status) => {
      this.responder ??= this.#captureResponderState();
      if (this.responder.handlerState === 'running' && Number(status) < 400) {
        this.#abortOnUnparsedBody('response');
      }
    });
  }

  /**
   * Lets the request enter no further layer, traced or not.
   *
   * @param onLateError Receives an error that the app's error handlers will no longer get.
   */
  stop(onLateError: (error: unknown) => void): void {
    this.#onLateError = onLateError;
    if (!this.#req) return;
    stopRouting(this.#req);
    // A route runs its own stack without its router.
    for (const layer of this.#req.route?.stack ?? []) installLayerHook(layer, getRouteTracer);
  }

  onEnter(layer: Layer, next: Next): Next | undefined {
    if (this.isStopped) return undefined;
    const { layers, mounted } = this.route;
    const index = layers.indexOf(layer);
    const isOwnLayer = index !== -1;
    const isHandler = isOwnLayer ? index === layers.length - 1 : this.#continuesHandler(layer);
    if (!this.#checkLayerEntry(layer, index, isHandler)) return undefined;

    if (index === 0 && !this.responder) this.countWrite();
    if (isHandler) this.#handlerState = 'running';
    // An error that the route has recovered from no longer determines the response.
    if (isOwnLayer) this.#hasError = false;
    const arrayNames = this.request.body?.singleItemArrays;
    if (arrayNames && !this.#areBodyArraysRestored) {
      this.#areBodyArraysRestored = restoreArrays(this.#req.body, arrayNames);
    }
    this.layerCount += 1;
    this.#currentLayer = layer;
    // In a layer of another route, that route must still be reported as the responder.
    const { route } = this.#req;
    this.#routeAtEntry = isRouteLayer(layer) && route !== mounted.route ? undefined : route;
    this.#observer?.reinstallHooks();

    let previousSignal: unknown;
    return (signal) => {
      // express-async-errors and the layer hook both pass the same rejection to next().
      if (signal && signal === previousSignal) return;
      previousSignal = signal;
      const isSkip = signal === 'route' || signal === 'router';
      if (this.#onLateError) return signal && !isSkip ? this.#onLateError(signal) : undefined;
      if (this.#abortOnChangedMethod()) return;
      this.onLayerExit?.();
      if (isSkip) {
        if (isOwnLayer) this.#handlerState = 'skipped';
      } else if (signal) this.onError(signal);
      else if (isHandler) {
        if (this.#abortOnUnservedWrite()) return;
        this.#handlerState = 'calledNext';
      }
      next(signal);
    };
  }

  onError(error: unknown): boolean {
    if (this.#onLateError) {
      this.#onLateError(error);
      return false;
    }
    if (!this.#hasError) this.thrown = error;
    this.#hasError = true;
    // The status has been sent, and an error handler could end a partial body as if it were complete.
    if (this.responder && !this.#observer?.isEnded) {
      this.abortExchange(
        new InjectError('INCOMPLETE_RESPONSE', 'The route failed while it was responding.'),
      );
    }
    return true;
  }

  /**
   * Whether the request may pass the marker of `annotation`. The access rule of a marker that the
   * scan did not find has not been enforced, so the request is aborted unless the route is exposed
   * by another annotation. One that `expose` has generated does not count.
   */
  checkMarker(annotation: Annotation): boolean {
    if (this.route.getAnnotations().some((other) => !('generated' in other))) return true;
    if (this.#currentLayer && getAnnotation(this.#currentLayer) === annotation) return true;
    this.#abortRequest(`The access rule of ${this.route.label} cannot be checked`);
    return false;
  }

  /** Whether `route` is the one that the call is for. */
  targetsRoute(route: Route | undefined): boolean {
    return route === this.route.mounted.route;
  }

  /** Records, at most once, that this request may have had side effects. */
  countWrite(): void {
    if (this.isWriteCounted || isReadMethod(this.route.method)) return;
    this.isWriteCounted = true;
    this.context.lifetime.writeCount += 1;
  }

  /** Returns `false` after aborting the request. `index` is -1 for a layer outside the route. */
  #checkLayerEntry(layer: Layer, index: number, isHandler: boolean): boolean {
    const { route, request } = this;
    if (this.#abortOnChangedMethod()) return false;
    if (index === -1 && !this.responder && route.isInOtherExposedRoute(layer)) {
      this.#abortRequest(`The app passed the request for ${route.label} to another route`);
      return false;
    }
    if (request.body?.assertion) {
      const isFirstParser = layer === route.getFirstParserLayer();
      if (isFirstParser && this.#abortOnUnparsedBody('first-parser')) return false;
      if (isFirstParser && request.body.assertion.checkpoint === 'first-parser') {
        observeParsers(this.#req, () => this.#recordParserCall());
      }
      if (this.#hasHiddenParser && !this.responder) {
        this.#abortRequest(request.body.assertion.message, request.body.assertion.advice);
        return false;
      }
      if (isHandler && this.#abortOnUnparsedBody('handler')) return false;
    }
    const isRewritten = index === 0 && !this.responder && this.#isUrlRewritten();
    if (isRewritten && !route.matchesPath(this.#getCurrentPath(), request.pathValues)) {
      this.#abortRequest(`The app rewrote the URL, so ${route.label} would have got other values`);
      return false;
    }
    return true;
  }

  /** Once the handler runs, it is too late to abort: a write may have completed. */
  #recordParserCall(): void {
    if (this.#handlerState !== 'pending' || !this.#currentLayer) return;
    this.#hasHiddenParser ||= !isBodyParser(this.#currentLayer);
  }

  /** Whether `layer` ends the chain of routes to which the route's own handler has passed the request. */
  #continuesHandler(layer: Layer): boolean {
    return (
      this.#handlerState === 'calledNext' && layer === this.route.getContinuationLayers().at(-1)
    );
  }

  /** A middleware that passes a write on is not its handler, and whatever is would run unobserved. */
  #abortOnUnservedWrite(): boolean {
    const { mounted, method, label } = this.route;
    if (mounted.route || isReadMethod(method) || this.answeredBy === 'later') return false;
    if (this.responder || this.#observer?.isEnded) return false;
    this.#abortRequest(
      `The middleware for ${label} did not serve the request`,
      'If a later one does, set "handler" to it.',
    );
    return true;
  }

  /** method-override changes `req.method`. The route that it selects may not be exposed or traced. */
  #abortOnChangedMethod(): boolean {
    const { method, label } = this.route;
    if (this.#req.method === method) return false;
    this.#abortRequest(`The app changed the method of the request for ${label}`);
    return true;
  }

  #abortOnUnparsedBody(checkpoint: BodyAssertion['checkpoint']): boolean {
    const assertion = this.request.body?.assertion;
    if (assertion?.checkpoint !== checkpoint || !assertion.hasFailed(this.#req)) return false;
    this.#abortRequest(assertion.message, assertion.advice);
    return true;
  }

  #abortRequest(reason: string, advice?: string): void {
    this.abortExchange(new ToolError(`${reason}. It was stopped there.`), advice);
  }

  /** The full path of the request. Inside a router, `req.url` lacks the mount path. */
  #getCurrentPath(): string {
    const { url = '' } = this.#req;
    // Connect sets no `baseUrl`.
    const { route } = this.route.mounted.layer;
    const baseUrl =
      typeof route === 'string' ? route : (this.#req.baseUrl ?? '').slice(this.#mountPath.length);
    const [path = ''] = url.split('?', 1);
    return baseUrl && path === '/' && !this.request.path.endsWith('/') ? baseUrl : baseUrl + path;
  }

  #isUrlRewritten(): boolean {
    return this.#getCurrentPath() !== this.request.path;
  }

  #captureResponderState(): ResponderState {
    const { route } = this.#req;
    return {
      layer: this.#currentLayer,
      matchedRoute: route === this.#routeAtEntry ? undefined : route,
      handlerState: this.#handlerState,
      hasError: this.#hasError,
      isUrlRewritten: this.#handlerState === 'pending' && this.#isUrlRewritten(),
    };
  }
}
