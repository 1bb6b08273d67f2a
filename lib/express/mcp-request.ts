import type { IncomingMessage, ServerResponse } from 'node:http';
import type { McpCall } from '../catalog';
import { SetupError } from '../errors';
import { getInjectionContext } from '../inject';
import type { Next } from '../middleware';
import { getLayerName } from './layers';
import type { Layer } from './layers';

type AnyMiddleware = (...args: never[]) => unknown;
type Skippable<Fn extends AnyMiddleware> = (...args: Parameters<Fn>) => ReturnType<Fn> | undefined;

/** The MCP call that `req` belongs to, or `undefined` for an ordinary request. */
export function getMcpCall(req: IncomingMessage): McpCall | undefined {
  return (getInjectionContext(req) as { call?: McpCall } | undefined)?.call;
}

const getEmptyToken = (): string => '';

/** Views and later middleware call the `req.csrfToken()` that skipped CSRF protection would define. */
function skipMiddleware(req: IncomingMessage & { csrfToken?: unknown }, next: Next): void {
  req.csrfToken ??= getEmptyToken;
  next();
}

/**
 * Skips a middleware, or each of an array, for MCP calls.
 *
 * @example
 * app.use(unlessMcp(csrf));
 */
export function unlessMcp<Fn extends AnyMiddleware>(middleware: Fn): Skippable<Fn>;
export function unlessMcp<Fn extends AnyMiddleware>(middleware: readonly Fn[]): Skippable<Fn>[];
export function unlessMcp(
  middleware: AnyMiddleware | readonly AnyMiddleware[],
): AnyMiddleware | AnyMiddleware[] {
  if (Array.isArray(middleware)) return middleware.map((item: AnyMiddleware) => unlessMcp(item));
  if (typeof middleware !== 'function') {
    throw new SetupError('MCP_BAD_OPTION', 'unlessMcp() takes a middleware function.');
  }
  const original = middleware as (...args: unknown[]) => unknown;
  // Express identifies an error handler by its parameter count.
  const wrapper =
    original.length === 4
      ? (error: unknown, req: IncomingMessage, res: ServerResponse, next: Next): unknown =>
          getInjectionContext(req) === undefined ? original(error, req, res, next) : next(error)
      : (req: IncomingMessage, res: ServerResponse, next: Next): unknown =>
          getInjectionContext(req) === undefined
            ? original(req, res, next)
            : skipMiddleware(req, next);
  return Object.defineProperty(wrapper, 'name', { value: `unlessMcp(${original.name})` });
}

/** Whether `layer` was created by {@link unlessMcp}. It tests the name, which survives wrapping. */
export function isSkippedForMcp(layer: Layer): boolean {
  return getLayerName(layer).startsWith('unlessMcp(');
}
