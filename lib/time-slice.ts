import * as timers from 'node:timers';

/** After this much work in one turn of the event loop, further work waits for the next. */
const TIME_SLICE_MS = 50;
/** Shorter work is not counted, so that an ordinary call schedules nothing. */
const MIN_COUNTED_MS = 1;

// Read at load time, so that a test's fake timers cannot suspend calls.
const { setImmediate } = timers;

let spentMs = 0;
let nextTurn: Promise<void> | undefined;

/**
 * Wraps a synchronous `task` so that the event loop turns before and after it if the time slice
 * is used up. Consecutive tasks, such as the calls of a batch, would otherwise block it for the sum
 * of their costs.
 */
export function withTimeSlice<Args extends unknown[]>(
  task: (...args: Args) => void,
): (...args: Args) => void | Promise<void> {
  return (...args) => runInTimeSlice(() => task(...args));
}

function runInTimeSlice(task: () => void): void | Promise<void> {
  if (spentMs >= TIME_SLICE_MS) return nextTurn!.then(() => runInTimeSlice(task));
  const startedAt = performance.now();
  try {
    task();
  } finally {
    recordWork(performance.now() - startedAt);
  }
  if (spentMs >= TIME_SLICE_MS) return nextTurn;
}

function recordWork(durationMs: number): void {
  if (durationMs < MIN_COUNTED_MS) return;
  spentMs += durationMs;
  // One immediate would run in the current turn, before any timer or I/O.
  nextTurn ??= new Promise((resolve) => setImmediate(() => setImmediate(resolve))).then(() => {
    spentMs = 0;
    nextTurn = undefined;
  });
}
