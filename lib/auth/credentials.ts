import type { IncomingMessage } from 'node:http';
import { inspect } from 'node:util';
import { SetupError } from '../errors';
import { isRecord } from '../json';
import { createPrincipal } from '../principal';
import type { AuthContext } from '../principal';
import { isThenable, TimeoutError, withTimeout } from '../timeout';
import { hashToken, parseBearerToken } from './bearer';
import { createJwtVerifier } from './oauth/jwt-verifier';
import type { Authenticate, AuthenticateResult, AuthSettings, StaticToken } from './options';
import {
  createInternalError,
  createInvalidTokenError,
  parseScopes,
  parseSubject,
  toStringArray,
} from './verifier';
import type { AuthError, AuthResult, TokenVerifier, VerifierContext } from './verifier';

const AUTHENTICATE_TIMEOUT_MS = 10_000;
const MIN_TOKEN_LENGTH = 16;

// The errors by which jsonwebtoken and jose report an invalid token, as opposed to a server error.
const INVALID_TOKEN_ERROR_NAME = /^(?:JsonWebToken|TokenExpired|NotBefore)Error$/;
const INVALID_TOKEN_ERROR_CODE = /^ERR_(?:JW[ST]_|JOSE_ALG_NOT_ALLOWED|JWKS_NO_MATCHING_KEY)/;

const ANONYMOUS_CONTEXT: AuthContext = {
  principal: createPrincipal({ subject: 'mcp:anonymous' }),
  via: 'anonymous',
};
const MISSING_TOKEN_ERROR: AuthError = {
  status: 401,
  detail: 'Send a token in the header "Authorization: Bearer <token>".',
};
const UNKNOWN_TOKEN_ERROR = createInvalidTokenError(
  'The bearer token is not valid for this server.',
);

/**
 * Creates the function that authenticates a request. It tries static tokens, then `oauth` or
 * `signIn`, then `authenticate`, and returns a promise only if a verifier does.
 */
export function createAuthenticator(
  settings: AuthSettings,
  context: VerifierContext,
  signInVerifier: TokenVerifier | undefined,
): (req: IncomingMessage) => AuthResult | Promise<AuthResult> {
  const { path, tokens, oauth, authenticate, allowAnonymous } = settings;
  if (allowAnonymous) return () => ANONYMOUS_CONTEXT;

  const verifiers = [
    createStaticTokenVerifier(tokens, context),
    oauth && createJwtVerifier(oauth, { ...context, isLastVerifier: !authenticate }),
    signInVerifier,
    authenticate && createCustomVerifier(authenticate, context),
  ].filter((verifier) => verifier !== undefined);

  return (req) => {
    if (verifiers.length === 0) {
      context.log.warnOnce(
        'MCP_NO_CREDENTIALS',
        `Every request to ${path} gets 401, since no token is configured. Set MCP_AUTH_TOKEN ` +
          'before mcpAuth() is called, or pass it "token", "tokens", "oauth", "signIn" or "authenticate".',
      );
    }
    const token = parseBearerToken(req.headers.authorization);
    if (token === undefined) return MISSING_TOKEN_ERROR;
    for (const verifyToken of verifiers) {
      const result = verifyToken(token, req);
      if (result) return result;
    }
    return UNKNOWN_TOKEN_ERROR;
  };
}

