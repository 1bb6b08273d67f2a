// A double keeps any 15 digits with a two-digit exponent, so only a longer literal can be rounded.
// This also matches inside strings: its purpose is to spare nearly every text the exact scan.
const LONG_NUMBER = /(?:^|[:,[])\s*(-?(?:[\d.]{16}|[\d.]{1,15}[eE][+-]?\d{3})[\d.eE+-]*)/g;
// V8 skips through a text for a pattern of fixed length, but not for `{16}`.
const MANY_DIGITS = new RegExp('[\\d.]'.repeat(16));
// The lookahead excludes UUIDs and hexadecimal digests, which often contain such a sequence.
const LONG_EXPONENT = /\d[eE][\d+-]\d\d+(?![\w"-])/;
const QUOTE_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
/** At least 18 significant digits, where a double prints at most 17. */
const MORE_DIGITS_THAN_A_DOUBLE = /^-?[0.]*[1-9][\d.]{17}[0.]*[1-9]/;
const DECIMAL = /^-?(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

/** Whether `value` is an object other than an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether arrays and objects in `value` nest more than `maxDepth` levels deep. */
export function exceedsDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (maxDepth === 0) return true;
  if (Array.isArray(value)) return value.some((item) => exceedsDepth(item, maxDepth - 1));
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (typeof member === 'object' && exceedsDepth(member, maxDepth - 1)) return true;
  }
  return false;
}

/** Whether a JSON number literal has the same value after it is parsed and serialized again. */
export function isExactNumber(literal: string): boolean {
  const serialized = String(Number(literal));
  if (serialized === literal) return true;
  if (MORE_DIGITS_THAN_A_DOUBLE.test(literal)) return false;
  // A long integer is an id as often as an amount, and 1e+21 is no use as an id.
  if (/^-?\d{16}/.test(literal) && !/[.e]/i.test(literal)) return false;
  return normalizeMagnitude(serialized) === normalizeMagnitude(literal);
}

/** One spelling for each absolute value: its significant digits and its exponent. */
function normalizeMagnitude(literal: string): string | undefined {
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(literal) ?? [];
  if (whole === undefined) return undefined;
  const digits = whole + fraction;
  const start = digits.search(/[1-9]/);
  if (start === -1) return '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return `${digits.slice(start, end)}e${whole.length - start + Number(exponent)}`;
}

/**
 * Puts quotes around each number in valid JSON `text` that parsing would round. Returns `text`
 * itself if there is none. A reviver could do this too, but it overflows the stack on deep input.
 */
export function quoteInexactNumbers(text: string): string {
  if (!mayHoldInexactNumber(text)) return text;
  let quoted = '';
  let copiedLength = 0;
  QUOTE_OR_NUMBER.lastIndex = 0;
  for (let match; (match = QUOTE_OR_NUMBER.exec(text));) {
    const [token] = match;
    if (token === '"') {
      QUOTE_OR_NUMBER.lastIndex = findStringEnd(text, match.index);
    } else if (!isExactNumber(token)) {
      quoted += `${text.slice(copiedLength, match.index)}"${token}"`;
      copiedLength = match.index + token.length;
    }
  }
  return quoted + text.slice(copiedLength);
}

/** TypeScript does not declare these yet. */
const RAW_JSON = JSON as JSON & {
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
};

/** Whether `value` is what {@link markInexactNumbers} puts in place of a number. */
export const isInexactNumber = (value: unknown): boolean => RAW_JSON.isRawJSON(value);

/**
 * Replaces, in `parsed`, each number whose fraction was rounded by parsing with a `JSON.rawJSON()`
 * of its literal. Validation refuses that, and serializing it restores the digits. A number beyond
 * 2^53 stays, since its value alone shows that it is not exact.
 *
 * @param parsed - The result of parsing `text`. It is mutated.
 * @param select - Returns the part of a parsed value that is searched.
 */
export function markInexactNumbers(
  parsed: unknown,
  text: string,
  select = (root: unknown): unknown => root,
): void {
  const quotedText = quoteInexactNumbers(text);
  if (quotedText === text) return;
  type Members = Record<string, unknown>;
  const pairs = [[select(parsed), select(JSON.parse(quotedText))] as [Members, Members]];
  for (const [container, quoted] of pairs) {
    for (const key of Array.isArray(container) ? container.keys() : Object.keys(container)) {
      const [member, literal] = [container[key], quoted[key]];
      if (typeof member === 'object' && member !== null) {
        pairs.push([member as Members, literal as Members]);
      } else if (typeof member !== typeof literal && Math.abs(member as number) < 2 ** 53) {
        container[key] = RAW_JSON.rawJSON(literal as string);
      }
    }
  }
}

function mayHoldInexactNumber(text: string): boolean {
  if (!MANY_DIGITS.test(text) && !LONG_EXPONENT.test(text)) return false;
  return text.matchAll(LONG_NUMBER).some((match) => !isExactNumber(match[1]!));
}

function findStringEnd(text: string, start: number): number {
  let index = start + 1;
  while (text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index + 1;
}

/** Deep-copies `value` through JSON serialization, with each bigint as a string. */
export function cloneAsJson(value: unknown): unknown {
  return JSON.parse(
    JSON.stringify(value, (_, item: unknown) => (typeof item === 'bigint' ? String(item) : item)),
  );
}
