import type { IncomingHttpHeaders } from 'node:http';
import type { JSONRPCRequest } from '@modelcontextprotocol/server';
import { findHeaderValues } from '../../catalog';
import { ERROR_CODES } from '../messages';
import type { PendingRequest } from '../pending-request';
import { JsonRpcError } from './error-handler';

// From 2026 on, parts of the body are mirrored in headers for gateways. The two must match, or a
// gateway would authorize one call while another runs.

/** The parameter that `Mcp-Name` mirrors. */
const NAME_PARAMETER_BY_METHOD = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

/**
 * Whether `MCP-Protocol-Version` and `Mcp-Method` are present and `Mcp-Name` matches the body. The
 * SDK's classification has already compared the first two with the body.
 */
export function hasStandardHeaders(request: JSONRPCRequest, headers: IncomingHttpHeaders): boolean {
  if (!headers['mcp-protocol-version'] || !headers['mcp-method']) return false;
  const name = request.params?.[NAME_PARAMETER_BY_METHOD.get(request.method) ?? ''];
  return typeof name !== 'string' || decodeHeader(headers['mcp-name']) === name;
}

/** Throws if an argument that the tool's schema marks with `x-mcp-header` differs from its header. */
export function checkParamHeaders(
  { request, contexts }: PendingRequest,
  headers: IncomingHttpHeaders,
): void {
  const [context] = contexts;
  if (context?.request.kind !== 'tool' || !context.isAuthorized || context.isForwarded) return;
  for (const { headerName, path, value } of findHeaderValues(context.operation, context.rawArgs)) {
    if (matchesValue(decodeHeader(headers[headerName.toLowerCase()]), value)) continue;
    const message = `Bad Request: the ${headerName} header must repeat the argument ${path.join('.')}`;
    throw new JsonRpcError({ code: ERROR_CODES.headerMismatch, message }, request.id);
  }
}

function matchesValue(text: string | undefined, value: unknown): boolean {
  if (typeof value === 'number') {
    return /^-?\d+(\.\d+)?$/.test(text ?? '') && Number(text) === value;
  }
  return (typeof value === 'string' || typeof value === 'boolean') && text === String(value);
}

/** A value that is invalid in a header is sent as `=?base64?…?=`. Only canonical base64 is accepted. */
function decodeHeader(header: string | string[] | undefined): string | undefined {
  if (typeof header !== 'string') return undefined;
  const encoded = /^=\?base64\?(.*)\?=$/.exec(header)?.[1];
  if (encoded === undefined) return header;
  const text = Buffer.from(encoded, 'base64').toString();
  return Buffer.from(text).toString('base64') === encoded ? text : undefined;
}
