import { ProtocolErrorCode, ResourceNotFoundError, Server } from '@modelcontextprotocol/server';
import type { ServerCapabilities, ServerOptions } from '@modelcontextprotocol/server';
import type { ToolFilter } from '../catalog';
import type { AuthContext } from '../principal';
import type { ServerConfig } from './config';
import { HANDLERS, toProtocolError } from './handlers';
import type { Handler, HandlerServices, Method } from './handlers';
import type { PendingRequest } from './pending-request';
import type { PendingRequests } from './request-table';
import { sendChangeNotification, subscribeToChanges, Subscriptions } from './subscriptions';
import { createTasksServer, needsTasksExtension } from './tasks';
import { isTelemetryEnabled } from './tracing';

/** `'modern'` is protocol version 2026-07-28 or later. */
export type Era = 'legacy' | 'modern';

/** A connection that outlives one request: a session, or stdio. */
export interface Connection {
  readonly pendingRequests: RequestLookup;
  /** The credential of its latest request. */
  readonly auth: AuthContext;
  /** What narrows the tasks of a 2026 connection. */
  readonly filters?: readonly ToolFilter[];
}

type RequestLookup = Pick<PendingRequests, 'get'>;

// Without a session, the level of `logging/setLevel` cannot be kept, so there is no `logging`.
const STATELESS_CAPABILITIES: ServerCapabilities = {
  tools: {},
  resources: {},
  prompts: {},
  completions: {},
};

const NOTIFICATION_CAPABILITIES: ServerCapabilities = {
  ...STATELESS_CAPABILITIES,
  tools: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  prompts: { listChanged: true },
  logging: {},
};

/** Creates the server for one HTTP request. Registration is costly, so it handles only `requests`. */
export function createRequestServer(
  config: ServerConfig,
  era: Era,
  requests: readonly PendingRequest[],
  pendingRequests: RequestLookup,
): Server {
  // A 2026 request is never part of a batch.
  const { request, auth, connection } = requests[0]!;
  if (era === 'modern' && needsTasksExtension(request.method)) {
    const caller = { auth, filters: connection.filters, res: connection.res };
    return createTasksServer(config, getServerOptions(config, era, false), caller);
  }
  const server = createBaseServer(config, era);
  for (const pending of requests) {
    const { method } = pending.request;
    if (!Object.hasOwn(HANDLERS, method) || method.endsWith('subscribe')) continue;
    registerHandler(server, method as Method, config, pendingRequests);
  }
  return server;
}

/** Creates the server for a whole connection. It sends change notifications until it is closed. */
export function createConnectionServer(
  config: ServerConfig,
  era: Era,
  connection: Connection,
): Server {
  const options = getServerOptions(config, era, true);
  const server =
    era === 'modern'
      ? createTasksServer(config, options, { auth: connection.auth, filters: connection.filters })
      : new Server(config.serverInfo, options);
  const subscriptions = new Subscriptions();
  for (const method of Object.keys(HANDLERS)) {
    registerHandler(server, method as Method, config, connection.pendingRequests, subscriptions);
  }
  server.onclose = subscribeToChanges(config.catalog, {
    getPrincipal: () => connection.auth.principal,
    // From 2026 on, the SDK matches each notification against the client's `listen` requests.
    isSubscribed: (uri) => era === 'modern' || subscriptions.has(uri),
    notify: (event) => sendChangeNotification(server, event),
  });
  return server;
}

/** Creates a server that has only the SDK's own handlers, and so no access to the catalog. */
export function createBaseServer(config: ServerConfig, era: Era): Server {
  return new Server(config.serverInfo, getServerOptions(config, era, false));
}

function getServerOptions(config: ServerConfig, era: Era, isLongLived: boolean): ServerOptions {
  const isModern = era === 'modern';
  return {
    capabilities: isModern || isLongLived ? NOTIFICATION_CAPABILITIES : STATELESS_CAPABILITIES,
    instructions: config.instructions,
    supportedProtocolVersions: isModern ? config.versions : config.legacyVersions,
    // This cannot be changed later, and a tracer provider may be registered during a connection.
    openTelemetry: isLongLived || isTelemetryEnabled(),
  };
}

function registerHandler<M extends Method>(
  server: Server,
  method: M,
  services: HandlerServices,
  pendingRequests: RequestLookup,
  subscriptions?: Subscriptions,
): void {
  const handler: Handler<M> = HANDLERS[method];
  server.setRequestHandler(method, async (request, sdkContext) => {
    const pending = pendingRequests.get(sdkContext.mcpReq.id);
    // Only a cancelled request is missing from the table, and the SDK sends no response to it.
    if (!pending) throw new Error('Cancelled.');
    try {
      return await handler({ services, server, subscriptions, pending, sdkContext }, request);
    } catch (error) {
      const protocolError = toProtocolError(error, pending.contexts[0], services.log);
      if (protocolError instanceof ResourceNotFoundError && !sdkContext.mcpReq.envelope) {
        pending.errorCode = ProtocolErrorCode.ResourceNotFound;
      }
      throw protocolError;
    }
  });
}
