import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ConnectionInfo } from '../../catalog';
import { PRIVATE_REQUEST_HEADERS } from '../../injection-context';
import type { AuthContext } from '../../principal';
import { extractTraceContext } from '../tracing';

const PROXY_HEADER = /^(?:forwarded$|x-forwarded-|x-real-ip$)/;

/**
 * The connection and the proxy's headers as they were received, so that the app derives the same
 * address, protocol and host for a call as for a direct request.
 */
export function getConnectionInfo(
  req: IncomingMessage & { ip?: string },
  res: ServerResponse,
  forwardHeaders: readonly string[],
  auth: AuthContext,
): ConnectionInfo {
  const { socket, headers: received } = req;
  // A socket keeps its peer's address after it closes only if that has been read.
  const { remoteAddress } = socket;
  const headers = extractTraceContext(received) ?? {};
  // The MCP specification forbids token passthrough, and a proxy may copy a token to any header.
  const token =
    auth.via === 'oauth' ? received.authorization?.trim().split(/\s+/).at(-1) : undefined;
  for (const name of Object.keys(received)) {
    if (!PROXY_HEADER.test(name) && !forwardHeaders.includes(name)) continue;
    const value = received[name]?.toString();
    if (value !== undefined && !(token && value.includes(token))) headers[name] = value;
  }
  const mayHaveIdentity = forwardHeaders.some((name) => Object.hasOwn(headers, name));
  return {
    ip: req.ip ?? remoteAddress,
    encrypted: 'encrypted' in socket && Boolean(socket.encrypted),
    host: received.host ?? 'localhost',
    headers: mayHaveIdentity ? { ...PRIVATE_REQUEST_HEADERS, ...headers } : headers,
    req,
    res,
  };
}
