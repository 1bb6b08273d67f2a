import { createArgumentError, stringifyScalar } from './values';

// RFC 9110, section 5.5. A parser trims the value and decodes it as Latin-1.
const HEADER_VALUE = /^(?:[!-~](?:[\t -~]*[!-~])?)?$/;

/** Whether the app would receive `text` unchanged as the value of a header. */
export function isHeaderValue(text: unknown): text is string {
  return typeof text === 'string' && HEADER_VALUE.test(text);
}

function encodeHeaderValue(name: string, value: unknown): string {
  const items = [value].flat().map((item) => stringifyScalar(name, item));
  if (!items.every(isHeaderValue)) {
    const problem = 'is sent as a header: use printable ASCII on one line, without outer spaces';
    throw createArgumentError(name, problem);
  }
  if (Array.isArray(value) && items.some((item) => item.includes(','))) {
    throw createArgumentError(name, 'is sent as one list, so each item must be text without ","');
  }
  return items.join(',');
}

/** Converts header arguments to text, by lower-case name. */
export function encodeHeaders(headers: Readonly<Record<string, unknown>>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name.toLowerCase(),
      encodeHeaderValue(name, value),
    ]),
  );
}
