import type { JsonSchema } from '../types';
import type { PatternMatcher } from './patterns';
import type { ValueInterner } from './unique-items';

/**
 * What one validation has computed so far. It visits a value several times: to validate, convert
 * and explain it, and once for each enclosing level.
 */
export interface ValidationRun {
  /** By schema and object. Values are never mutated, so a result stays true. */
  results?: Map<JsonSchema, Map<object, boolean>>;
  /** Whether the value is input, which a validator may still trim. */
  readonly isInput?: boolean;
  readonly patterns: PatternMatcher;
  interner?: ValueInterner;
}

// Compiled validators are shared and synchronous, so they find their run here.
let currentRun: ValidationRun | undefined;

/** The validation in progress. */
export const getCurrentRun = (): ValidationRun => currentRun!;

/** Calls `validate` with `run` as the validation in progress, and then releases what it holds. */
export function withRun<Result>(run: ValidationRun, validate: () => Result): Result {
  const previousRun = currentRun;
  currentRun = run;
  try {
    return validate();
  } finally {
    currentRun = previousRun;
  }
}
