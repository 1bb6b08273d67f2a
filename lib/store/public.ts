// The entry point "express-mcp-endpoint/stores".
export { createMemoryStore } from './memory';
export { createRedisStore } from './redis';
export type { RedisClient, RedisStoreOptions } from './redis';
export { createSqliteStore } from './sqlite';
export type { SqliteStore } from './sqlite';
export type { Counter, Store } from './store';
