import type { RequestListener } from 'node:http';
import type { CallContext, CallLifetime } from '../catalog';
import { getErrorCode, getErrorMessage, ToolError } from '../errors';
import {
  createOverBudgetError,
  createResponseTooLargeError,
  createServerError,
  isWriteRoute,
} from '../http';
import type { EncodedRequest, HttpSender, ResponseDecodeOptions, TracedResponse } from '../http';
import { createInjector, InjectError } from '../inject';
import type { Exchange, InjectedResponse, Injector } from '../inject';
import { PRIVATE_REQUEST_HEADERS } from '../injection-context';
import type { Log } from '../logger';
import { applyIdentity, resolveIdentity } from './identity';
import type { ActAs, ResolvedIdentity } from './identity';
import { installLayerHook, installParamHooks } from './layer-hooks';
import { getLayerName } from './layers';
import type { RouteOptions } from './options';
import { findOuterApp } from './outer-app';
import type { ResolvedRoute, RouteLookup } from './resolved-route';
import { findUnexpectedResponder, isLoginRedirect } from './responder';
import { getRouteTracer, RouteTracer } from './route-tracer';
import { preventSessionStorage } from './session';

/** The options of a {@link Dispatcher}. */
export interface DispatcherOptions {
  /** The root app, so that a call passes through all of its middleware. */
  readonly app: RequestListener;
  readonly actAs?: ActAs;
  readonly maxResponseBytes: number;
  readonly log: Log;
}

interface ExchangeOptions {
  readonly isWrite: boolean;
  /** The `Accept` header. */
  readonly accept: string;
  readonly identity: ResolvedIdentity | undefined;
  readonly tracer: RouteTracer;
}

const ACCEPT_JSON = 'application/json, */*;q=0.8';
const ACCEPT_HTML = 'text/html, */*;q=0.8';
const CSRF_KEYWORD = /[cx]srf/i;

/** Injects requests into the app with the caller's identity, and traces them. */
export class Dispatcher {
  readonly #injectors = new WeakMap<RequestListener, Injector>();
  /** A call and its `call.request()` children share one lifetime, so `actAs` runs once for all. */
  readonly #identities = new WeakMap<CallLifetime, Promise<ResolvedIdentity>>();
  readonly #hookedRoutes = new WeakSet<ResolvedRoute>();
  readonly #hookedLookups = new WeakSet<RouteLookup>();

  constructor(private readonly options: DispatcherOptions) {}

  /** Creates the sender for requests to `route`. */
  createSender(route: ResolvedRoute, answeredBy: RouteOptions['answeredBy']): HttpSender {
    const { maxResponseBytes, log } = this.options;
    return {
      maxResponseBytes,
      log,
      resolveIdentity: (context) => this.#resolveIdentity(context),
      send: (request, context, decodeOptions) =>
        this.#sendRequest(route, answeredBy, request, context, decodeOptions),
    };
  }

