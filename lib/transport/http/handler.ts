import type { IncomingMessage, ServerResponse } from 'node:http';
import { classifyInboundRequest, isInitializeRequest } from '@modelcontextprotocol/server';
import type {
  InboundModernRoute,
  JSONRPCMessage,
  JSONRPCRequest,
} from '@modelcontextprotocol/server';
import type { ToolFilter } from '../../catalog';
import { AccessError } from '../../errors';
import { isRecord } from '../../json';
import type { AuthContext } from '../../principal';
import type { ServerConfig } from '../config';
import { DUPLICATE_ID_ERROR, isRequest } from '../messages';
import { authorizeRequests } from '../pending-request';
import type { PendingRequest } from '../pending-request';
import { PendingRequests } from '../request-table';
import { MAX_RETAINED_LENGTH } from '../subscriptions';
import { runInTrace } from '../tracing';
import { findVersionError, MODERN_VERSION } from '../versions';
import { getConnectionInfo } from './connection-info';
import { ConnectionLimiter } from './connection-limiter';
import { HttpError, JsonRpcError, RequestError } from './error-handler';
import { serveExchange } from './exchange';
import { checkParamHeaders, hasStandardHeaders } from './mirrored-headers';
import { parseBody } from './parse-body';
import { getAcceptedTypes, ResponseWriter } from './response-writer';
import { sendSdkResponse, serveSubscriptionStream } from './sdk-handler';
import { isResponseClosed, sendEmpty } from './send';
import { SessionRegistry } from './sessions';
import { parseUrlFilter } from './url-filter';

/** One authenticated HTTP request. */
interface HttpRequestContext {
  readonly req: IncomingMessage;
  readonly res: ServerResponse;
  readonly auth: AuthContext;
  /** From the URL of a POST. */
  filter: ToolFilter | undefined;
}

const MAX_BATCH_SIZE = 100;
const MAX_SUBSCRIPTION_STREAMS = 1000;

/** Serves Streamable HTTP, in both protocol eras. */
export class HttpHandler {
  readonly #config: ServerConfig;
  readonly #sessions: SessionRegistry | undefined;
  readonly #streamLimiter: ConnectionLimiter;

  constructor(config: ServerConfig) {
    this.#config = config;
    this.#sessions = config.sessions && new SessionRegistry(config, config.sessions);
    this.#streamLimiter = new ConnectionLimiter(MAX_SUBSCRIPTION_STREAMS, config.connections);
  }

  /** Responds to one request. Rejects only on an unexpected error. */
  async handleRequest(req: IncomingMessage, res: ServerResponse, auth: AuthContext): Promise<void> {
    // A pipelined POST waits for the responses before it (RFC 9112, 9.3.2). Until a response has
    // the socket, Node does not report a disconnect to it, so its calls could not be cancelled.
    if (res.socket === null) await new Promise((resolve) => res.once('socket', resolve));
    const context = { req, res, auth, filter: undefined };
    try {
      if (req.method === 'POST') await runInTrace(req.headers, () => this.#handlePost(context));
      else await this.#handleSessionRequest(context);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      error.send(res);
    }
  }

  async #handlePost(context: HttpRequestContext): Promise<void> {
    const { req } = context;
    if (!getAcceptedTypes(req).json) throw new HttpError(406, 'Accept "application/json".');
    const body = await parseBody(req, this.#config.maxBodyBytes);
    const headers = req.headers as Record<string, string | undefined>;
    const route = classifyInboundRequest({
      httpMethod: 'POST',
      protocolVersionHeader: headers['mcp-protocol-version'],
      mcpMethodHeader: headers['mcp-method'],
      mcpNameHeader: headers['mcp-name'],
      body,
    });
    if (route.kind === 'reject') {
      const requestId = isRecord(body) && typeof body.method === 'string' ? body.id : null;
      throw new JsonRpcError(route, requestId, route.httpStatus);
    }
    await this.#config.waitUntilReady();
    context.filter = parseUrlFilter(req);
    if (context.filter) {
      const message = await this.#config.catalog.findFilterError(
        context.filter,
        context.auth.principal,
      );
      if (message !== undefined) throw new HttpError(400, message);
    }
    if (route.kind === 'modern') await this.#handleModernPost(context, route);
    else await this.#handleLegacyPost(context, body);
  }

