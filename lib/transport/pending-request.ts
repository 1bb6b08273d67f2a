import type { JSONRPCRequest, JSONRPCResponse } from '@modelcontextprotocol/server';
import { CallContext } from '../catalog';
import type { CallRequest, ConnectionInfo } from '../catalog';
import { isRecord } from '../json';
import type { Pipeline } from '../pipeline';
import type { AuthContext } from '../principal';

/** A member of a result whose JSON is already available, so that it need not be serialized again. */
export interface SerializedMember {
  readonly key: string;
  readonly value: unknown;
  readonly getJson: () => string | Buffer;
}

/** A JSON-RPC request that has passed the access stages and has no response yet. */
export interface PendingRequest {
  readonly request: JSONRPCRequest;
  readonly auth: AuthContext;
  readonly connection: ConnectionInfo;
  /** One for each operation that the request names. */
  readonly contexts: readonly CallContext[];
  /** Set by its handler. */
  serialized?: SerializedMember;
  /** The code of its error response, if the SDK would send another. */
  errorCode?: number;
}

/** The most resources that one session or stream may subscribe to. */
export const MAX_SUBSCRIPTIONS = 1000;

/** Runs the access stages on `requests` together. Rejects with an `AccessError` if none may run. */
export async function authorizeRequests(
  pipeline: Pipeline,
  requests: readonly JSONRPCRequest[],
  auth: AuthContext,
  connection: ConnectionInfo,
): Promise<PendingRequest[]> {
  const pending = requests.map((request) => ({
    request,
    auth,
    connection,
    contexts: parseCallRequests(request).map((call) => new CallContext(call, auth, connection)),
    serialized: undefined,
  }));
  const contexts = pending.flatMap((item) => item.contexts);
  if (contexts.length > 0) await pipeline.authorizeCalls(contexts);
  return pending;
}

/** Applies `errorCode`: the SDK turns -32002, which the 2025 revisions specify, into the code of 2026. */
export function restoreErrorCode(
  response: JSONRPCResponse,
  pending: PendingRequest | undefined,
): JSONRPCResponse {
  if (pending?.errorCode === undefined || !('error' in response)) return response;
  return { ...response, error: { ...response.error, code: pending.errorCode } };
}

/** A `subscriptions/listen` request without the resources that its caller may not read. */
export function removeDeniedSubscriptions({ request, contexts }: PendingRequest): JSONRPCRequest {
  if (contexts.length === 0) return request;
  const resourceSubscriptions = contexts
    .filter((context) => context.isAuthorized)
    .map((context) => context.request.name);
  const notifications = { ...(request.params?.notifications as object), resourceSubscriptions };
  return { ...request, params: { ...request.params, notifications } };
}

/** A malformed request names no operation, and is left for the SDK to reject. */
function parseCallRequests({ method, params = {} }: JSONRPCRequest): CallRequest[] {
  // Some clients serialize absent arguments as `null`, which the SDK would reject.
  if (params.arguments === null) delete params.arguments;
  // These are the arguments as sent. The SDK's copy silently loses a `__proto__` key.
  const args = isRecord(params.arguments) ? params.arguments : {};
  const toRequests = (kind: CallRequest['kind'], name: unknown, purpose: CallRequest['purpose']) =>
    typeof name === 'string' ? [{ kind, name, args, purpose }] : [];
  switch (method) {
    case 'tools/call':
      return toRequests('tool', params.name, 'call');
    case 'prompts/get':
      return toRequests('prompt', params.name, 'call');
    case 'resources/read':
      return toRequests('resource', params.uri, 'call');
    case 'resources/subscribe':
      return toRequests('resource', params.uri, 'subscribe');
    case 'completion/complete': {
      const { type, name, uri } = isRecord(params.ref) ? params.ref : {};
      return type === 'ref/prompt'
        ? toRequests('prompt', name, 'complete')
        : toRequests('resource', uri, 'complete');
    }
    case 'subscriptions/listen': {
      const uris = isRecord(params.notifications) && params.notifications.resourceSubscriptions;
      if (!Array.isArray(uris)) return [];
      return uris
        .slice(0, MAX_SUBSCRIPTIONS)
        .flatMap((uri) => toRequests('resource', uri, 'subscribe'));
    }
    default:
      return [];
  }
}
