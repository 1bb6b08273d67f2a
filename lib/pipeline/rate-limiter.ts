import { isRecord } from '../json';
import type { Rule } from '../options';
import { STORE_TIMEOUT_MS, withStoreTimeout } from '../store';
import type { Counter, Store } from '../store';
import { isThenable, withTimeout } from '../timeout';

/** A fixed-window rate limit, counted in the endpoint's `store`. */
export interface RateWindow {
  /** Calls in one window. Default: 600. */
  limit?: number;
  /** Default: 60,000. */
  windowMs?: number;
}

/** The part of a `rate-limiter-flexible` limiter that is used. */
export interface Limiter {
  consume(key: string, points?: number): Promise<unknown>;
}

/**
 * Counts `callCount` calls for `key`. Returns 0 if they may run, or else the milliseconds to wait.
 * It rejects, within a second, if its store is down.
 */
export type RateLimiter = (key: string, callCount: number) => number | Promise<number>;

/** Validates the endpoint's `rateLimit` option, apart from the members of a {@link RateWindow}. */
export const RATE_LIMIT_RULE: Rule = {
  expected: '{ limit, windowMs }, false, or a rate-limiter-flexible limiter without "execEvenly"',
  test: (value) => value === false || (isRecord(value) && !delaysCalls(value)),
};

/** A limiter that delays calls cannot be told from one whose store is down. */
function delaysCalls({ execEvenly, _limiters: unionMembers }: Record<string, unknown>): boolean {
  return execEvenly === true || (Array.isArray(unionMembers) && unionMembers.some(delaysCalls));
}

/** Whether `value` is a `rate-limiter-flexible` limiter. */
export function isLimiter(value: unknown): value is Limiter {
  return isRecord(value) && typeof value.consume === 'function';
}

/** Creates the limiter for the endpoint's `rateLimit` option. */
export function createRateLimiter(option: RateWindow | Limiter | false, store: Store): RateLimiter {
  if (option === false) return () => 0;
  if (!isLimiter(option)) return createWindowLimiter(option, store);
  return (key, callCount) => consumePoints(option, key, callCount);
}

function createWindowLimiter(option: RateWindow, store: Store): RateLimiter {
  const { limit = 600 } = option;
  const windowMs = Math.ceil(option.windowMs ?? 60_000);

  function getWaitMs(key: string, callCount: number, { count, ttlMs }: Counter): number {
    if (count <= limit) return 0;
    // A refused batch is subtracted from the count, unless the next window could be affected.
    if (count - callCount < limit && ttlMs > STORE_TIMEOUT_MS) {
      Promise.try(() => store.increment(key, -callCount, 1)).catch(() => {});
    }
    return Math.max(ttlMs, 1);
  }

  return (callerKey, callCount) => {
    const key = `rate:v1:${callerKey}`;
    try {
      const counter = withStoreTimeout(store.increment(key, callCount, windowMs));
      if (!isThenable(counter)) return getWaitMs(key, callCount, counter);
      return counter.then((resolved) => getWaitMs(key, callCount, resolved));
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

async function consumePoints(limiter: Limiter, key: string, points: number): Promise<number> {
  try {
    await withTimeout(limiter.consume(key, points), STORE_TIMEOUT_MS, 'consume()');
    return 0;
  } catch (reason) {
    // Over the limit, a limiter rejects with its count, and a union with the counts of its members.
    const counts = isRecord(reason) && !isCount(reason) ? Object.values(reason) : [reason];
    if (counts.length === 0 || !counts.every(isCount)) throw reason;
    return Math.max(1, ...counts.map(({ msBeforeNext }) => msBeforeNext));
  }
}

function isCount(value: unknown): value is { msBeforeNext: number } {
  return isRecord(value) && typeof value.msBeforeNext === 'number';
}
