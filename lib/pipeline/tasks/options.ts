import { SetupError } from '../../errors';
import { is } from '../../options';
import type { Rules } from '../../options';

/**
 * Limits on the tools that run as tasks.
 *
 * @example
 * mcpEndpoint({ tasks: { maxPerCaller: 3, graceMs: 25_000 } });
 */
export interface TaskOptions {
  /**
   * The maximum number of running tasks in one process. It must be less than `maxConcurrentCalls`.
   * Default: 100, or half of `maxConcurrentCalls` if that is less.
   */
  max?: number;
  /** The maximum number of running tasks of one caller, across replicas. Default: 10. */
  maxPerCaller?: number;
  /** The minimum time for which an ended task can be read. Default: 24 hours. */
  retentionMs?: number;
  /** How long `close()` waits for the tasks that may write. Default: 10,000. */
  graceMs?: number;
}

/** Validates {@link TaskOptions}. */
export const TASK_RULES: Rules<TaskOptions> = {
  max: is.count,
  maxPerCaller: is.count,
  retentionMs: is.duration,
  graceMs: is.duration,
};

/** The timeout of a task whose tool has no `timeoutMs`. */
export const TASK_TIMEOUT_MS = 3_600_000;

/** Fills in the defaults of `options`. Each task holds a slot, so `max` must leave some for calls. */
export function resolveTaskOptions(
  options: TaskOptions = {},
  maxConcurrentCalls: number,
): Required<TaskOptions> {
  if (options.max !== undefined && options.max >= maxConcurrentCalls) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      `mcpEndpoint() tasks: "max" must be less than "maxConcurrentCalls" (${maxConcurrentCalls}), ` +
        `since ${options.max} running tasks would block every other call.`,
    );
  }
  const { max = Math.min(100, Math.ceil(maxConcurrentCalls / 2)) } = options;
  const { maxPerCaller = 10, retentionMs = 86_400_000, graceMs = 10_000 } = options;
  return { max, maxPerCaller, retentionMs, graceMs };
}
