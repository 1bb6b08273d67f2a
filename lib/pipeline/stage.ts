import type { CallContext, Catalog, OperationKind } from '../catalog';
import type { Outcome } from '../errors';
import type { Log } from '../logger';
import type { Principal } from '../principal';
import type { EndpointResultOptions } from '../result';
import type { Semaphore } from '../semaphore';
import type { ByteBudget } from './byte-budget';
import type { RateLimiter } from './rate-limiter';
import type { RequestStateCodec } from './request-state';
import type { TaskManager } from './tasks/manager';

/** One call, for the audit trail. It holds no arguments, results or tokens. */
export interface CallEvent {
  readonly kind: OperationKind;
  readonly name: string;
  readonly principal: Principal;
  readonly outcome: Outcome;
  readonly durationMs: number;
}

/** The endpoint options that the stages read. */
export interface StageOptions extends Required<EndpointResultOptions> {
  readonly timeoutMs: number;
  readonly maxResponseBytes: number;
  readonly actAs?: unknown;
  readonly forwardHeaders: readonly string[];
  readonly onCall?: (event: CallEvent) => unknown;
}

/** What the stages of all the calls of one endpoint share. */
export interface Services {
  readonly options: StageOptions;
  readonly catalog: Catalog;
  readonly rateLimiter: RateLimiter;
  readonly requestStates: RequestStateCodec;
  readonly tasks: TaskManager;
  /** One permit for each of `maxConcurrentCalls`. */
  readonly slots: Semaphore;
  readonly byteBudget: ByteBudget;
  readonly log: Log;
}

/**
 * One step of a call. It reads and writes `subject`, throws to fail the call, and returns a promise
 * only if it must wait.
 */
export type Stage<Subject = CallContext> = (
  subject: Subject,
  services: Services,
) => void | Promise<void>;
