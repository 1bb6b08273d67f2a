import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute } from 'node:path';
import { lazy } from '../../lazy';
import type { JsonPayload } from '../../result';

// An app can echo a whole upload in an error message. Lengths are in UTF-16 code units.
const MAX_MESSAGE_LENGTH = 4000;
const MAX_STRING_LENGTH = MAX_MESSAGE_LENGTH / 2;
/** Bounds the input of the regular expressions below. */
const MAX_SCANNED_LENGTH = MAX_MESSAGE_LENGTH * 4;
const MAX_DEPTH = 32;
const ELLIPSIS = '…';
const PATH_PLACEHOLDER = '[path]';

const WORD_DELIMITER = /[\s",]/;
const STACK_KEY = /stack|trace|^frames$/i;

const FUNCTION_NAME = String.raw`(?:async |new )?[^\s()]{1,200}(?: \[as [^\]]{1,100}\])?`;
// V8 gives every frame a column, which `Meeting at standup.js:10` does not have.
const SOURCE_POSITION = String.raw`(?:\.[a-z]{1,6}|\bnode:[\w/]{1,100}|<anonymous>):\d+:\d+`;
const ABSOLUTE_LOCATION = String.raw`(?=[\\/<]|file:|node:|[a-zA-Z]:[\\/])`;
/** A stack frame on its own line, with a location in any format. It does not match "at least 3". */
const STACK_FRAME_LINE =
  /(?:^|\r?\n)[ \t]+at (?=[^\n]{0,1000}[(/\\<.]|(?:async )?\S{1,200}(?: \{)?(?:\r?\n|$))[^\n]{0,1000}(?:[a-z>]:\d+:\d+\)*|<anonymous>\)?|\((?:native|index \d+)\))(?: \{)?(?=\r?\n|$)/g;
/** A stack frame whose line break was escaped, replaced or removed. */
const INLINE_STACK_FRAME = new RegExp(
  String.raw`(?:(?:\\r)?\\n|\s)?[ \t]{0,8}\bat (?:${FUNCTION_NAME} \((?:[^\n()]{0,300}?${SOURCE_POSITION}|<anonymous>|native|index \d+)\)|(?:async )?${ABSOLUTE_LOCATION}[^\s()]{0,300}?${SOURCE_POSITION})`,
  'g',
);

const QUOTED_PATH = /(['"`])((?:[a-z]:)?[\\/][^'"`\n]{1,500})\1/gi;
const ABSOLUTE_PATH = /^(?:[a-z]:)?[\\/]/i;

/** Node's message for one of these codes quotes a path that the process tried to use. */
const FILESYSTEM_ERROR_CODE =
  /\bE(?:NOENT|ACCES|PERM|ISDIR|NOTDIR|EXIST|NOTEMPTY|MFILE|ROFS|NAMETOOLONG)\b/;

/**
 * Matches a path in the process's working, entry, home or temporary directory. It decides by syntax
 * only: a message can echo the caller's input, so a lookup would disclose which files exist.
 */
const getOwnPathPattern = lazy(() => {
  const directories = [process.cwd(), dirname(process.argv[1] ?? '/'), homedir(), tmpdir()]
    .filter((directory) => isAbsolute(directory) && directory !== dirname(directory))
    .map((directory) =>
      directory
        .split(/[\\/]/)
        .map((name) => RegExp.escape(name))
        .join(String.raw`[\\/]{1,2}`),
    );
  const character = String.raw`[^\s"'${'`'}()<>[\]{},;]`;
  const prefixes = [...directories, String.raw`(?:[\\/]${character}{0,300})?[\\/]node_modules`];
  return new RegExp(
    String.raw`(?<![\w./\\~-])(?:file://)?(?:${prefixes.join('|')})(?![\w-])(?:${character}*[^\s"'${'`'}()<>[\]{},;.:!?])?`,
    'g',
  );
});

/** Removes stack frames and the process's own paths from a plain-text error message, and truncates it. */
export function sanitizeText(text: string): string {
  const scanned = truncateWords(text, MAX_SCANNED_LENGTH);
  const redacted = redactStackAndPaths(scanned, FILESYSTEM_ERROR_CODE.test(text));
  return truncateWords(redacted, MAX_MESSAGE_LENGTH);
}

/**
 * Applies the rules of {@link sanitizeText} to every key and string of a JSON error body. Returns
 * valid JSON, which is the source text if nothing had to change.
 */
export function sanitizeJson({ text, value }: JsonPayload): string {
  const isFilesystemError = FILESYSTEM_ERROR_CODE.test(text);
  let remainingLength = MAX_MESSAGE_LENGTH;
  let redactionCount = 0;

  function countLength<Value>(primitive: Value): Value {
    remainingLength -= JSON.stringify(primitive).length;
    return primitive;
  }

  function sanitizeString(original: string): string {
    const scanned = truncateWords(original, MAX_SCANNED_LENGTH);
    const isErrorPath = isFilesystemError && ABSOLUTE_PATH.test(scanned);
    const redacted = isErrorPath
      ? PATH_PLACEHOLDER
      : redactStackAndPaths(scanned, isFilesystemError);
    if (redacted !== scanned) redactionCount++;
    return countLength(truncateWords(redacted, MAX_STRING_LENGTH));
  }

  function sanitizeValue(node: unknown, depth: number): unknown {
    // The node's brackets or separators.
    remainingLength -= 2;
    if (typeof node === 'string') return sanitizeString(node);
    if (typeof node !== 'object' || node === null) return countLength(node);
    if (depth > MAX_DEPTH) {
      redactionCount++;
      return ELLIPSIS;
    }
    return Array.isArray(node)
      ? sanitizeArray(node, depth)
      : sanitizeObject(node as Record<string, unknown>, depth);
  }

  function sanitizeArray(items: readonly unknown[], depth: number): unknown[] {
    const result: unknown[] = [];
    for (const [index, item] of items.entries()) {
      if (remainingLength <= 0) return [...result, `${ELLIPSIS} ${items.length - index} more`];
      const sanitized = sanitizeValue(item, depth + 1);
      // An item that held only a stack frame is omitted.
      if (sanitized !== '' || item === '') result.push(sanitized);
    }
    return result;
  }

  function sanitizeObject(object: Record<string, unknown>, depth: number): object {
    const entries: [string, unknown][] = [];
    for (const key of Object.keys(object)) {
      if (remainingLength <= 0) return Object.fromEntries([...entries, [ELLIPSIS, ELLIPSIS]]);
      const member = object[key];
      const sanitizedKey = sanitizeString(key);
      const previousCount = redactionCount;
      const sanitized = sanitizeValue(member, depth + 1);
      // The key alone does not identify a stack trace: `traceId` and a field named `stack` are kept.
      const isStackTrace = redactionCount > previousCount && STACK_KEY.test(key);
      if (!isStackTrace) entries.push([sanitizedKey, sanitized]);
    }
    return Object.fromEntries(entries);
  }

  const sanitized = sanitizeValue(value, 0);
  const isUnchanged =
    redactionCount === 0 && remainingLength > 0 && text.length <= MAX_MESSAGE_LENGTH;
  return isUnchanged ? text : JSON.stringify(sanitized);
}

/** Drops a partial last word of any length, because redaction cannot recognize a part of a credential. */
function truncateWords(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  let end = maxLength;
  while (end > 0 && !WORD_DELIMITER.test(text[end - 1]!)) end--;
  return text.slice(0, end) + ELLIPSIS;
}

/** Removes stack frames and replaces the process's own paths. Any other path is the app's data. */
function redactStackAndPaths(text: string, isFilesystemError: boolean): string {
  const redacted = text.replace(STACK_FRAME_LINE, '').replace(INLINE_STACK_FRAME, '');
  const unquoted = isFilesystemError
    ? redacted.replace(QUOTED_PATH, `$1${PATH_PLACEHOLDER}$1`)
    : redacted;
  return unquoted.replace(getOwnPathPattern(), PATH_PLACEHOLDER);
}
