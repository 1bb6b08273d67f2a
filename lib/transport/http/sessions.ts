import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type {
  JSONRPCMessage,
  JSONRPCResponse,
  RequestId,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/server';
import type { ToolFilter } from '../../catalog';
import type { Pipeline } from '../../pipeline';
import { getCallerKey } from '../../principal';
import type { AuthContext } from '../../principal';
import type { ServerConfig, SessionOptions } from '../config';
import { ERROR_CODES } from '../messages';
import { createErrorResponse, getCancelledId, isRequest, isResponse } from '../messages';
import { restoreErrorCode } from '../pending-request';
import type { PendingRequest } from '../pending-request';
import { PendingRequests } from '../request-table';
import { createConnectionServer } from '../server';
import type { Connection } from '../server';
import { ConnectionLimiter } from './connection-limiter';
import type { TrackedConnection } from './connection-limiter';
import { JsonRpcError } from './error-handler';
import { EventStream } from './event-stream';
import { getHttpMessageInfo } from './exchange';
import type { ResponseWriter } from './response-writer';

const SESSION_NOT_FOUND_ERROR = { code: ERROR_CODES.sessionNotFound, message: 'Session not found' };
const SESSION_CLOSED_ERROR = {
  code: ERROR_CODES.serverError,
  message: 'The session ended before the call did. A change may have taken effect.',
};

/** The open sessions of 2025 clients, by id. */
export class SessionRegistry {
  readonly #config: ServerConfig;
  readonly #idleMs: number;
  readonly #limiter: ConnectionLimiter;
  readonly #sessionsById = new Map<string, Session>();

  constructor(config: ServerConfig, { max = 1000, idleMs = 30 * 60_000 }: SessionOptions) {
    this.#config = config;
    this.#idleMs = idleMs;
    this.#limiter = new ConnectionLimiter(max, config.connections);
  }

  /** Creates a session for the caller, with its own `Server`. */
  async createSession(auth: AuthContext, filter: ToolFilter | undefined): Promise<Session> {
    const session = new Session(this.#config.pipeline, auth, this.#idleMs);
    session.filter = filter;
    session.onclose = () => {
      this.#sessionsById.delete(session.sessionId);
      this.#limiter.delete(session);
    };
    await createConnectionServer(this.#config, 'legacy', session).connect(session);
    this.#sessionsById.set(session.sessionId, session);
    this.#limiter.add(session);
    return session;
  }

  /** The filter of the session that `req` names, if any. It is read before the session is looked up. */
  getFilter({ headers }: IncomingMessage): ToolFilter | undefined {
    return this.#sessionsById.get(String(headers['mcp-session-id']))?.filter;
  }

  /**
   * The session in the `Mcp-Session-Id` of `req`, or `undefined` without that header. An expired
   * session and another caller's session throw the same 404.
   */
  findSession(req: IncomingMessage, auth: AuthContext): Session | undefined {
    const sessionId = req.headers['mcp-session-id'];
    if (!sessionId) return undefined;
    const session = this.#sessionsById.get(String(sessionId));
    if (session?.callerKey !== getCallerKey(auth)) {
      throw new JsonRpcError(SESSION_NOT_FOUND_ERROR, null, 404);
    }
    session.auth = auth;
    this.#limiter.touch(session);
    return session;
  }
}

/** The transport of one 2025 session. It sends each message on the HTTP response of its request. */
export class Session implements Transport, Connection, TrackedConnection {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;

  readonly sessionId = randomUUID();
  readonly callerKey: string;
  readonly pendingRequests: PendingRequests<ResponseWriter>;
  /** The credential of the latest request. */
  auth: AuthContext;
  /** The filter of the URL that opened the session. It applies to all its requests. */
  filter: ToolFilter | undefined;

  readonly #idleTimer: NodeJS.Timeout;
  #notificationStream: EventStream | undefined;

  constructor(pipeline: Pipeline, auth: AuthContext, idleMs: number) {
    this.auth = auth;
    this.callerKey = getCallerKey(auth);
    this.pendingRequests = new PendingRequests(pipeline);
    this.#idleTimer = setTimeout(() => {
      if (this.#notificationStream || this.pendingRequests.size > 0) this.#idleTimer.refresh();
      else void this.close();
    }, idleMs).unref();
  }

  async start(): Promise<void> {}

  /** Handles a notification, or the client's response to a server request. */
  handleMessage(message: JSONRPCMessage): void {
    this.#idleTimer.refresh();
    this.onmessage?.(message);
    this.#completeRequest(getCancelledId(message), undefined);
  }

  /** Passes the requests of one POST to the SDK. Their responses go to `writer`. */
  handleRequests(requests: readonly PendingRequest[], writer: ResponseWriter): void {
    for (const pending of requests) this.pendingRequests.add(pending, writer);
    // A stream cannot be resumed, so a disconnect cancels the calls that have no response yet.
    writer.res.on('close', () => {
      for (const { request } of requests) {
        if (this.pendingRequests.getWriter(request.id) !== writer) continue;
        const params = { requestId: request.id };
        this.handleMessage({ jsonrpc: '2.0', method: 'notifications/cancelled', params });
      }
    });
    for (const { request } of requests) this.onmessage?.(request, getHttpMessageInfo());
  }

  /** Opens the stream for notifications. It replaces an earlier one, which may be half closed. */
  openNotificationStream(res: ServerResponse): void {
    this.#notificationStream?.close();
    const stream = new EventStream(res);
    this.#notificationStream = stream;
    stream.closeWithCredential(this.auth);
    res.once('close', () => {
      if (this.#notificationStream === stream) this.#notificationStream = undefined;
      this.#idleTimer.refresh();
    });
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (isResponse(message)) return this.#completeRequest(message.id, message);
    if (options?.relatedRequestId !== undefined) {
      const writer = this.pendingRequests.getWriter(options.relatedRequestId);
      if (writer?.sendIntermediateMessage(message) || !isRequest(message)) return;
      throw new Error('the request does not accept text/event-stream');
    }
    if (this.#notificationStream?.isBufferFull) this.#notificationStream.destroy();
    else this.#notificationStream?.send(message);
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    this.#notificationStream?.close();
    for (const { id, writer } of this.pendingRequests.settleAll()) {
      writer.completeRequest(createErrorResponse(id, SESSION_CLOSED_ERROR));
    }
    this.onclose?.();
  }

  #completeRequest(id: RequestId | undefined, response: JSONRPCResponse | undefined): void {
    const entry = this.pendingRequests.settle(id);
    if (!entry) return;
    this.#idleTimer.refresh();
    const { writer, pending } = entry;
    writer.completeRequest(response && restoreErrorCode(response, pending), pending?.serialized);
  }
}
