import type { LRUCache } from 'lru-cache';

/** Defers `create` to the first call and memoizes its value. Heavy modules are loaded this way. */
export function lazy<Value>(create: () => Value): () => Value {
  let memo: { value: Value } | undefined;
  return () => (memo ??= { value: create() }).value;
}

/** The SDK takes longer to load than the rest of the library, so it waits for the first request. */
export const sdk = lazy(
  () => require('@modelcontextprotocol/server') as typeof import('@modelcontextprotocol/server'),
);

/** Loads the `LRUCache` class on first use. */
export const loadLruCache = lazy(
  () => (require('lru-cache') as typeof import('lru-cache')).LRUCache,
);

/** Creates, on first use, a map that evicts its least recently used key beyond `maxEntries`. */
export function lazyLruCache<Value extends {}>(maxEntries: number): () => LRUCache<string, Value> {
  return lazy(() => {
    // With `max` in place of `maxSize`, the cache would preallocate every entry.
    return new (loadLruCache())<string, Value>({ maxSize: maxEntries, sizeCalculation: () => 1 });
  });
}
