import { PerRequestHTTPServerTransport, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type {
  JSONRPCMessage,
  MessageClassification,
  MessageExtraInfo,
} from '@modelcontextprotocol/server';
import { lazy } from '../../lazy';
import type { ServerConfig } from '../config';
import { isResponse } from '../messages';
import { restoreErrorCode } from '../pending-request';
import type { PendingRequest } from '../pending-request';
import type { PendingRequests } from '../request-table';
import { createRequestServer } from '../server';
import { isTelemetryEnabled } from '../tracing';
import type { ResponseWriter } from './response-writer';

/** From 2026 on, these errors have their own HTTP status. */
const STATUS_BY_ERROR_CODE = new Map<number, number>([
  [ProtocolErrorCode.MethodNotFound, 404],
  [ProtocolErrorCode.MissingRequiredClientCapability, 400],
]);

/**
 * Writes directly to Node's response, without a web `Request`, `Response` or stream. It extends the
 * SDK's transport because a `Server` takes its protocol version from that class.
 */
class ExchangeTransport extends PerRequestHTTPServerTransport {
  readonly #isModern: boolean;
  readonly #pendingRequests: PendingRequests;
  // Cleared with the last response. `connect` assigns closures to a transport, and V8 allocates
  // those in its old generation, where they would retain the request until a full collection.
  #writer: ResponseWriter | undefined;

  constructor(
    classification: MessageClassification,
    pendingRequests: PendingRequests,
    writer: ResponseWriter,
  ) {
    super({ classification });
    this.#isModern = classification.era === 'modern';
    this.#pendingRequests = pendingRequests;
    this.#writer = writer;
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    const writer = this.#writer;
    if (!isResponse(message)) return void writer?.sendIntermediateMessage(message);
    const hasErrorStatus = this.#isModern && 'error' in message;
    const status = hasErrorStatus ? STATUS_BY_ERROR_CODE.get(message.error.code) : undefined;
    const entry = this.#pendingRequests.settle(message.id);
    writer?.completeRequest(
      restoreErrorCode(message, entry?.pending),
      entry?.pending?.serialized,
      status,
    );
    if (writer?.isFinished) this.#writer = undefined;
  }
}

/**
 * Serves the requests of one POST that has no session, on a new `Server`.
 *
 * @param pendingRequests An empty table, to which `requests` are added.
 */
export async function serveExchange(
  config: ServerConfig,
  classification: MessageClassification,
  requests: readonly PendingRequest[],
  pendingRequests: PendingRequests,
  writer: ResponseWriter,
): Promise<void> {
  for (const pending of requests) pendingRequests.add(pending);
  const transport = new ExchangeTransport(classification, pendingRequests, writer);
  const server = createRequestServer(config, classification.era, requests, pendingRequests);
  await server.connect(transport);
  // Closing aborts the calls in progress. After the last response there is nothing to release.
  writer.res.on('close', () => writer.isFinished || void transport.close());
  const extra = { classification, ...getHttpMessageInfo() };
  for (const { request } of requests) transport.onmessage?.(request, extra);
}

const getPlaceholderInfo = lazy(() => ({ request: new Request('http://localhost/') }));

/** Marks a message as HTTP: the SDK sets a span's network attributes only if it has a web request. */
export function getHttpMessageInfo(): MessageExtraInfo | undefined {
  return isTelemetryEnabled() ? getPlaceholderInfo() : undefined;
}
