import { isRecord } from '../../json';
import { is } from '../../options';
import type { Principal, PrincipalInput } from '../../principal';
import { parseUrl } from '../urls';
import { parseScopes, toStringArray } from '../verifier';
import { isResourceScope } from './options';
import type { OAuthSettings } from './options';

// In order: RFC 9068, OpenID Connect, Okta, and Entra's version 1 tokens.
const CLIENT_ID_CLAIMS = ['client_id', 'azp', 'cid', 'appid'];

type Claims = Readonly<Record<string, unknown>>;

/** A decoded JWT. Its signature and claims are not verified yet. */
export interface Jwt {
  /** The compact serialization. */
  readonly token: string;
  readonly header: Claims;
  readonly claims: Claims;
}

/** Decodes `token` if it is a JWT. It avoids jose, which a token for `authenticate` must not load. */
export function decodeJwt(token: string): Jwt | undefined {
  const segments = token.split('.', 4);
  if (segments.length !== 3) return undefined;
  try {
    const [header, claims] = segments
      .slice(0, 2)
      .map((segment): unknown => JSON.parse(Buffer.from(segment, 'base64url').toString()));
    return isRecord(header) && isRecord(claims) ? { token, header, claims } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Validates the type, audience and subject of a JWT whose signature is valid.
 *
 * @returns The reason to reject it, which completes "The token …", or `undefined`.
 */
export function findClaimError(jwt: Jwt, settings: OAuthSettings): string | undefined {
  const { claims } = jwt;
  if (isOtherTokenType(jwt)) return 'is not an access token';
  if (!matchesAudience(claims, settings)) return `does not match this server's audience`;
  if (!is.text.test(claims.sub)) return `has no valid 'sub' claim`;
  // RFC 9449, 7.2: without its proof of possession, a stolen key-bound token would be usable.
  if (claims.cnf !== undefined) return 'is bound to a key, and only bearer tokens are accepted';
  return undefined;
}

/** An issuer signs ID tokens and logout tokens with the same keys (RFC 8725, 2.8). */
function isOtherTokenType({ header: { typ }, claims }: Jwt): boolean {
  const hasOtherTyp = typeof typ === 'string' && /\+jwt$/i.test(typ) && !/\bat\+jwt$/i.test(typ);
  return hasOtherTyp || claims.token_use === 'id' || claims.typ === 'ID' || isRecord(claims.events);
}

function matchesAudience(claims: Claims, settings: OAuthSettings): boolean {
  const { audiences, audienceClaim, resource } = settings;
  if (audienceClaim === 'aud') return includesAudience(claims.aud, audiences);
  // The same client may also have tokens that are bound to another resource.
  const isForOtherResource =
    claims.aud !== undefined && !includesAudience(claims.aud, [resource, ...audiences]);
  return includesAudience(claims.client_id, audiences) && !isForOtherResource;
}

function includesAudience(claim: unknown, expected: readonly string[]): boolean {
  const normalized = expected.map(normalizeAudience);
  return toStringArray(claim).some((audience) => normalized.includes(normalizeAudience(audience)));
}

/** A URL's scheme and host are case-insensitive, and an empty path equals `/`. */
function normalizeAudience(audience: string): string {
  return (/^https?:\/\/\S+$/i.test(audience) && parseUrl(audience)?.href) || audience;
}

/** Maps claims that passed {@link findClaimError} to a principal's fields, and freezes them. */
export function toPrincipalInput(claims: Claims, settings: OAuthSettings): PrincipalInput {
  const roles = settings.rolesClaims.flatMap((path) => toStringArray(getClaim(claims, path)));
  return {
    subject: claims.sub as string,
    scopes: settings.scopesClaims.flatMap((path) => parseScopes(getClaim(claims, path))),
    roles: [...new Set(roles)],
    // The cached claims are shared by every call with this token.
    claims: deepFreeze(claims),
    clientId: CLIENT_ID_CLAIMS.map((name) => claims[name]).find(is.text.test) as string | undefined,
  };
}

/** Resolves a dotted `path` whose segments may contain dots, as URLs and client ids do. */
function getClaim(value: unknown, path: string): unknown {
  if (!isRecord(value)) return undefined;
  if (Object.hasOwn(value, path)) return value[path];
  return Object.keys(value)
    .filter((key) => path.startsWith(`${key}.`))
    .map((key) => getClaim(value[key], path.slice(key.length + 1)))
    .find((claim) => claim !== undefined);
}

function deepFreeze<Value>(value: Value): Value {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}

/**
 * The granted scopes that a step-up challenge repeats, since a 2025 client requests only the scopes
 * in the challenge. Only `scope` and `scopesSupported` are certain to use the issuer's scope names.
 */
export function getGrantedScopes({ scopes, claims }: Principal, settings: OAuthSettings): string[] {
  const supported = settings.scopesSupported.filter((scope) => scopes.includes(scope));
  return [...supported, ...parseScopes(claims.scope).filter(isResourceScope)];
}
