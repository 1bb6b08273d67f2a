import type { CompleteRequestParams, CompleteResult } from '@modelcontextprotocol/server';
import { CallContext, CallLifetime } from '../catalog';
import type { Catalog, ClientChannel, RouteRequest } from '../catalog';
import { AccessError, CallError } from '../errors';
import { sdk } from '../lazy';
import type { Log } from '../logger';
import type { RouteAnswer } from '../result';
import { Semaphore } from '../semaphore';
import type { Store } from '../store';
import { authorize, requireAuthorized } from './authorize';
import { ByteBudget } from './byte-budget';
import { completeArgument } from './completion';
import { validateArguments } from './execute';
import { HandlerCall } from './handler-call';
import { InputRequiredError } from './input-requests';
import { createRateLimiter } from './rate-limiter';
import type { Limiter, RateWindow } from './rate-limiter';
import { RequestStateCodec } from './request-state';
import type { Services, Stage, StageOptions } from './stage';
import { ACCESS_STAGES, EXECUTION_STAGES, FINAL_STAGES, RESULT_STAGES } from './stages';
import { TaskChannel } from './tasks/channel';
import { TaskManager } from './tasks/manager';
import { resolveTaskOptions, TASK_TIMEOUT_MS } from './tasks/options';
import type { TaskOptions } from './tasks/options';

/** The endpoint options that a {@link Pipeline} reads. */
export interface PipelineOptions extends StageOptions {
  readonly rateLimit: RateWindow | Limiter | false;
  readonly tasks?: TaskOptions;
}

const HANDLER_STAGES = [...EXECUTION_STAGES, ...RESULT_STAGES];
const OUTCOME_BY_REASON = { scopes: 'denied', rate: 'rate_limited', unavailable: 'error' } as const;

/** Runs calls through the stages in `stages.ts`, for every transport and kind of operation. */
export class Pipeline {
  readonly tasks: TaskManager;
  readonly #services: Services;

