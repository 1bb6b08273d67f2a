import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Log } from '../../logger';
import type { Middleware } from '../../middleware';
import { checkOptions, either, is } from '../../options';
import type { Rules } from '../../options';
import type { ConsentDetails } from './pages';

/** A template name for Express's `res.render()`, or a function that returns the page's HTML. */
export type ConsentView =
  string | ((details: ConsentDetails, req: IncomingMessage) => string | PromiseLike<string>);

/**
 * The options of `mcpConsent()`.
 *
 * @example
 * ```js
 * app.use(mcpConsent({ view: 'consent' })); // renders views/consent.ejs
 * ```
 */
export interface McpConsentOptions {
  /** Replaces the built-in page. */
  view?: ConsentView;
}

type ConsentResponder = (view: ConsentView | undefined) => void;

const OPTION_RULES: Rules<McpConsentOptions> = { view: either(is.text, is.function) };

/** Marks an `mcpAuth()` that has `signIn`. `check` may run from another copy of this library. */
export const NEEDS_CONSENT = Symbol.for('express-mcp-endpoint.needs-consent');

const responders = new WeakMap<IncomingMessage, ConsentResponder>();

/**
 * Lets a consent request continue through the app, which loads its login state, until `mcpConsent()`
 * calls `respond`. Reports a request that never gets there.
 */
export function deferToConsentMiddleware(
  req: IncomingMessage,
  res: ServerResponse,
  respond: ConsentResponder,
  log: Log,
): void {
  responders.set(req, respond);
  res.once('finish', () => {
    // A redirect is the app's own login guard, after which the request returns.
    const isRedirect = res.statusCode >= 300 && res.statusCode < 400;
    if (!responders.has(req) || isRedirect) return;
    log.warnOnce(
      'MCP_NO_CONSENT',
      `The app responded ${res.statusCode} to a ${req.method} of the consent page, so nobody can ` +
        'sign in. Add app.use(mcpConsent()) after the session and login middleware, and before ' +
        'the CSRF check, the routes and the 404 handler.',
    );
  });
}

/**
 * Serves the consent page of `mcpAuth({ signIn })`, and ignores every other request. Mount it after
 * the middleware that `getSubject` depends on, and before the app's CSRF check.
 *
 * @throws A `TypeError` if an option is unknown or invalid.
 * @example
 * ```js
 * app.use(session(sessionOptions), passport.session(), mcpConsent());
 * ```
 */
export function mcpConsent(options: McpConsentOptions = {}): Middleware {
  checkOptions('mcpConsent()', options, OPTION_RULES);
  return function mcpConsent(req, _res, next) {
    const respond = responders.get(req);
    if (!respond) return next();
    responders.delete(req);
    respond(options.view);
  };
}
