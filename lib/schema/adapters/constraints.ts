// Constraints that mean one thing in JavaScript validators and another in JSON Schema.
import { isUnicodePattern, LENIENT_LENGTH, TRIMMED } from '../json-schema/keywords';
import type { JsonSchema } from '../types';
import { createDescription, formatValues } from './descriptions';

const WHITESPACE_SENSITIVE_KEYWORDS = ['format', 'pattern', 'maxLength', 'enum', 'anyOf'];
const REGEXP_TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|<\w+>)|\{\d+,?\d*\}|./gs;
const SURROGATE_MATCHING_TOKEN = /^(?:\.|\[\^.*|\\[SWD]|\[.*\\[SWD].*)$/s;
const UNICODE_SENSITIVE_SYNTAX = /\\[pPu]\{|\\u[dD][89a-fA-F]|\\u[fF]{3}|[\uD800-\uDFFF]|\\B/;

/**
 * Whether a match depends on the number of UTF-16 code units. `pattern` runs in Unicode mode, where
 * `.` consumes a whole surrogate pair: `/^.{2}$/` accepts "😀", and the same `pattern` does not.
 * Unbounded repetitions such as `\S+@\S+` are unaffected.
 */
function countsCodeUnits(source: string): boolean {
  // `W` is an atom that can match a surrogate, `x` any other atom, and `{` a counted quantifier.
  const tokenClasses = source.replace(REGEXP_TOKEN, (token) => {
    if (SURROGATE_MATCHING_TOKEN.test(token)) return 'W';
    if (token.startsWith('{')) return token.startsWith('{0') ? '?' : '{';
    return /^[()*+?|^$]/.test(token) ? token.charAt(0) : 'x';
  });
  if (!tokenClasses.includes('W')) return false;
  if (/W(?![*+])|\)\{/.test(tokenClasses)) return true;
  return /W\+\??W/.test(tokenClasses.replace(/\([^()]*\)[?*]|[xW][?*]|[()]/g, ''));
}

/** A `pattern` if one is equivalent to the regular expression, and otherwise a description. */
export function createPatternSchema(
  { source, flags }: Pick<RegExp, 'source' | 'flags'>,
  negated = false,
): JsonSchema {
  const isEquivalent = flags === 'u' || (!flags && !UNICODE_SENSITIVE_SYNTAX.test(source));
  if (!isEquivalent || negated || !isUnicodePattern(source)) {
    return createDescription(`Must ${negated ? 'not ' : ''}match /${source}/${flags}`);
  }
  return !flags && countsCodeUnits(source)
    ? { pattern: source, [LENIENT_LENGTH]: true }
    : { pattern: source };
}

/**
 * Escapes `text` for use in a `pattern`. Models read patterns, and `RegExp.escape()` would obscure
 * the text: it turns `sk-` into `\x73k\x2d`.
 */
export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** A `minLength` that counts UTF-16 code units, as `String#length` does: "😀" satisfies 2. */
export function createMinLengthSchema(minLength: number): JsonSchema {
  if (minLength > 1) return { minLength, [LENIENT_LENGTH]: true };
  return minLength > 0 ? { minLength } : {};
}

/** Marks `schema` as applying to the trimmed string, if surrounding whitespace could break it. */
export function markTrimmed(schema: JsonSchema): JsonSchema {
  const isAffected = WHITESPACE_SENSITIVE_KEYWORDS.some((keyword) => keyword in schema);
  return isAffected ? { ...schema, [TRIMMED]: true } : schema;
}

/** `multipleOf` for integers. Libraries round fractions differently, so those get a description. */
export function createMultipleOfSchema(divisor: unknown, isIntegerSchema: boolean): JsonSchema {
  return isIntegerSchema && Number.isInteger(divisor)
    ? { multipleOf: divisor }
    : createDescription(`A multiple of ${formatValues([divisor])}`);
}
