import type { IncomingMessage } from 'node:http';
import type { PathPattern, PatternParameter } from './path-pattern';

/** Parses a query string or a URL-encoded form. */
export type QueryParser = (text: string) => unknown;

/** The decoded value of each path parameter that has one. */
export type PathValues = ReadonlyMap<PatternParameter, string>;

/** A body parser that runs before a route's handler. */
export interface BodyParser {
  /** A media type that it accepts; `undefined` if it accepts none of the common ones. */
  readonly mediaType: string | undefined;
}

/** The body parsers of a route, by the format that they read. */
export interface BodyParsers {
  readonly json?: BodyParser;
  readonly form?: BodyParser & {
    /** Whether it parses `a[b]=1` as a nested object. */
    isExtended(): Promise<boolean>;
  };
  readonly multipart?: BodyParser;
  readonly text?: BodyParser;
  readonly raw?: BodyParser;
}

/** One method and path of a server, and how that server parses a request for it. */
export interface HttpRoute {
  /** For messages: `GET /posts/:id`. */
  readonly label: string;
  /** Upper case. */
  readonly method: string;
  readonly pattern: PathPattern;
  readonly parameters: readonly PatternParameter[];
  /** Returns the function that produces the route's parsed query. */
  getQueryParser(): QueryParser;
  getBodyParsers(): BodyParsers;
  /** Whether `path` matches the route, and the server extracts exactly `values` from it. */
  matchesPath(path: string, values: PathValues): boolean;
  /** Whether another route would handle a request for `path` first. */
  isShadowed(path: string): boolean;
}

/** The values of one call, grouped by their location in the request. */
export interface RequestParts {
  readonly params: Readonly<Record<string, unknown>>;
  readonly query: Readonly<Record<string, unknown>>;
  /** The header arguments, if there are any. */
  readonly headers?: Readonly<Record<string, unknown>>;
  /** `undefined` for a request without a body. */
  readonly body: unknown;
  /** Defined, even if empty, for a route that accepts uploads. */
  readonly files: Readonly<Record<string, unknown>> | undefined;
  /** Field names such as `page[size]` that the route's schema declares. */
  readonly bracketedNames: readonly string[];
}

/** Detects a lost or altered body, where that is observable only during the request. */
export interface BodyAssertion {
  /** When to evaluate it: before the first parser or the handler, or when a success is sent. */
  readonly checkpoint: 'first-parser' | 'handler' | 'response';
  readonly hasFailed: (req: IncomingMessage) => boolean;
  /** The error message, without a final period. */
  readonly message: string;
  /** The fix, for the log. */
  readonly advice: string;
}

/** A serialized request body. */
export interface EncodedBody {
  readonly contentType: string;
  readonly content: string | Buffer;
  readonly assertion?: BodyAssertion;
  /** The form fields that are one-item arrays, which a flat parser reads as strings. */
  readonly singleItemArrays?: readonly string[];
}

/** A percent-encoded path, and the values that the route must extract from it. */
export interface EncodedPath {
  readonly path: string;
  readonly pathValues: PathValues;
}

/** A request that is ready to send. */
export interface EncodedRequest extends EncodedPath {
  /** The path and the query string. */
  readonly url: string;
  /** The query fields that are one-item arrays, which a flat parser reads as strings. */
  readonly singleItemArrays: readonly string[] | undefined;
  /** The header arguments, by lower-case name. */
  readonly argumentHeaders: Readonly<Record<string, string>> | undefined;
  /** The tool's `headers` option, by lower-case name. */
  readonly constantHeaders: Readonly<Record<string, string>> | undefined;
  readonly body: EncodedBody | undefined;
}
