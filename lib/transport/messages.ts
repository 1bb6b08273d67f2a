import type {
  JSONRPCErrorResponse,
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  RequestId,
} from '@modelcontextprotocol/server';
import { isRecord, markInexactNumbers } from '../json';

/** The `error` member of a JSON-RPC response. */
export type ErrorObject = JSONRPCErrorResponse['error'];

/** The JSON-RPC error codes that transports send. The SDK's enum would load the SDK. */
export const ERROR_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  internalError: -32603,
  serverError: -32000,
  sessionNotFound: -32001,
  headerMismatch: -32020,
} as const;

/** The nesting limit of a message. The SDK and validators recurse, and would overflow the stack. */
export const MAX_MESSAGE_DEPTH = 64;

/** The error for a message that exceeds {@link MAX_MESSAGE_DEPTH}. */
export const DEPTH_ERROR: ErrorObject = {
  code: ERROR_CODES.invalidRequest,
  message: `The message is nested more than ${MAX_MESSAGE_DEPTH} levels deep.`,
};

/** The error for a request whose id belongs to a pending request. */
export const DUPLICATE_ID_ERROR: ErrorObject = {
  code: ERROR_CODES.invalidRequest,
  message: 'Invalid Request: another request in progress has the same id',
};

/** The `arguments` of each tool call in `body`, which is one message or a batch. */
function selectToolArguments(body: unknown): unknown[] {
  return (Array.isArray(body) ? (body as unknown[]) : [body])
    .map((message) => {
      const isCall = isRecord(message) && message.method === 'tools/call';
      return isCall && isRecord(message.params) ? message.params.arguments : undefined;
    })
    .filter(isRecord);
}

/** Parses the JSON of a message or batch, marking each tool argument that parsing has rounded. */
export function parseMessageText(text: string): unknown {
  const body: unknown = JSON.parse(text);
  markInexactNumbers(body, text, selectToolArguments);
  return body;
}

/** Whether a validated message is a request. The SDK's guard would parse the whole message again. */
export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return 'method' in message && 'id' in message;
}

/** Whether a validated message is a response. */
export function isResponse(message: JSONRPCMessage): message is JSONRPCResponse {
  return !('method' in message);
}

/** The id of the request that `message` cancels, if it is a cancellation. */
export function getCancelledId(message: JSONRPCMessage): RequestId | undefined {
  if (!('method' in message) || message.method !== 'notifications/cancelled') return undefined;
  return message.params?.requestId as RequestId | undefined;
}

/** Creates an error response. Its id is `null` unless `id` is a string or a number. */
export function createErrorResponse(
  id: unknown,
  { code, message, data }: ErrorObject,
): JSONRPCErrorResponse {
  const responseId = typeof id === 'string' || typeof id === 'number' ? id : null;
  return { jsonrpc: '2.0', id: responseId as RequestId, error: { code, message, data } };
}
