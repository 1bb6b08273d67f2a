import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import type { DiagnosticCode } from './errors';
import { escapeControlCharacters } from './text';

/** The name of a {@link Logger} method. */
export type LoggerLevel = 'debug' | 'info' | 'warn' | 'error';

/** A logger such as `console` or pino. Each method is called with one string. */
export type Logger = Record<'warn' | 'error', (message: string) => unknown> &
  Partial<Record<'debug' | 'info', (message: string) => unknown>>;

/** A problem in the app's set-up. The message says what is wrong, where, and the fix. */
export interface Diagnostic {
  readonly code: DiagnosticCode;
  readonly message: string;
}

const writeToStderr = (message: string): boolean => process.stderr.write(`${message}\n`);
const STDERR_LOGGER: Logger = { info: writeToStderr, warn: writeToStderr, error: writeToStderr };
const MAX_DISTINCT_WARNINGS = 1000;

/** `inspect` runs the value's getters and custom inspection, either of which may throw. */
function formatCause(cause: unknown): string {
  try {
    return inspect(cause, { depth: 1 });
  } catch {
    return 'A value that cannot be printed was thrown.';
  }
}

/** Wraps the app's logger. It escapes control characters, and none of its methods throws. */
export class Log {
  readonly #logger: Logger;
  readonly #warnings = new Set<string>();

  constructor(logger: Logger = STDERR_LOGGER) {
    this.#logger = logger;
  }

  /** Logs one line. */
  write(level: LoggerLevel, message: string): void {
    this.#emit(level, escapeControlCharacters(message));
  }

  /** Logs a diagnostic, unless the same one has been logged before. */
  warnOnce(code: DiagnosticCode, message: string): void {
    const line = `${code}: ${message}`;
    if (this.#warnings.has(line) || this.#warnings.size >= MAX_DISTINCT_WARNINGS) return;
    this.#warnings.add(line);
    this.write('warn', line);
  }

  /** Logs an error whose details the caller must not see, and returns the reference to send. */
  logErrorWithId(summary: string, cause?: unknown): string {
    const reference = randomBytes(6).toString('hex');
    const details = cause === undefined ? [] : formatCause(cause).split('\n');
    const lines = [`${summary} (reference ${reference})`, ...details];
    this.#emit('error', lines.map(escapeControlCharacters).join('\n    '));
    return reference;
  }

  #emit(level: LoggerLevel, text: string): void {
    try {
      const written = this.#logger[level]?.(`[mcp] ${text}`);
      if (written instanceof Promise) written.catch(() => {});
    } catch {
      // A failing logger cannot be reported anywhere, and must not fail the call.
    }
  }
}
