import { types } from 'node:util';
import { ToolError } from '../../errors';
import { isRecord } from '../../json';
import { quoteText } from '../../text';

/** A value whose scalars are all strings, as in a query string or a form. */
export type FormValue = string | FormValue[] | { [key: string]: FormValue };

/** A field's name and value. */
export type FormEntry = [name: string, value: FormValue];

// Parsers stop at 1,000 values by default. Testing formats for far more would block the event loop.
const MAX_FORM_VALUE_COUNT = 5000;

/** The error for the argument `name`, which cannot be encoded. `problem` completes the sentence. */
export function createArgumentError(name: string, problem: string): ToolError {
  return new ToolError(`${quoteText(name)} ${problem}. Nothing was sent.`);
}

/** The error for the argument `name`, which the tool does not accept. */
export function createUnknownArgumentError(name: string): ToolError {
  return createArgumentError(name, 'is not an argument of this tool: leave it out');
}

/** The names of the `fields` that are one-item arrays, or `undefined` if there are none. */
export function findSingleItemArrays(
  fields: Readonly<Record<string, unknown>>,
): string[] | undefined {
  const names = Object.keys(fields).filter((name) => {
    const value = fields[name];
    return Array.isArray(value) && value.length === 1;
  });
  return names.length > 0 ? names : undefined;
}

/** The error for a query string or form that has more values than the app parses. */
export function createValueCountError(): ToolError {
  return new ToolError('The app would not read this many values: send fewer. Nothing was sent.');
}

/** Converts a scalar of the argument `name` to a string. Returns `undefined` for any other value. */
export function stringifyScalar(name: string, value: unknown): string | undefined {
  if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : undefined;
  if (typeof value !== 'string') return undefined;
  // UTF-8 cannot encode a lone surrogate, so the route would receive U+FFFD.
  if (!value.isWellFormed()) {
    throw createArgumentError(name, 'holds half of a surrogate pair: send well-formed Unicode');
  }
  return value;
}

/** Joins the scalar `items` of the argument `name`. Throws if one contains `delimiter`. */
export function joinItems(name: string, items: unknown[], delimiter: string): string {
  if (items.some((item) => stringifyScalar(name, item)?.includes(delimiter) ?? true)) {
    const problem = `is sent as one list, so each item must be text without ${quoteText(delimiter)}`;
    throw createArgumentError(name, problem);
  }
  return items.join(delimiter);
}

/** Converts the scalars in `fields` to strings. Throws for `null`, `[]` and `{}`, which have no form. */
export function toFormEntries(fields: Readonly<Record<string, unknown>>): FormEntry[] {
  let valueCount = 0;
  const convertRecord = (record: object, fieldName?: string): FormEntry[] =>
    Object.entries(record)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [
        stringifyScalar(fieldName ?? key, key)!,
        convertValue(fieldName ?? key, value),
      ]);

  function convertValue(name: string, input: unknown): FormValue {
    if (++valueCount > MAX_FORM_VALUE_COUNT) throw createValueCountError();
    const value = types.isDate(input) ? input.toJSON() : input;
    const text = stringifyScalar(name, value);
    if (text !== undefined) return text;
    if (Array.isArray(value) && value.length > 0) {
      return value.map((item) => convertValue(name, item));
    }
    const entries = isRecord(value) ? convertRecord(value, name) : [];
    if (entries.length > 0) return Object.fromEntries(entries);
    // A model that is told to leave out an empty filter would apply the call to every record.
    const problem =
      'is sent as text, which cannot hold null, [] or {}: send a value, or skip the call. ' +
      'Without a filter, a call may apply to every record';
    throw createArgumentError(name, problem);
  }
  return convertRecord(fields);
}
