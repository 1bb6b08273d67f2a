// Static analysis of the source of a regular expression.
import { isUnicodePattern } from './keywords';

const TOKEN =
  /\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?(?:[=!]|<[=!]|<[^>]+>|[ims-]*:)|(?:[*+?]|\{\d+,?\d*\})\??|./gs;
const QUANTIFIER = /^(?:[*+?]|\{(\d+)(,?)(\d*)\})/;
const BACKREFERENCE = /^\\[1-9k]/;

/** A group other than `(` and `(?:`, an empty class, or a repetition count above RE2's limit. */
const NON_PORTABLE_TOKEN = /^(?:\(\?[^:]|\[\^?\]$|\{(?:\d+,)?(?!1000\b)\d{4})/;
const NON_PORTABLE_ESCAPE = /^\\[\dkpPuc]/;

/**
 * Whether `pattern` uses only the syntax that JavaScript, RE2 and Python share. Hosted clients
 * compile a listed pattern with their own engine, and reject the whole request if that fails.
 */
export function isPortablePattern(pattern: string): boolean {
  return (
    isUnicodePattern(pattern) &&
    !pattern.match(TOKEN)?.some((token) => NON_PORTABLE_TOKEN.test(token)) &&
    !pattern.match(/\\./gs)?.some((escape) => NON_PORTABLE_ESCAPE.test(escape))
  );
}

/**
 * Creates a pessimistic estimate of the steps that a backtracking engine takes to match `pattern`
 * against a string of a given length: the product of the choices at each quantifier and alternation.
 */
export function createStepEstimator(pattern: string): (length: number) => number {
  const tokens = pattern.match(TOKEN) ?? [];
  let isAnchored = tokens[0] === '^';
  let groupDepth = 0;
  /** The product of the choices that do not depend on the length. */
  let factor = 1;
  /** The number of quantifiers that have one choice for each character. */
  let degree = 0;
  let fixedLength = tokens.length;
  let isExponential = false;
  for (const [index, token] of tokens.entries()) {
    const [quantifier, minimum, comma, maximum] = QUANTIFIER.exec(token) ?? [];
    if (token === '|' || quantifier === '?') factor *= 2;
    else if (quantifier) {
      isExponential ||= tokens[index - 1] === ')';
      fixedLength += Number(minimum ?? 0);
      if (maximum) factor *= Number(maximum) - Number(minimum) + 1;
      else if (minimum === undefined || comma) degree++;
    }
    if (token.startsWith('(')) groupDepth++;
    if (token === ')') groupDepth--;
    if (token === '|' && groupDepth === 0) isAnchored = false;
    isExponential ||= BACKREFERENCE.test(token);
  }
  if (!isAnchored) degree++;
  if (isExponential) return (length) => fixedLength * (factor * (degree + 1)) ** (length + 1);
  return (length) => fixedLength * factor * (length + 1) ** degree;
}
