import type {
  JSONRPCMessage,
  JSONRPCRequest,
  RequestId,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/server';
import type { ConnectionInfo, ToolFilter } from '../catalog';
import { AccessError } from '../errors';
import { exceedsDepth } from '../json';
import type { AuthContext } from '../principal';
import type { ServerConfig } from './config';
import { toProtocolError } from './handlers';
import { DEPTH_ERROR, DUPLICATE_ID_ERROR, ERROR_CODES, MAX_MESSAGE_DEPTH } from './messages';
import { createErrorResponse, getCancelledId, isRequest, isResponse } from './messages';
import type { ErrorObject } from './messages';
import { authorizeRequests, removeDeniedSubscriptions, restoreErrorCode } from './pending-request';
import { PendingRequests } from './request-table';
import type { Connection } from './server';
import { findVersionError } from './versions';

const LOCAL_CONNECTION: ConnectionInfo = {
  ip: '127.0.0.1',
  encrypted: false,
  host: 'localhost',
  headers: {},
};

/** Wraps the transport of a local caller, and runs the access stages before the SDK gets a request. */
export class AuthorizingTransport implements Transport, Connection {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  onerror?: (error: Error) => void;

  readonly auth: AuthContext;
  readonly filters: readonly ToolFilter[] | undefined;
  readonly pendingRequests: PendingRequests;

  readonly #config: ServerConfig;
  readonly #inner: Transport;
  readonly #connection: ConnectionInfo;
  /** Keeps messages in order while the catalog loads and while `initialize` is authorized. */
  #queue: Promise<void> | undefined;

  constructor(config: ServerConfig, inner: Transport, auth: AuthContext, filter?: ToolFilter) {
    this.#config = config;
    this.#inner = inner;
    this.auth = auth;
    this.filters = filter && [filter];
    this.#connection = { ...LOCAL_CONNECTION, filters: this.filters };
    this.pendingRequests = new PendingRequests(config.pipeline);
  }

  start(): Promise<void> {
    const ready = this.#config.waitUntilReady();
    this.#inner.onmessage = (message) => {
      this.#queue = (this.#queue ?? ready).then(() => this.#handleMessage(message));
    };
    this.#inner.onerror = (error) => this.onerror?.(error);
    this.#inner.onclose = () => {
      this.pendingRequests.settleAll();
      this.onclose?.();
    };
    return this.#inner.start();
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!isResponse(message)) return this.#inner.send(message, options);
    const response = restoreErrorCode(message, this.pendingRequests.get(message.id));
    const sent = this.#inner.send(response, options);
    this.pendingRequests.settle(message.id);
    return sent;
  }

  close(): Promise<void> {
    return this.#inner.close();
  }

  /** Resolves once every request received so far has a response or was cancelled. */
  async waitUntilIdle(): Promise<void> {
    await this.#queue;
    await this.pendingRequests.waitUntilEmpty();
  }

  #handleMessage(message: JSONRPCMessage): Promise<void> | void {
    if (!isRequest(message)) {
      this.pendingRequests.settle(getCancelledId(message));
      if (!exceedsDepth(message, MAX_MESSAGE_DEPTH)) this.onmessage?.(message);
      return;
    }
    const error = this.#findRequestError(message);
    if (error) return this.#sendError(message.id, error);
    const dispatched = this.#dispatchRequest(message);
    if (message.method === 'initialize') return dispatched;
  }

  #findRequestError(request: JSONRPCRequest): ErrorObject | undefined {
    if (this.pendingRequests.hasDuplicateId([request])) return DUPLICATE_ID_ERROR;
    if (exceedsDepth(request, MAX_MESSAGE_DEPTH)) return DEPTH_ERROR;
    return findVersionError(request, this.#config.versions);
  }

  /** Authorizes `request` and passes it to the SDK, unless it is cancelled first. Never rejects. */
  async #dispatchRequest(request: JSONRPCRequest): Promise<void> {
    const { pipeline, log } = this.#config;
    const reservation = this.pendingRequests.reserve(request.id);
    try {
      const [pending] = await authorizeRequests(pipeline, [request], this.auth, this.#connection);
      if (!this.pendingRequests.fulfill(reservation, pending!)) return;
      if (request.method !== 'subscriptions/listen') return this.onmessage?.(request);
      // A subscription has a response only when it ends, so it must not keep the connection busy.
      this.pendingRequests.release(reservation);
      this.onmessage?.(removeDeniedSubscriptions(pending!));
    } catch (error) {
      this.#sendError(
        request.id,
        error instanceof AccessError
          ? { code: ERROR_CODES.serverError, message: error.message, data: error.data }
          : toProtocolError(error, undefined, log),
      );
      this.pendingRequests.release(reservation);
    }
  }

  /** Bypasses {@link send}, which would settle the pending request that a duplicate id belongs to. */
  #sendError(id: RequestId, error: ErrorObject): void {
    this.#inner.send(createErrorResponse(id, error)).catch((cause: Error) => this.onerror?.(cause));
  }
}
