import type {
  ClientCapabilities,
  CreateMessageResult,
  ElicitResult,
  InputRequest,
  ListRootsResult,
} from '@modelcontextprotocol/server';
import type { Principal } from '../principal';
import type { RouteAnswer } from '../result';

/** The log levels of the protocol (RFC 5424). */
export type LogLevel =
  'debug' | 'info' | 'notice' | 'warning' | 'error' | 'critical' | 'alert' | 'emergency';

/** The MCP call that a request belongs to, as `getMcpCall(req)` returns it. */
export interface McpCall {
  readonly principal: Principal;
  /** The name of the tool, resource or prompt. */
  readonly name: string;
  /** Aborts on timeout, and when the client cancels or disconnects. */
  readonly signal: AbortSignal;
  /** Reports progress to the client, if it sent a progress token. In a task, sets the status message. */
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** Writes to the app's logger and, if the client requested logs, to the client. */
  readonly log: (level: LogLevel, message: string) => void;
}

/** The second parameter of a hand-written handler. */
export interface Call extends McpCall {
  /** Runs a route as the caller. Throws a `ToolError` wherever a route tool would fail. */
  readonly request: (request: RouteRequest) => Promise<RouteAnswer>;
  /** The capabilities that the client declared. */
  readonly capabilities: ClientCapabilities;
  /**
   * Requests input from the client, by keys of your choice. The handler ends here, and runs again
   * from its start when the responses arrive: ask before doing anything that must happen once.
   * In a task it waits for the responses instead.
   */
  readonly ask: <Requests extends InputRequests>(
    requests: Requests,
  ) => Promise<InputResponses<Requests>>;
}

/** Elicitation, sampling or roots requests, by key. */
export type InputRequests = Record<string, InputRequest>;

interface ResponseByMethod {
  'elicitation/create': ElicitResult;
  'sampling/createMessage': CreateMessageResult;
  'roots/list': ListRootsResult;
}

/** The client's response to each of `Requests`. */
export type InputResponses<Requests extends InputRequests> = {
  [Key in keyof Requests]: ResponseByMethod[Requests[Key]['method']];
};

/** The parameter of `call.request()`. */
export interface RouteRequest {
  /** Default: `GET`. */
  method?: string;
  /** The route's full pattern, such as `/users/:id`. Values belong in `params`. */
  path: string;
  params?: Record<string, unknown>;
  query?: Record<string, unknown>;
  /** If a tool exposes the route, only the headers that are arguments of that tool. */
  headers?: Record<string, unknown>;
  body?: unknown;
}

/** The client of one call, as a transport presents it to the pipeline. */
export interface ClientChannel {
  /** Aborts when the client cancels or disconnects. */
  readonly signal: AbortSignal;
  readonly capabilities: ClientCapabilities;
  /** The responses to the previous round of input requests. */
  readonly inputResponses: Record<string, unknown> | undefined;
  /** The state that was sent with that round. */
  readonly requestState: unknown;
  /** Whether the client sends its responses in a new request, as it does from 2026 on. */
  readonly supportsMultiRoundTrip: boolean;
  /** Whether the request declares the tasks extension. */
  readonly supportsTasks: boolean;
  sendProgress(done: number, total?: number, message?: string): void;
  sendLog(level: LogLevel, message: string): void;
}
