import type { HookContext } from '../../catalog';
import type { ToolError } from '../../errors';
import { omitBody } from '../../result';
import type { Payload, RouteAnswer, ToolOutput } from '../../result';
import { decompressResponse, getHtml, isCompressed, parseBody } from './body';
import { createOverBudgetError, createResponseError, createResponseTooLargeError } from './errors';
import { createServerError, formatStatus } from './errors';
import { statesFailure } from './failure';
import { createHeaderNotes, formatRedirectTarget, getFilename, isPartialContent } from './headers';
import { parseContentType } from './headers';
import {
  assertHtmlAllowed,
  assertInputAccepted,
  extractHtmlErrorMessage,
  findSentView,
} from './html';
import { isWriteRoute } from './options';
import type { ResponseDecodeOptions } from './options';
import { sanitizeJson, sanitizeText } from './sanitize';
import type { HttpResponse, RouteTrace } from './types';

const EMPTY_BODY = Buffer.alloc(0);
const MAX_LOGGED_BODY_BYTES = 500;

/**
 * Converts a route's response to a `ToolOutput`. It is synchronous unless the response is compressed
 * or a redirect, or the tool has `isError`.
 *
 * @throws ToolError if the response is not a success. See docs/reference/results.md.
 */
export function decodeResponse(
  response: HttpResponse,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
  context: HookContext,
): ToolOutput | Promise<ToolOutput> {
  const { status } = response;
  if (status >= 500) throw createRouteFailureError(response, trace, options);
  // Checked before `trace.thrown`: an exception that the app maps to a 4xx is an intended rejection.
  if (status >= 400) return throwClientError(response, trace, options);
  // If the handler itself responded, it had recovered from any exception, or that was thrown later.
  if (trace.unexpectedResponder !== undefined) {
    throw trace.thrown === undefined
      ? createUnexpectedResponderError(response, trace.unexpectedResponder)
      : createRouteFailureError(response, trace, options);
  }
  if (status >= 300) {
    assertInputAccepted(status, '', trace, options);
    return assertRedirectAllowed(response, options, context).then(() =>
      decodeSuccess(response, trace, options, context),
    );
  }
  if (isPartialContent(response)) {
    const message = 'The route responded with 206 Partial Content: only a part of the body.';
    throw createResponseError(message, response);
  }
  return decodeSuccess(response, trace, options, context);
}

/** Creates the error for a 5xx or an exception. Only the log receives the exception or the body. */
function createRouteFailureError(
  response: HttpResponse,
  { thrown }: RouteTrace,
  options: ResponseDecodeOptions,
): ToolError {
  const { status, headers, body } = response;
  const problem =
    status >= 500
      ? `failed with ${formatStatus(status)}`
      : `failed, though an error handler responded with ${formatStatus(status)}`;
  const excerpt = isCompressed(response) ? '' : body.toString('utf8', 0, MAX_LOGGED_BODY_BYTES);
  const cause = thrown ?? (excerpt || undefined);
  return createServerError(problem, options, { status, headers, cause });
}

function throwClientError(
  response: HttpResponse,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
): Promise<never> {
  if (!isCompressed(response)) throw createClientError(response, trace);
  // The status is reported even if the body cannot be decompressed.
  return decompressResponse(response, options)
    .catch(() => ({ ...response, body: EMPTY_BODY }))
    .then((decompressed) => Promise.reject(createClientError(decompressed, trace)));
}

/** Creates the error for a 4xx, with the app's sanitized message. */
function createClientError(response: HttpResponse, trace: RouteTrace): ToolError {
  const message = extractErrorMessage(response, trace).trim();
  const statusText = formatStatus(response.status);
  const isRedundant = message === '' || statusText.endsWith(` ${message}`);
  const suffix = isRedundant ? '.' : `: ${message}`;
  return createResponseError(`The route responded with ${statusText}${suffix}`, response);
}

function extractErrorMessage(response: HttpResponse, trace: RouteTrace): string {
  if (response.body.length === 0) return '';
  const body = parseBody(response);
  if (body.type === 'bytes') return '';
  if (body.type === 'json') return sanitizeJson(body);
  const html = getHtml(body);
  return html === undefined ? sanitizeText(body.text) : extractHtmlErrorMessage(html, trace);
}

function createUnexpectedResponderError(response: HttpResponse, description: string): ToolError {
  const { status, headers } = response;
  const location = status >= 300 ? headers.location : undefined;
  const suffix = location === undefined ? '' : `, a redirect to ${formatRedirectTarget(location)}`;
  const message = `${description} The response was ${formatStatus(status)}${suffix}.`;
  return createResponseError(message, response);
}

/** Rejects unless the `redirects` option returns `true` for the `Location` of a 3xx. */
async function assertRedirectAllowed(
  response: HttpResponse,
  { routeOptions: { redirects }, routeLabel, log }: ResponseDecodeOptions,
  context: HookContext,
): Promise<void> {
  const { location } = response.headers;
  const summary = `The route responded with ${formatStatus(response.status)}`;
  if (response.status === 304 || location === undefined) {
    throw createResponseError(`${summary}, with no result and no redirect target.`, response);
  }
  const isAllowed: unknown = await redirects?.(location, context);
  if (isAllowed === true) return;
  if (!redirects) {
    log.warnOnce(
      'MCP_UNDECLARED_REDIRECT',
      `${routeLabel} responded with a redirect. If that is how it reports success, set "redirects" ` +
        'on its tool. If it leads to a login page, see "actAs".',
    );
  }
  throw createResponseError(
    `${summary}, a redirect to ${formatRedirectTarget(location)} that was not followed and does not indicate success.`,
    response,
  );
}

