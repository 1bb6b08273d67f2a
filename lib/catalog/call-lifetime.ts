type AbortListener = (reason: unknown) => void;

/** The timeout and cancellation of one call, shared with the requests of its `call.request()`. */
export class CallLifetime {
  /** Writes that reached a route and did not get a 4xx. An error message mentions them. */
  writeCount = 0;
  /** Whether the call has returned, failed or been aborted. */
  hasEnded = false;
  /** Called once, when the call ends. */
  onEnd: (() => void) | undefined;
  readonly #listeners = new Set<AbortListener>();
  #aborted: { readonly reason: unknown } | undefined;
  #controller: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** Created on demand: few handlers read it, and an `AbortSignal` is expensive. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#aborted) this.#controller.abort(this.#aborted.reason);
    }
    return this.#controller.signal;
  }

  /** Calls `listener` on abort, or at once if that has happened. Returns a function that removes it. */
  onAbort(listener: AbortListener): () => void {
    if (this.#aborted) listener(this.#aborted.reason);
    else this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      // A request that the handler did not await stays under the timeout.
      if (this.hasEnded && this.#listeners.size === 0) clearTimeout(this.#timer);
    };
  }

  /** Ends the call with `reason`. Only the first abort counts. */
  abort(reason: unknown): void {
    if (this.#aborted) return;
    this.#aborted = { reason };
    this.#end();
    clearTimeout(this.#timer);
    for (const listener of this.#listeners) listener(reason);
    this.#listeners.clear();
    this.#controller?.abort(reason);
  }

  /** Throws the abort reason, if there is one. */
  throwIfAborted(): void {
    if (this.#aborted) throw this.#aborted.reason;
  }

  /** Settles as `work` does, unless the call is aborted or `timeoutMs` elapses first. */
  run(
    work: () => Promise<void>,
    timeoutMs: number,
    createTimeoutError: () => Error,
  ): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    this.#timer = setTimeout(() => this.abort(createTimeoutError()), timeoutMs);
    const removeListener = this.onAbort(reject);
    const end = (): void => {
      this.#end();
      removeListener();
    };
    work().then(
      () => (end(), resolve()),
      (error: unknown) => (end(), reject(error)),
    );
    return promise;
  }

  #end(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.onEnd?.();
  }
}
