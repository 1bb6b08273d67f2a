import { createContext, Script } from 'node:vm';
import { lazy } from '../../lazy';
import { toRegExp } from '../json-schema/keywords';
import { createStepEstimator } from '../json-schema/regexp';

/** The estimated steps that one validation may take without a timeout, which starts a thread. */
const MAX_UNTIMED_STEPS = 20_000_000;
/** The total CPU time for the matches of one validation beyond those steps. */
const MATCH_TIMEOUT_MS = 100;
/** A longer string is left to the route's validator, if it has the same pattern. */
const MAX_DELEGABLE_LENGTH = 1000;

/** A regular expression of a schema. */
export interface Pattern {
  readonly regExp: RegExp;
  readonly estimateSteps: (length: number) => number;
}

/** The patterns of a schema took too long on the strings of one value. */
export class PatternTimeoutError extends Error {
  constructor(
    readonly pattern: string,
    /** The string that was being matched. */
    readonly text: string,
  ) {
    super(`Matching the pattern /${pattern}/ timed out after ${MATCH_TIMEOUT_MS} ms.`);
  }
}

/** `'delegating'` is `'limited'`, with long strings left to a validator that runs later. */
type MatchMode = 'limited' | 'delegating' | 'unlimited';

type Match = readonly [pattern: Pattern, text: string];

// The timeout of `node:vm` is the only way to interrupt a regular expression on its own thread.
const getSandbox = lazy(() => ({ script: new Script('task()'), context: createContext() }));

/** Matches patterns for one validation: each once for each string, and all within a time limit. */
export class PatternMatcher {
  readonly #mode: MatchMode;
  readonly #results = new Map<Pattern, Map<string, boolean>>();
  #remainingSteps = MAX_UNTIMED_STEPS;
  #remainingMs = MATCH_TIMEOUT_MS;
  #deferredMatches: Match[] | undefined;

  constructor(mode: MatchMode) {
    this.#mode = mode;
  }

  /** Whether the `pattern` keyword is not applied to `text`. */
  isDelegated(text: string): boolean {
    return this.#mode === 'delegating' && text.length > MAX_DELEGABLE_LENGTH;
  }

  /** @throws {PatternTimeoutError} */
  test(pattern: Pattern, text: string): boolean {
    if (this.#mode === 'unlimited') return pattern.regExp.test(text);
    const results = this.#results.getOrInsertComputed(pattern, () => new Map());
    if (results.has(text)) return results.get(text)!;
    const steps = pattern.estimateSteps(text.length);
    if (steps <= this.#remainingSteps) {
      this.#remainingSteps -= steps;
      results.set(text, pattern.regExp.test(text));
    } else if (this.#deferredMatches) {
      this.#deferredMatches.push([pattern, text]);
      results.set(text, true);
    } else {
      this.#matchWithTimeout([[pattern, text]]);
    }
    return results.get(text)!;
  }

  /**
   * Calls `validate` on the assumption that each expensive match succeeds, and then runs those
   * matches under one timeout.
   *
   * @returns The result of `validate`, or `undefined` if the assumption was wrong.
   * @throws {PatternTimeoutError}
   */
  batchMatches<Result>(validate: () => Result): Result | undefined {
    const matches: Match[] = (this.#deferredMatches = []);
    const result = validate();
    this.#deferredMatches = undefined;
    return matches.length === 0 || this.#matchWithTimeout(matches) ? result : undefined;
  }

  /** Records the result of each of `matches`, and returns whether they all succeeded. */
  #matchWithTimeout(matches: readonly Match[]): boolean {
    const outcomes: boolean[] = [];
    const { script, context } = getSandbox();
    context.task = (): void => {
      for (const [{ regExp }, text] of matches.slice(outcomes.length)) {
        outcomes.push(regExp.test(text));
      }
    };
    // The timeout is wall time, so on a busy machine it may expire with CPU time remaining.
    while (outcomes.length < matches.length && this.#remainingMs > 0) {
      const usageBefore = process.threadCpuUsage();
      try {
        script.runInContext(context, { timeout: Math.ceil(this.#remainingMs) });
      } catch {
        // The timeout, or an overflow of the engine's backtracking stack.
      }
      const { user, system } = process.threadCpuUsage(usageBefore);
      this.#remainingMs -= (user + system) / 1000;
    }
    context.task = undefined;
    for (const [index, [pattern, text]] of matches.entries()) {
      if (index === outcomes.length) throw new PatternTimeoutError(pattern.regExp.source, text);
      this.#results.get(pattern)!.set(text, outcomes[index]!);
    }
    return !outcomes.includes(false);
  }
}

const patternsBySource = new Map<string, Pattern>();

/** Prepares `regExp` for {@link PatternMatcher.test}. */
export function createPattern(regExp: RegExp): Pattern {
  return { regExp, estimateSteps: createStepEstimator(regExp.source) };
}

/** The shared {@link Pattern} for `source`, a pattern of a JSON Schema. */
export function getPattern(source: string): Pattern {
  return patternsBySource.getOrInsertComputed(source, () => createPattern(toRegExp(source)));
}
