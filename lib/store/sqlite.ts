import { writeFileSync } from 'node:fs';
import type { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorCode, getErrorMessage, SetupError } from '../errors';
import { lazy } from '../lazy';
import { checkOptions, is, required } from '../options';
import { STORE_TIMEOUT_MS } from './store';
import type { Awaitable, Store } from './store';

/** A {@link Store} in a SQLite file. */
export interface SqliteStore extends Store {
  /** Closes the file. Later operations fail. */
  close(): void;
}

type Statements = ReturnType<typeof prepareStatements>;

const SQLITE_BUSY = 5;
const RETRY_INTERVAL_MS = 2;
const SWEEP_INTERVAL_MS = 60_000;
const SWEEP_ROW_COUNT = 500;

// The format version is in the table's name, since the file may also be the app's own database.
const SCHEMA = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  CREATE TABLE IF NOT EXISTS mcp_store_v1 (
    key TEXT PRIMARY KEY, value TEXT NOT NULL, expires_at INTEGER NOT NULL
  );
  CREATE INDEX IF NOT EXISTS mcp_store_v1_expires_at ON mcp_store_v1 (expires_at);`;

const UPSERT = `INSERT INTO mcp_store_v1 VALUES ($key, $value, $now + $ttlMs) ON CONFLICT DO UPDATE`;
const REPLACEMENT = 'SET value = $value, expires_at = $now + $ttlMs';
const IS_CURRENT = 'key = $key AND expires_at > $now';

// Each operation is one statement, and so is atomic across processes.
function prepareStatements(database: DatabaseSync) {
  database.exec(SCHEMA);
  return {
    get: database.prepare(`SELECT value FROM mcp_store_v1 WHERE ${IS_CURRENT}`),
    set: database.prepare(`${UPSERT} ${REPLACEMENT}`),
    add: database.prepare(`${UPSERT} ${REPLACEMENT} WHERE expires_at <= $now`),
    replace: database.prepare(
      `UPDATE mcp_store_v1 ${REPLACEMENT} WHERE ${IS_CURRENT} AND value = $expected`,
    ),
    delete: database.prepare(`DELETE FROM mcp_store_v1 WHERE ${IS_CURRENT}`),
    increment: database.prepare(`${UPSERT} SET
      value = iif(expires_at > $now, value + $value, $value),
      expires_at = iif(expires_at > $now, expires_at, $now + $ttlMs)
      RETURNING value, expires_at - $now AS ttlMs`),
    sweep: database.prepare(`DELETE FROM mcp_store_v1 WHERE rowid IN
      (SELECT rowid FROM mcp_store_v1 WHERE expires_at <= $now LIMIT ${SWEEP_ROW_COUNT})`),
  };
}

function isBusy(error: unknown): boolean {
  // The low byte of an extended result code is its primary code.
  return (((error as { errcode?: number }).errcode ?? 0) & 0xff) === SQLITE_BUSY;
}

/** SQLite's own busy timeout would block the event loop while another process holds the lock. */
function retryWhileBusy<Value>(
  operation: () => Value,
  deadline = performance.now() + STORE_TIMEOUT_MS,
): Awaitable<Value> {
  try {
    return operation();
  } catch (error) {
    if (!isBusy(error) || performance.now() >= deadline) throw error;
    return sleep(RETRY_INTERVAL_MS).then(() => retryWhileBusy(operation, deadline));
  }
}

function openDatabase(path: string): DatabaseSync {
  try {
    // The file holds the results of tasks, so only its owner may read it.
    if (path !== ':memory:') writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  }
  return new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path);
}

function connect(path: string): { database: DatabaseSync; getStatements: () => Statements } {
  try {
    const database = openDatabase(path);
    const getStatements = lazy(() => prepareStatements(database));
    // If another process holds the lock now, the first operation creates the table.
    Promise.resolve(retryWhileBusy(getStatements)).catch(() => {});
    return { database, getStatements };
  } catch (cause) {
    const message = `createSqliteStore() cannot open "${path}": ${getErrorMessage(cause)}`;
    throw new SetupError('MCP_BAD_OPTION', message, { cause });
  }
}

/**
 * Creates a store in the SQLite file at `path`, which the processes of one machine can share. The
 * file is created if it is missing. It does not carry change notifications.
 *
 * @example
 * mcpEndpoint({ store: createSqliteStore('mcp.sqlite') });
 */
export function createSqliteStore(path: string): SqliteStore {
  checkOptions('createSqliteStore()', { path }, { path: required(is.text) });
  const { database, getStatements } = connect(path);
  let nextSweepAt = 0;

  function read<Value>(query: (statements: Statements, now: number) => Value): Awaitable<Value> {
    return retryWhileBusy(() => query(getStatements(), Date.now()));
  }

  function write<Value>(query: (statements: Statements, now: number) => Value): Awaitable<Value> {
    return read((statements, now) => {
      // After a full batch, the next write continues the sweep.
      if (now >= nextSweepAt && statements.sweep.run({ now }).changes < SWEEP_ROW_COUNT) {
        nextSweepAt = now + SWEEP_INTERVAL_MS;
      }
      return query(statements, now);
    });
  }

  return {
    get: (key) => read(({ get }, now) => get.get({ key, now })?.value as string | undefined),
    set: (key, value, ttlMs) => write(({ set }, now) => void set.run({ key, value, ttlMs, now })),
    delete: (key) => write((statements, now) => statements.delete.run({ key, now }).changes > 0),
    compareAndSet: (key, expected, value, ttlMs) =>
      write(({ add, replace }, now) => {
        const row = { key, value, ttlMs, now };
        const result = expected === undefined ? add.run(row) : replace.run({ ...row, expected });
        return result.changes > 0;
      }),
    increment: (key, amount, ttlMs) =>
      write(({ increment }, now) => {
        // all() steps to the end of the statement, so that a failed commit throws.
        const [row] = increment.all({ key, value: String(amount), ttlMs, now });
        return { count: Number(row!.value), ttlMs: Number(row!.ttlMs) };
      }),
    close: () => database.close(),
  };
}
