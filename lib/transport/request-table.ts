import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import type { Pipeline } from '../pipeline';
import type { PendingRequest } from './pending-request';

/** One id in a {@link PendingRequests} table. */
export interface RequestEntry<Writer> {
  readonly id: RequestId;
  /** `undefined` while the request is being authorized. */
  pending: PendingRequest | undefined;
  /** Where the response goes, if the connection has more than one output. */
  readonly writer: Writer;
}

/**
 * The requests of one connection or HTTP exchange that have no response yet, by id. A request that
 * leaves the table is audited, unless the pipeline has already audited it.
 */
export class PendingRequests<Writer = void> {
  readonly #pipeline: Pipeline;
  readonly #entries = new Map<RequestId | undefined, RequestEntry<Writer>>();
  #empty: PromiseWithResolvers<void> | undefined;

  constructor(pipeline: Pipeline) {
    this.#pipeline = pipeline;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** Whether two of `requests` share an id, or one has an id that is in the table. */
  hasDuplicateId(requests: readonly JSONRPCRequest[]): boolean {
    return requests.some(
      ({ id }, index) =>
        this.#entries.has(id) || requests.findIndex((other) => other.id === id) < index,
    );
  }

  /** The authorized request with this id. */
  get(id: RequestId | undefined): PendingRequest | undefined {
    return this.#entries.get(id)?.pending;
  }

  /** The writer that was added with this id. */
  getWriter(id: RequestId): Writer | undefined {
    return this.#entries.get(id)?.writer;
  }

  /** Adds an authorized request. */
  add(pending: PendingRequest, writer: Writer): void {
    const { id } = pending.request;
    this.#entries.set(id, { id, pending, writer });
  }

  /** Adds a request before it is authorized, so that it can be cancelled and its id is in use. */
  reserve(id: RequestId, writer: Writer): RequestEntry<Writer> {
    const entry = { id, pending: undefined, writer };
    this.#entries.set(id, entry);
    return entry;
  }

  /** Completes a reservation. If it was settled meanwhile, audits `pending` and returns `false`. */
  fulfill(reservation: RequestEntry<Writer>, pending: PendingRequest): boolean {
    const isActive = this.#entries.get(reservation.id) === reservation;
    if (isActive) reservation.pending = pending;
    else this.#pipeline.flushAuditEvents(pending.contexts);
    return isActive;
  }

  /** Settles a reservation, unless it was cancelled: its id may belong to another request by now. */
  release(reservation: RequestEntry<Writer>): void {
    if (this.#entries.get(reservation.id) === reservation) this.settle(reservation.id);
  }

  /** Removes a request that has a response or was cancelled, and returns its entry. */
  settle(id: RequestId | undefined): RequestEntry<Writer> | undefined {
    const entry = this.#entries.get(id);
    if (!entry) return undefined;
    this.#entries.delete(id);
    if (entry.pending) this.#pipeline.flushAuditEvents(entry.pending.contexts);
    if (this.#entries.size === 0) {
      this.#empty?.resolve();
      this.#empty = undefined;
    }
    return entry;
  }

  /** Settles every request, and returns their entries. */
  settleAll(): RequestEntry<Writer>[] {
    return [...this.#entries.keys()].flatMap((id) => this.settle(id) ?? []);
  }

  /** Resolves when the table is empty. */
  async waitUntilEmpty(): Promise<void> {
    if (this.size > 0) await (this.#empty ??= Promise.withResolvers()).promise;
  }
}
