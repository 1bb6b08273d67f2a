import type { ServerResponse } from 'node:http';
import type { ConnectionInfo } from '../catalog';
import { getCallerKey } from '../principal';
import type { AuthContext } from '../principal';

/** What a reservation belongs to: the context of a call, or a read of a task's result. */
export interface ReservationOwner {
  readonly auth: AuthContext;
  readonly connection: Pick<ConnectionInfo, 'res'>;
  result?: object;
}

/**
 * Responses up to this size are bounded by `maxConcurrentCalls` alone, so that ordinary calls never
 * fail. It is a power of two, as is the buffer of a response without a `Content-Length`.
 */
const MAX_UNCOUNTED_BYTES = 512 * 1024;
const MIN_BUDGET_BYTES = 32 * 1024 * 1024;
const MIN_LARGEST_RESPONSE_COUNT = 4;

/** Bounds the bytes of large responses and results that the calls of one endpoint hold in memory. */
export class ByteBudget {
  readonly #maxBytes: number;
  readonly #bytesByContext = new Map<ReservationOwner, number>();
  readonly #contextsByResponse = new WeakMap<ServerResponse, ReservationOwner[]>();
  #totalBytes = 0;

  constructor(maxResponseBytes: number) {
    this.#maxBytes = Math.max(MIN_BUDGET_BYTES, maxResponseBytes * MIN_LARGEST_RESPONSE_COUNT);
  }

  /** Sets the reservation of `context` to `byteCount`. Returns `false` if the budget has no room. */
  reserve(context: ReservationOwner, byteCount: number): boolean {
    this.release(context);
    if (byteCount <= MAX_UNCOUNTED_BYTES) return true;
    const totalBytes = this.#totalBytes + byteCount;
    const hasRoom =
      this.#totalBytes === 0 ||
      totalBytes <= this.#maxBytes ||
      // One caller who fills the budget, and does not read the results, must not block the others.
      (totalBytes <= this.#maxBytes * 1.5 && !this.#hasReservation(getCallerKey(context.auth)));
    if (!hasRoom) return false;
    this.#bytesByContext.set(context, byteCount);
    this.#totalBytes = totalBytes;
    return true;
  }

  /** Ends the reservation of `context`, if it has one. */
  release(context: ReservationOwner): void {
    if (this.#totalBytes === 0) return;
    this.#totalBytes -= this.#bytesByContext.get(context) ?? 0;
    this.#bytesByContext.delete(context);
  }

  /** Ends the reservation of a call that has ended, once its result has left the process. */
  releaseWhenSent(context: ReservationOwner): void {
    if (!this.#bytesByContext.has(context)) return;
    const { res } = context.connection;
    if (!res || res.destroyed || !context.result) return this.release(context);
    // One listener serves all the calls of a batch.
    const contexts = this.#contextsByResponse.getOrInsertComputed(res, () => {
      res.once('close', () => contexts.forEach((sent) => this.release(sent)));
      return [];
    });
    contexts.push(context);
  }

  #hasReservation(callerKey: string): boolean {
    return this.#bytesByContext.keys().some(({ auth }) => getCallerKey(auth) === callerKey);
  }
}