/** The verifier for `token` and `tokens`, or `undefined` if none of them is usable. */
function createStaticTokenVerifier(
  entries: readonly StaticToken[],
  { toPrincipal, log }: VerifierContext,
): TokenVerifier | undefined {
  const contextsByHash = new Map<string, AuthContext>();
  for (const entry of entries) {
    // Secret files and `echo` leave a newline or a byte order mark around the value.
    const token = entry.token?.trim() ?? '';
    const formatError = findTokenFormatError(token);
    if (formatError) {
      log.warnOnce('MCP_UNUSABLE_TOKEN', `The token of "${entry.subject}" ${formatError}.`);
      continue;
    }
    if (token.length < MIN_TOKEN_LENGTH) {
      log.warnOnce(
        'MCP_SHORT_TOKEN',
        `The token of "${entry.subject}" has fewer than ${MIN_TOKEN_LENGTH} characters, so it ` +
          'can be guessed. Generate one with "openssl rand -hex 32".',
      );
    }
    const tokenHash = hashToken(token);
    const existingSubject = contextsByHash.get(tokenHash)?.principal.subject;
    if (existingSubject !== undefined) {
      throw new SetupError(
        'MCP_BAD_OPTION',
        `mcpAuth(): "${existingSubject}" and "${entry.subject}" have the same token. ` +
          'Use a unique token for each subject.',
      );
    }
    contextsByHash.set(tokenHash, { principal: toPrincipal(entry), via: 'token' });
  }
  return contextsByHash.size > 0 ? (token) => contextsByHash.get(hashToken(token)) : undefined;
}

function findTokenFormatError(token: string): string | undefined {
  if (token === '') return 'is empty. If it comes from the environment, set that variable';
  if (parseBearerToken(token)) return 'starts with "Bearer". Remove that prefix';
  if (/[^ -~]/.test(token)) return 'has a character that is not printable ASCII. Remove it';
  return undefined;
}

/** The verifier for the app's `authenticate`, whose exceptions and timeouts become results. */
function createCustomVerifier(
  authenticate: Authenticate,
  { toPrincipal, log }: VerifierContext,
): TokenVerifier {
  function toAuthResult(returned: AuthenticateResult): AuthResult {
    if (!returned) return UNKNOWN_TOKEN_ERROR;
    const { scopes, roles, claims, clientId } = returned;
    const subject = parseSubject(returned.subject);
    if (subject === undefined) {
      log.warnOnce(
        'MCP_NO_SUBJECT',
        '"authenticate" returned a value without a subject, so the request got 401. ' +
          'Set "subject" to a non-empty string, an integer or an ObjectId: { subject: user.id }.',
      );
      return UNKNOWN_TOKEN_ERROR;
    }
    const permissions = { scopes: parseScopes(scopes), roles: toStringArray(roles) };
    return {
      principal: toPrincipal({ subject, ...permissions, claims, clientId }),
      via: 'authenticate',
      ...(typeof claims?.exp === 'number' && { expiresAt: claims.exp * 1000 }),
    };
  }

  function handleException(error: unknown, token: string): AuthError {
    if (isInvalidTokenException(error)) return UNKNOWN_TOKEN_ERROR;
    const summary = '"authenticate" threw. To reject a token, return undefined instead';
    return createInternalError(log.logErrorWithId(summary, redactToken(error, token)));
  }

  function handleTimeout(error: unknown): AuthError {
    if (!(error instanceof TimeoutError)) throw error;
    const errorId = log.logErrorWithId(error.message);
    const detail = `Token verification timed out (reference ${errorId}). Retry the request.`;
    return { status: 503, detail, retryAfterSeconds: 5 };
  }

  return (token, req) => {
    try {
      const returned = authenticate(token, req);
      if (!isThenable(returned)) return toAuthResult(returned);
      const result = Promise.resolve(returned)
        .then(toAuthResult)
        .catch((error: unknown) => handleException(error, token));
      return withTimeout(result, AUTHENTICATE_TIMEOUT_MS, '"authenticate"').catch(handleTimeout);
    } catch (error) {
      return handleException(error, token);
    }
  };
}

function isInvalidTokenException(error: unknown): boolean {
  if (!isRecord(error)) return false;
  const { name, code, status, statusCode } = error;
  if ((status ?? statusCode) === 401) return true;
  return INVALID_TOKEN_ERROR_NAME.test(String(name)) || INVALID_TOKEN_ERROR_CODE.test(String(code));
}

/** Wraps `error` for the log. A database driver's error may quote a query that contains `token`. */
function redactToken(error: unknown, token: string): object {
  return { [inspect.custom]: () => inspect(error, { depth: 1 }).replaceAll(token, '[token]') };
}
