import { ISSUER_PATH } from './options';

/** The paths of oidc-provider's endpoints, relative to the issuer. */
export const ROUTES = {
  authorization: '/authorize',
  token: '/token',
  registration: '/register',
  revocation: '/revoke',
  jwks: '/jwks',
};

/** The path of the consent page, relative to the issuer. The interaction's id follows it. */
export const CONSENT_PATH = '/consent';

const METADATA_PATH = '/.well-known/oauth-authorization-server';
const OPENID_METADATA_PATH = '/.well-known/openid-configuration';

/** A request to the authorization server. */
export type SignInRoute =
  | { readonly kind: 'consent'; readonly interactionId: string }
  /** `url` is relative to the issuer. A browser navigates to a `page`; a client calls an `api`. */
  | { readonly kind: 'page' | 'api'; readonly url: string };

/**
 * Creates the function that recognizes the authorization server's URLs. All but the metadata are
 * under the endpoint's `path`, so that they cannot shadow a route of the app.
 */
export function createRouteMatcher(
  issuer: string,
  path: string,
): (url: string | undefined) => SignInRoute | undefined {
  const localPath = path.replace(/\/+$/, '') + ISSUER_PATH;
  const { authorization, ...apiRoutes } = ROUTES;
  const apiPaths = [...Object.values(apiRoutes), OPENID_METADATA_PATH]
    .map((apiPath) => RegExp.escape(apiPath))
    .join('|');
  const alternatives = [
    `(?<page>${authorization}(?:/[\\w-]+)?)`,
    `(?<api>${apiPaths})`,
    `${CONSENT_PATH}/(?<interactionId>[\\w-]+)`,
  ];
  // RFC 8414, 3.1.
  const metadataPath = RegExp.escape(METADATA_PATH + new URL(issuer).pathname);
  const pattern = new RegExp(
    `^(?:${RegExp.escape(localPath)}(?:${alternatives.join('|')})|${metadataPath})/?(?<query>\\?.*)?$`,
    'i',
  );

  return (url = '') => {
    const groups = pattern.exec(url)?.groups;
    if (!groups) return undefined;
    const { page, api = METADATA_PATH, interactionId, query = '' } = groups;
    if (interactionId) return { kind: 'consent', interactionId };
    return page ? { kind: 'page', url: page + query } : { kind: 'api', url: api + query };
  };
}
