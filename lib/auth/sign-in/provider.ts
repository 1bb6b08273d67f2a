import { generateKeyPairSync } from 'node:crypto';
import type { Configuration, KoaContextWithOIDC, Provider } from 'oidc-provider';
import { getErrorMessage } from '../../errors';
import { quoteText } from '../../text';
import { parseScopes } from '../verifier';
import { filterGrantable } from './accounts';
import { createAdapterFactory } from './adapter';
import { getClientName, normalizeClientMetadata } from './clients';
import { ACCESS_TOKEN_PREFIX, logSignInError } from './context';
import type { SignInContext } from './context';
import { fetchDocument, PUBLIC_ADDRESS_POLICY } from './document-fetcher';
import { deriveKey } from './encrypted-table';
import { GRANT_TTL_MS } from './grants';
import { loadOidcProvider } from './oidc-provider';
import { isReservedScope, normalizeResource } from './options';
import type { SignInSettings } from './options';
import { createRateLimiter } from './rate-limits';
import type { EnforceRateLimit } from './rate-limits';
import { createResponseMiddleware, renderError, restoreTemporaryError } from './responses';
import { CONSENT_PATH, ROUTES } from './routes';

const TTL_SECONDS = {
  AccessToken: 3600,
  AuthorizationCode: 60,
  RefreshToken: GRANT_TTL_MS / 1000,
  // The time that a person has to log in and decide.
  Interaction: 1800,
  // Only the cookie is written: see the adapter.
  Session: 1,
};

// An hour, and an allowance for the client's clock.
const MAX_ASSERTION_TTL_SECONDS = 3900;

const DISABLED = { enabled: false };

/** Creates the authorization server: OAuth 2.1 with the code and refresh grants, and no OpenID. */
export function createProvider(context: SignInContext): Provider {
  const { settings, log, refreshRotation } = context;
  const enforceRateLimit = createRateLimiter(settings);
  const cookieOptions = { httpOnly: true, sameSite: 'lax' } as const;
  const provider = new (loadOidcProvider().Provider)(settings.issuer, {
    adapter: createAdapterFactory(context, enforceRateLimit),
    routes: ROUTES,
    ttl: TTL_SECONDS,
    cookies: {
      keys: [deriveKey(settings, 'cookies')],
      names: { session: 'mcp_session', interaction: 'mcp_consent', resume: 'mcp_resume' },
      short: cookieOptions,
      long: { ...cookieOptions, path: new URL(settings.issuer).pathname },
    },
    // oidc-provider requires a key. It signs nothing, since tokens are opaque.
    jwks: { keys: [generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })] },
    features: configureFeatures(settings, enforceRateLimit),
    renderError,
    ...configureClients(context, enforceRateLimit),
    ...configureAuthorization(context, enforceRateLimit),
    ...configureTokens(context, enforceRateLimit),
  });
  provider.use(createResponseMiddleware(settings));
  provider.on('server_error', (_ctx, error) => logSignInError(log, error));
  provider.on('grant.error', restoreTemporaryError);
  provider.on('revocation.error', restoreTemporaryError);
  // oidc-provider consumes a token before it stores the new ones. If one of those writes failed, the
  // client's retry after the outage would count as reuse, and revoke the grant.
  provider.on('grant.success', (ctx) => {
    const token = ctx.oidc.entities.RotatedRefreshToken;
    if (token) refreshRotation.consume(token).catch((error: unknown) => logSignInError(log, error));
  });
  // Without a listener, Koa prints socket errors, such as a client's disconnection, to the console.
  provider.silent = true;
  overrideInternals(provider);
  return provider;
}

/** The behaviour for which oidc-provider has no option. */
function overrideInternals(provider: Provider): void {
  // URLs and the `Secure` attribute follow `resource`, never the request's `Host` or `X-Forwarded-*`.
  provider.OIDCContext.prototype.urlFor = (name, options) => provider.urlFor(name, options);
  const protocol = new URL(provider.issuer).protocol.slice(0, -1);
  Object.defineProperty(provider.request, 'protocol', { value: protocol });

  const accessToken = provider.AccessToken.prototype as unknown as {
    generateTokenId: () => string;
  };
  const { generateTokenId } = accessToken;
  accessToken.generateTokenId = function () {
    return ACCESS_TOKEN_PREFIX + generateTokenId.call(this);
  };
}

function configureFeatures(
  { resource, scopesSupported }: SignInSettings,
  enforceRateLimit: EnforceRateLimit,
): Configuration['features'] {
  return {
    devInteractions: DISABLED,
    dPoP: DISABLED,
    pushedAuthorizationRequests: DISABLED,
    rpInitiatedLogout: DISABLED,
    userinfo: DISABLED,
    registration: { enabled: true, issueRegistrationAccessToken: false },
    revocation: {
      enabled: true,
      allowedPolicy: (_ctx, client, token) => token.clientId === client.clientId,
    },
    clientIdMetadataDocument: {
      enabled: true,
      ack: 'draft-03',
      allowFetch: () => enforceRateLimit('documentFetch').then(() => true),
      // MCP requires a name in a metadata document.
      allowClient: (_ctx, client) => client.clientName !== undefined,
    },
    resourceIndicators: {
      enabled: true,
      defaultResource: () => resource,
      useGrantedResource: () => true,
      getResourceServerInfo(ctx, indicator) {
        checkResource(indicator, resource);
        // At the token endpoint, the account is loaded by now, and limits the new token's scopes.
        const scopes = (ctx.oidc.account?.scopes as string[] | undefined) ?? scopesSupported;
        return { audience: resource, scope: scopes.join(' '), accessTokenFormat: 'opaque' };
      },
    },
  };
}

