import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Log } from '../logger';
import { sendProblem, setHead } from '../middleware';
import { isLoopbackUrl, parseUrl } from './urls';

const EXPOSED_HEADERS = 'WWW-Authenticate, Mcp-Session-Id, MCP-Protocol-Version, Retry-After';
const PREFLIGHT_MAX_AGE_SECONDS = 600;

/** Serializes `value` as a browser does, or returns `undefined` if it is not exactly an origin. */
export function normalizeOrigin(value: unknown): string | undefined {
  const url = parseUrl(value);
  if (!url?.host || url.host.includes('*')) return undefined;
  // `url.origin` is "null" for the schemes of browser extensions and desktop shells.
  const origin = `${url.protocol}//${url.host}`;
  return url.href === origin || url.href === `${origin}/` ? origin.toLowerCase() : undefined;
}

/**
 * Creates the `Origin` check, which the MCP transport requires against DNS rebinding. It also
 * handles CORS, and returns `false` if it has sent the response: a 403 or a preflight's 204.
 */
export function createOriginValidator(
  allowedOrigins: readonly string[],
  log: Log,
): (req: IncomingMessage, res: ServerResponse) => boolean {
  const allowlist = new Set(allowedOrigins.map(normalizeOrigin));

  return (req, res) => {
    const { origin } = req.headers;
    if (origin === undefined) return true;

    const isAllowlisted = allowlist.has(origin.toLowerCase());
    res.appendHeader('vary', 'Origin');
    if (isAllowlisted) {
      res.setHeader('access-control-allow-origin', origin);
      res.setHeader('access-control-expose-headers', EXPOSED_HEADERS);
    } else if (!isLoopbackUrl(origin)) {
      sendProblem(res, 403, 'The Origin header is not in the "allowedOrigins" of this server.');
      return false;
    }

    const isPreflight = req.method === 'OPTIONS' && 'access-control-request-method' in req.headers;
    if (!isPreflight) return true;
    if (isAllowlisted) {
      setPreflightHeaders(req, res);
    } else {
      log.warnOnce(
        'MCP_ORIGIN_NOT_LISTED',
        'A page on a loopback origin sent a CORS preflight, and its browser will block the ' +
          'request. Add that origin, with its port, to mcpAuth({ allowedOrigins }).',
      );
    }
    setHead(res, 204).end();
    return false;
  };
}

function setPreflightHeaders(req: IncomingMessage, res: ServerResponse): void {
  // The list cannot be constant: each tool defines its own `Mcp-Param-*` headers.
  const requestedHeaders = req.headers['access-control-request-headers'];
  if (requestedHeaders) res.setHeader('access-control-allow-headers', requestedHeaders);
  res.setHeader('access-control-allow-methods', 'GET, POST, DELETE');
  res.setHeader('access-control-max-age', PREFLIGHT_MAX_AGE_SECONDS);
  res.appendHeader('vary', 'Access-Control-Request-Headers');
}
