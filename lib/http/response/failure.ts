import { isRecord } from '../../json';
import { normalizeName } from '../../result';

const PAYLOAD_NAMES = new Set(['data', 'result', 'results', 'payload', 'response', 'body']);
const MESSAGE_NAMES = new Set([
  'message',
  'messages',
  'msg',
  'errormessage',
  'errormsg',
  'errmsg',
  'errordescription',
  'reason',
  'detail',
  'details',
  'stack',
]);
const CODE_NAMES = ['status', 'statuscode', 'code'];
const ENVELOPE_NAMES = new Set([
  ...PAYLOAD_NAMES,
  ...MESSAGE_NAMES,
  ...CODE_NAMES,
  ...'success issuccess succeeded ok error err errors errorcode errcode errortype'.split(' '),
  ...'warning warnings meta extensions timestamp path requestid traceid correlationid'.split(' '),
]);

const FAILED_STATUS = /^(?:error|fail|failed|failure)$/i;
const SUCCEEDED_STATUS = /^(?:ok|success|succeeded)$/i;
const NO_ERROR_TEXT = /^(?:|0|false|null|none|ok|success)$/i;

const isEmpty = (value: unknown): boolean =>
  value == null || (typeof value === 'object' && Object.keys(value).length === 0);

/** A number is not an error: `{ error: 3, warning: 5 }` is a count. */
function containsError(value: unknown): boolean {
  if (typeof value === 'string') return !NO_ERROR_TEXT.test(value);
  return value === true || (typeof value === 'object' && !isEmpty(value));
}

/**
 * Returns whether the JSON body of a 2xx response is only an envelope, and says that the request
 * failed. A record with a member of its own is data, whatever its `status` or `error`.
 */
export function statesFailure(body: unknown, isWrite: boolean): boolean {
  if (!isRecord(body)) return false;
  const members = new Map<string, unknown>();
  for (const key in body) {
    const name = normalizeName(key);
    if (!ENVELOPE_NAMES.has(name)) return false;
    members.set(name, body[key]);
  }
  const payloads = [...members]
    .filter(([name]) => PAYLOAD_NAMES.has(name))
    .map(([, value]) => value);
  const flag =
    members.get('success') ??
    members.get('issuccess') ??
    members.get('succeeded') ??
    members.get('ok');
  const status = members.get('status');
  const statusText = typeof status === 'string' ? status : '';

  // Beside an explicit failure, `data: []` or `data: {}` is a placeholder too.
  if (flag === false || flag === 'false' || FAILED_STATUS.test(statusText))
    return payloads.every(isEmpty);
  if (flag === true || SUCCEEDED_STATUS.test(statusText)) return false;
  if (payloads.some((payload) => payload !== null)) return false;
  if (containsError(members.get('error') ?? members.get('err'))) return true;

  const hasMessage = [...members].some(
    ([name, value]) => MESSAGE_NAMES.has(name) && containsError(value),
  );
  const hasErrorCode = CODE_NAMES.some((name) =>
    /^[45]\d\d$/.test(JSON.stringify(members.get(name) ?? 0).replaceAll('"', '')),
  );
  if (hasMessage && (hasErrorCode || status === false || flag === 0)) return true;
  // A read may be a query for errors, such as the findings of a linter.
  return containsError(members.get('errors')) && (isWrite || payloads.length > 0 || hasErrorCode);
}
