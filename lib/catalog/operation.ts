import type { IncomingMessage, ServerResponse } from 'node:http';
import type { CallError, Outcome } from '../errors';
import type { Diagnostic } from '../logger';
import type { AuthContext } from '../principal';
import type { RouteAnswer, ToolOutput } from '../result';
import type { EmptyValueTest, JsonSchema, Schema } from '../schema';
import type { Call, ClientChannel, InputRequests, RouteRequest } from './call';
import type { CallLifetime } from './call-lifetime';
import type {
  AccessRule,
  Arguments,
  HookContext,
  ResourceOptions,
  RouteToolOptions,
} from './options';

/** The three things that an MCP server serves. */
export type OperationKind = 'tool' | 'resource' | 'prompt';

/** Every option that the catalog or a stage reads. Each kind of operation has a subset. */
export interface OperationOptions
  extends RouteToolOptions, Partial<Pick<ResourceOptions, 'uri' | 'mimeType' | 'complete'>> {
  inputSchema?: Schema;
  askFirst?: InputRequests;
  mapResponse?: (response: RouteAnswer, context: HookContext) => unknown;
}

/** The exact schema of an operation's arguments. */
export interface InputSchema {
  readonly schema: JsonSchema;
  /** Where it was read from, such as `input` or `express-validator`. */
  readonly sources: readonly string[];
  /** What could not be read. Any entry makes the schema partial. */
  readonly warnings: readonly string[];
}

/**
 * A tool, resource or prompt, backed by a route or by a hand-written handler. It only does its
 * work: access, validation and limits are the pipeline's.
 */
export interface Operation {
  readonly kind: OperationKind;
  readonly options: OperationOptions;
  /** For messages: `GET /posts/:id`, a provider's name, or a file. */
  readonly origin: string;
  /** The upper-case HTTP method, if a route backs it. */
  readonly method?: string;
  /** The full path of that route: `/posts/:id`. */
  readonly path?: string;
  /** The `operationId` of the OpenAPI operation that describes that route. */
  readonly operationId?: string;
  /** Whether its description is the text of that OpenAPI operation. */
  readonly hasOpenApiDescription?: boolean;
  /** The access rule of its provider, which applies on top of its own. */
  readonly provider?: AccessRule;
  /** Derives the schema on first use. It never throws. */
  getInput(): InputSchema;
  /** An optional argument for which this holds is treated as absent. */
  readonly isUnrepresentable?: EmptyValueTest;
  /**
   * Throws a `ToolError` for arguments that fit the schema and still cannot be used. It has no side
   * effects, since it runs before the user is asked to confirm.
   */
  prepare(args: Arguments, context: CallContext): PreparedCall | Promise<PreparedCall>;
}

/** A call whose arguments have been accepted. */
export interface PreparedCall {
  /** The arguments as the handler gets them, if a schema has transformed them. */
  readonly args?: Arguments;
  execute(): ToolOutput | Promise<ToolOutput>;
}

/** What an {@link OperationSource} provides at one time. */
export interface OperationSet {
  readonly operations: readonly Operation[];
  /** One for each operation that is excluded, with its fix. */
  readonly diagnostics: readonly Diagnostic[];
}

/** An operation, and the arguments that a request has for it. */
export interface ResolvedCall {
  readonly operation: Operation;
  readonly args: Arguments;
}

/** A `call.request()`, as one of the operations that expose its route sees it. */
export interface Subrequest {
  readonly operation: Operation;
  /** It may throw for a value, so it is called only after authorization. */
  getArguments(): Arguments;
  /** Puts the values that validation has converted into the request. */
  applyArguments?(args: Arguments): void;
}

/** Provides operations: the routes of an Express app, or hand-written definitions. */
export interface OperationSource {
  /** Returns the same object until the operations change. */
  listOperations(): OperationSet;
  /**
   * Resolves the target of `call.request()` to one call for each operation that exposes it, or to
   * one unrestricted call if none does. All are authorized and validated, and the first is executed.
   */
  resolveRequest?(request: RouteRequest): readonly Subrequest[];
}

/** What a JSON-RPC request asks of one operation. */
export interface CallRequest {
  readonly kind: OperationKind;
  /** A name, or a resource's URI. */
  readonly name: string;
  readonly args: Arguments;
  /** Only `'call'` executes the operation and is audited. */
  readonly purpose: 'call' | 'complete' | 'subscribe';
}

