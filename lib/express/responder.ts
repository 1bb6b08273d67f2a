import type { HttpResponse } from '../http';
import type { Log } from '../logger';
import { getLayerName } from './layers';
import type { Layer, Route } from './layers';
import type { RouteOptions } from './options';
import type { ResolvedRoute } from './resolved-route';

/** The progress of a route's handler. It is `'skipped'` after `next('route')` or `next('router')`. */
export type HandlerState = 'pending' | 'running' | 'calledNext' | 'skipped';

/** The position of a request in the app when its response headers were written. */
export interface ResponderState {
  /** The last traced layer that the request entered. */
  readonly layer: Layer | undefined;
  /** The route that Express matched after that layer, if any. */
  readonly matchedRoute: Route | undefined;
  readonly handlerState: HandlerState;
  /** Whether an error was pending. */
  readonly hasError: boolean;
  readonly isUrlRewritten: boolean;
}

const LOGIN_URL =
  /^[^?#]*(?<![a-z])(?:log[-_]?[io]n|sign[-_]?in|o?auth2?|authorize|sso|sessions?\/new)(?![a-z])/i;

const HANDLER_ADVICE = 'Set "handler" to the mounted function that serves this path.';

function describeMiddleware(layer: Layer | undefined): string {
  const name = layer && getLayerName(layer);
  return name && name !== '<anonymous>' ? `The middleware "${name}"` : 'A middleware';
}

/**
 * Describes, for the model, what sent the response. Returns `undefined` if that was the handler of
 * `route`, or a middleware that `answeredBy` allows. If `answeredBy` could be the fix, that is logged.
 */
export function findUnexpectedResponder(
  { layer, matchedRoute, handlerState, hasError, isUrlRewritten }: ResponderState,
  route: ResolvedRoute,
  answeredBy: RouteOptions['answeredBy'],
  log: Log,
): string | undefined {
  const predicate = `responded in place of the handler of ${route.label}`;
  if (hasError) return `An error handler ${predicate}, after the request had failed.`;
  if (handlerState === 'running') {
    // If a later middleware is meant to respond, one that was selected by position may be its guard.
    if (answeredBy !== 'later' || !route.hasInferredHandler()) return undefined;
    const description = `${describeMiddleware(layer)} ${predicate}.`;
    log.warnOnce('MCP_UNEXPECTED_RESPONDER', `${description} ${HANDLER_ADVICE}`);
    return description;
  }
  // An earlier route on the same path is part of the chain, like a middleware of the route itself.
  const isInChain =
    handlerState === 'pending' &&
    layer !== undefined &&
    matchedRoute?.stack.includes(layer) &&
    route.isInEarlierRouteOnPath(layer);
  if (matchedRoute && !isInChain) {
    return matchedRoute === route.mounted.route
      ? `A param() callback ${predicate}.`
      : `The route ${String(matchedRoute.path)} ${predicate}.`;
  }

  const subject = describeMiddleware(layer);
  if (handlerState === 'calledNext') {
    if (answeredBy === 'later') return undefined;
    const description = `${subject} responded after the handler of ${route.label} had called next().`;
    const advice = route.hasInferredHandler()
      ? HANDLER_ADVICE
      : "If that is by design, set answeredBy: 'later'.";
    log.warnOnce('MCP_UNEXPECTED_RESPONDER', `${description} ${advice}`);
    return description;
  }
  if (isUrlRewritten) return `${subject} ${predicate}, after the URL was rewritten.`;
  if (handlerState === 'skipped' || !layer || !route.getMiddlewareChain().includes(layer)) {
    return `${subject} ${predicate}.`;
  }
  if (answeredBy === 'earlier') return undefined;
  log.warnOnce(
    'MCP_UNEXPECTED_RESPONDER',
    `${subject} ${predicate}. If it is a cache or the real handler, set answeredBy: 'earlier'. ` +
      'If it is a guard, see "actAs".',
  );
  return `${subject} ${predicate}.`;
}

/**
 * Whether a guard redirected the request to a login page before the handler ran. The target matters:
 * a middleware that redirects elsewhere may be the real handler, which has completed a write.
 */
export function isLoginRedirect(
  { handlerState, hasError }: ResponderState,
  { status, headers }: HttpResponse,
): boolean {
  const isRedirect = status >= 300 && status < 400;
  return (
    isRedirect && handlerState === 'pending' && !hasError && LOGIN_URL.test(headers.location ?? '')
  );
}
