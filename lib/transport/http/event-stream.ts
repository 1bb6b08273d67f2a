import type { ServerResponse } from 'node:http';
import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import type { AuthContext } from '../../principal';
import { MAX_TIMEOUT_MS } from '../../timeout';

const KEEP_ALIVE_INTERVAL_MS = 15_000;
const REVOCATION_POLL_INTERVAL_MS = 15_000;
const CLOSE_TIMEOUT_MS = 2000;
const MAX_BUFFERED_BYTES = 1024 * 1024;

/** A response of server-sent events. The constructor sends its headers. */
export class EventStream {
  readonly #res: ServerResponse;

  constructor(res: ServerResponse) {
    this.#res = res;
    res.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
    });
    res.flushHeaders();
    const timer = setInterval(() => this.write(': keepalive\n\n'), KEEP_ALIVE_INTERVAL_MS).unref();
    res.once('close', () => clearInterval(timer));
  }

  /** Whether the client reads so slowly that no more notifications should be buffered. */
  get isBufferFull(): boolean {
    return this.#res.writableLength > MAX_BUFFERED_BYTES;
  }

  /** Sends one message as an event. */
  send(message: JSONRPCMessage): void {
    this.write(`event: message\ndata: ${JSON.stringify(message)}\n\n`);
  }

  /** Writes events that are already encoded. */
  write(chunk: string | Uint8Array): void {
    if (!this.#res.writableEnded) this.#res.write(chunk);
  }

  /** Ends the stream once the client has read everything, however long that takes. */
  end(): void {
    this.#res.end();
  }

  /** Ends the stream, and destroys it after `CLOSE_TIMEOUT_MS` if the client has stopped reading. */
  close(): void {
    this.end();
    this.#setTimer(CLOSE_TIMEOUT_MS, () => this.destroy());
  }

  /** Calls `close` when the stream's credential expires or is revoked. */
  closeWithCredential(auth: AuthContext, close = (): unknown => this.close()): void {
    const { expiresAt, isRevoked } = auth;
    if (expiresAt !== undefined) {
      this.#setTimer(Math.min(expiresAt - Date.now(), MAX_TIMEOUT_MS), close);
    }
    if (!isRevoked || this.#res.destroyed) return;
    const checkRevocation = () => void isRevoked().then((revoked) => revoked && close());
    const timer = setInterval(checkRevocation, REVOCATION_POLL_INTERVAL_MS).unref();
    this.#res.once('close', () => clearInterval(timer));
  }

  /** Discards what is buffered and disconnects. The client reconnects and lists again. */
  destroy(): void {
    this.#res.destroy();
  }

  #setTimer(delayMs: number, callback: () => void): void {
    if (this.#res.destroyed) return;
    const timer = setTimeout(callback, delayMs).unref();
    this.#res.once('close', () => clearTimeout(timer));
  }
}
