import type { ServerResponse } from 'node:http';
import type { JSONRPCResponse } from '@modelcontextprotocol/server';
import { isRecord } from '../../json';
import { setHead } from '../../middleware';
import type { SerializedMember } from '../pending-request';

type ResponseBody = JSONRPCResponse | JSONRPCResponse[];

/** Whether the client has disconnected, or the app's middleware has responded, as on a timeout. */
export function isResponseClosed(res: ServerResponse): boolean {
  return res.destroyed || res.headersSent;
}

/** Sends a response without a body, unless the response is closed. */
export function sendEmpty(res: ServerResponse, status: number): void {
  if (!isResponseClosed(res)) setHead(res, status, { 'content-length': 0 }).end();
}

/** Sends `body` as JSON, unless the response is closed. `serialized` is reused if it matches. */
export function sendJson(
  res: ServerResponse,
  status: number,
  body: ResponseBody,
  serialized?: SerializedMember,
): void {
  if (isResponseClosed(res)) return;
  // Middleware that wraps `end` may expect the whole body there, as `res.json` passes it.
  const chunks = serializeBody(body, Object.hasOwn(res, 'end') ? undefined : serialized);
  const byteLength = chunks.reduce((sum, chunk) => sum + Buffer.byteLength(chunk), 0);
  setHead(res, status, { 'content-type': 'application/json', 'content-length': byteLength });
  const lastChunk = chunks.pop();
  for (const chunk of chunks) res.write(chunk);
  res.end(lastChunk);
}

/** Returns several chunks if the JSON of one member of the result is already available. */
function serializeBody(body: ResponseBody, serialized?: SerializedMember): (string | Buffer)[] {
  if (!serialized || !('result' in body)) return [JSON.stringify(body)];
  const { key, value, getJson } = serialized;
  const { [key]: member, ...otherMembers } = body.result;
  // For a 2025 client the SDK may wrap the value, or send a shallow copy of it.
  if (!isShallowEqual(member, value)) return [JSON.stringify(body)];
  // The member goes last, as a placeholder 0 that its JSON replaces.
  const result = { ...otherMembers, [key]: 0 };
  const envelope = JSON.stringify({ jsonrpc: body.jsonrpc, id: body.id, result });
  return [envelope.slice(0, -'0}}'.length), getJson(), '}}'];
}

function isShallowEqual(left: unknown, right: unknown): boolean {
  if (!isRecord(left) || !isRecord(right)) return left === right;
  const keys = Object.keys(left);
  return keys.length === Object.keys(right).length && keys.every((key) => left[key] === right[key]);
}
