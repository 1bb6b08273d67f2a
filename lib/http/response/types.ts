import type { IncomingHttpHeaders } from 'node:http';
import type { RouteAnswer } from '../../result';
import type { ValidationError } from '../../schema';

/** A complete HTTP response. */
export interface HttpResponse {
  readonly status: number;
  /** By lower-case name, with `set-cookie` as an array. */
  readonly headers: IncomingHttpHeaders;
  /** Without transfer encoding. Any content encoding is still applied. */
  readonly body: Buffer;
  /** Set if `body` is empty because it was not buffered. The app still sent all of it. */
  readonly discardReason?: 'TOO_LARGE' | 'OVER_BUDGET';
}

/** The name and locals of a rendered view. */
export type View = NonNullable<RouteAnswer['view']>;

/** One call of `res.render`. */
export interface RenderCall {
  readonly view: View;
  /** Without a callback, the framework sends the rendered HTML as the response. */
  readonly hasCallback: boolean;
  /** The HTML that was passed to the callback. */
  html?: string;
}

/** The events recorded inside the app while it handled one request. */
export interface RouteTrace {
  /** Set if the route's handler did not send the response: a sentence that names the responder. */
  readonly unexpectedResponder?: string;
  /** The value that the route's middleware or handler threw, or passed to `next`. */
  readonly thrown?: unknown;
  readonly renders?: readonly RenderCall[];
  /** The errors that the app's validators recorded, whether or not the handler checked them. */
  readonly validationErrors?: readonly ValidationError[];
}
