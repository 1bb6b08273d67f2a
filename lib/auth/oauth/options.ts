import { SetupError } from '../../errors';
import { checkOptions, is, oneOf, required } from '../../options';
import type { Rule, Rules } from '../../options';
import { isSecureUrl } from '../urls';
import { getMetadataUrl } from './metadata';
import type { ProtectedResource } from './metadata';

type OneOrMoreStrings = string | readonly string[];

/**
 * Makes the endpoint an OAuth resource server that accepts one issuer's JWT access tokens.
 *
 * @example
 * ```js
 * mcpAuth({ oauth: { issuer: 'https://id.example.com', audience: 'https://app.example.com/mcp' } });
 * ```
 */
export interface OAuthOptions {
  /** The exact value of the `iss` claim, including any trailing slash. */
  issuer: string;
  /** The expected audience. With an array, a token must match one of its values. */
  audience: OneOrMoreStrings;
  /** The endpoint's public URL. Default: the first `audience` that is a URL. */
  resource?: string;
  /** Where clients read the protected resource metadata. Default: the well-known URL. */
  metadataUrl?: string;
  /** The URL of the issuer's JWK Set. Default: `jwks_uri` in the issuer's metadata. */
  jwksUri?: string;
  /** The scopes that a client requests initially. It requests others by step-up. */
  scopesSupported?: readonly string[];
  /** How long the issuer's keys are cached. Default: 3600. */
  cacheTtlSeconds?: number;
  /** `'client_id'` matches that claim to `audience` in a token with no `aud`. Default: `'aud'`. */
  audienceClaim?: 'aud' | 'client_id';
  /** Claims to read scopes from, as names or dotted paths. Default: `scope` and `scp`. */
  scopesClaim?: OneOrMoreStrings;
  /** Claims to read roles from. Default: `roles`, `realm_access.roles` and `cognito:groups`. */
  rolesClaim?: OneOrMoreStrings;
}

/** Validated {@link OAuthOptions}, with defaults applied. */
export interface OAuthSettings extends ProtectedResource {
  readonly audiences: readonly string[];
  readonly jwksUri: string | undefined;
  readonly cacheTtlMs: number;
  readonly audienceClaim: 'aud' | 'client_id';
  readonly scopesClaims: readonly string[];
  readonly rolesClaims: readonly string[];
}

/** The syntax of one scope (RFC 6749, 3.3). */
export const SCOPE_TOKEN = /^[!#-[\]-~]+$/;

const ONE_OR_MORE_STRINGS_RULE: Rule = {
  expected: 'a non-empty string, or a non-empty array of them',
  test: (value) => is.text.test(value) || (is.texts.test(value) && (value as []).length > 0),
};

/** Accepts an issuer identifier (RFC 8414, 2) or a resource identifier (RFC 9728, 1.2). */
export const IDENTIFIER_URL_RULE: Rule = {
  expected: 'an https URL (http only on loopback) with no query, fragment or white space',
  test: (value) => isSecureUrl(value) && !/[\s?#]/.test(value),
};

const OPTION_RULES: Rules<OAuthOptions> = {
  issuer: required(IDENTIFIER_URL_RULE),
  audience: required(ONE_OR_MORE_STRINGS_RULE),
  resource: IDENTIFIER_URL_RULE,
  metadataUrl: IDENTIFIER_URL_RULE,
  jwksUri: { expected: 'an https URL (http only on loopback)', test: isSecureUrl },
  scopesSupported: {
    expected: 'an array of scopes, each without spaces or quotes, such as ["posts:read"]',
    test: (value) =>
      is.texts.test(value) && (value as string[]).every((item) => SCOPE_TOKEN.test(item)),
  },
  cacheTtlSeconds: is.count,
  audienceClaim: oneOf('aud', 'client_id'),
  scopesClaim: ONE_OR_MORE_STRINGS_RULE,
  rolesClaim: ONE_OR_MORE_STRINGS_RULE,
};

/** Whether a resource server may advertise `scope` (MCP authorization, "Refresh Tokens"). */
export function isResourceScope(scope: string): boolean {
  return scope !== 'offline_access';
}

/** Validates `options` and applies the defaults. Throws a {@link SetupError} if one is invalid. */
export function resolveOAuthOptions(options: OAuthOptions): OAuthSettings {
  checkOptions('mcpAuth() oauth', options, OPTION_RULES);
  const audiences = [options.audience].flat();
  const resource = options.resource ?? audiences.find(IDENTIFIER_URL_RULE.test);
  if (resource === undefined) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'mcpAuth() oauth: "audience" is not an https URL, so "resource" is required. Set it to the URL ' +
        'that clients connect to, such as "https://app.example.com/mcp".',
    );
  }
  return {
    issuer: options.issuer,
    audiences,
    resource,
    metadataUrl: new URL(options.metadataUrl ?? getMetadataUrl(resource)).href,
    jwksUri: options.jwksUri,
    scopesSupported: options.scopesSupported?.filter(isResourceScope) ?? [],
    cacheTtlMs: (options.cacheTtlSeconds ?? 3600) * 1000,
    audienceClaim: options.audienceClaim ?? 'aud',
    scopesClaims: [options.scopesClaim ?? ['scope', 'scp']].flat(),
    rolesClaims: [options.rolesClaim ?? ['roles', 'realm_access.roles', 'cognito:groups']].flat(),
  };
}
