import { hash, randomBytes } from 'node:crypto';
import { lazy } from '../lazy';

const BEARER_SCHEME = /^bearer[ \t]+/i;
// RFC 6750 allows no escapes in a parameter value: only printable ASCII, except `"` and `\`.
const INVALID_PARAMETER_CHARACTER = /[^ !#-[\]-~]/g;

const getSalt = lazy(() => randomBytes(16).toString('base64'));

/** The token in an `Authorization` header (RFC 6750, 2.1). The scheme is case-insensitive. */
export function parseBearerToken(header = ''): string | undefined {
  const scheme = BEARER_SCHEME.exec(header)?.[0];
  return (scheme && header.slice(scheme.length)) || undefined;
}

/**
 * The lookup key for `token`. A caller cannot predict a salted digest, so the lookup time reveals
 * nothing about a stored token, and does not depend on the number of tokens.
 */
export function hashToken(token: string): string {
  return hash('sha256', getSalt() + token, 'base64');
}

/** The parameters of a `Bearer` challenge, besides its realm. */
export interface ChallengeParameters {
  /** Absent if the request had no token (RFC 6750, 3.1). */
  readonly error?: 'invalid_token' | 'insufficient_scope';
  readonly errorDescription?: string;
  /** The scopes that the client should request. */
  readonly scopes?: readonly string[];
  /** The URL of the protected resource metadata (RFC 9728, 5.1). */
  readonly metadataUrl?: string;
}

/** Formats a `WWW-Authenticate` value (RFC 6750, 3), omitting empty parameters. */
export function formatChallenge(parameters: ChallengeParameters): string {
  const pairs = Object.entries({
    realm: 'mcp',
    error: parameters.error,
    scope: [...new Set(parameters.scopes)].join(' '),
    resource_metadata: parameters.metadataUrl,
    error_description: parameters.errorDescription,
  }).flatMap(([name, value]) =>
    value ? `${name}="${value.replace(INVALID_PARAMETER_CHARACTER, '?')}"` : [],
  );
  return `Bearer ${pairs.join(', ')}`;
}
