import { STATUS_CODES } from 'node:http';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';

/** The third parameter of a middleware. */
export type Next = (error?: unknown) => void;

/** Middleware as Express and Connect both accept it. */
export type Middleware = (req: IncomingMessage, res: ServerResponse, next: Next) => void;

/** Matches a request's URL as Express would: any letter case, a trailing slash, any query. */
export function matchPath(path: string): (url: string | undefined) => boolean {
  const literal = RegExp.escape(path.replace(/\/+$/, ''));
  const pattern = new RegExp(`^${literal}/?(?:\\?|$)`, 'i');
  return (url = '') => pattern.test(url);
}

/** Sets the status and headers without `writeHead`, so that a wrapper of `end` can still add one. */
export function setHead(
  res: ServerResponse,
  status: number,
  headers: OutgoingHttpHeaders = {},
): ServerResponse {
  res.statusCode = status;
  for (const [name, value] of Object.entries(headers)) {
    if (value !== undefined) res.setHeader(name, value);
  }
  return res;
}

/** Responds with Problem Details (RFC 9457). */
export function sendProblem(
  res: ServerResponse,
  status: number,
  detail: string,
  headers?: OutgoingHttpHeaders,
): void {
  if (res.headersSent) return void res.end();
  const body = JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail });
  const own = {
    'content-type': 'application/problem+json',
    'content-length': Buffer.byteLength(body),
    'cache-control': 'no-store',
  };
  setHead(res, status, { ...headers, ...own }).end(body);
}
