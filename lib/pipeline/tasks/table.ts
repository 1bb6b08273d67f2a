import { setTimeout as sleep } from 'node:timers/promises';
import type { InputRequests } from '../../catalog';
import { RecordTable } from '../../store';
import type { Store } from '../../store';

/**
 * The stored state of one task. Any replica may set `isCancelRequested` and add `inputResponses`.
 * Only the task's runner changes the rest, unless its lease has expired.
 */
export interface TaskRecord {
  readonly taskId: string;
  /** The `getCallerKey()` of the caller that started it. */
  readonly callerKey: string;
  /** The OAuth client that started it, if its principal has one. */
  readonly clientId?: string;
  readonly toolName: string;
  readonly isReadOnly: boolean;
  readonly createdAt: number;
  readonly updatedAt: number;
  /** How long it is stored, from `createdAt`. */
  readonly ttlMs: number;
  readonly status: 'working' | 'completed' | 'failed' | 'cancelled';
  readonly statusMessage?: string;
  /** Whether the result of a completed task is a tool error. */
  readonly isError?: boolean;
  /** The size of that result, which a read reserves in the byte budget. */
  readonly resultBytes?: number;
  readonly isCancelRequested?: true;
  readonly inputRequests: InputRequests;
  readonly inputResponses: Readonly<Record<string, unknown>>;
}

/** The tasks that count against one caller's limit, some of which may have ended. */
type Quota = readonly { readonly taskId: string; readonly expiresAt: number }[];

/** A task whose runner has not renewed its lease for this long has lost its process. */
const LEASE_MS = 20_000;

/** An outage of the store expires every lease. A runner needs this long to reconnect and renew. */
const LEASE_RECHECK_MS = 3000;

const getExpiry = ({ createdAt, ttlMs }: TaskRecord): number => createdAt + ttlMs;

/** The milliseconds until `record` expires. */
export const getRemainingMs = (record: TaskRecord): number => getExpiry(record) - Date.now();

/** The tasks of all replicas, in the endpoint's store. */
export class TaskTable {
  readonly #records: RecordTable<TaskRecord>;
  // A namespace of their own, so that large results cannot evict records from the memory store.
  readonly #results: RecordTable<object>;
  // The store expires a lease by its own clock, so the clocks of the replicas need not agree.
  readonly #leases: RecordTable<true>;
  readonly #quotas: RecordTable<Quota>;

  constructor(store: Store) {
    this.#records = new RecordTable(store, 'task', 1);
    this.#results = new RecordTable(store, 'task-result', 1);
    this.#leases = new RecordTable(store, 'task-lease', 1);
    this.#quotas = new RecordTable(store, 'task-quota', 1);
  }

  /** Stores a new task. Resolves to `false` if `quotaKey` already has `maxCount` running tasks. */
  async create(record: TaskRecord, quotaKey: string, maxCount: number): Promise<boolean> {
    const { taskId } = record;
    const counted = (await this.#quotas.get(quotaKey)) ?? [];
    const records = await Promise.all(counted.map((entry) => this.get(entry.taskId)));
    const endedIds = new Set(
      counted.filter((_, index) => records[index]?.status !== 'working').map((it) => it.taskId),
    );
    if (counted.length - endedIds.size >= maxCount) return false;

    // The record comes first, since a quota entry without a record counts as ended.
    await this.renewLease(taskId);
    await this.#records.set(taskId, record, record.ttlMs);
    const quota = await this.#quotas.update(
      quotaKey,
      (current = []) => {
        const running = current.filter((entry) => !endedIds.has(entry.taskId));
        if (running.length >= maxCount) return undefined;
        return [...running, { taskId, expiresAt: getExpiry(record) }];
      },
      (entries) => Math.max(...entries.map(({ expiresAt }) => expiresAt)) - Date.now(),
    );
    if (quota?.some((entry) => entry.taskId === taskId)) return true;
    await this.#records.delete(taskId);
    return false;
  }

  /** Reads a task, and fails it first if its lease stays expired. Nothing runs it again. */
  async get(taskId: string): Promise<TaskRecord | undefined> {
    const record = await this.#records.get(taskId);
    if (record?.status !== 'working' || (await this.#leases.get(taskId))) return record;
    await sleep(LEASE_RECHECK_MS);
    if (await this.#leases.get(taskId)) return this.#records.get(taskId);
    const statusMessage =
      `The server that ran ${record.toolName} stopped responding, and the task is not run again.` +
      (record.isReadOnly ? '' : ' A write may have taken effect: check before trying again.');
    return this.update(taskId, () => ({
      status: 'failed',
      statusMessage,
      inputRequests: {},
      inputResponses: {},
    }));
  }

  /**
   * Atomically applies the members that `change` returns, unless the task has ended.
   *
   * @param fallback Takes the place of a record that the store has lost.
   */
  update(
    taskId: string,
    change: (record: TaskRecord) => Partial<TaskRecord>,
    fallback?: TaskRecord,
  ): Promise<TaskRecord | undefined> {
    return this.#records.update(
      taskId,
      (stored) => {
        const record = stored ?? fallback;
        if (record?.status !== 'working') return undefined;
        const changed = { ...record, ...change(record) };
        const isUnchanged = JSON.stringify(changed) === JSON.stringify(stored);
        return isUnchanged ? undefined : { ...changed, updatedAt: Date.now() };
      },
      getRemainingMs,
    );
  }

  renewLease(taskId: string): Promise<void> {
    return this.#leases.set(taskId, true, LEASE_MS);
  }

  getResult(taskId: string): Promise<object | undefined> {
    return this.#results.get(taskId);
  }

  setResult(record: TaskRecord, result: object): Promise<void> {
    return this.#results.set(record.taskId, result, getRemainingMs(record));
  }
}
