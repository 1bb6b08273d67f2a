import { SetupError } from '../../errors';
import { lazyLruCache } from '../../lazy';
import type { AuthContext, Principal } from '../../principal';
import { formatChallenge, hashToken } from '../bearer';
import { createInternalError, createInvalidTokenError, parseScopes } from '../verifier';
import type { AuthError, AuthResult, TokenVerifier } from '../verifier';
import { filterGrantable } from './accounts';
import { ACCESS_TOKEN_PREFIX, logSignInError } from './context';
import type { SignInContext } from './context';

/** Bounds how long a token works after another replica revokes it, or its account is disabled. */
const CACHE_TTL_MS = 30_000;
const MAX_CACHED_TOKENS = 10_000;

const INVALID_TOKEN_ERROR = createInvalidTokenError('The token is unknown, expired or revoked.');

interface CacheEntry {
  readonly authContext: AuthContext;
  readonly expiresAt: number;
  readonly revocationCount: number;
}

/**
 * Creates the verifier for this server's own access tokens. A cached token is verified synchronously,
 * with no store or account lookup. A rejection is final, so no other verifier sees the token.
 */
export function createSignInVerifier(context: SignInContext): TokenVerifier {
  const { grants, log } = context;
  const getCache = lazyLruCache<CacheEntry>(MAX_CACHED_TOKENS);
  const pendingResults = new Map<string, Promise<AuthResult>>();

  async function verifyAndCache(token: string, tokenHash: string): Promise<AuthResult> {
    // Both are read first, so that a revocation during the lookup invalidates the entry.
    const { revocationCount } = grants;
    const cachedUntil = Date.now() + CACHE_TTL_MS;
    const loaded = await loadAuthContext(token, context);
    if (!loaded) return INVALID_TOKEN_ERROR;
    const isRevoked = async () => hasLostAccess(loaded.principal, await verifyToken(token));
    const authContext = { ...loaded, isRevoked };
    const expiresAt = Math.min(cachedUntil, authContext.expiresAt!);
    getCache().set(tokenHash, { authContext, expiresAt, revocationCount });
    return authContext;
  }

  // A 401 would make the client discard a valid grant because of an outage.
  function handleException(error: unknown): AuthError {
    const reference = logSignInError(log, error);
    if (error instanceof SetupError) return createInternalError(reference);
    const detail = `The token could not be verified (reference ${reference}). Retry the request.`;
    return { status: 503, detail, retryAfterSeconds: 5 };
  }

  function verifyToken(token: string): AuthResult | Promise<AuthResult> {
    const tokenHash = hashToken(token);
    const cached = getCache().get(tokenHash);
    if (cached?.revocationCount === grants.revocationCount && Date.now() < cached.expiresAt) {
      return cached.authContext;
    }
    // A lookup that started before a revocation may already have read the grant.
    const lookupKey = `${grants.revocationCount}:${tokenHash}`;
    return pendingResults.getOrInsertComputed(lookupKey, () =>
      verifyAndCache(token, tokenHash)
        .catch(handleException)
        .finally(() => pendingResults.delete(lookupKey)),
    );
  }

  return (token) => (token.startsWith(ACCESS_TOKEN_PREFIX) ? verifyToken(token) : undefined);
}

/** Whether `current` lacks any access that `principal` had. A failed lookup also ends a stream. */
function hasLostAccess(principal: Principal, current: AuthResult): boolean {
  if ('status' in current) return true;
  return (['scopes', 'roles'] as const).some((member) =>
    principal[member].some((name) => !current.principal[member].includes(name)),
  );
}

async function loadAuthContext(
  token: string,
  context: SignInContext,
): Promise<AuthContext | undefined> {
  const { settings, accessTokens, grants, accounts } = context;
  const payload = await accessTokens.get(token);
  const expiresAt = (payload?.exp ?? 0) * 1000;
  if (payload?.aud !== settings.resource || expiresAt <= Date.now()) return undefined;
  const grant = await grants.find(payload.grantId!);
  const subject = payload.accountId!;
  const account = grant && (await accounts.find(subject));
  const scopes = filterGrantable(parseScopes(payload.scope), account);
  if (!grant || !account || scopes.length === 0) return undefined;

  const { clientId } = grant;
  return {
    principal: context.toPrincipal({ subject, scopes, roles: account.roles, clientId }),
    via: 'oauth',
    expiresAt,
    challenge(requiredScopes) {
      const requested = requiredScopes.flatMap((scope) => findDeclaredScope(scope, context));
      if (filterGrantable(requested, account).some((scope) => !grant.scopes.includes(scope))) {
        grants.markStepUp(grant.id).catch((error: unknown) => logSignInError(context.log, error));
      }
      return formatChallenge({
        error: 'insufficient_scope',
        scopes: [...requested, ...scopes],
        metadataUrl: settings.metadataUrl,
      });
    },
  };
}

/** `scope` if a client can request it, or else a scope in `signIn.scopes` that implies it. */
function findDeclaredScope(scope: string, { settings, toPrincipal, log }: SignInContext): string[] {
  if (settings.scopesSupported.includes(scope)) return [scope];
  const implying = settings.scopesSupported.find((declared) =>
    toPrincipal({ subject: '', scopes: [declared] }).scopes.includes(scope),
  );
  if (implying) return [implying];
  log.warnOnce(
    'MCP_UNDECLARED_SCOPE',
    `A signed-in caller needs the scope "${scope}", which no person can grant. Add it to ` +
      'signIn.scopes, unless it is only for other credentials.',
  );
  return [];
}
