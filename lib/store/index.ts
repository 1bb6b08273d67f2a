export { createMemoryStore } from './memory';
export { RecordTable } from './record-table';
export { STORE_RULE, STORE_TIMEOUT_MS, withStoreTimeout } from './store';
export type { Awaitable, Counter, Store } from './store';
