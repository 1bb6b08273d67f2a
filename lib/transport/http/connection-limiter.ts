import type { Closable, OpenConnections } from '../config';

/** A session or a subscription stream. */
export interface TrackedConnection extends Closable {
  /** The `getCallerKey()` of the caller that opened it. */
  readonly callerKey: string;
}

/**
 * Limits the number of sessions or streams. Beyond the limit it evicts the least recently used
 * connection of the caller with the most connections, so that one caller cannot starve the others.
 */
export class ConnectionLimiter {
  readonly #maxCount: number;
  readonly #openConnections: OpenConnections;
  /** Least recently used first. */
  readonly #connections = new Set<TrackedConnection>();

  /** @param openConnections Also receives each connection, so that a shutdown closes it. */
  constructor(maxCount: number, openConnections: OpenConnections) {
    this.#maxCount = maxCount;
    this.#openConnections = openConnections;
  }

  /** Tracks `connection`, and evicts one if the limit is exceeded. */
  add(connection: TrackedConnection): void {
    this.#openConnections.add(connection);
    this.#connections.add(connection);
    if (this.#connections.size > this.#maxCount) this.#evictConnection();
  }

  /** Marks `connection` as the most recently used. */
  touch(connection: TrackedConnection): void {
    if (this.#connections.delete(connection)) this.#connections.add(connection);
  }

  /** Stops tracking a connection that has closed. */
  delete(connection: TrackedConnection): void {
    this.#openConnections.delete(connection);
    this.#connections.delete(connection);
  }

  #evictConnection(): void {
    // Groups are ordered by their least recently used connection, so the first wins a tie.
    const [evicted] = Map.groupBy(this.#connections, ({ callerKey }) => callerKey)
      .values()
      .reduce((largest, group) => (group.length > largest.length ? group : largest));
    this.delete(evicted!);
    void evicted!.close();
  }
}