/** Narrows the tools of one connection. It never grants access. */
export interface ToolFilter {
  /** Keeps the tools that have any of these lower-case tags. Empty for all tools. */
  readonly tags: readonly string[];
  /** Keeps the tools that have `readOnlyHint`. */
  readonly readonly: boolean;
}

/** How the caller appears on the network, and what its connection is narrowed to. */
export interface ConnectionInfo {
  readonly ip: string | undefined;
  /** Whether the socket that received the request uses TLS, whatever `X-Forwarded-Proto` says. */
  readonly encrypted: boolean;
  /** The `Host` header as received, whatever `X-Forwarded-Host` says. */
  readonly host: string;
  /** The proxy headers as received, `forwardHeaders` and the trace context, by lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  /** The MCP request, if it came over HTTP. */
  readonly req?: IncomingMessage;
  /** Those of the URL and of the session, or of the command line. All apply. */
  readonly filters?: readonly ToolFilter[];
  /** The response to that request. */
  readonly res?: ServerResponse;
}

/** The answers that a call has collected. The client holds them between rounds. */
export interface RequestState {
  readonly confirmed?: boolean;
  readonly answers: Readonly<Record<string, unknown>>;
}

/** The values of `_fields` and `_offset`, which the pipeline applies and the route never gets. */
export interface ResultArguments {
  readonly fields: readonly string[];
  readonly offset: number;
}

/** The state of one call, from the transport to the audit event. Stages fill it in, in this order. */
export class CallContext {
  readonly startedAt = performance.now();

  /** Set by `resolveOperation`. */
  operation!: Operation;
  /** The arguments as they were sent. */
  rawArgs: Arguments;
  /** Whether the call came through one of the search tools. */
  isForwarded = false;
  /** Set by `authorize`. */
  isAuthorized = false;

  /** Set when the SDK runs the handler, which it does again for each round of a 2025 client. */
  channel!: ClientChannel;
  lifetime!: CallLifetime;
  /** What a hand-written handler and `getMcpCall()` are given. */
  call!: Call;

  /** Set by `extractResultArguments`, which removes them from `rawArgs`. */
  resultArgs: ResultArguments | undefined;
  /** Set by `validateArguments`. */
  args!: Arguments;
  /** The optional arguments that were `null` or `[]`, and are not in `args`. */
  absentNames: readonly string[] | undefined;
  /** Set by `prepareRequest`. */
  prepared!: PreparedCall;
  /** Set when `actAs` has run: before `mapArguments`, or else before the request is sent. */
  user: unknown;
  /** Set by `requireConfirmation`, and extended by `call.ask()`. */
  requestState!: RequestState;
  /** The client's responses that `call.ask()` may use: not those to the confirmation. */
  inputResponses: ClientChannel['inputResponses'];
  /** Set by `acquireSlot`. Sets how many bytes the call buffers, or returns `false` if it may not. */
  reserveBytes!: (byteCount: number) => boolean;
  /** Set by `execute`, and replaced by each result stage. */
  output!: ToolOutput;
  /** Set by `applyMapResponse` for a write that succeeded. An error of a later stage includes them. */
  completionNotes: readonly string[] | undefined;
  /** Set by `readCacheHint`, for a resource that may be cached. */
  cacheHint: { readonly ttlMs: number; readonly cacheScope: 'public' | 'private' } | undefined;
  /** Set by `toProtocolResult`, or to an input-required result if `isAwaitingInput`. */
  result: object | undefined;
  isAwaitingInput = false;
  /** What a stage threw, or the reason of the abort. It is not safe to send. */
  thrown: unknown;
  /** Set by `maskError`. */
  error: CallError | undefined;
  /** What `emitAuditEvent` reports next. The initial value is for a request that the SDK rejects. */
  pendingAuditOutcome: Outcome | undefined = 'invalid';

  /** @param parent The call whose handler made this one through `call.request()`. */
  constructor(
    readonly request: CallRequest,
    readonly auth: AuthContext,
    public connection: ConnectionInfo,
    readonly parent?: CallContext,
  ) {
    this.rawArgs = request.args;
  }

  /** What the tool's hooks receive as `context`. */
  get hookContext(): HookContext {
    return { args: this.args, principal: this.auth.principal, user: this.user };
  }
}