  async #resolveIdentity(context: CallContext): Promise<ResolvedIdentity | undefined> {
    const { actAs, log } = this.options;
    if (!actAs) return undefined;
    const identity = await this.#identities.getOrInsertComputed(context.lifetime, () =>
      resolveIdentity(actAs, context, log),
    );
    context.user = identity.user;
    return identity;
  }

  async #sendRequest(
    route: ResolvedRoute,
    answeredBy: RouteOptions['answeredBy'],
    request: EncodedRequest,
    context: CallContext,
    decodeOptions: ResponseDecodeOptions,
  ): Promise<TracedResponse> {
    const { actAs, log } = this.options;
    const { lifetime } = context;
    const identity = actAs && (await this.#resolveIdentity(context));
    assertNoIdentityHeader(request, identity);
    this.#installHooks(route);

    const tracer = new RouteTracer(route, answeredBy, request, context, (reason, advice) => {
      if (advice) log.warnOnce('MCP_REQUEST_ABORTED', `${reason.message} ${advice}`);
      exchange.abort(reason);
    });
    const accept = decodeOptions.routeOptions.html ? ACCEPT_HTML : ACCEPT_JSON;
    const exchange: Exchange = this.#startExchange(route, request, context, {
      accept,
      isWrite: isWriteRoute(decodeOptions),
      identity,
      tracer,
    });
    const removeAbortListener = lifetime.onAbort((reason) => {
      tracer.stop((error) => {
        if (error !== reason)
          log.logErrorWithId(`${route.label} failed after its call ended`, error);
      });
      exchange.abort(reason);
    });
    let response: InjectedResponse;
    try {
      response = await exchange.response;
    } catch (error) {
      if (!(error instanceof InjectError)) throw error;
      throw convertInjectError(error, decodeOptions, tracer.thrown);
    } finally {
      removeAbortListener();
    }

    const { responder, thrown, renders, validationErrors } = tracer;
    const description = responder && findUnexpectedResponder(responder, route, answeredBy, log);
    const isRefused = description !== undefined && isLoginRedirect(responder!, response);
    const unexpectedResponder = isRefused
      ? `The app refused the call. ${description}`
      : description;
    // Another route that handled the request may also have had side effects.
    const matchedRoute = responder?.matchedRoute;
    if (matchedRoute && matchedRoute !== route.mounted.route) tracer.countWrite();
    const isClientError = response.status >= 400 && response.status < 500;
    if ((isClientError || isRefused) && tracer.isWriteCounted) lifetime.writeCount -= 1;

    const wasIntercepted = responder ? unexpectedResponder : isClientError;
    if (wasIntercepted && route.method !== 'GET' && isCsrfRejection(tracer, response)) {
      log.warnOnce(
        'MCP_CSRF',
        `CSRF protection refused a call of ${route.label}. Calls carry a bearer token and no ` +
          'session cookie, so it can be skipped for them: app.use(unlessMcp(csrf)).',
      );
    }
    return { response, trace: { unexpectedResponder, thrown, renders, validationErrors } };
  }

  #startExchange(
    { method }: ResolvedRoute,
    request: EncodedRequest,
    { connection, reserveBytes }: CallContext,
    { accept, isWrite, identity, tracer }: ExchangeOptions,
  ): Exchange {
    const { app, maxResponseBytes } = this.options;
    const outerApp = connection.req && findOuterApp(connection.req, app);
    const inject = this.#injectors.getOrInsertComputed(outerApp?.app ?? app, createInjector);
    const mountPath = outerApp?.mountPath ?? '';
    return inject({
      method,
      url: mountPath + request.url,
      headers: {
        accept,
        ...(identity && PRIVATE_REQUEST_HEADERS),
        ...connection.headers,
        ...request.constantHeaders,
        ...request.argumentHeaders,
        host: connection.host,
        ...identity?.headers,
        ...(request.body && { 'content-type': request.body.contentType }),
      },
      body: request.body?.content,
      remoteAddress: connection.req ? connection.req.socket.remoteAddress : connection.ip,
      encrypted: connection.encrypted,
      context: tracer,
      maxBytes: maxResponseBytes,
      reserveBytes,
      // Disconnecting could interrupt a write, and would lose its status.
      discardsExcess: isWrite,
      onRequest: (req, res) => {
        tracer.startTracing(req, res, mountPath);
        preventSessionStorage(req);
        if (identity) applyIdentity(req, identity, tracer);
      },
    });
  }

  /** No layer is hooked before the first call, so an app that serves none is not modified. */
  #installHooks(route: ResolvedRoute): void {
    if (this.#hookedRoutes.has(route)) return;
    this.#hookedRoutes.add(route);
    const { lookup } = route;
    if (!this.#hookedLookups.has(lookup)) {
      this.#hookedLookups.add(lookup);
      for (const layer of lookup.getTracedLayers().keys()) installLayerHook(layer, getRouteTracer);
      for (const owner of lookup.listRouterOwners()) installParamHooks(owner, getRouteTracer);
    }
    for (const layer of [
      ...route.getMiddlewareChain(),
      ...route.layers,
      ...route.getContinuationLayers(),
    ]) {
      installLayerHook(layer, getRouteTracer);
    }
  }
}

/** `actAs` overrides every other header, and the route must not get another value than was sent. */
function assertNoIdentityHeader(
  { argumentHeaders }: EncodedRequest,
  identity: ResolvedIdentity | undefined,
): void {
  if (!argumentHeaders || !identity) return;
  const name = Object.keys(argumentHeaders).find((key) => Object.hasOwn(identity.headers, key));
  if (name === undefined) return;
  throw new ToolError(`The server sets the header "${name}": leave it out. Nothing was sent.`);
}

/** @param thrown The route's own exception, if it had one. */
function convertInjectError(
  error: InjectError,
  decodeOptions: ResponseDecodeOptions,
  thrown: unknown,
): ToolError {
  switch (error.code) {
    case 'TOO_LARGE':
      return createResponseTooLargeError(decodeOptions);
    case 'OVER_BUDGET':
      return createOverBudgetError();
    case 'INCOMPLETE_RESPONSE':
      return createServerError('failed: its response was incomplete', decodeOptions, {
        cause: thrown ?? error,
      });
    case 'INVALID_REQUEST':
      return new ToolError(`The request was not sent. ${error.message}`);
  }
}

/** Whether the responder's name, its error or the body of a 403 mentions CSRF. */
function isCsrfRejection(
  { responder, thrown }: RouteTracer,
  { status, body }: InjectedResponse,
): boolean {
  const texts = [
    responder?.layer && getLayerName(responder.layer),
    thrown && `${String(getErrorCode(thrown))} ${getErrorMessage(thrown)}`,
    status === 403 && body.toString('latin1', 0, 1024),
  ];
  return texts.some((text) => typeof text === 'string' && CSRF_KEYWORD.test(text));
}
