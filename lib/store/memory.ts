import type { LRUCache } from 'lru-cache';
import { loadLruCache } from '../lazy';
import type { Store } from './store';

interface Entry {
  value: string;
  readonly expiresAt: number;
}

const MAX_NAMESPACE_LENGTH = 32_000_000;
const MAX_NAMESPACE_ENTRIES = 20_000;
const MIN_ENTRY_LENGTH = MAX_NAMESPACE_LENGTH / MAX_NAMESPACE_ENTRIES;
const SWEEP_INTERVAL_MS = 60_000;

function createNamespace(): LRUCache<string, Entry> {
  // With `max` in place of `maxSize`, the cache would preallocate every entry.
  return new (loadLruCache())<string, Entry>({
    maxSize: MAX_NAMESPACE_LENGTH,
    sizeCalculation: ({ value }, key) => Math.max(key.length + value.length, MIN_ENTRY_LENGTH),
  });
}

/**
 * Creates a synchronous store for one process. Each namespace holds 20,000 keys or 32 million
 * characters, and then evicts its own least recently used key, never that of another namespace.
 *
 * @example
 * const store = createMemoryStore();
 */
export function createMemoryStore(): Store {
  const namespaces = new Map<string, LRUCache<string, Entry>>();
  let nextSweepAt = 0;

  function getNamespace(key: string): LRUCache<string, Entry> {
    return namespaces.getOrInsertComputed(key.slice(0, key.indexOf(':') + 1), createNamespace);
  }

  function readEntry(key: string, now = Date.now()): Entry | undefined {
    const entry = getNamespace(key).get(key);
    return entry && entry.expiresAt > now ? entry : undefined;
  }

  function writeEntry(key: string, value: string, ttlMs: number): void {
    if (key.length + value.length > MAX_NAMESPACE_LENGTH) {
      throw new RangeError(`The memory store cannot hold a value of ${value.length} characters.`);
    }
    const now = Date.now();
    if (now >= nextSweepAt) removeExpiredEntries(now);
    getNamespace(key).set(key, { value, expiresAt: now + ttlMs });
  }

  function removeExpiredEntries(now: number): void {
    nextSweepAt = now + SWEEP_INTERVAL_MS;
    for (const namespace of namespaces.values()) {
      const expired = [...namespace.entries()].filter(([, entry]) => entry.expiresAt <= now);
      for (const [key] of expired) namespace.delete(key);
    }
  }

  return {
    get: (key) => readEntry(key)?.value,
    set: writeEntry,
    delete: (key) => readEntry(key) !== undefined && getNamespace(key).delete(key),
    compareAndSet(key, expected, value, ttlMs) {
      if (readEntry(key)?.value !== expected) return false;
      writeEntry(key, value, ttlMs);
      return true;
    },
    increment(key, amount, ttlMs) {
      const now = Date.now();
      const entry = readEntry(key, now);
      if (!entry) {
        writeEntry(key, String(amount), ttlMs);
        return { count: amount, ttlMs };
      }
      const count = Number(entry.value) + amount;
      entry.value = String(count);
      return { count, ttlMs: entry.expiresAt - now };
    },
  };
}
