import type { MatchFunction, ParamData, Token as ParsedToken } from 'path-to-regexp';
import { lazy } from '../../lazy';
import type { PathParameter } from '../../schema';

const pathToRegexp = lazy(() => require('path-to-regexp') as typeof import('path-to-regexp'));

/** A variable part of a path: one segment (`:id`) or several (`*rest`). */
export interface PathParameterToken {
  readonly type: 'param' | 'wildcard';
  /** Its key in `req.params`. */
  readonly name: string;
  /** The source of a regular expression that a value must match, as in `:id(\d+)`. */
  readonly constraint?: string;
}

/** One part of a {@link PathPattern}. A group is optional. */
export type PathToken =
  | PathParameterToken
  | { readonly type: 'text'; readonly value: string }
  | { readonly type: 'group'; readonly tokens: PathPattern };

/** A parsed route path, independent of the syntax that it was written in. */
export type PathPattern = readonly PathToken[];

/** A parameter of a pattern. Its `name` is unique in the pattern, unlike that of its token. */
export interface PatternParameter extends PathParameter {
  readonly token: PathParameterToken;
}

/** Parses a path in the syntax of path-to-regexp 8. Throws if it is invalid. */
export function parsePath(path: string): PathPattern {
  return pathToRegexp().parse(path).tokens;
}

/**
 * Parses a path from an option or from `call.request()`, in the syntax of path-to-regexp 8 or 0.1,
 * or of OpenAPI. Returns `undefined` if it is invalid in all three.
 */