function decodeSuccess(
  response: HttpResponse,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
  context: HookContext,
): ToolOutput | Promise<ToolOutput> {
  const { status, discardReason } = response;
  if (discardReason) {
    const error =
      discardReason === 'TOO_LARGE'
        ? createResponseTooLargeError(options)
        : createOverBudgetError();
    const reason =
      discardReason === 'TOO_LARGE'
        ? `it is over the limit of ${options.maxBytes} bytes`
        : 'the server is busy';
    return reportUnreadableBody(response, trace, options, error, reason);
  }
  if (isCompressed(response)) {
    return decompressResponse(response, options).then(
      (decompressed) => decodeSuccess(decompressed, trace, options, context),
      (error: unknown) =>
        reportUnreadableBody(response, trace, options, error, 'it could not be decompressed'),
    );
  }

  const body = response.body.length > 0 && status !== 205 ? parseBody(response) : undefined;
  // Unless it is JSON, the body of a redirect is the framework's "Redirecting to" text.
  const isEmpty = body === undefined || (status >= 300 && body.type !== 'json');
  const payload = isEmpty ? createConfirmation(status) : body;
  if (payload.type === 'malformed-json') {
    const problem = `responded with ${formatStatus(status)} and malformed JSON`;
    const error = createServerError(problem, options, { status });
    return reportUnreadableBody(response, trace, options, error, 'it is malformed JSON');
  }
  const html = payload.type === 'empty' ? undefined : getHtml(payload);
  if (html !== undefined) {
    assertInputAccepted(status, html, trace, options);
    // No login page or rejected form has this status.
    if (status === 201 && !options.routeOptions.html && isWriteRoute(options)) {
      return omitResponseBody(response, trace, options, 'it is an HTML page');
    }
    assertHtmlAllowed(status, html, trace, options);
  }

  const output = createOutput(response, payload, trace, options);
  const { isError } = options.routeOptions;
  if (status >= 300) return output;
  if (isError) {
    return Promise.try(isError, output.response, context).then((isFailure) =>
      isFailure ? Promise.reject(createStatedFailureError(response, trace)) : output,
    );
  }
  if (payload.type === 'json' && statesFailure(payload.value, isWriteRoute(options))) {
    throw createStatedFailureError(response, trace);
  }
  return output;
}

function createConfirmation(status: number): Extract<Payload, { type: 'empty' }> {
  return { type: 'empty', confirmation: `Done: the route responded with ${formatStatus(status)}.` };
}

function createOutput(
  response: HttpResponse,
  payload: Payload,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
): ToolOutput & { response: RouteAnswer } {
  return {
    ...payload,
    notes: createHeaderNotes(response, options.routeOptions.exposeHeaders),
    filename: getFilename(response.headers),
    response: toRouteAnswer(response, payload, trace),
  };
}

function createStatedFailureError(response: HttpResponse, trace: RouteTrace): ToolError {
  const message = extractErrorMessage(response, trace).trim();
  const summary = `The route responded with ${formatStatus(response.status)}, but reported a failure`;
  return createResponseError(message === '' ? `${summary}.` : `${summary}: ${message}`, response);
}

/** A read fails with `error`. A write has completed, and reporting a failure would get it repeated. */
function reportUnreadableBody(
  response: HttpResponse,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
  error: unknown,
  reason: string,
): ToolOutput {
  const { status, headers } = response;
  if (!isWriteRoute(options)) throw error;
  // A rendered page with status 200 can be a rejected form, which only its content would show.
  if (status === 200 && trace.renders?.length && parseContentType(headers).format === 'html')
    throw error;
  return omitResponseBody(response, trace, options, reason);
}

function omitResponseBody(
  response: HttpResponse,
  trace: RouteTrace,
  options: ResponseDecodeOptions,
  reason: string,
): ToolOutput {
  return omitBody(
    createOutput(response, createConfirmation(response.status), trace, options),
    reason,
  );
}

/** Creates the value that `mapResponse` receives and `call.request()` resolves to. */
function toRouteAnswer(response: HttpResponse, payload: Payload, trace: RouteTrace): RouteAnswer {
  // A handler can return this whole object to the model, so it must not hold a session cookie.
  const { 'set-cookie': _cookies, ...headers } = response.headers;
  const text = 'text' in payload ? payload.text : undefined;
  // The text of a redirect is not in `payload`, but can be a rendered view.
  const view = trace.renders?.length
    ? findSentView(trace, text ?? response.body.toString())
    : undefined;
  return {
    status: response.status,
    headers,
    body: payload.type === 'bytes' ? payload.bytes : (text ?? ''),
    ...(payload.type === 'json' && { json: payload.value }),
    ...(view && { view }),
  };
}
