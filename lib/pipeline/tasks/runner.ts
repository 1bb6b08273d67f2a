import type { InputRequest } from '@modelcontextprotocol/server';
import type { CallContext, InputRequests } from '../../catalog';
import { CallError, isToolError } from '../../errors';
import type { Log } from '../../logger';
import { measureOutput } from '../../result';
import { withTimeout } from '../../timeout';
import { getRemainingMs } from './table';
import type { TaskRecord, TaskTable } from './table';

interface Question {
  readonly request: InputRequest;
  readonly response: PromiseWithResolvers<unknown>;
  readonly removeAbortListener: () => void;
}

/** The members of a record that end a task, and its result. */
interface TaskOutcome extends Pick<
  TaskRecord,
  'status' | 'statusMessage' | 'isError' | 'resultBytes'
> {
  readonly result?: object;
}

const SYNC_INTERVAL_MS = 1000;

/** How long a store that is up may refuse a result, before the task completes without it. */
const RESULT_RETRY_MS = 10_000;

/**
 * Keeps a call that runs in this process and its task record consistent: it renews the lease, stores
 * the status and the outcome, and applies the cancellation and the responses that any replica stored.
 */
export class TaskRunner {
  /** Stored by the next synchronization. */
  statusMessage: string | undefined;

  readonly #context: CallContext;
  readonly #table: TaskTable;
  readonly #log: Log;
  readonly #onRelease: () => void;
  readonly #questions = new Map<string, Question>();
  readonly #callEnded = Promise.withResolvers<void>();
  readonly #released = Promise.withResolvers<void>();
  #record: TaskRecord;
  #questionCount = 0;
  #outcome: TaskOutcome | undefined;
  #isShutDown = false;
  /** Set while the record exists and this runner maintains it. */
  #timer: NodeJS.Timeout | undefined;
  #lastSync: Promise<unknown> = Promise.resolve();
  #queuedSync: Promise<void> | undefined;
  #isFailureLogged = false;
  /** Set when the store first refuses the result. */
  #resultDeadline: number | undefined;

  /** @param onRelease Called once the runner has nothing more to store. */
  constructor(
    context: CallContext,
    record: TaskRecord,
    table: TaskTable,
    log: Log,
    onRelease: () => void,
  ) {
    this.#context = context;
    this.#record = record;
    this.#table = table;
    this.#log = log;
    this.#onRelease = onRelease;
  }

  get record(): TaskRecord {
    return this.#record;
  }

  /** Starts to synchronize once `creation` has stored the record. Settles as `creation` does. */
  start(creation: Promise<void>): Promise<void> {
    this.#lastSync = creation.then(
      // The call's own timeout keeps the process alive while it runs.
      () => (this.#timer = setInterval(() => void this.synchronize(), SYNC_INTERVAL_MS).unref()),
      () => this.#release(),
    );
    return creation;
  }

  /** Publishes `request`, and resolves to the client's response. Rejects if the call is aborted. */
  async requestInput(key: string, request: InputRequests[string]): Promise<unknown> {
    const response = Promise.withResolvers<unknown>();
    const removeAbortListener = this.#context.lifetime.onAbort(response.reject);
    // The protocol does not allow a task to use a key twice.
    const uniqueKey = `${key}.${++this.#questionCount}`;
    this.#questions.set(uniqueKey, { request, response, removeAbortListener });
    void this.synchronize();
    return response.promise.finally(removeAbortListener);
  }

