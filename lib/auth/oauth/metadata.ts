import type { IncomingMessage, ServerResponse } from 'node:http';
import { isReadMethod } from '../../http-methods';
import { matchPath, sendProblem, setHead } from '../../middleware';

const METADATA_PATH = '/.well-known/oauth-protected-resource';
const ALLOWED_METHODS = 'GET, HEAD, OPTIONS';

// The document is public, and a browser client must read it before it has any token.
const CORS_HEADERS = { 'access-control-allow-origin': '*' };

/** The contents and the location of the protected resource metadata. */
export interface ProtectedResource {
  /** The endpoint's public URL. */
  readonly resource: string;
  readonly issuer: string;
  /** The scopes that a client requests initially. */
  readonly scopesSupported: readonly string[];
  /** The document's public URL, which challenges contain. */
  readonly metadataUrl: string;
}

/** The well-known URL of the protected resource metadata for `resource` (RFC 9728, 3.1). */
export function getMetadataUrl(resource: string): string {
  const { origin, pathname } = new URL(resource);
  return origin + METADATA_PATH + (pathname === '/' ? '' : pathname);
}

/**
 * Creates the handler for protected resource metadata (RFC 9728). It returns `false`, and sends no
 * response, for any other URL.
 */
export function createMetadataHandler(
  { resource, issuer, scopesSupported, metadataUrl }: ProtectedResource,
  path: string,
): (req: IncomingMessage, res: ServerResponse) => boolean {
  // Behind a proxy, the path of `resource` may differ from the app's `path`.
  const resourcePath = new URL(resource).pathname;
  const publicPath = new URL(metadataUrl).pathname;
  const paths = new Set([
    ...['', path, resourcePath].map((suffix) => METADATA_PATH + suffix),
    publicPath,
    removeProxyPrefix(publicPath, resourcePath, path),
  ]);
  const pathMatchers = [...paths].map(matchPath);
  const body = JSON.stringify({
    resource,
    authorization_servers: [issuer],
    bearer_methods_supported: ['header'],
    ...(scopesSupported.length > 0 && { scopes_supported: scopesSupported }),
  });
  const headers = {
    ...CORS_HEADERS,
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    'cache-control': 'public, max-age=300',
  };

  return (req, res) => {
    const { url, method } = req;
    if (!pathMatchers.some((matchesUrl) => matchesUrl(url))) return false;
    if (isReadMethod(method)) {
      setHead(res, 200, headers).end(body);
    } else if (method === 'OPTIONS') {
      setHead(res, 204, {
        ...CORS_HEADERS,
        'access-control-allow-headers': '*',
        allow: ALLOWED_METHODS,
      }).end();
    } else {
      sendProblem(res, 405, 'Use GET to read this document.', { allow: ALLOWED_METHODS });
    }
    return true;
  };
}

/** Removes from `publicPath` the prefix that a proxy or a mount removes from `resourcePath`. */
function removeProxyPrefix(publicPath: string, resourcePath: string, path: string): string {
  const suffix = new RegExp(`${RegExp.escape(path.replace(/\/$/, ''))}/?$`);
  const prefix = resourcePath.replace(suffix, '');
  return publicPath.startsWith(`${prefix}/`) ? publicPath.slice(prefix.length) : publicPath;
}
