/** The longest delay of a timer. Node fires one at once if its delay does not fit in 32 bits. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** The rejection of {@link withTimeout}. */
export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';
}

/**
 * Settles as `work` does, or rejects with a {@link TimeoutError} after `timeoutMs`.
 *
 * @param subject Starts the error message, such as `register() of provider "shop"`.
 */
export function withTimeout<Value>(
  work: Value | PromiseLike<Value>,
  timeoutMs: number,
  subject: string,
): Promise<Value> {
  const { promise, resolve, reject } = Promise.withResolvers<Value>();
  const timer = setTimeout(() => {
    reject(new TimeoutError(`${subject} timed out after ${timeoutMs} ms.`));
  }, timeoutMs);
  void Promise.resolve(work)
    .then(resolve, reject)
    .then(() => clearTimeout(timer));
  return promise;
}

/** Whether `value` is a promise, of any realm or library. */
export function isThenable<Value>(value: Value | PromiseLike<Value>): value is PromiseLike<Value> {
  return typeof (value as { then?: unknown } | undefined)?.then === 'function';
}
