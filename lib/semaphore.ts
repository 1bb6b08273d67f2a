/** Limits how many tasks run at one time. Waiting tasks start in the order in which they arrived. */
export class Semaphore {
  #availableCount: number;
  readonly #waiters = new Set<() => void>();

  constructor(permitCount: number) {
    this.#availableCount = permitCount;
  }

  /**
   * Takes a permit. `pending` is `undefined` if one is available now. `release` must be called once:
   * it returns the permit or, before `pending` has resolved, leaves the queue.
   */
  acquire(): { readonly pending?: Promise<void>; readonly release: () => void } {
    if (this.#availableCount > 0) {
      this.#availableCount--;
      return { release: this.#returnPermit };
    }
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#waiters.add(resolve);
    const release = (): void => {
      if (!this.#waiters.delete(resolve)) this.#returnPermit();
    };
    return { pending: promise, release };
  }

  readonly #returnPermit = (): void => {
    const [resolve] = this.#waiters;
    if (resolve) {
      this.#waiters.delete(resolve);
      resolve();
    } else {
      this.#availableCount++;
    }
  };
}