  async #handleModernPost(
    context: HttpRequestContext,
    { message, classification }: InboundModernRoute,
  ): Promise<void> {
    const { req, res } = context;
    const config = this.#config;
    if (!isRequest(message)) return sendSdkResponse(config, req, res, message);
    const versionError = findVersionError(message, config.versions);
    if (versionError) throw new JsonRpcError(versionError, message.id);
    if (classification.revision !== MODERN_VERSION || !hasStandardHeaders(message, req.headers)) {
      return sendSdkResponse(config, req, res, message);
    }

    const authorized = await this.#authorizeRequests(context, [message]);
    const pending = authorized[0]!;
    if (isResponseClosed(res)) return;
    if (message.method === 'subscriptions/listen') {
      this.#assertCanOpenConnection(message);
      return serveSubscriptionStream(config, this.#streamLimiter, pending, req, res);
    }
    checkParamHeaders(pending, req.headers);
    const writer = new ResponseWriter(res, getAcceptedTypes(req), 1, false, config.log);
    const table = new PendingRequests(config.pipeline);
    await serveExchange(config, classification, authorized, table, writer);
  }

  async #handleLegacyPost(context: HttpRequestContext, body: unknown): Promise<void> {
    const { req, res, auth } = context;
    const config = this.#config;
    const isBatch = Array.isArray(body);
    const messages = (isBatch ? body : [body]) as JSONRPCMessage[];
    const requests = messages.filter(isRequest);
    // Comparing the method first spares other requests the SDK's full parse.
    const isInitialize = requests.some(
      (request) => request.method === 'initialize' && isInitializeRequest(request),
    );
    // `initialize` negotiates its version in the body, and any request may omit the header.
    const isSupported = this.#servesLegacyVersion(
      isInitialize ? undefined : req.headers['mcp-protocol-version'],
    );
    if (!isSupported || messages.length > (isInitialize ? 1 : MAX_BATCH_SIZE)) {
      return sendSdkResponse(config, req, res, body);
    }

    const authorized = await this.#authorizeRequests(context, requests);
    if (isResponseClosed(res)) return;
    if (isInitialize && this.#sessions) this.#assertCanOpenConnection(body);
    // A request without a session id, as from curl, is served statelessly.
    const session = isInitialize
      ? await this.#sessions?.createSession(auth, context.filter)
      : this.#sessions?.findSession(req, auth);
    const table = new PendingRequests(config.pipeline);
    if ((session?.pendingRequests ?? table).hasDuplicateId(requests)) {
      throw new JsonRpcError(DUPLICATE_ID_ERROR);
    }

    for (const message of messages) if (!isRequest(message)) session?.handleMessage(message);
    if (requests.length === 0) return sendEmpty(res, 202);
    const accepted = getAcceptedTypes(req);
    const writer = new ResponseWriter(res, accepted, requests.length, isBatch, config.log);
    if (!session) return serveExchange(config, { era: 'legacy' }, authorized, table, writer);
    res.setHeader('mcp-session-id', session.sessionId);
    session.handleRequests(authorized, writer);
  }

  /** GET opens the notification stream of a session, and DELETE closes the session. */
  async #handleSessionRequest({ req, res, auth }: HttpRequestContext): Promise<void> {
    const isSessionMethod = req.method === 'GET' || req.method === 'DELETE';
    const session = isSessionMethod ? this.#sessions?.findSession(req, auth) : undefined;
    if (!session) {
      const allow = this.#sessions ? 'GET, POST, DELETE' : 'POST';
      const detail = 'POST a JSON-RPC message. GET and DELETE need a session.';
      throw new HttpError(405, detail, { allow });
    }
    if (!this.#servesLegacyVersion(req.headers['mcp-protocol-version'])) {
      const versions = this.#config.legacyVersions.join(', ');
      throw new HttpError(
        400,
        `The MCP-Protocol-Version of a session must be one of: ${versions}.`,
      );
    }
    if (req.method === 'DELETE') {
      await session.close();
      return sendEmpty(res, 200);
    }
    if (!getAcceptedTypes(req).eventStream) throw new HttpError(406, 'Accept "text/event-stream".');
    if (!isResponseClosed(res)) session.openNotificationStream(res);
  }

  #servesLegacyVersion(header: string | string[] | undefined): boolean {
    return this.#config.legacyVersions.some(
      (version) => header === undefined || version === header,
    );
  }

  async #authorizeRequests(
    { req, res, auth, filter }: HttpRequestContext,
    requests: readonly JSONRPCRequest[],
  ): Promise<PendingRequest[]> {
    const { pipeline, forwardHeaders, isAuditEnabled } = this.#config;
    const filters = [filter, this.#sessions?.getFilter(req)].filter((item) => item !== undefined);
    const connection = { ...getConnectionInfo(req, res, forwardHeaders, auth), filters };
    try {
      const authorized = await authorizeRequests(pipeline, requests, auth, connection);
      // Audits the requests that are never settled: rejected after this point, or disconnected.
      const flushAuditEvents = (): void => {
        for (const { contexts } of authorized) pipeline.flushAuditEvents(contexts);
      };
      if (res.destroyed) flushAuditEvents();
      else if (isAuditEnabled) res.once('close', flushAuditEvents);
      return authorized;
    } catch (error) {
      throw error instanceof AccessError ? toHttpError(error, auth) : error;
    }
  }

  /** The request that opens a session or a stream stays in memory until that is closed. */
  #assertCanOpenConnection(body: unknown): void {
    if (JSON.stringify(body).length > MAX_RETAINED_LENGTH) {
      throw new HttpError(413, `This request may have ${MAX_RETAINED_LENGTH} characters at most.`);
    }
    if (this.#config.connections.isShuttingDown) {
      throw new HttpError(503, 'The server is shutting down.');
    }
  }
}

function toHttpError({ message, data }: AccessError, auth: AuthContext): HttpError {
  if (data.reason === 'scopes') {
    return new HttpError(403, message, { 'www-authenticate': auth.challenge?.(data.scopes) });
  }
  const headers = { 'retry-after': String(data.retryAfterSeconds) };
  return new HttpError(data.reason === 'rate' ? 429 : 503, message, headers);
}