function configureClients(
  { log }: SignInContext,
  enforceRateLimit: EnforceRateLimit,
): Configuration {
  const { Provider, errors } = loadOidcProvider();
  return {
    clientAuthMethods: ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'],
    clientDefaults: {
      grant_types: ['authorization_code', 'refresh_token'],
      id_token_signed_response_alg: 'Ed25519',
    },
    extraClientMetadata: {
      // The validator runs once for each listed member, before oidc-provider's own validation.
      properties: ['redirect_uris'],
      validator: (_ctx, _member, _value, metadata) => normalizeClientMetadata(metadata),
    },
    // oidc-provider stores the id of each assertion until it expires, and anyone can register a key.
    async assertJwtClientAuthClaimsAndHeader(_ctx, { exp }) {
      if (Number(exp) > Date.now() / 1000 + MAX_ASSERTION_TTL_SECONDS) {
        throw new errors.InvalidClientAuth('client_assertion must expire within an hour');
      }
      await enforceRateLimit('clientAssertion');
    },
    async fetch(input) {
      // Once the client is known, this is its `jwks_uri`, for which `allowFetch` is not called.
      if (Provider.ctx?.oidc.client) await enforceRateLimit('keyFetch');
      const url = new URL(input as string);
      try {
        return await fetchDocument(url, PUBLIC_ADDRESS_POLICY);
      } catch (error) {
        // The caller is told only that it failed, so that it cannot map the private network.
        log.write('info', `Cannot fetch ${quoteText(url.href, 200)}: ${getErrorMessage(error)}`);
        const description = "The client's metadata document or JWK Set could not be fetched.";
        throw Object.assign(new errors.TemporarilyUnavailable(description), { statusCode: 503 });
      }
    },
  };
}

function configureAuthorization(
  { settings }: SignInContext,
  enforceRateLimit: EnforceRateLimit,
): Configuration {
  const { Check, Prompt } = loadOidcProvider().interactionPolicy;
  const needsConsent = (ctx: KoaContextWithOIDC) => !ctx.oidc.result?.consent;
  // The consent page reads the name from the request, and so never fetches a metadata document.
  const getDetails = (ctx: KoaContextWithOIDC) => ({ clientName: getClientName(ctx.oidc.client!) });
  const consentCheck = new Check('no_consent', 'consent is required', needsConsent);
  return {
    responseTypes: ['code'],
    pkce: { required: () => true },
    interactions: {
      // Every request shows the consent page, since any program can use a public client's id.
      policy: [new Prompt({ name: 'consent', requestable: true }, getDetails, consentCheck)],
      url: (_ctx, { uid }) => `${settings.issuer}${CONSENT_PATH}/${uid}`,
    },
    // These run after oidc-provider has validated the request, and before it stores it.
    extraParams: {
      resource: (ctx) => canonicalizeResource(ctx, settings),
      scope(ctx, scope) {
        ctx.oidc.params!.scope = selectScopes(scope, settings).join(' ');
      },
      client_id: () => enforceRateLimit('authorization'),
    },
  };
}

/** A request without scopes gets the default: all of them. Unknown ones are ignored (RFC 6749, 3.3). */
function selectScopes(scope: string | undefined, settings: SignInSettings): readonly string[] {
  const { scopesSupported } = settings;
  const requested = parseScopes(scope).filter((name) => !isReservedScope(name));
  if (requested.length === 0) return scopesSupported;
  const selected = scopesSupported.filter((name) => requested.includes(name));
  if (selected.length > 0) return selected;
  const description = `scope must include one of: ${scopesSupported.join(' ')}`;
  throw new (loadOidcProvider().errors.InvalidScope)(description, requested.join(' '));
}

/** oidc-provider compares resources as strings, and clients vary the case, slash and query. */
function canonicalizeResource(ctx: KoaContextWithOIDC, { resource }: SignInSettings): void {
  const params = ctx.oidc.params!;
  for (const indicator of [params.resource ?? []].flat() as string[])
    checkResource(indicator, resource);
  params.resource = resource;
}

function checkResource(indicator: string, resource: string): void {
  if (normalizeResource(indicator) === resource) return;
  throw new (loadOidcProvider().errors.InvalidTarget)(`resource must be ${resource}`);
}

function configureTokens(
  { settings, accounts, grants }: SignInContext,
  enforceRateLimit: EnforceRateLimit,
): Configuration {
  return {
    async findAccount(ctx, subject, token) {
      // This is the token endpoint's only hook before it compares `resource`.
      canonicalizeResource(ctx, settings);
      const account = await accounts.find(subject);
      const scopes = filterGrantable(token?.scopes ?? settings.scopesSupported, account);
      if (scopes.length === 0) return undefined;
      return { accountId: subject, scopes, claims: () => ({ sub: subject }) };
    },
    // Many clients never request `offline_access`, on which both defaults depend.
    issueRefreshToken: () => true,
    expiresWithSession: () => false,
    revokeGrantPolicy: () => true,
    async rotateRefreshToken(ctx) {
      const grantId = ctx.oidc.entities.RefreshToken!.grantId!;
      await enforceRateLimit('refresh', grantId);
      // The 1.x client responds to a step-up challenge with a refresh, which cannot add a scope.
      // This error makes it start an authorization instead, and leaves its tokens valid.
      if (await grants.takeStepUp(grantId)) {
        throw new (loadOidcProvider().errors.ConsentRequired)('further scopes require consent');
      }
      return true;
    },
  };
}
