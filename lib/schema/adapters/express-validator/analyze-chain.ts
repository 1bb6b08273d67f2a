// Infers what a chain does not declare: the type of its field, and whether an empty value is valid.
import { isRecord } from '../../../json';
import type { Chain, ChainStep } from './internals';

/** `numeric` is a number or a string of digits. `enum` is the type of the values in `isIn()`. */
export type InferredType =
  'array' | 'object' | 'string' | 'integer' | 'number' | 'boolean' | 'numeric' | 'enum';

/** The result of {@link evaluateChains}. */
export interface EvaluationResult {
  /** False only if the chains are certain to reject the value. */
  readonly valid: boolean;
  /** The sanitized value, if it is known. */
  readonly value?: unknown;
}

const OTHER_STRING_VALIDATOR = 'any other validator of validator.js';

/** A type, and the steps that imply it. The first entry that matches any step of a field wins. */
const TYPE_PRECEDENCE: readonly (readonly [InferredType, ...stepNames: string[]])[] = [
  ['array', 'isArray', 'toArray'],
  ['object', 'isObject'],
  ['string', 'isString'],
  ['boolean', 'isStrictBoolean'],
  ['integer', 'isInt', 'isPort'],
  ['number', 'isFloat', 'isDivisibleBy'],
  ['boolean', 'isBoolean'],
  ['numeric', 'isNumeric', 'isDecimal'],
  ['enum', 'isIn', 'equals'],
  ['string', OTHER_STRING_VALIDATOR],
  ['integer', 'toInt'],
  ['number', 'toFloat'],
  ['boolean', 'toBoolean'],
  ['string', 'trim', 'ltrim', 'rtrim', 'escape', 'normalizeEmail', 'toDate'],
];

const RANKS = new Map(
  TYPE_PRECEDENCE.flatMap(([, ...stepNames], rank) => stepNames.map((name) => [name, rank])),
);

const TYPE_CONVERSIONS = new Set(['toInt', 'toFloat', 'toBoolean']);

/** The options object of a step, such as `{ min: 1 }`. Empty if its first argument is not an object. */
export function getStepOptions({ options: [first] }: ChainStep): Record<string, unknown> {
  return isRecord(first) ? first : {};
}

/** Whether `step` is the app's own sanitizer, whose output is unknown. */
export function isCustomSanitizer({ kind, builtIn }: ChainStep): boolean {
  return kind === 'sanitizer' && !builtIn;
}

function getRank(step: ChainStep): number | undefined {
  const { name, negated, stringifies, kind } = step;
  if (negated || name === 'isEmpty' || name === 'custom') return undefined;
  // A locale may use a decimal comma, which only a string can contain.
  if (name === 'isFloat' && getStepOptions(step).locale) return RANKS.get('isNumeric');
  const isStringValidator = stringifies && kind === 'validator';
  return RANKS.get(name) ?? (isStringValidator ? RANKS.get(OTHER_STRING_VALIDATOR) : undefined);
}

/** Infers the JSON type of a field from its `steps`, since validator.js sees only strings. */
export function inferType(steps: readonly ChainStep[]): InferredType | undefined {
  let bestRank = TYPE_PRECEDENCE.length;
  let isConverted = false;
  for (const step of steps) {
    const rank = getRank(step) ?? bestRank;
    const comparesText = rank === RANKS.get(OTHER_STRING_VALIDATOR) || rank === RANKS.get('isIn');
    if (!(isConverted && comparesText)) bestRank = Math.min(bestRank, rank);
    isConverted ||= TYPE_CONVERSIONS.has(step.name);
  }
  const type = TYPE_PRECEDENCE[bestRank]?.[0];
  // `toInt()` would silently drop the fraction that the validator allows.
  if ((type === 'numeric' || type === 'number') && steps.some(({ name }) => name === 'toInt')) {
    return 'integer';
  }
  // An integer with a length is a code, such as a PIN, whose leading zeros are significant.
  const isDigitCode =
    type === 'integer' && !isConverted && steps.some(({ name }) => name === 'isLength');
  return isDigitCode ? 'numeric' : type;
}

function isSkipped({ optional }: Chain, value: unknown): boolean {
  if (optional === 'falsy') return !value;
  return optional === 'null' ? value == null : optional === 'undefined' && value === undefined;
}

function runStep({ builtIn, stringifies, options }: ChainStep, value: unknown): unknown {
  if (!stringifies) return builtIn?.(value);
  return builtIn?.(String((value as string | null) ?? ''), ...options);
}

function runChains(chains: readonly Chain[], initialValue: unknown): EvaluationResult {
  let value = initialValue;
  for (const chain of chains) {
    for (const [index, step] of chain.steps.entries()) {
      if (isSkipped(chain, value)) break;
      if (step.kind === 'condition') {
        // After a conditional sanitizer, the value is unknown.
        const maySanitize = chain.steps.slice(index).some(({ kind }) => kind === 'sanitizer');
        if (maySanitize) return { valid: true };
        break;
      }
      if (step.stringifies && typeof value === 'object' && value !== null) continue;
      if (isCustomSanitizer(step)) return { valid: true };
      if (step.kind === 'sanitizer') {
        value = runStep(step, value);
      } else if (step.builtIn && Boolean(runStep(step, value)) === step.negated) {
        return { valid: false };
      }
    }
  }
  return { valid: true, value };
}

/**
 * Runs `chains` on `emptyValue`, calling only the library's own functions. This determines
 * `required`: an absent field passes `isLength({ max })`, but not `isEmail()`.
 */
export function evaluateChains(chains: readonly Chain[], emptyValue: unknown): EvaluationResult {
  try {
    return runChains(chains, emptyValue);
  } catch {
    // validator.js throws on an unknown option, such as a locale, whatever the value.
    return { valid: true };
  }
}
