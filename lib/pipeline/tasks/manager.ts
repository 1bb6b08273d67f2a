import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { DetailedTask } from '@modelcontextprotocol/server/ext/tasks';
import { isWrite } from '../../catalog';
import type { CallContext, Catalog, ToolFilter } from '../../catalog';
import { CallError } from '../../errors';
import type { Log } from '../../logger';
import { getCallerKey, getQuotaKey } from '../../principal';
import type { AuthContext } from '../../principal';
import { BUDGET_EXHAUSTED_MESSAGE } from '../../result';
import type { Store } from '../../store';
import { quoteText } from '../../text';
import type { ByteBudget, ReservationOwner } from '../byte-budget';
import { parseResponse } from '../input-requests';
import type { TaskChannel } from './channel';
import { TASK_TIMEOUT_MS } from './options';
import type { TaskOptions } from './options';
import { TaskRunner } from './runner';
import { TaskTable } from './table';
import type { TaskRecord } from './table';
import { getOpenRequests, toProtocolTask } from './view';

/** Who asks for a task, and the filters of the connection that it asks on. */
export interface TaskCaller {
  readonly auth: AuthContext;
  readonly filters: readonly ToolFilter[] | undefined;
  /** The response to its request, if that came over HTTP. */
  readonly res?: ServerResponse;
}

const TASK_ID = /^[\da-f-]{36}$/;

/** Starts the tasks of this process, and serves the requests for the tasks of any replica. */
export class TaskManager {
  readonly #catalog: Catalog;
  readonly #options: Required<TaskOptions>;
  readonly #table: TaskTable;
  readonly #byteBudget: ByteBudget;
  readonly #log: Log;
  readonly #runners = new Map<string, TaskRunner>();
  #isClosed = false;

  constructor(
    catalog: Catalog,
    options: Required<TaskOptions>,
    store: Store,
    byteBudget: ByteBudget,
    log: Log,
  ) {
    this.#catalog = catalog;
    this.#options = options;
    this.#table = new TaskTable(store);
    this.#byteBudget = byteBudget;
    this.#log = log;
  }

  /** Creates the task of a call and detaches `channel` from its request. Rejects beyond a limit. */
  async start(context: CallContext, channel: TaskChannel): Promise<void> {
    const record = this.#createRecord(context);
    const { taskId, toolName } = record;
    if (this.#isClosed || this.#runners.size >= this.#options.max) {
      const reason = this.#isClosed ? 'is shutting down' : 'is running too many tasks';
      throw new CallError('error', `The server ${reason}, so ${toolName} was not run. Try later.`);
    }
    const release = (): void => void this.#runners.delete(taskId);
    const runner = new TaskRunner(context, record, this.#table, this.#log, release);
    this.#runners.set(taskId, runner);
    await channel.detach(runner, this.#storeRecord(context, record));
  }

  /** Serves `tasks/get`. Resolves to `undefined` if the caller has no such task. */
  async get(taskId: string, caller: TaskCaller): Promise<DetailedTask | undefined> {
    const record = await this.#findRecord(taskId, caller);
    if (record?.status !== 'completed') return record && toProtocolTask(record);
    return toProtocolTask(record, await this.#readResult(record, caller));
  }

  /** Serves `tasks/update`, ignoring keys that are not open. Resolves to whether the task exists. */
  update(taskId: string, responses: Record<string, unknown>, caller: TaskCaller): Promise<boolean> {
    return this.#changeRecord(taskId, caller, (record) => {
      const inputResponses = { ...record.inputResponses };
      for (const [key, request] of Object.entries(getOpenRequests(record))) {
        if (!Object.hasOwn(responses, key)) continue;
        inputResponses[key] = parseResponse(request, responses[key]);
        if (inputResponses[key] !== undefined) continue;
        const message = `inputResponses[${quoteText(key)}] does not fit its ${request.method} request.`;
        throw new CallError('invalid', message);
      }
      return { inputResponses };
    });
  }

  /** Serves `tasks/cancel`. The runner ends the task, so a call that has completed stays a success. */
  cancel(taskId: string, caller: TaskCaller): Promise<boolean> {
    return this.#changeRecord(taskId, caller, () => ({ isCancelRequested: true }));
  }

  /** Refuses new tasks, and resolves once the running ones have ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const { graceMs } = this.#options;
    await Promise.all([...this.#runners.values()].map((runner) => runner.shutDown(graceMs)));
  }

  #createRecord({ auth, operation }: CallContext): TaskRecord {
    const { name, timeoutMs = TASK_TIMEOUT_MS } = operation.options;
    const now = Date.now();
    return {
      taskId: randomUUID(),
      callerKey: getCallerKey(auth),
      clientId: auth.principal.clientId,
      toolName: name,
      isReadOnly: !isWrite(operation),
      createdAt: now,
      updatedAt: now,
      ttlMs: Math.ceil(timeoutMs + this.#options.retentionMs),
      status: 'working',
      inputRequests: {},
      inputResponses: {},
    };
  }

  async #storeRecord({ auth, connection }: CallContext, record: TaskRecord): Promise<void> {
    const { maxPerCaller } = this.#options;
    if (await this.#table.create(record, getQuotaKey(auth, connection.ip), maxPerCaller)) return;
    throw new CallError(
      'rate_limited',
      `${record.toolName} was not run: you have reached the limit of ${maxPerCaller} running ` +
        'tasks. Wait for one to end, or cancel one.',
    );
  }

  /** A task is unknown to another caller or client, and to one who may not use its tool here and now. */
  async #findRecord(
    taskId: string,
    { auth, filters }: TaskCaller,
  ): Promise<TaskRecord | undefined> {
    if (!TASK_ID.test(taskId)) return undefined;
    await this.#runners.get(taskId)?.synchronize();
    const record = await this.#table.get(taskId);
    if (record?.callerKey !== getCallerKey(auth)) return undefined;
    if (record.clientId !== auth.principal.clientId) return undefined;
    const tool = this.#catalog.getSnapshot().narrow(filters).tools.get(record.toolName);
    const isAuthorized = tool && (await this.#catalog.authorizer.authorize(tool, auth.principal));
    return isAuthorized ? record : undefined;
  }

  /** Polls are not rate-limited, so only the byte budget bounds the copies of a result in memory. */
  async #readResult(
    { taskId, resultBytes = 0 }: TaskRecord,
    { auth, res }: TaskCaller,
  ): Promise<object | undefined> {
    const owner: ReservationOwner = { auth, connection: { res } };
    if (!this.#byteBudget.reserve(owner, resultBytes)) {
      throw new CallError('error', BUDGET_EXHAUSTED_MESSAGE);
    }
    try {
      owner.result = await this.#table.getResult(taskId);
      return owner.result;
    } finally {
      this.#byteBudget.releaseWhenSent(owner);
    }
  }

  async #changeRecord(
    taskId: string,
    caller: TaskCaller,
    change: (record: TaskRecord) => Partial<TaskRecord>,
  ): Promise<boolean> {
    if (!(await this.#findRecord(taskId, caller))) return false;
    await this.#table.update(taskId, change);
    await this.#runners.get(taskId)?.synchronize();
    return true;
  }
}
