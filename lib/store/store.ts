import { isRecord } from '../json';
import type { Rule } from '../options';
import { isThenable, withTimeout } from '../timeout';

/** A value, or a promise of it. */
export type Awaitable<Value> = Value | Promise<Value>;

/** A counter after {@link Store.increment}. */
export interface Counter {
  readonly count: number;
  /** The milliseconds until it expires. */
  readonly ttlMs: number;
}

/**
 * The state that replicas share: strings that expire. Each method is atomic, returns its result or a
 * promise of it, and fails if the store is down. A key is `<namespace>:<id>`, and `ttlMs` is a
 * positive integer. An expired key is absent.
 *
 * @example
 * mcpEndpoint({ store: createRedisStore(new Redis(process.env.REDIS_URL)) });
 */
export interface Store {
  get(key: string): Awaitable<string | undefined>;
  set(key: string, value: string, ttlMs: number): Awaitable<void>;
  /** Returns whether the key existed. Of concurrent calls, only one gets `true`. */
  delete(key: string): Awaitable<boolean>;
  /** Sets the key only if it holds `expected`, `undefined` meaning absent. Returns whether it did. */
  compareAndSet(
    key: string,
    expected: string | undefined,
    value: string,
    ttlMs: number,
  ): Awaitable<boolean>;
  /** Adds the integer `amount`. An absent key starts at 0 and gets `ttlMs`; others keep their expiry. */
  increment(key: string, amount: number, ttlMs: number): Awaitable<Counter>;
  /** Sends `message` to the current subscribers of `channel`, in every process. */
  publish?(channel: string, message: string): Awaitable<void>;
  /** Calls `listener` with each message of `channel`. Returns a function that unsubscribes. */
  subscribe?(channel: string, listener: (message: string) => void): () => void;
}

/** The timeout of one store operation. */
export const STORE_TIMEOUT_MS = 1000;

const REQUIRED_METHODS = ['get', 'set', 'delete', 'compareAndSet', 'increment'];

/** The rule for an option that takes a {@link Store}. */
export const STORE_RULE: Rule = {
  expected:
    'a store, such as createSqliteStore(path) or createRedisStore(client) of ' +
    '"express-mcp-endpoint/stores"',
  test: (value) =>
    isRecord(value) && REQUIRED_METHODS.every((method) => typeof value[method] === 'function'),
};

/** Gives a pending store operation a timeout, since a client may queue commands while it is offline. */
export function withStoreTimeout<Value>(result: Awaitable<Value>): Awaitable<Value> {
  return isThenable(result) ? withTimeout(result, STORE_TIMEOUT_MS, 'A store operation') : result;
}