export function parseConfiguredPath(path: string): PathPattern | undefined {
  if (!path.startsWith('/') || path.includes('#')) return undefined;
  let wildcardIndex = 0;
  const normalizedPath = path
    .replace(/(?<=\/)\{(\w+)\}/g, ':$1')
    .replace(/:(\w+)\(\.?[*+]\)/g, '*$1')
    .replace(/(:\w+)\([^()]*\)/g, '$1')
    .replace(/([/.]?:\w+)\?(?=[/.]|$)/g, '{$1}')
    .replace(/(?<!\\)\*(?![\w"])/g, () => `*"${wildcardIndex++}"`);
  try {
    return parsePath(normalizedPath);
  } catch {
    return undefined;
  }
}

/** Converts `pattern` to a string. By default, a group is replaced by its contents. */
export function stringifyPattern(
  pattern: PathPattern,
  formatParameter: (token: PathParameterToken) => string,
  formatGroup: (contents: string) => string = (contents) => contents,
): string {
  let text = '';
  for (const token of pattern) {
    if (token.type === 'text') text += token.value;
    else if (token.type === 'group') {
      text += formatGroup(stringifyPattern(token.tokens, formatParameter, formatGroup));
    } else text += formatParameter(token);
  }
  return text;
}

const getSigil = ({ type }: PathParameterToken): string => (type === 'param' ? ':' : '*');
const wrapInBraces = (text: string): string => `{${text}}`;

/** Formats `pattern` for a message: `/posts/:id`. */
export function formatPattern(pattern: PathPattern): string {
  return stringifyPattern(pattern, (token) => getSigil(token) + token.name, wrapInBraces) || '/';
}

/** Formats `pattern` with the escapes and quotes that {@link parsePath} needs to restore it. */
export function serializePattern(pattern: PathPattern): string {
  const { stringify, TokenData } = pathToRegexp();
  return stringify(new TokenData(pattern as ParsedToken[])) || '/';
}

/** Formats `pattern` as an OpenAPI path template, `/posts/{id}`, with the names in `parameters`. */
export function toPathTemplate(
  pattern: PathPattern,
  parameters: readonly PatternParameter[],
): string {
  const formatParameter = (token: PathParameterToken): string =>
    `{${parameters.find((parameter) => parameter.token === token)?.name}}`;
  return stringifyPattern(pattern, formatParameter) || '/';
}

/** Whether two patterns differ at most in parameter names, letter case or a trailing slash. */
export function arePatternsEquivalent(left: PathPattern, right: PathPattern): boolean {
  const normalize = (pattern: PathPattern): string =>
    stringifyPattern(pattern, getSigil, wrapInBraces).toLowerCase().replace(/\/$/, '');
  return normalize(left) === normalize(right);
}

/** Appends `path` to `mountPath`. */
export function joinPatterns(mountPath: PathPattern, path: PathPattern): PathPattern {
  const lastToken = mountPath.at(-1);
  const base =
    lastToken?.type === 'text' && lastToken.value.endsWith('/')
      ? mountPath.with(-1, { type: 'text', value: lastToken.value.slice(0, -1) })
      : mountPath;
  return formatPattern(path) === '/' && formatPattern(base) !== '/' ? base : [...base, ...path];
}

/** JSON Schema compiles a pattern with the `u` flag, under which some constraints are invalid. */
function toSchemaPattern({ constraint }: PathParameterToken): string | undefined {
  if (!constraint) return undefined;
  const pattern = constraint.includes('|') ? `^(?:${constraint})$` : `^${constraint}$`;
  try {
    return new RegExp(pattern, 'u').source;
  } catch {
    return undefined;
  }
}

/**
 * Lists the parameters of `pattern`. Of two with the same name, the first is prefixed with the word
 * that precedes it: `/users/:id/posts/:id` has `users_id` and `id`.
 */
export function listParameters(pattern: PathPattern): PatternParameter[] {
  const occurrences: { token: PathParameterToken; optional: boolean; prefix: string }[] = [];
  let precedingText = '';
  const visitTokens = (tokens: PathPattern, optional: boolean): void => {
    for (const token of tokens) {
      if (token.type === 'text') precedingText += token.value;
      else if (token.type === 'group') visitTokens(token.tokens, true);
      else occurrences.push({ token, optional, prefix: precedingText });
    }
  };
  visitTokens(pattern, false);

  const usedNames = new Set(occurrences.map(({ token }) => token.name));
  return occurrences.map(({ token, optional, prefix }, index) => {
    let { name } = token;
    if (occurrences.findLastIndex((other) => other.token.name === name) > index) {
      const word = prefix.match(/\w+/g)?.at(-1) ?? 'parent';
      while (usedNames.has(name)) name = `${word}_${name}`;
      usedNames.add(name);
    }
    return {
      name,
      optional,
      wildcard: token.type === 'wildcard',
      pattern: toSchemaPattern(token),
      token,
    };
  });
}

/** Creates a function that matches a path against `pattern`, as path-to-regexp 8 does. */
export function createPathMatcher(pattern: PathPattern): MatchFunction<ParamData> {
  const { match, TokenData } = pathToRegexp();
  return match(new TokenData(pattern as ParsedToken[]));
}

// Values that no app has as a literal path segment, the least conventional first.
const SAMPLE_VALUES = ['q7~Z_', '918273645', 'zqxj', '0f9e8d7c-6b5a-4c3d-8e1f-0a9b8c7d6e5f'];

function selectSampleValue({ type, constraint }: PathParameterToken, preferred: string): string {
  if (type === 'wildcard') return `${preferred}/${preferred}`;
  if (!constraint) return preferred;
  const length = Number(/\{(\d+)/.exec(constraint)?.[1] ?? 1);
  const constraintRegExp = new RegExp(`^(?:${constraint})$`, 'i');
  const candidates = [preferred, ...SAMPLE_VALUES, '7'.repeat(length), 'q'.repeat(length)];
  return candidates.find((value) => constraintRegExp.test(value)) ?? preferred;
}

/**
 * Generates `count` paths for `pattern` from arbitrary values. Another pattern that matches such a
 * path can be assumed to match every path of `pattern`.
 */
export function generateSamplePaths(pattern: PathPattern, count = SAMPLE_VALUES.length): string[] {
  return SAMPLE_VALUES.slice(0, count).map(
    (value) => stringifyPattern(pattern, (token) => selectSampleValue(token, value)) || '/',
  );
}
