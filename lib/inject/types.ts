import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';

/** An HTTP request to send to the app in memory. */
export interface InjectedRequest {
  readonly method: string;
  /** The path and query, already percent-encoded. */
  readonly url: string;
  /** Lower-case names, including `host`. The injector replaces any framing headers. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Buffer;
  /** The value of `req.socket.remoteAddress`. */
  readonly remoteAddress?: string;
  /** The value of `req.socket.encrypted`, which Express uses for `req.protocol`. */
  readonly encrypted?: boolean;
  /** The value that `getInjectionContext(req)` returns. */
  readonly context?: unknown;
  /** The maximum size of the response body. */
  readonly maxBytes: number;
  /** Called before the body's buffer grows to `byteCount`. Returns whether it may. */
  readonly reserveBytes?: (byteCount: number) => boolean;
  /** Lets the app finish a body that cannot be buffered, and discards it, instead of disconnecting. */
  readonly discardsExcess?: boolean;
  /** Called with the server's `req` and `res`, immediately before the app. */
  readonly onRequest?: (req: IncomingMessage, res: ServerResponse) => void;
}

/** The app's complete response to an {@link InjectedRequest}. */
export interface InjectedResponse {
  readonly status: number;
  /** In the format of Node's client: lower-case names, and `set-cookie` as an array. */
  readonly headers: IncomingHttpHeaders;
  /** Without transfer encoding. Any content encoding is still applied. */
  readonly body: Buffer;
  /** Set if `body` is empty because of `discardsExcess`. */
  readonly discardReason?: 'TOO_LARGE' | 'OVER_BUDGET';
}

/** One in-flight request and its response. */
export interface Exchange {
  /** Rejects with an {@link InjectError}, or with the `reason` passed to `abort`. */
  readonly response: Promise<InjectedResponse>;
  /** Closes the connection, which the app sees as a client disconnect. */
  abort(reason: unknown): void;
}

/** Starts an {@link Exchange}. The app runs on a later iteration of the event loop. */
export type Injector = (request: InjectedRequest) => Exchange;

/** An exchange that ended without a complete response. */
export class InjectError extends Error {
  override readonly name = 'InjectError';

  constructor(
    /** `INVALID_REQUEST` guarantees that the app did not receive the request. */
    readonly code: 'INVALID_REQUEST' | 'TOO_LARGE' | 'OVER_BUDGET' | 'INCOMPLETE_RESPONSE',
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
