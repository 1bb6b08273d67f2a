import { parse as parseFlatQuery } from 'node:querystring';
import { isRecord } from '../../json';
import { lazy } from '../../lazy';
import type { QueryParser } from './types';
import {
  createArgumentError,
  createValueCountError,
  stringifyScalar,
  toFormEntries,
} from './values';
import type { FormEntry, FormValue } from './values';

const qs = lazy(() => require('qs') as typeof import('qs'));

const ARRAY_FORMATS = ['repeat', 'brackets', 'indices', 'comma'] as const;

/** Parses a form as `urlencoded({ extended: true })` does. */
export const parseExtendedForm: QueryParser = (text) =>
  qs().parse(text, {
    allowPrototypes: true,
    arrayLimit: Math.max(100, text.split('&').length),
    depth: 32,
  });

/** With `isLenient`, a one-item array may be parsed as a scalar, as it would be for any client. */
function matchesParsedValue(expected: FormValue, actual: unknown, isLenient: boolean): boolean {
  // A custom parser may convert "5" to 5.
  if (typeof expected === 'string') {
    return typeof actual !== 'object' && stringifyScalar('', actual) === expected;
  }
  if (Array.isArray(expected)) {
    const items = isLenient && typeof actual !== 'object' ? [actual] : actual;
    return (
      Array.isArray(items) &&
      items.length === expected.length &&
      expected.every((item, index) => matchesParsedValue(item, items[index], isLenient))
    );
  }
  const entries = Object.entries(expected);
  return (
    isRecord(actual) &&
    Object.keys(actual).length === entries.length &&
    entries.every(
      ([key, item]) =>
        Object.hasOwn(actual, key) && matchesParsedValue(item, actual[key], isLenient),
    )
  );
}

function isRoundTripSafe(
  text: string,
  expected: FormValue,
  parseQuery: QueryParser,
  isLenient: boolean,
): boolean {
  try {
    const parsed = parseQuery(text);
    // A custom parser may return any type. `URLSearchParams` is the only other common one.
    const isSearchParams = Object.prototype.toString.call(parsed) === '[object URLSearchParams]';
    return matchesParsedValue(expected, isSearchParams ? parseFlatQuery(text) : parsed, isLenient);
  } catch {
    return false;
  }
}

function encodeField(name: string, value: FormValue, parseQuery: QueryParser): string {
  const field = { [name]: value };
  for (const isLenient of [false, true]) {
    for (const arrayFormat of ARRAY_FORMATS) {
      const text = qs().stringify(field, { arrayFormat });
      if (isRoundTripSafe(text, field, parseQuery, isLenient)) return text;
    }
  }
  const fix = typeof value === 'string' ? 'leave it out' : 'send a simpler or shorter value';
  const problem = `would not reach the route as given, the way this app reads it: ${fix}`;
  throw createArgumentError(name, problem);
}

/** A declared name such as `page[size]` is a wire name, which an extended parser is meant to nest. */
function expandBracketedNames(
  entries: FormEntry[],
  parseQuery: QueryParser,
  bracketedNames: readonly string[],
): FormEntry[] {
  const bracketed = entries.filter(([name]) => bracketedNames.includes(name));
  if (bracketed.length === 0 || !isRoundTripSafe('a[b]=c', { a: { b: 'c' } }, parseQuery, false)) {
    return entries;
  }
  const options = { allowPrototypes: true, depth: 32 };
  const expanded = qs().parse(Object.fromEntries(bracketed) as Record<string, string>, options);
  const otherEntries = entries.filter(([name]) => !bracketedNames.includes(name));
  const duplicateName = otherEntries.find(([name]) => Object.hasOwn(expanded, name))?.[0];
  if (duplicateName) {
    throw createArgumentError(duplicateName, 'is also given by a name with brackets: leave it out');
  }
  return [...otherEntries, ...Object.entries(expanded as Record<string, FormValue>)];
}

/**
 * Encodes a query string or a URL-encoded form, each field in a format that `parseQuery` parses back
 * to the same value. Throws a `ToolError` if there is none.
 */
export function encodeQueryString(
  fields: Readonly<Record<string, unknown>>,
  parseQuery: QueryParser,
  bracketedNames: readonly string[],
): string {
  const entries = expandBracketedNames(toFormEntries(fields), parseQuery, bracketedNames);
  if (entries.length === 0) return '';
  const text = entries
    .map(([name, value]) =>
      typeof value === 'string'
        ? `${encodeURIComponent(name)}=${encodeURIComponent(value)}`
        : encodeField(name, value, parseQuery),
    )
    .join('&');
  if (isRoundTripSafe(text, Object.fromEntries(entries), parseQuery, true)) return text;

  // If no single field throws, the parser's limit on their number is the cause.
  for (const [name, value] of entries) encodeField(name, value, parseQuery);
  throw createValueCountError();
}
