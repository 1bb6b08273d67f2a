import type { IncomingMessage } from 'node:http';
import { isRecord } from '../json';
import type { Log } from '../logger';
import { is } from '../options';
import { createPrincipal } from '../principal';
import type { AuthContext, Principal, PrincipalInput } from '../principal';

/** A failed authentication: the token is missing or invalid (401), or unverifiable (500, 503). */
export interface AuthError {
  readonly status: 401 | 500 | 503;
  /** The `detail` of the Problem Details response. It never contains the token. */
  readonly detail: string;
  /** The error code in the challenge of a 401 (RFC 6750, 3.1). */
  readonly code?: 'invalid_token';
  readonly retryAfterSeconds?: number;
}

/** The outcome of authenticating one request. */
export type AuthResult = AuthContext | AuthError;

/**
 * Verifies one kind of credential, and returns a failure as an {@link AuthError}. `undefined` means
 * that `token` is of another kind: only that result passes it to the next verifier.
 */
export type TokenVerifier = (
  token: string,
  req: IncomingMessage,
) => AuthResult | Promise<AuthResult> | undefined;

/** Creates a principal whose scopes include all that they imply. */
export type PrincipalFactory = (input: PrincipalInput) => Principal;

/** The dependencies that every {@link TokenVerifier} shares. */
export interface VerifierContext {
  readonly toPrincipal: PrincipalFactory;
  readonly log: Log;
}

/** The 401 for a token that failed verification. */
export function createInvalidTokenError(detail: string): AuthError {
  return { status: 401, code: 'invalid_token', detail };
}

/** The 500 for an exception during verification, which is logged under `errorId`. */
export function createInternalError(errorId: string): AuthError {
  return { status: 500, detail: `Token verification failed unexpectedly (reference ${errorId}).` };
}

/** Creates the {@link PrincipalFactory} for the `implies` option. */
export function createPrincipalFactory(
  implies: Readonly<Record<string, readonly string[]>> = {},
): PrincipalFactory {
  const impliedScopes = new Map(Object.entries(implies).map(([scope, list]) => [scope, [...list]]));
  return ({ subject, scopes, roles, claims, clientId }) => {
    const closure = new Set(scopes);
    // A Set iterator visits values added during iteration, which yields the transitive closure.
    for (const scope of closure) {
      for (const implied of impliedScopes.get(scope) ?? []) closure.add(implied);
    }
    return createPrincipal({ subject, scopes: [...closure], roles, claims, clientId });
  };
}

/**
 * The subject for an account id: a non-empty string, an integer or an ObjectId. Any other value has
 * none, since `String()` would give every plain object the same subject.
 */
export function parseSubject(id: unknown): string | undefined {
  if (is.text.test(id) || typeof id === 'bigint' || Number.isSafeInteger(id)) return String(id);
  if (isRecord(id) && typeof id.toHexString === 'function') return String(id.toHexString());
  return undefined;
}

/** The non-empty strings in `value`, which is one string or an array. */
export function toStringArray(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === 'string' && item !== '');
}

/** The scopes in an array, or in a space-delimited string (RFC 6749, 3.3). */
export function parseScopes(value: unknown): string[] {
  return toStringArray(typeof value === 'string' ? value.split(' ') : value);
}
