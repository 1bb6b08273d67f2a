import type { ErrorOut, KoaContextWithOIDC } from 'oidc-provider';
import { isLoopbackUrl } from '../urls';
import { loadOidcProvider } from './oidc-provider';
import type { SignInSettings } from './options';
import { PAGE_HEADERS, renderErrorPage } from './pages';

// These describe OpenID Connect features, which are not offered.
const OMITTED_METADATA = [
  'claims_supported',
  'claim_types_supported',
  'claims_parameter_supported',
];

function setErrorPage(ctx: KoaContextWithOIDC, detail: string, returnUrl?: string): void {
  ctx.set(PAGE_HEADERS);
  ctx.body = renderErrorPage(detail, returnUrl);
}

/** Renders an error that oidc-provider cannot send to a redirect URI. */
export function renderError(ctx: KoaContextWithOIDC, out: ErrorOut): void {
  const { route } = ctx.oidc;
  if (route === 'authorization' || route === 'resume') {
    setErrorPage(ctx, formatError(out.error, out.error_description));
  } else {
    ctx.body = out;
  }
}

/**
 * oidc-provider reports any failure to fetch a client's document or keys as `invalid_client`, on which
 * a client discards its tokens. This responds with the temporary error that caused it, if there is one.
 */
export function restoreTemporaryError(ctx: KoaContextWithOIDC, error: unknown): void {
  if (error instanceof loadOidcProvider().errors.TemporarilyUnavailable) {
    ctx.status = error.statusCode;
    ctx.body = { error: error.error, error_description: error.error_description };
  } else if (Error.isError(error)) {
    restoreTemporaryError(ctx, error.cause);
  }
}

function formatError(code: string | null, description: string | null | undefined): string {
  return `The request failed (${[code, description].filter(Boolean).join(': ')}).`;
}

/** Creates the Koa middleware that adjusts oidc-provider's metadata and authorization responses. */
export function createResponseMiddleware({ scopesSupported }: SignInSettings) {
  return async (ctx: KoaContextWithOIDC, next: () => Promise<unknown>): Promise<void> => {
    // `form_post` needs a script, and would submit an error to the client without a redirect.
    if ((ctx.query.response_mode || 'query') !== 'query') {
      ctx.status = 400;
      return setErrorPage(ctx, formatError('unsupported_response_mode', 'use query'));
    }
    await next();

    // `oidc` is absent if no route has this method.
    const { route, entities } = (ctx as Partial<KoaContextWithOIDC>).oidc ?? {};
    if (route === 'discovery') {
      const metadata = ctx.body as Record<string, unknown>;
      for (const member of OMITTED_METADATA) delete metadata[member];
      metadata.scopes_supported = scopesSupported;
      metadata.response_modes_supported = ['query'];
    } else if (route === 'authorization' && !entities?.Interaction) {
      replaceErrorRedirect(ctx);
    }
  };
}

/**
 * Anyone can register a redirect URI, so redirecting an invalid request at once would make the app an
 * open redirector (RFC 9700, 4.11.2). The person gets a link instead.
 */
function replaceErrorRedirect(ctx: KoaContextWithOIDC): void {
  const location = ctx.response.get('location');
  if (!location || isLoopbackUrl(location)) return;
  const { search, hash } = new URL(location);
  const parameters = new URLSearchParams(hash.slice(1) || search);
  ctx.remove('location');
  ctx.status = 400;
  const detail = formatError(parameters.get('error'), parameters.get('error_description'));
  setErrorPage(ctx, detail, location);
}
