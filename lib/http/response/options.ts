import type { HookContext, ToolOptions } from '../../catalog';
import { isReadMethod } from '../../http-methods';
import { is } from '../../options';
import type { Rules } from '../../options';
import type { Log } from '../../logger';
import type { RouteAnswer } from '../../result';
import { isHeaderName } from '../../schema';

/** The options of a route tool or resource that control how its response is decoded. */
export interface ResponseOptions {
  /** Treats an HTML response as a success. Default: `false`. */
  html?: boolean;
  /** Returns whether a redirect to `location` is a success. May be async. */
  redirects?: (location: string, context: HookContext) => boolean | Promise<boolean>;
  /** Response headers to add to the result's notes. `Set-Cookie` is not allowed. */
  exposeHeaders?: readonly string[];
  /** Returns whether a 2xx response is a failure, in place of the default rule. May be async. */
  isError?: (response: RouteAnswer, context: HookContext) => boolean | Promise<boolean>;
  /** Maps a successful response to the value that replaces its body. May be async. */
  mapResponse?: (response: RouteAnswer, context: HookContext) => unknown;
}

/** The per-route parameters of `decodeResponse`. One object can be reused for every call. */
export interface ResponseDecodeOptions {
  readonly routeOptions: ResponseOptions & Pick<ToolOptions, 'annotations'>;
  /** Identifies the route in the log, such as `GET /posts/:id`. */
  readonly routeLabel: string;
  /** The request method, in upper case. */
  readonly method: string;
  /** The maximum size of the decompressed body. */
  readonly maxBytes: number;
  readonly log: Log;
}

const isExposableHeader = (name: unknown): boolean =>
  isHeaderName(name) && !/^set-cookie2?$/i.test(name);

/** The validation rules for {@link ResponseOptions}. */
export const RESPONSE_OPTION_RULES: Rules<ResponseOptions> = {
  html: is.boolean,
  redirects: is.function,
  exposeHeaders: {
    expected: 'an array of header names other than Set-Cookie, which is never exposed',
    test: (value) => Array.isArray(value) && value.every(isExposableHeader),
  },
  isError: is.function,
  mapResponse: is.function,
};

/** Whether the route may change data: by its `readOnlyHint` if it has one, or else by its method. */
export function isWriteRoute({ routeOptions, method }: ResponseDecodeOptions): boolean {
  return !(routeOptions.annotations?.readOnlyHint ?? isReadMethod(method));
}
