import { PassThrough } from 'node:stream';
import type { InputRequest, Progress, RequestId } from '@modelcontextprotocol/server';
import type { LocalEndpoint } from '../endpoint';
import { sdk } from '../lazy';
import type { Principal } from '../principal';
import type { InputHandler } from './input-requests';

/**
 * The second parameter of each method of the test client.
 *
 * @example
 * await client.callTool({ name: 'export_orders' }, { signal: AbortSignal.timeout(1000) });
 */
export interface RequestOptions {
  /** Cancels the request, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called for each `progress()` of the route or handler. */
  onprogress?: (progress: Progress) => void;
}

/** The `params` of a request, or its `result`. */
export type Payload = Record<string, unknown> & { _meta?: object };

interface ServerMessage {
  id?: RequestId;
  method?: string;
  params?: Progress & { progressToken?: RequestId };
  result?: Payload;
  error?: { code: number; message: string; data?: unknown };
}

interface RequestCallbacks extends Pick<RequestOptions, 'onprogress'> {
  resolve(result: Payload): void;
  reject(reason: unknown): void;
}

const CLOSED_MESSAGE = 'The test client is closed.';

/** The client side of an in-memory stdio connection. It has no handle that keeps a process alive. */
export class TestTransport {
  readonly #serverInput = new PassThrough();
  readonly #callbacksById = new Map<RequestId | undefined, RequestCallbacks>();
  readonly #handleInput: InputHandler;
  readonly #serverClosed: Promise<void>;
  #lastRequestId = 0;

  constructor(endpoint: LocalEndpoint, principal: Partial<Principal>, handleInput: InputHandler) {
    this.#handleInput = handleInput;
    const write = (line: string, onFlushed?: () => void): void => {
      if (line) this.#handleMessage(JSON.parse(line) as ServerMessage);
      onFlushed?.();
    };
    this.#serverClosed = endpoint.serveStreams(this.#serverInput, { write, on() {} }, principal);
    // The endpoint's own `close()` also ends the connection.
    void this.#serverClosed.then(() => this.close());
  }

  /** Sends a request and resolves to its result. An error response rejects with a `ProtocolError`. */
  async sendRequest(
    method: string,
    params: Payload = {},
    { signal, onprogress }: RequestOptions = {},
  ): Promise<Payload> {
    if (this.#serverInput.writableEnded) throw new Error(CLOSED_MESSAGE);
    signal?.throwIfAborted();
    const id = ++this.#lastRequestId;
    const { promise, resolve, reject } = Promise.withResolvers<Payload>();
    const onAbort = (): void => this.#cancelRequest(id, signal?.reason);
    signal?.addEventListener('abort', onAbort);
    this.#callbacksById.set(id, { resolve, reject, onprogress });
    try {
      const _meta = onprogress ? { ...params._meta, progressToken: id } : params._meta;
      this.sendMessage({ id, method, params: { ...params, _meta } });
      return await promise;
    } finally {
      this.#callbacksById.delete(id);
      signal?.removeEventListener('abort', onAbort);
    }
  }

  /** Sends any JSON-RPC message, unless the transport is closed. */
  sendMessage(message: object): void {
    if (this.#serverInput.writableEnded) return;
    this.#serverInput.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  /** Cancels the requests in progress, and resolves once the server has closed the connection. */
  close(): Promise<void> {
    this.#cancelAllRequests(new Error(CLOSED_MESSAGE));
    this.#serverInput.end();
    return this.#serverClosed;
  }

  #handleMessage({ id, method, params, result, error }: ServerMessage): void {
    if (result) {
      this.#callbacksById.get(id)?.resolve(result);
    } else if (error) {
      // As in the SDK's client, which gives the -32002 of a 2025 server the code of 2026.
      const reason = sdk().ProtocolError.fromError(error.code, error.message, error.data);
      this.#callbacksById.get(id)?.reject(reason);
    } else if (id !== undefined) {
      // A 2025 input request does not identify its call, so a failing handler cancels them all.
      this.#handleInput({ method, params } as InputRequest).then(
        (response) => this.sendMessage({ id, result: response }),
        (reason: unknown) => this.#cancelAllRequests(reason),
      );
    } else if (method === 'notifications/progress') {
      const { progressToken, ...progress } = params!;
      try {
        this.#callbacksById.get(progressToken)?.onprogress?.(progress);
      } catch (reason) {
        this.#cancelRequest(progressToken, reason);
      }
    }
  }

  #cancelRequest(requestId: RequestId | undefined, reason: unknown): void {
    this.#callbacksById.get(requestId)?.reject(reason);
    this.sendMessage({ method: 'notifications/cancelled', params: { requestId } });
  }

  #cancelAllRequests(reason: unknown): void {
    for (const id of this.#callbacksById.keys()) this.#cancelRequest(id, reason);
  }
}
