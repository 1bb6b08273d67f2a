import {
  CLIENT_CAPABILITIES_META_KEY,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import type {
  CallToolResult,
  ClientCapabilities,
  HandlerResultTypeMap,
  ReadResourceResult,
  RequestTypeMap,
  Server,
  ServerContext,
} from '@modelcontextprotocol/server';
import { getOutputSchema } from '../catalog';
import type { CallContext, Catalog, CatalogSnapshot, ClientChannel } from '../catalog';
import { CallError } from '../errors';
import type { Log } from '../logger';
import type { Pipeline } from '../pipeline';
import { truncateText } from '../text';
import type { PendingRequest } from './pending-request';
import { withTrace } from './tracing';

/** What the handlers of one endpoint share. */
export interface HandlerServices {
  readonly catalog: Catalog;
  readonly pipeline: Pipeline;
  readonly log: Log;
}

/** What a handler has for one request. */
export interface HandlerContext {
  readonly services: HandlerServices;
  readonly server: Server;
  /** The URIs that a 2025 connection has subscribed to. */
  readonly subscriptions?: Set<string>;
  readonly pending: PendingRequest;
  readonly sdkContext: ServerContext;
}

/** The methods that are served from the catalog. */
export type Method =
  | `tools/${'list' | 'call'}`
  | `prompts/${'list' | 'get'}`
  | `resources/${'list' | 'templates/list' | 'read' | 'subscribe' | 'unsubscribe'}`
  | 'completion/complete';

/** Serves one method. */
export type Handler<M extends Method> = (
  handlerContext: HandlerContext,
  request: RequestTypeMap[M],
) => Promise<HandlerResultTypeMap[M]>;

/** A requested URI is the caller's text, of any length. */
const MAX_QUOTED_URI_LENGTH = 256;

/** Below this length, serializing a value again is cheaper than a second write to the response. */
const MIN_SPLICED_LENGTH = 4096;

// Importing it from the SDK would load the extension for every call.
const TASKS_EXTENSION_ID = 'io.modelcontextprotocol/tasks';

/** The handler of each method. */
export const HANDLERS: { readonly [M in Method]: Handler<M> } = {
  'tools/list': createListHandler('tools'),
  'prompts/list': createListHandler('prompts'),
  'resources/list': createListHandler('resources'),
  'resources/templates/list': createListHandler('resourceTemplates'),

  'tools/call': callTool,
  'prompts/get': runCall,
  'resources/read': readResource,
  'completion/complete': ({ services, pending }, { params }) =>
    services.pipeline.complete(pending.contexts[0]!, params),

  'resources/subscribe': async ({ pending, subscriptions }, { params: { uri } }) => {
    if (!pending.contexts[0]?.isAuthorized) throw createNotFoundError(uri);
    subscriptions?.add(uri);
    return {};
  },
  'resources/unsubscribe': async ({ subscriptions }, { params: { uri } }) => {
    subscriptions?.delete(uri);
    return {};
  },
};

function createListHandler<Result>(key: keyof ReturnType<CatalogSnapshot['getLists']>) {
  return async ({ services, pending }: HandlerContext): Promise<Result> => {
    if (pending.request.params?.cursor) {
      const message = 'Invalid cursor: this list has one page. Request it without a cursor.';
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    const list = services.catalog.getSnapshot().narrow(pending.connection.filters).getLists()[key];
    const { items, getJson } = await list.getView(pending.auth.principal);
    pending.serialized = { key, value: items, getJson };
    return { [key]: items } as Result;
  };
}

function runCall<Result>({
  services,
  server,
  pending,
  sdkContext,
}: HandlerContext): Promise<Result> {
  const context = pending.contexts[0]!;
  context.connection = withTrace(context.connection, sdkContext.mcpReq._meta);
  const channel = createClientChannel(server, sdkContext);
  return services.pipeline.runCall(context, channel) as Promise<Result>;
}

async function readResource(handlerContext: HandlerContext): Promise<ReadResourceResult> {
  const result = await runCall<ReadResourceResult>(handlerContext);
  const { cacheHint, channel } = handlerContext.pending.contexts[0]!;
  // Results have cache fields from 2026 on.
  return cacheHint && channel.supportsMultiRoundTrip ? { ...result, ...cacheHint } : result;
}

async function callTool(handlerContext: HandlerContext): Promise<CallToolResult> {
  const { services, server, pending } = handlerContext;
  const context = pending.contexts[0]!;
  try {
    const result = await runCall<CallToolResult>(handlerContext);
    if (context.isAwaitingInput || result.resultType === 'task') return result;
    const { operation, output, isForwarded } = context;
    if (output.type === 'json' && output.exact && output.text.length > MIN_SPLICED_LENGTH) {
      const getJson = (): string | Buffer => output.utf8 ?? output.text;
      pending.serialized = { key: 'structuredContent', value: output.value, getJson };
    }
    const schema = isForwarded ? undefined : getOutputSchema(operation, services.log)?.listed;
    return server.projectCallToolResult(result, schema);
  } catch (error) {
    // A failed tool is a result that the model can read. A client's mistake is a protocol error.
    if (!(error instanceof CallError)) throw error;
    const { isProtocolError, missingCapability } = error.details;
    if (isProtocolError || (missingCapability && context.channel.supportsMultiRoundTrip))
      throw error;
    return error.toToolResult();
  }
}

// Sending a notification fails only if the client has disconnected.
const ignoreError = (): void => {};

function createClientChannel(server: Server, { mcpReq }: ServerContext): ClientChannel {
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities> | undefined;
  const declared = envelope?.[CLIENT_CAPABILITIES_META_KEY];
  return {
    signal: mcpReq.signal,
    capabilities: declared ?? server.getClientCapabilities() ?? {},
    inputResponses: mcpReq.inputResponses,
    requestState: mcpReq.requestState(),
    supportsMultiRoundTrip: envelope !== undefined,
    supportsTasks: declared?.extensions?.[TASKS_EXTENSION_ID] !== undefined,
    sendProgress(progress, total, message) {
      const progressToken = mcpReq._meta?.progressToken;
      if (progressToken === undefined) return;
      const params = { progressToken, progress, total, message };
      mcpReq.notify({ method: 'notifications/progress', params }).catch(ignoreError);
    },
    sendLog: (level, message) => void mcpReq.log(level, String(message)).catch(ignoreError),
  };
}

/** The SDK sends a thrown error's message unchanged, so an unexpected error must be masked first. */
export function toProtocolError(
  error: unknown,
  context: CallContext | undefined,
  log: Log,
): ProtocolError {
  if (error instanceof ProtocolError) return error;
  const { InternalError, InvalidParams } = ProtocolErrorCode;
  if (!(error instanceof CallError)) {
    const reference = log.logErrorWithId('A request could not be served', error);
    return new ProtocolError(InternalError, `Internal error (reference ${reference}).`);
  }
  const { outcome, message, details } = error;
  if (details.missingCapability) {
    const requiredCapabilities =
      details.missingCapability === 'tasks'
        ? { extensions: { [TASKS_EXTENSION_ID]: {} } }
        : { [details.missingCapability]: {} };
    return new MissingRequiredClientCapabilityError({ requiredCapabilities }, message);
  }
  if (context?.request.kind === 'resource' && (outcome === 'unknown' || outcome === 'denied')) {
    return createNotFoundError(context.request.name);
  }
  const isClientError = details.isProtocolError || outcome === 'invalid';
  return new ProtocolError(isClientError ? InvalidParams : InternalError, message);
}

function createNotFoundError(uri: string): ResourceNotFoundError {
  return new ResourceNotFoundError(truncateText(uri, MAX_QUOTED_URI_LENGTH));
}
