import type { CallContext, ClientChannel, InputRequests, LogLevel } from '../../catalog';
import { toJsonSafeCopy } from '../../result';
import { truncateText } from '../../text';
import { assertClientCapabilities } from '../input-requests';
import type { TaskRunner } from './runner';
import { toProtocolTask } from './view';

const MAX_STATUS_LENGTH = 500;

/**
 * The client of a call that becomes a task: the request until {@link detach}, and the task's record
 * after it. The call itself runs through the same stages as any other.
 */
export class TaskChannel implements ClientChannel {
  readonly capabilities: ClientChannel['capabilities'];
  readonly inputResponses: ClientChannel['inputResponses'];
  readonly requestState: unknown;
  readonly supportsMultiRoundTrip = true;
  readonly supportsTasks = true;

  readonly #controller = new AbortController();
  readonly #detached = Promise.withResolvers<object>();
  #request: ClientChannel | undefined;
  #runner: TaskRunner | undefined;

  constructor(request: ClientChannel) {
    this.capabilities = request.capabilities;
    this.inputResponses = request.inputResponses;
    this.requestState = request.requestState;
    this.#request = request;
    if (request.signal.aborted) this.#abort();
    else request.signal.addEventListener('abort', this.#abort);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Resolves to the task once it exists, or settles as `call` does if that ends without one. */
  getResponse(call: Promise<object>): Promise<object> {
    const finishTask = (): void => this.#runner?.finish();
    call.then(finishTask, finishTask);
    return Promise.race([this.#detached.promise, call]);
  }

  /** Responds to the request with the task of `runner`, once `creation` has stored it. */
  async detach(runner: TaskRunner, creation: Promise<void>): Promise<void> {
    this.#runner = runner;
    await runner.start(creation);
    this.#request?.signal.removeEventListener('abort', this.#abort);
    this.#request = undefined;
    this.#detached.resolve({ resultType: 'task', ...toProtocolTask(runner.record) });
    // The response goes out before the tool starts, which may block the event loop.
    await new Promise((resolve) => setImmediate(resolve));
  }

  /** Implements `call.ask()` in a task: the handler waits for the responses, and does not restart. */
  async collectInput(context: CallContext, requests: InputRequests): Promise<object> {
    const { answers } = context.requestState;
    const unanswered = Object.entries(requests).filter(([key]) => !Object.hasOwn(answers, key));
    assertClientCapabilities(context, Object.fromEntries(unanswered));
    const responses = Object.entries(toJsonSafeCopy(requests)).map(async ([key, request]) => [
      key,
      Object.hasOwn(answers, key) ? answers[key] : await this.#runner!.requestInput(key, request),
    ]);
    return Object.fromEntries(await Promise.all(responses));
  }

  sendProgress(done: number, total?: number, message?: string): void {
    const text = message || (total === undefined ? String(done) : `${done} of ${total}`);
    if (this.#runner) this.#runner.statusMessage = truncateText(text, MAX_STATUS_LENGTH);
  }

  sendLog(level: LogLevel, message: string): void {
    this.#request?.sendLog(level, message);
  }

  readonly #abort = (): void => this.#controller.abort();
}
