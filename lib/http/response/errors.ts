import { STATUS_CODES } from 'node:http';
import { ToolError } from '../../errors';
import { BUDGET_EXHAUSTED_MESSAGE } from '../../result';
import type { ResponseDecodeOptions } from './options';
import type { HttpResponse } from './types';

type ResponseHead = Partial<Pick<HttpResponse, 'status' | 'headers'>>;

/** Formats a status code with its reason phrase, such as `404 Not Found`. */
export function formatStatus(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

/** Creates a `ToolError` that has `status`, and appends any `Retry-After` header to `message`. */
export function createResponseError(message: string, { status, headers }: ResponseHead): ToolError {
  const retryAfter = headers?.['retry-after'];
  return new ToolError(retryAfter ? `${message}\nRetry-After: ${retryAfter}` : message, { status });
}

/**
 * Logs a failure of the app with its `cause`, and creates a `ToolError` that has the id of the log
 * entry in place of the cause.
 *
 * @param problem - Completes the sentence "The route …", such as `failed with 502 Bad Gateway`.
 */
export function createServerError(
  problem: string,
  { routeLabel, log }: ResponseDecodeOptions,
  details: ResponseHead & { readonly cause?: unknown },
): ToolError {
  const errorId = log.logErrorWithId(`${routeLabel} ${problem}`, details.cause);
  return createResponseError(`The route ${problem} (reference ${errorId}).`, details);
}

/** Creates the `ToolError` for a body that the endpoint's byte budget has no room for. */
export function createOverBudgetError(): ToolError {
  return new ToolError(BUDGET_EXHAUSTED_MESSAGE);
}

/** Creates the `ToolError` for a body that exceeds `maxBytes`, before or after decompression. */
export function createResponseTooLargeError({ maxBytes }: ResponseDecodeOptions): ToolError {
  return new ToolError(
    `The route's response is over the limit of ${maxBytes} bytes. ` +
      'Ask for less: a filter or a smaller page.',
  );
}
