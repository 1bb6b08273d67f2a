import type { IncomingMessage, ServerResponse } from 'node:http';
import { createMcpHandler } from '@modelcontextprotocol/server';
import type { JSONRPCResponse, McpHttpHandler } from '@modelcontextprotocol/server';
import { getCallerKey } from '../../principal';
import type { ServerConfig } from '../config';
import { removeDeniedSubscriptions } from '../pending-request';
import type { PendingRequest } from '../pending-request';
import { createBaseServer } from '../server';
import { subscribeToChanges } from '../subscriptions';
import type { ConnectionLimiter } from './connection-limiter';
import { EventStream } from './event-stream';
import { isResponseClosed, sendEmpty, sendJson } from './send';

// The SDK's own HTTP handler serves the requests that are off the call path: protocol violations
// and subscription streams. Its server has no access to the catalog.

const PROTOCOL_HEADERS = ['mcp-protocol-version', 'mcp-method', 'mcp-name'];

/** Sends the SDK's response to a message that violates the protocol or needs no handler. */
export async function sendSdkResponse(
  config: ServerConfig,
  req: IncomingMessage,
  res: ServerResponse,
  body: unknown,
): Promise<void> {
  await sendWebResponse(res, await callSdkHandler(createSdkHandler(config), req, body));
}

/** Serves `subscriptions/listen`. The SDK encodes the stream, and receives only permitted changes. */
export async function serveSubscriptionStream(
  config: ServerConfig,
  limiter: ConnectionLimiter,
  pending: PendingRequest,
  req: IncomingMessage,
  res: ServerResponse,
): Promise<void> {
  const handler = createSdkHandler(config);
  const response = await callSdkHandler(handler, req, removeDeniedSubscriptions(pending));
  if (response.headers.get('content-type') !== 'text/event-stream') {
    return sendWebResponse(res, response);
  }
  if (isResponseClosed(res)) return handler.close();

  const { auth, contexts } = pending;
  const stream = new EventStream(res);
  const uris = new Set(contexts.map(({ request }) => request.name));
  const unsubscribe = subscribeToChanges(config.catalog, {
    getPrincipal: () => auth.principal,
    isSubscribed: (uri) => uris.has(uri),
    notify: (event) => (stream.isBufferFull ? stream.destroy() : handler.bus.publish(event)),
  });
  const connection = { callerKey: getCallerKey(auth), close: () => handler.close() };
  res.once('close', () => {
    unsubscribe();
    limiter.delete(connection);
    void handler.close();
  });
  limiter.add(connection);
  // The SDK ends its stream with the final result, which tells the client that nothing failed.
  stream.closeWithCredential(auth, connection.close);

  for await (const chunk of response.body ?? []) stream.write(chunk as Uint8Array);
  stream.close();
}

function createSdkHandler(config: ServerConfig): McpHttpHandler {
  const legacy = config.legacyVersions.length > 0 ? 'stateless' : 'reject';
  return createMcpHandler(({ era }) => createBaseServer(config, era), { legacy });
}

function callSdkHandler(
  handler: McpHttpHandler,
  req: IncomingMessage,
  parsedBody: unknown,
): Promise<Response> {
  const headers = new Headers({
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  });
  for (const name of PROTOCOL_HEADERS) {
    const value = req.headers[name];
    if (typeof value === 'string') headers.set(name, value);
  }
  const request = new Request('http://localhost/', { method: 'POST', headers });
  return handler.fetch(request, { parsedBody });
}

async function sendWebResponse(res: ServerResponse, response: Response): Promise<void> {
  if (!response.body) return sendEmpty(res, response.status);
  sendJson(res, response.status, (await response.json()) as JSONRPCResponse);
}
