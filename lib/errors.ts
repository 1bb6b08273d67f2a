/** Identifies a set-up error. Each code has a heading in `docs/reference/diagnostics.md`. */
export type DiagnosticCode = `MCP_${Uppercase<string>}`;

/** A programming error, thrown while the app is being set up. */
export class SetupError extends TypeError {
  override readonly name = 'SetupError';

  constructor(
    readonly code: DiagnosticCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(`${code}: ${message}`, options);
  }
}

// A provider package may bring its own copy of this library, which defeats `instanceof`.
const TOOL_ERROR = Symbol.for('express-mcp-endpoint.ToolError');

/**
 * An error whose message is sent to the model. Any other exception is masked.
 *
 * @example
 * if (!order) throw new ToolError(`Order ${id} does not exist. Call list_orders for the ids.`);
 */
export class ToolError extends Error {
  override readonly name = 'ToolError';
  /** The HTTP status, when the error stands for a route's response. */
  readonly status: number | undefined;

  constructor(message: string, options?: ErrorOptions & { status?: number }) {
    super(message, options);
    this.status = options?.status;
    Object.defineProperty(this, TOOL_ERROR, { value: true });
  }
}

/** Whether `error` is a {@link ToolError} of any copy of this library. */
export function isToolError(error: unknown): error is ToolError {
  return typeof error === 'object' && error !== null && TOOL_ERROR in error;
}

/** How a call ended, as reported to `onCall`. */
export type Outcome =
  | 'success'
  | 'error'
  | 'invalid'
  | 'unknown'
  | 'denied'
  | 'rate_limited'
  | 'declined'
  | 'timeout'
  | 'cancelled';

/** Decides how a transport reports a {@link CallError}. */
export interface CallErrorDetails {
  /** The client is at fault, not the model, so this is a JSON-RPC error and not a tool result. */
  readonly isProtocolError?: true;
  /** The client capability that the call requires. */
  readonly missingCapability?: string;
}

/** A failed call, with its audit outcome. The message is safe to send. */
export class CallError extends ToolError {
  constructor(
    readonly outcome: Exclude<Outcome, 'success'>,
    message: string,
    readonly details: CallErrorDetails = {},
  ) {
    super(message);
  }

  /** The result of the tool that failed, which the model can read. */
  toToolResult(): { content: [{ type: 'text'; text: string }]; isError: true } {
    return { content: [{ type: 'text', text: this.message }], isError: true };
  }
}

/** Why an {@link AccessError} was thrown, and what the client can do about it. */
export type AccessErrorData =
  | { readonly reason: 'scopes'; readonly scopes: readonly string[] }
  | { readonly reason: 'rate' | 'unavailable'; readonly retryAfterSeconds: number };

/** Rejects every call of a request before any runs. Over HTTP it is a 403, 429 or 503. */
export class AccessError extends Error {
  override readonly name = 'AccessError';

  constructor(
    message: string,
    readonly data: AccessErrorData,
  ) {
    super(message);
  }
}

/** The error for arguments that do not fit the schema of the operation `name`. */
export function createInvalidArgumentsError(name: string, problems: readonly string[]): CallError {
  const lines = problems.map((problem) => `- ${problem}`);
  return new CallError('invalid', [`Invalid arguments for ${name}:`, ...lines].join('\n'));
}

/** The message of a thrown value, which need not be an `Error`. */
export function getErrorMessage(error: unknown): string {
  const message = (error as { message?: unknown } | null | undefined)?.message;
  if (typeof message === 'string') return message;
  return typeof error === 'string' ? error : 'a value that is not an Error was thrown';
}

/** The `code` of a thrown value, such as `ENOENT`. */
export function getErrorCode(error: unknown): unknown {
  return (error as { code?: unknown } | null | undefined)?.code;
}
