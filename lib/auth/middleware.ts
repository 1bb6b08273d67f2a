import type { IncomingMessage, ServerResponse } from 'node:http';
import { SetupError } from '../errors';
import { INJECTION_CONTEXT } from '../injection-context';
import { Log } from '../logger';
import { matchPath, sendProblem } from '../middleware';
import type { Middleware, Next } from '../middleware';
import { setAuthContext } from '../principal';
import { formatChallenge } from './bearer';
import { createAuthenticator } from './credentials';
import { createMetadataHandler } from './oauth/metadata';
import { resolveAuthOptions } from './options';
import type { McpAuthOptions } from './options';
import { createOriginValidator } from './origin';
import { NEEDS_CONSENT } from './sign-in/consent-middleware';
import type { GrantMethods } from './sign-in/sign-in';
import { createPrincipalFactory } from './verifier';
import type { AuthError, AuthResult } from './verifier';

/**
 * The middleware that `mcpAuth()` returns.
 *
 * @example
 * ```js
 * const auth = mcpAuth({ signIn });
 * await auth.revokeGrants(user.id);
 * ```
 */
export type McpAuth = Middleware & GrantMethods;

/** Most apps have no `signIn`, and so do not load its modules. */
const loadSignIn = () => require('./sign-in/sign-in') as typeof import('./sign-in/sign-in');

async function rejectWithoutSignIn(): Promise<never> {
  throw new SetupError('MCP_BAD_OPTION', 'Grants exist only with mcpAuth({ signIn }).');
}

/**
 * Authenticates requests to the MCP endpoint. Mount it directly before `mcpEndpoint()`. Without a
 * credential option or `MCP_AUTH_TOKEN`, every request gets 401.
 *
 * @throws A `TypeError` if an option is unknown, invalid, or conflicts with another.
 * @example
 * ```js
 * const tokens = [{ token: process.env.REPORTS_TOKEN, subject: 'reports', scopes: ['posts:read'] }];
 * app.use(mcpAuth({ tokens }), mcpEndpoint());
 * ```
 */
export function mcpAuth(options: McpAuthOptions = {}): McpAuth {
  const settings = resolveAuthOptions(options);
  const { path } = settings;
  const protectedResource = settings.oauth ?? settings.signIn;
  const log = new Log(settings.logger);
  const isEndpointUrl = matchPath(path);
  const serveMetadata = protectedResource && createMetadataHandler(protectedResource, path);
  const checkOrigin = createOriginValidator(settings.allowedOrigins ?? [], log);
  const context = { toPrincipal: createPrincipalFactory(settings.implies), log };
  const signIn = settings.signIn && loadSignIn().createSignIn(settings.signIn, path, context);
  const authenticate = createAuthenticator(settings, context, signIn?.verifyToken);

  function handleRequest(req: IncomingMessage, res: ServerResponse, next: Next): void {
    if (INJECTION_CONTEXT in req.socket) {
      return sendProblem(res, 403, 'An MCP call cannot call the MCP endpoint.');
    }
    if (!checkOrigin(req, res)) return;
    const result = authenticate(req);
    if (!('then' in result)) return applyResult(result, req, res, next);
    result
      .then((resolved) => {
        // The client may have disconnected, or the app's timeout middleware may have responded.
        if (!res.destroyed && !res.headersSent) applyResult(resolved, req, res, next);
      })
      .catch(next);
  }

  function applyResult(
    result: AuthResult,
    req: IncomingMessage,
    res: ServerResponse,
    next: Next,
  ): void {
    if ('status' in result) return sendAuthError(result, req, res);
    setAuthContext(req, result);
    next();
  }

  function sendAuthError(error: AuthError, req: IncomingMessage, res: ServerResponse): void {
    if (protectedResource && !options.oauth?.metadataUrl && (req as { baseUrl?: string }).baseUrl) {
      log.warnOnce(
        'MCP_OAUTH_NOT_AT_ROOT',
        'mcpAuth() is mounted under a path, so it cannot serve /.well-known/ and clients ' +
          'cannot discover the issuer. Mount it at the root of the app and set the full "path".',
      );
    }
    const { status, code, detail, retryAfterSeconds } = error;
    const challenge = {
      error: code,
      errorDescription: code && detail,
      scopes: protectedResource?.scopesSupported,
      metadataUrl: protectedResource?.metadataUrl,
    };
    sendProblem(res, status, detail, {
      ...(status === 401 && { 'www-authenticate': formatChallenge(challenge) }),
      ...(retryAfterSeconds && { 'retry-after': String(retryAfterSeconds) }),
    });
  }

  const middleware: Middleware = function mcpAuth(req, res, next) {
    if (isEndpointUrl(req.url)) return handleRequest(req, res, next);
    if (serveMetadata?.(req, res)) return;
    if (signIn) signIn.middleware(req, res, next);
    else next();
  };
  // The `check` command looks for this name, which a bundler would change.
  Object.defineProperty(middleware, 'name', { value: 'mcpAuth' });
  return Object.assign(
    middleware,
    signIn?.grantMethods ?? { listGrants: rejectWithoutSignIn, revokeGrants: rejectWithoutSignIn },
    signIn && { [NEEDS_CONSENT]: true },
  );
}
