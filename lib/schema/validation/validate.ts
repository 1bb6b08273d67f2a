import { getErrorMessage } from '../../errors';
import { truncateText } from '../../text';
import { bundleSchema } from '../json-schema/bundle';
import type { JsonSchema, ValidationResult } from '../types';
import { coerceArguments } from './coerce';
import { isValid } from './compile';
import { describeProblems } from './describe-problems';
import { PatternMatcher, PatternTimeoutError } from './patterns';
import { getCurrentRun, withRun } from './run';
import { findPath, formatPath } from './traversal';
import { findUnsafeValues, MAX_VALUE_COUNT, scanValues, type ValueScan } from './unsafe-values';

type Arguments = Record<string, unknown>;

/** The sources whose rules the route itself applies. It does not apply `input` or an OpenAPI schema. */
const VALIDATOR_SOURCES = new Set(['withSchema', 'express-validator', 'celebrate']);

/** A failed match leads to the next branch of a union, whose patterns need a batch of their own. */
const MAX_BATCH_COUNT = 3;

const VALUE_COUNT_PROBLEM =
  `The arguments hold more than ${MAX_VALUE_COUNT} values, counting every member and item at ` +
  'every level. Split them over several calls.';

/**
 * Validates `args` against `schema`. Valid arguments are returned by identity; others are coerced
 * where that is lossless, and validated again. `args` is never mutated.
 *
 * @param sources - Where `schema` was read from. If only from the route's own validators, long
 *   strings are left to them, so that the app's body limit applies before a pattern runs.
 */
export function checkArguments(
  schema: JsonSchema,
  args: Arguments,
  sources: readonly string[] = [],
): ValidationResult<Arguments> {
  const scan = scanValues(args);
  if (scan.valueCount > MAX_VALUE_COUNT) return { ok: false, problems: [VALUE_COUNT_PROBLEM] };
  const root = bundleSchema(schema);
  const isDerived = sources.length > 0 && sources.every((name) => VALIDATOR_SOURCES.has(name));
  const run = { isInput: true, patterns: new PatternMatcher(isDerived ? 'delegating' : 'limited') };
  try {
    return withRun(run, () => validateArguments(root, args, scan));
  } catch (error) {
    return { ok: false, problems: [describeTimeout(error, args)] };
  }
}

function validateArguments(
  root: JsonSchema,
  args: Arguments,
  { valueCount, mayBeUnsafe }: ValueScan,
): ValidationResult<Arguments> {
  const unsafeProblems = mayBeUnsafe ? findUnsafeValues(args) : [];
  if (unsafeProblems.length > 0) {
    return {
      ok: false,
      problems: [...unsafeProblems, ...describeRemainingProblems(root, args, valueCount)],
    };
  }
  if (batchPatterns(() => isValid(root, root, args))) return { ok: true, value: args };
  const { value, instance } = batchPatterns(() => coerceArguments(root, args, valueCount));
  if (instance !== args && batchPatterns(() => isValid(root, root, instance))) {
    return { ok: true, value: value as Arguments };
  }
  return { ok: false, problems: describeProblems(root, instance) };
}

/** Calls `validate` with its expensive matches batched, and again while one of them fails. */
function batchPatterns<Result>(validate: () => Result): Result {
  const run = getCurrentRun();
  for (let batchCount = 0; batchCount < MAX_BATCH_COUNT; batchCount++) {
    const result = run.patterns.batchMatches(validate);
    if (result !== undefined) return result;
    run.results = undefined;
  }
  return validate();
}

/** The message for a {@link PatternTimeoutError} on `value`. Rethrows any other `error`. */
function describeTimeout(error: unknown, value: unknown): string {
  if (!(error instanceof PatternTimeoutError)) throw error;
  return (
    `${formatPath(findPath(value, error.text) ?? [])} took too long to check against ` +
    `/${truncateText(error.pattern, 200)}/: send fewer or shorter strings, which match it.`
  );
}

/** Validates the arguments that have no unsafe value, so that one retry can correct them all. */
function describeRemainingProblems(
  root: JsonSchema,
  args: Arguments,
  valueCount: number,
): string[] {
  const safeArgs = Object.fromEntries(
    Object.entries(args).filter(
      ([name, value]) => findUnsafeValues({ [name]: value }).length === 0,
    ),
  );
  const { instance } = batchPatterns(() => coerceArguments(root, safeArgs, valueCount));
  if (batchPatterns(() => isValid(root, root, instance))) return [];
  const unsafeNames = Object.keys(args).filter((name) => !Object.hasOwn(safeArgs, name));
  return describeProblems(root, instance, unsafeNames);
}

/**
 * Validates the JSON value `value` against `schema`, without coercion.
 *
 * @returns One message for each invalid value; none if `value` is valid.
 */
export function checkOutput(schema: JsonSchema, value: unknown): readonly string[] {
  const root = bundleSchema(schema);
  // A result comes from the app, and a timeout would report a completed write as a failure.
  return withRun({ patterns: new PatternMatcher('unlimited') }, () =>
    isValid(root, root, value) ? [] : describeProblems(root, value),
  );
}

/** The reason why `schema` cannot be compiled, if any. It does not load ajv. */
export function findSchemaError(schema: JsonSchema): string | undefined {
  try {
    bundleSchema(schema);
    return undefined;
  } catch (error) {
    return getErrorMessage(error);
  }
}
