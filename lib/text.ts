// Format characters reorder or hide text. The two joiners are part of emoji and of some scripts.
const CONTROL_CHARACTER = /[[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]--[\u200c\u200d]]/gv;
const TRAILING_HIGH_SURROGATE = /[\ud800-\udbff]$/;
const TRAILING_PARTIAL_WORD = /(?<=\s)\S{0,500}$/;

/** How {@link truncateText} ends a truncated text. */
export interface TruncateOptions {
  /** Appended to a truncated text. Default: `'…'`. */
  readonly suffix?: string;
  /** Drops a partial last word, since half of an id or a path would pass for a whole one. */
  readonly atWordBoundary?: boolean;
}

/** The first `maxLength` UTF-16 code units of `text`. It never splits a surrogate pair. */
export function truncateText(
  text: string,
  maxLength: number,
  { suffix = '…', atWordBoundary = false }: TruncateOptions = {},
): string {
  if (text.length <= maxLength) return text;
  const head = text.slice(0, maxLength).replace(TRAILING_HIGH_SURROGATE, '');
  return (atWordBoundary ? head.replace(TRAILING_PARTIAL_WORD, '') : head) + suffix;
}

/** The length, in UTF-16 code units, of the longest prefix of `text` that fits `maxBytes` of UTF-8. */
export function getFittingLength(text: string, maxBytes: number): number {
  // A code unit takes at most three bytes, so a short text needs no encoding.
  if (text.length * 3 <= maxBytes) return text.length;
  return new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read;
}

/** Quotes a caller's text for a message, truncated to `maxLength`. */
export function quoteText(text: string, maxLength = 80): string {
  return JSON.stringify(truncateText(text, maxLength));
}

const escapeCodeUnit = (unit: string): string =>
  unit === '\n' ? '\\n' : `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Escapes the characters that could start a log line, control a terminal, or reorder or hide text. */
export function escapeControlCharacters(text: string): string {
  return text.replace(CONTROL_CHARACTER, (character) => character.replace(/./gs, escapeCodeUnit));
}

/** Like {@link escapeControlCharacters}, but keeps line breaks and tabs. JSON stays equivalent. */
export function escapeMultilineText(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\t\n]+/g, escapeControlCharacters);
}
