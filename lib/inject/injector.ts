import { AsyncResource } from 'node:async_hooks';
import { createServer, maxHeaderSize, validateHeaderName, validateHeaderValue } from 'node:http';
import type { IncomingMessage, RequestListener, Server, ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers';
import { types } from 'node:util';
import { getErrorCode, getErrorMessage } from '../errors';
import { METHODS_WITH_BODY } from '../http-methods';
import { INJECTION_CONTEXT } from '../injection-context';
import { MemorySocket } from './memory-socket';
import type { SocketPeer } from './memory-socket';
import { createMessageClasses } from './message-classes';
import { ResponseParser } from './response-parser';
import { InjectError } from './types';
import type { Exchange, InjectedRequest, InjectedResponse, Injector } from './types';

const METHOD_TOKEN = /^[A-Z-]+$/;
const ORIGIN_FORM = /^\/[!-~]*$/;
const FRAMING_HEADERS = new Set([
  'connection',
  'content-length',
  'expect',
  'transfer-encoding',
  'upgrade',
]);
// RFC 9110, 8.6: these methods send Content-Length even without a body.

// Created at module load, so it has no request's AsyncLocalStorage store. It only schedules tasks:
// app code that ran directly in it could set a store for all calls with `enterWith()`.
const rootContext = new AsyncResource('McpInject');

/**
 * Creates an {@link Injector} for `app`. Requests pass through a Node HTTP server that never
 * listens, so the app gets the same objects, limits and events as from the network.
 */
export function createInjector(app: RequestListener): Injector {
  const server = createServer(createMessageClasses(app), (req, res) => {
    const socket = req.socket as unknown as MemorySocket<MemoryExchange>;
    MemorySocket.getPeer(socket)?.runApp(app, req, res);
  });
  // A connection carries one request, so it needs no keep-alive timer.
  server.keepAliveTimeout = 0;
  // By default Node would send 400 or 431, which is indistinguishable from the app's response.
  server.on('clientError', (error, socket) => socket.destroy(error));
  return (request) => new MemoryExchange(server, request);
}

/** The client side of one request and its response. */
class MemoryExchange implements Exchange, SocketPeer {
  readonly #deferred = Promise.withResolvers<InjectedResponse>();
  readonly response = this.#deferred.promise;
  readonly #request: InjectedRequest;
  /** `undefined` once `response` is settled. */
  #parser: ResponseParser | undefined;
  #socket: MemorySocket | undefined;
  #hasReachedApp = false;

  constructor(server: Server, request: InjectedRequest) {
    this.#request = request;
    this.#parser = new ResponseParser(request.method, request.maxBytes, request);
    // Deferred, so that a chain of calls cannot starve timers and I/O.
    scheduleInRootContext(() => this.#sendRequest(server));
  }

  // An arrow function, so that it can be passed as a listener.
  readonly abort = (reason: unknown): void => {
    if (!this.#parser) return;
    this.#parser = undefined;
    this.#deferred.reject(reason);
    const socket = this.#socket;
    if (!socket) return;
    scheduleInRootContext(() => {
      socket.push(null);
      setImmediate(() => socket.destroy());
    });
  };

  /** Calls `onRequest` and then `app` with the server's `req` and `res` for this exchange. */
  runApp(app: RequestListener, req: IncomingMessage, res: ServerResponse): void {
    (req as { [INJECTION_CONTEXT]?: unknown })[INJECTION_CONTEXT] = this.#request.context;
    // Waits for `finish`, not for the byte count, in order to detect a wrong Content-Length.
    res.on('finish', () => this.handleEnd(true));
    try {
      this.#request.onRequest?.(req, res);
      if (!this.#parser) return;
      this.#hasReachedApp = true;
      const result: unknown = app(req, res);
      if (result && types.isPromise(result)) result.catch((error) => this.#handleError(error));
    } catch (error) {
      this.#handleError(error);
    }
  }

  handleData(bytes: Buffer): void {
    try {
      this.#parser?.write(bytes);
    } catch (error) {
      this.#handleError(error);
    }
  }

  handleEnd(isGraceful: boolean, cause?: unknown): void {
    if (!this.#parser) return;
    if (!this.#hasReachedApp) return this.#handleError(cause);
    try {
      this.#deferred.resolve(this.#parser.end(isGraceful));
    } catch (error) {
      return this.#handleError(cause ?? error);
    }
    this.#parser = undefined;
    // Deferred, since the app's `finish` and `close` listeners expect an open socket.
    setImmediate(() => MemorySocket.release(this.#socket!));
  }

  #sendRequest(server: Server): void {
    if (!this.#parser) return;
    try {
      const { body } = this.#request;
      const bodyBytes = typeof body === 'string' ? Buffer.from(body) : body;
      const head = serializeRequestHead(this.#request, bodyBytes);
      const socket = (this.#socket = new MemorySocket(this, this.#request));
      server.emit('connection', socket);
      socket.pushBytes(head);
      if (bodyBytes?.length) socket.pushBytes(bodyBytes);
    } catch (error) {
      this.#handleError(error);
    }
  }

  #handleError(cause: unknown): void {
    if (!this.#hasReachedApp) return this.abort(createInvalidRequestError(cause));
    if (cause instanceof InjectError) return this.abort(cause);
    // The message of `cause` comes from the app, and may contain sensitive data.
    const message = 'The app failed before it completed the response.';
    this.abort(new InjectError('INCOMPLETE_RESPONSE', message, { cause }));
  }
}

function scheduleInRootContext(task: () => void): void {
  rootContext.runInAsyncScope(setImmediate, undefined, task);
}

/** Serializes the request line and headers. Throws on a value that would change their structure. */
function serializeRequestHead(request: InjectedRequest, body: Buffer | undefined): Buffer {
  const { method, url, headers } = request;
  if (!METHOD_TOKEN.test(method)) throw new TypeError('The method must be an upper-case token.');
  if (!ORIGIN_FORM.test(url)) {
    throw new TypeError('The URL must start with "/" and be percent-encoded.');
  }
  if (!headers.host) throw new TypeError('The "host" header is missing.');

  let head = `${method} ${url} HTTP/1.1\r\n`;
  for (const name of Object.keys(headers)) {
    if (FRAMING_HEADERS.has(name.toLowerCase())) continue;
    const value = headers[name] as string;
    validateHeaderName(name);
    validateHeaderValue(name, value);
    head += `${name}: ${value}\r\n`;
  }
  if (body || METHODS_WITH_BODY.has(method)) head += `content-length: ${body?.length ?? 0}\r\n`;
  return Buffer.from(`${head}connection: keep-alive\r\n\r\n`, 'latin1');
}

function createInvalidRequestError(cause: unknown): InjectError {
  const isOverflow = getErrorCode(cause) === 'HPE_HEADER_OVERFLOW';
  const message = isOverflow
    ? `The URL and headers are longer than the ${maxHeaderSize} bytes that the server accepts.`
    : getErrorMessage(cause ?? 'The server does not support this type of request.');
  return new InjectError('INVALID_REQUEST', message, { cause });
}
