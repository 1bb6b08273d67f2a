import type { AddressInfo } from 'node:net';
import { Duplex } from 'node:stream';
// A test's fake timers replace the globals, and must not affect this socket.
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { INJECTION_CONTEXT } from '../injection-context';
import { MAX_TIMEOUT_MS } from '../timeout';
import type { InjectedRequest } from './types';

/** The client side of a {@link MemorySocket}. */
export interface SocketPeer {
  /** Receives bytes that the server wrote. */
  handleData(bytes: Buffer): void;
  /** Called after the last write. `isGraceful` is false if the socket was destroyed. */
  handleEnd(isGraceful: boolean, cause?: unknown): void;
}

type Callback = (error?: Error | null) => void;

const STREAM_OPTIONS = { decodeStrings: false };
// Emulates a kernel's send buffer: when it is full, the writer yields to the event loop.
const SEND_BUFFER_BYTES = 64 * 1024;
// Counted for each write, so that a stream of small or empty writes also yields.
const WRITE_OVERHEAD_BYTES = 256;

/** The server side of an in-memory connection, with the members of `net.Socket` that apps use. */
export class MemorySocket<Peer extends SocketPeer = SocketPeer> extends Duplex {
  [INJECTION_CONTEXT]: unknown;
  readonly remoteAddress: string | undefined;
  readonly remotePort = 0;
  readonly localAddress = '127.0.0.1';
  readonly localPort: number;
  readonly encrypted: true | undefined;
  bytesRead = 0;
  bytesWritten = 0;
  timeout: number | undefined;
  #peer: Peer | undefined;
  #availableBytes = SEND_BUFFER_BYTES;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(peer: Peer, request: InjectedRequest) {
    super(STREAM_OPTIONS);
    this.#peer = peer;
    this[INJECTION_CONTEXT] = request.context;
    this.remoteAddress = request.remoteAddress;
    this.localPort = request.encrypted ? 443 : 80;
    this.encrypted = request.encrypted || undefined;
  }

  /** Static, so that the app cannot read the peer as a property of `req.socket`. */
  static getPeer<Peer extends SocketPeer>(socket: MemorySocket<Peer>): Peer | undefined {
    return socket.#peer;
  }

  /**
   * Destroys the socket of a completed exchange, and drops its references to the call. V8 promotes a
   * server's socket to the old generation, and with it everything that the socket can reach.
   */
  static release(socket: MemorySocket): void {
    socket.destroy();
    socket.#peer = undefined;
    socket[INJECTION_CONTEXT] = null;
  }

  get remoteFamily(): string | undefined {
    return this.remoteAddress && (this.remoteAddress.includes(':') ? 'IPv6' : 'IPv4');
  }

  address(): AddressInfo {
    return { address: this.localAddress, family: 'IPv4', port: this.localPort };
  }

  /** Matches a TLS socket whose peer sent no certificate. */
  getPeerCertificate(): object {
    return {};
  }

  setTimeout(timeoutMs: number, listener?: () => void): this {
    if (this.destroyed) return this;
    this.timeout = timeoutMs;
    clearTimeout(this.#idleTimer);
    this.#idleTimer =
      timeoutMs > 0
        ? setTimeout(() => this.emit('timeout'), Math.min(timeoutMs, MAX_TIMEOUT_MS))
        : undefined;
    if (listener) this[timeoutMs > 0 ? 'once' : 'off']('timeout', listener);
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  destroySoon(): void {
    this.end(() => this.destroy());
  }

  resetAndDestroy(): this {
    return this.destroy();
  }

  /** Makes the client's `bytes` readable by the server. */
  pushBytes(bytes: Buffer): void {
    this.bytesRead += bytes.length;
    this.push(bytes);
  }

  override _read(): void {}

  override _writev(
    writes: { chunk: Buffer | string; encoding: BufferEncoding }[],
    callback: Callback,
  ): void {
    this.#idleTimer?.refresh();
    for (const { chunk, encoding } of writes) {
      this.#availableBytes -= WRITE_OVERHEAD_BYTES + chunk.length;
      if (chunk.length === 0) continue;
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk;
      this.bytesWritten += bytes.length;
      this.#peer?.handleData(bytes);
    }
    if (this.#availableBytes > 0) return callback();
    this.#availableBytes = SEND_BUFFER_BYTES;
    setImmediate(callback);
  }

  override _final(callback: Callback): void {
    this.#peer?.handleEnd(true);
    callback();
  }

  override _destroy(error: Error | null, callback: Callback): void {
    clearTimeout(this.#idleTimer);
    this.#peer?.handleEnd(false, error ?? undefined);
    callback(error);
  }
}
