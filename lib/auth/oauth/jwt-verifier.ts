import { lazy, loadLruCache } from '../../lazy';
import type { AuthContext } from '../../principal';
import { formatChallenge, hashToken } from '../bearer';
import { createInternalError, createInvalidTokenError } from '../verifier';
import type { AuthError, AuthResult, TokenVerifier, VerifierContext } from '../verifier';
import { decodeJwt, findClaimError, getGrantedScopes, toPrincipalInput } from './claims';
import type { Jwt } from './claims';
import { KeyStore } from './key-store';
import type { KeySet, SigningKey } from './key-store';
import type { OAuthSettings } from './options';

const loadJose = lazy(() => require('jose') as typeof import('jose'));

const CLOCK_TOLERANCE_SECONDS = 5;
const EXPIRED_REASON = 'has expired';
// The count and the total length of cached tokens: a few megabytes of heap.
const CACHE_LIMITS = { max: 2500, maxSize: 2 * 1024 * 1024 };

// HMAC is excluded: its secret would be the public key (RFC 8725, 2.1).
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits)),
  'EdDSA',
  'Ed25519',
];

interface CacheEntry {
  readonly authContext: AuthContext;
  readonly keySet: KeySet;
  readonly expiresAt: number;
}

/** The key set that verified a token, or the reason to reject it, which completes "The token …". */
type SignatureResult = { readonly keySet: KeySet } | { readonly reason: string };

/** The dependencies of {@link createJwtVerifier}. */
export interface JwtVerifierContext extends VerifierContext {
  /** Whether no verifier follows. If so, any other token is rejected here, with a reason. */
  readonly isLastVerifier: boolean;
}

/**
 * Creates the verifier for JWTs whose `iss` is the configured issuer. Its rejection is final: a
 * later verifier might accept the token, which could then be forwarded to the app.
 */
export function createJwtVerifier(
  settings: OAuthSettings,
  { toPrincipal, log, isLastVerifier }: JwtVerifierContext,
): TokenVerifier {
  const { issuer, audiences, metadataUrl } = settings;
  const keyStore = new KeyStore(settings, log);
  const getCache = lazy(() => new (loadLruCache())<string, CacheEntry>(CACHE_LIMITS));

  // Clients rarely show why a sign-in failed. No `reason` quotes the token, which bounds the log.
  function rejectToken(reason: string): AuthError {
    if (reason !== EXPIRED_REASON) {
      log.warnOnce(
        'MCP_TOKEN_REFUSED',
        `A token got 401 because it ${reason}. If it came from your provider, configure the ` +
          `provider to issue JWT access tokens with "iss" exactly "${issuer}" and audience ` +
          `"${audiences.join('" or "')}", or correct mcpAuth({ oauth }).`,
      );
    }
    return createInvalidTokenError(`The token ${reason}.`);
  }

  async function verifyAndCache(jwt: Jwt, tokenHash: string): Promise<AuthResult> {
    const result = await verifySignature(jwt, keyStore);
    if (!result) {
      const detail = "The token could not be verified, since its issuer's keys are unavailable.";
      return { status: 503, detail, retryAfterSeconds: keyStore.secondsUntilNextFetch };
    }
    if ('reason' in result) return rejectToken(result.reason);
    const claimError = findClaimError(jwt, settings);
    if (claimError) return rejectToken(claimError);

    const expiresAt = (jwt.claims.exp as number) * 1000;
    const principal = toPrincipal(toPrincipalInput(jwt.claims, settings));
    const authContext: AuthContext = {
      principal,
      via: 'oauth',
      expiresAt: expiresAt + CLOCK_TOLERANCE_SECONDS * 1000,
      challenge: (requiredScopes) =>
        formatChallenge({
          error: 'insufficient_scope',
          scopes: [...requiredScopes, ...getGrantedScopes(principal, settings)],
          metadataUrl,
        }),
    };
    const entry = { authContext, keySet: result.keySet, expiresAt };
    getCache().set(tokenHash, entry, { size: jwt.token.length });
    return authContext;
  }

  return (token) => {
    const tokenHash = hashToken(token);
    const cached = getCache().get(tokenHash);
    if (cached && Date.now() < cached.expiresAt && keyStore.isFresh(cached.keySet)) {
      return cached.authContext;
    }

    const jwt = decodeJwt(token);
    if (jwt?.claims.iss === issuer) {
      return verifyAndCache(jwt, tokenHash).catch((error: unknown) =>
        createInternalError(log.logErrorWithId('OAuth token verification threw', error)),
      );
    }
    if (!isLastVerifier) return undefined;
    return rejectToken(jwt ? 'is from another issuer' : 'is not a signed JWT');
  };
}

/** Verifies the signature, `exp` and `nbf`. Resolves to `undefined` if the keys are unavailable. */
async function verifySignature(jwt: Jwt, keyStore: KeyStore): Promise<SignatureResult | undefined> {
  if (!ALGORITHMS.includes(jwt.header.alg as string)) {
    return { reason: 'is not signed with an asymmetric algorithm' };
  }
  const cachedKeySet = await keyStore.getKeySet();
  if (!cachedKeySet) return undefined;
  const result = await verifyWithKeySet(jwt, cachedKeySet);
  if (result) return result;

  // The issuer may have rotated its key, even under the same `kid`.
  const latestKeySet = await keyStore.refresh();
  if (!latestKeySet) return undefined;
  if (keyStore.hasLastFetchFailed && selectKeys(jwt, latestKeySet).length === 0) return undefined;
  const retryResult =
    latestKeySet === cachedKeySet ? undefined : await verifyWithKeySet(jwt, latestKeySet);
  return retryResult ?? { reason: 'is not signed with a key of its issuer' };
}

/** Resolves to `undefined` if no key in `keySet` matches the signature. */
async function verifyWithKeySet(jwt: Jwt, keySet: KeySet): Promise<SignatureResult | undefined> {
  const { jwtVerify, errors } = loadJose();
  for (const { key, alg } of selectKeys(jwt, keySet)) {
    try {
      await jwtVerify(jwt.token, key, {
        algorithms: alg ? [alg] : ALGORITHMS,
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
        requiredClaims: ['exp'],
      });
      return { keySet };
    } catch (error) {
      // jose validates claims only after the signature. Any other error excludes only this key.
      if (error instanceof errors.JWTExpired) return { reason: EXPIRED_REASON };
      if (error instanceof errors.JWTClaimValidationFailed) {
        const isBeforeNbf = error.claim === 'nbf' && error.reason === 'check_failed';
        return { reason: isBeforeNbf ? 'is not valid yet' : `has no valid '${error.claim}' claim` };
      }
    }
  }
  return undefined;
}

function selectKeys({ header }: Jwt, keySet: KeySet): SigningKey[] {
  return keySet.keys.filter(({ kid }) => header.kid === undefined || kid === header.kid);
}