  constructor(catalog: Catalog, options: PipelineOptions, store: Store, log: Log) {
    const rateLimiter = createRateLimiter(options.rateLimit, store);
    const requestStates = new RequestStateCodec(store);
    const slots = new Semaphore(options.maxConcurrentCalls);
    const byteBudget = new ByteBudget(options.maxResponseBytes);
    const taskOptions = resolveTaskOptions(options.tasks, options.maxConcurrentCalls);
    this.tasks = new TaskManager(catalog, taskOptions, store, byteBudget, log);
    this.#services = {
      options,
      catalog,
      rateLimiter,
      requestStates,
      tasks: this.tasks,
      slots,
      byteBudget,
      log,
    };
  }

  /** Runs the access stages on the calls of one request. Rejects with an `AccessError` if none may run. */
  async authorizeCalls(contexts: readonly CallContext[]): Promise<void> {
    try {
      for (const stage of ACCESS_STAGES) {
        const pending = stage(contexts, this.#services);
        if (pending) await pending;
      }
    } catch (error) {
      if (error instanceof AccessError) {
        const outcome = OUTCOME_BY_REASON[error.data.reason];
        for (const context of contexts) context.pendingAuditOutcome = outcome;
        this.flushAuditEvents(contexts);
      }
      throw error;
    }
  }

  /**
   * Runs one round of a call that passed {@link authorizeCalls}. A call that becomes a task resolves
   * to that task, and continues. Rejects only with a `CallError`.
   */
  runCall(context: CallContext, channel: ClientChannel): Promise<object> {
    if (!context.operation.options.task || !channel.supportsTasks) {
      return this.#runRound(context, channel, this.#services.options.timeoutMs);
    }
    const taskChannel = new TaskChannel(channel);
    return taskChannel.getResponse(this.#runRound(context, taskChannel, TASK_TIMEOUT_MS));
  }

  async #runRound(
    context: CallContext,
    channel: ClientChannel,
    defaultTimeoutMs: number,
  ): Promise<object> {
    const services = this.#services;
    const lifetime = new CallLifetime();
    context.channel = channel;
    context.lifetime = lifetime;
    context.call = new HandlerCall(context, this.#sendRequest, services);
    context.pendingAuditOutcome = undefined;
    context.isAwaitingInput = false;

    const { name, timeoutMs = defaultTimeoutMs } = context.operation.options;
    const cancel = (): void => lifetime.abort(new CallError('cancelled', 'Cancelled.'));
    // A denied call is audited as denied, even if it is already cancelled.
    if (channel.signal.aborted && context.isAuthorized) cancel();
    else channel.signal.addEventListener('abort', cancel);
    try {
      await lifetime.run(
        () => this.#runStages(HANDLER_STAGES, context),
        timeoutMs,
        () =>
          new CallError('timeout', `${name} timed out: it did not finish within ${timeoutMs} ms.`),
      );
    } catch (error) {
      context.thrown = error;
      if (error instanceof InputRequiredError) await this.#suspendCall(context, error);
      else FINAL_STAGES.maskError(context, services, error);
    }
    channel.signal.removeEventListener('abort', cancel);

    const { error, result = {} } = context;
    if (context.isAwaitingInput) return result;
    const isError = 'isError' in result && result.isError;
    context.pendingAuditOutcome = error?.outcome ?? (isError ? 'error' : 'success');
    FINAL_STAGES.emitAuditEvent(context, services);
    if (error) throw error;
    return result;
  }

  /** Serves `completion/complete` for a context that passed {@link authorizeCalls}. */
  complete(context: CallContext, params: CompleteRequestParams): Promise<CompleteResult> {
    return completeArgument(context, params, this.#services);
  }

  /** Audits the calls of an ended request that the SDK rejected, or whose input never arrived. */
  flushAuditEvents(contexts: readonly CallContext[]): void {
    for (const context of contexts) FINAL_STAGES.emitAuditEvent(context, this.#services);
  }

  async #runStages(stages: readonly Stage[], context: CallContext): Promise<void> {
    const { lifetime } = context;
    for (const stage of stages) {
      lifetime.throwIfAborted();
      const pending = stage(context, this.#services);
      if (pending) await pending;
    }
  }

  /** Ends the round with an input-required result. */
  async #suspendCall(context: CallContext, { requests }: InputRequiredError): Promise<void> {
    try {
      const requestState = await this.#services.requestStates.issue(context);
      context.result = sdk().inputRequired({ inputRequests: requests, requestState });
      context.isAwaitingInput = true;
      // For a 2025 client the SDK runs the next round in this request, unless the user declines.
      if (!context.channel.supportsMultiRoundTrip) context.pendingAuditOutcome = 'declined';
    } catch (error) {
      FINAL_STAGES.maskError(context, this.#services, error);
    }
  }

  /** Implements `call.request()`. */
  readonly #sendRequest = async (
    parent: CallContext,
    request: RouteRequest,
  ): Promise<RouteAnswer> => {
    const subrequests = this.#services.catalog.resolveRequest(request);
    const children = subrequests.map(({ operation }) => {
      const { kind, options } = operation;
      const callRequest = { kind, name: options.name, args: {}, purpose: 'call' } as const;
      const child = new CallContext(callRequest, parent.auth, parent.connection, parent);
      const { channel, lifetime, call } = parent;
      return Object.assign(child, { operation, channel, lifetime, call });
    });
    await authorize(children, this.#services);
    // Every operation that exposes the route must accept the request, though only one executes it.
    children.forEach(requireAuthorized);
    for (const [index, child] of children.entries().drop(1)) {
      child.rawArgs = subrequests[index]!.getArguments();
      validateArguments(child, this.#services);
      subrequests[index]!.applyArguments?.(child.args);
    }
    const executed = children[0]!;
    executed.rawArgs = subrequests[0]!.getArguments();
    try {
      await this.#runStages(EXECUTION_STAGES, executed);
    } finally {
      this.#services.byteBudget.release(executed);
    }
    return executed.output.response!;
  };
}