  /** Stores the outcome of the call, which has ended. It retries until the record would expire. */
  finish(): void {
    this.#outcome = this.#getOutcome();
    // A listener would keep the call's timeout, and so the process, running.
    for (const question of this.#questions.values()) question.removeAbortListener();
    this.#questions.clear();
    this.#isFailureLogged = false;
    this.#callEnded.resolve();
    void this.synchronize();
  }

  /** Exchanges state with the store, after any exchange in progress. Never rejects. */
  synchronize(): Promise<void> {
    this.#queuedSync ??= this.#lastSync.then(() => {
      this.#queuedSync = undefined;
      return this.#timer && this.#exchangeState().catch((error) => this.#handleFailure(error));
    });
    this.#lastSync = this.#queuedSync;
    return this.#queuedSync;
  }

  /** Ends the task. One that may be writing first gets `graceMs` to finish and store its outcome. */
  async shutDown(graceMs: number): Promise<void> {
    const { isReadOnly, toolName } = this.#record;
    if (!isReadOnly && this.#questions.size === 0) {
      await withTimeout(this.#released.promise, graceMs, toolName).catch(() => {});
    }
    this.#isShutDown = true;
    this.#abortCall(`The server shut down before ${toolName} finished. It is not run again.`);
    await this.#callEnded.promise;
    await this.synchronize();
    this.#release();
  }

  async #exchangeState(): Promise<void> {
    const { taskId } = this.#record;
    const { result, ...outcome } = this.#outcome ?? {};
    await this.#table.renewLease(taskId);
    if (result) await this.#storeResult(result);
    const getChanges = (stored: TaskRecord) => ({ ...this.#getProgress(stored), ...outcome });
    const record = (await this.#table.update(taskId, getChanges, this.#record))!;
    this.#record = record;
    this.#isFailureLogged = false;

    // Another replica has failed a task that ended without an outcome, since its lease expired.
    if (record.status !== 'working') this.#release();
    const isCancelled = record.status !== 'working' || record.isCancelRequested;
    // Once the route has completed its write, only the conversion of its response is left.
    if (isCancelled && !this.#context.completionNotes) this.#abortCall('Cancelled.');
    for (const [key, response] of Object.entries(record.inputResponses)) {
      this.#questions.get(key)?.response.resolve(response);
      this.#questions.delete(key);
    }
  }

  /** A store that has no room for the result must still record that the call completed. */
  async #storeResult(result: object): Promise<void> {
    try {
      await this.#table.setResult(this.#record, result);
    } catch (error) {
      this.#resultDeadline ??= Date.now() + RESULT_RETRY_MS;
      if (Date.now() < this.#resultDeadline && !this.#isShutDown) throw error;
      this.#log.logErrorWithId(`The store refused the result of ${this.#record.toolName}`, error);
    }
  }

  #getProgress({ inputResponses }: TaskRecord): Partial<TaskRecord> {
    const questions = this.#questions;
    const requests = questions.entries().map(([key, { request }]) => [key, request] as const);
    const responses = Object.entries(inputResponses).filter(([key]) => questions.has(key));
    return {
      statusMessage: this.statusMessage,
      inputRequests: Object.fromEntries(requests),
      inputResponses: Object.fromEntries(responses),
    };
  }

  /** The protocol reserves `failed` for a fault of the server. A tool's error is a result. */
  #getOutcome(): TaskOutcome {
    const { error, thrown, output, result = {} } = this.#context;
    if (error && (error.outcome === 'cancelled' || !isToolError(thrown))) {
      const isCancelled = error.outcome === 'cancelled' && !this.#isShutDown;
      return { status: isCancelled ? 'cancelled' : 'failed', statusMessage: error.message };
    }
    const completed = { status: 'completed', statusMessage: undefined } as const;
    if (error) return { ...completed, isError: true, result: error.toToolResult() };
    const isError = 'isError' in result && result.isError === true;
    const { textBytes, binaryBytes } = measureOutput(output);
    return { ...completed, isError, resultBytes: textBytes + binaryBytes, result };
  }

  /** The call continues through an outage, and the next synchronization tries again. */
  #handleFailure(error: unknown): void {
    if (!this.#isFailureLogged) {
      this.#isFailureLogged = true;
      this.#log.logErrorWithId(`The store failed for a task of ${this.#record.toolName}`, error);
    }
    if (this.#outcome && getRemainingMs(this.#record) <= 0) this.#release();
  }

  #abortCall(message: string): void {
    if (!this.#outcome) this.#context.lifetime.abort(new CallError('cancelled', message));
  }

  #release(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#onRelease();
    this.#released.resolve();
  }
}
