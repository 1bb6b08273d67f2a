import { isReadMethod } from '../../http-methods';
import { isRecord } from '../../json';
import type { ValidationError } from '../../schema';
import { createResponseError, formatStatus } from './errors';
import type { ResponseDecodeOptions } from './options';
import { sanitizeText } from './sanitize';
import type { RenderCall, RouteTrace, View } from './types';

const MAX_MESSAGE_COUNT = 20;
const MAX_MESSAGE_DEPTH = 2;

// The default error page of Express and Connect, from the finalhandler package.
const FINALHANDLER_PAGE = /<title>Error<\/title>\n<\/head>\n<body>\n<pre>((?:[^<]|<br>){0,20000})/;
const FINALHANDLER_ESCAPES: Record<string, string> = {
  '<br>': '\n',
  '&nbsp;': ' ',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&#39;': "'",
};
// One tag is not enough: a plain message can contain one, as in `Expected Array<string>`.
const HTML_STRUCTURE = /^\s*<|<br\s*\/?>|<\/(?:html|body|form|div|p|pre)>|<[a-z]+\s+[\w-]+=/i;

/**
 * Returns the view that was sent as the response. A handler can render others, such as an email,
 * whose locals are private. A view rendered to a callback counts only if `bodyText` contains it.
 */
export function findSentView({ renders = [] }: RouteTrace, bodyText: string): View | undefined {
  const isInBody = ({ html }: RenderCall): boolean => !!html && bodyText.includes(html);
  return (renders.find(({ hasCallback }) => !hasCallback) ?? renders.findLast(isInBody))?.view;
}

/**
 * Throws if the page or redirect of a write comes with validation errors. A rejected form has the
 * same status as a saved one, and often a view or redirect target that the tool accepts.
 */
export function assertInputAccepted(
  status: number,
  html: string,
  trace: RouteTrace,
  { method }: ResponseDecodeOptions,
): void {
  const errors = isReadMethod(method) ? '' : describeErrors(html, trace);
  if (errors === '') return;
  throw createResponseError(
    `The route responded with ${formatStatus(status)}, but did not accept the input: ${errors}`,
    { status },
  );
}

/** Throws unless the tool sets `html: true`, since a page is usually a login form or an error. */
export function assertHtmlAllowed(
  status: number,
  html: string,
  trace: RouteTrace,
  { routeOptions, routeLabel, method, log }: ResponseDecodeOptions,
): void {
  if (routeOptions.html) return;

  const view = findSentView(trace, html);
  const viewSuffix = view ? ` (the view "${sanitizeText(view.name)}")` : '';
  const summary = `The route responded with ${formatStatus(status)} and an HTML page${viewSuffix}`;
  const errors = describeErrors(html, trace, getLocals(trace, 'message'));
  const errorSuffix = errors && ` It says: ${errors}`;
  // Do not suggest `html: true` here: it would turn every rejected form into a success.
  if (routeOptions.redirects && !isReadMethod(method)) {
    throw createResponseError(
      `${summary}, and not with the redirect that means success.${errorSuffix}`,
      { status },
    );
  }
  log.warnOnce(
    'MCP_UNDECLARED_HTML',
    `${routeLabel} responded with HTML. If that is its intended output, set "html: true" on its ` +
      'tool, and "mapResponse" to convert the view\'s locals to JSON. If it is a form that ' +
      'redirects on success, set "redirects" instead. If it is a login page, see "actAs".',
  );
  throw createResponseError(
    `${summary}, such as a login page or a form that it did not accept.${errorSuffix}`,
    { status },
  );
}

/** Returns the sanitized error message in the HTML body of a 4xx response, or `''`. */
export function extractHtmlErrorMessage(html: string, trace: RouteTrace): string {
  if (!HTML_STRUCTURE.test(html)) return sanitizeText(html);
  const escapedMessage = FINALHANDLER_PAGE.exec(html)?.[1];
  if (escapedMessage === undefined) {
    return describeErrors(html, trace, [trace.thrown, ...getLocals(trace, 'message')]);
  }
  return sanitizeText(
    escapedMessage.replace(/<br>|&#?\w+;/g, (escape) => FINALHANDLER_ESCAPES[escape] ?? escape),
  );
}

/**
 * Formats the validation errors, the `errors` and `error` locals and `extraErrors` as one line. A
 * message is included only if `html` displays it, because any other may be internal to the app.
 */
function describeErrors(
  html: string,
  trace: RouteTrace,
  extraErrors: readonly unknown[] = [],
): string {
  const fieldErrors = trace.validationErrors?.slice(0, MAX_MESSAGE_COUNT) ?? [];
  const messages = [
    ...getLocals(trace, 'errors'),
    ...getLocals(trace, 'error'),
    ...extraErrors,
  ].flatMap((value) => extractMessages(value));
  if (fieldErrors.length + messages.length === 0) return '';

  const pageText = normalizeText(html);
  const isDisplayed = (message: string): boolean => {
    const normalized = normalizeText(message);
    return normalized !== '' && pageText.includes(normalized);
  };
  const formatFieldError = ({ field, message }: ValidationError): string => {
    const subject = field ? JSON.stringify(field) : 'The input';
    const displayed = extractMessages(message).find(isDisplayed);
    return displayed === undefined ? `${subject} is invalid` : `${subject}: ${displayed}`;
  };
  const fieldMessages = new Set(fieldErrors.flatMap(({ message }) => extractMessages(message)));
  const otherMessages = messages.filter((text) => !fieldMessages.has(text) && isDisplayed(text));
  const descriptions = new Set([...fieldErrors.map(formatFieldError), ...otherMessages]);
  return sanitizeText([...descriptions].join('; '));
}

/** Returns the messages in a string, an error object, or an array or record of those. */
function extractMessages(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null || depth > MAX_MESSAGE_DEPTH) return [];
  const message = isRecord(value) ? (value.msg ?? value.message) : undefined;
  if (typeof message === 'string') return [message];
  return Object.values(value)
    .slice(0, MAX_MESSAGE_COUNT)
    .flatMap((item) => extractMessages(item, depth + 1));
}

/** Keeps only letters and digits, because template engines differ in escaping and white space. */
function normalizeText(text: string): string {
  return text.replace(/&#?\w{1,8};|[^\p{L}\p{N}]/gu, '');
}

/** Returns the local `name` of each rendered view. */
function getLocals({ renders = [] }: RouteTrace, name: string): unknown[] {
  return renders.map(({ view }) => view.locals[name]);
}
