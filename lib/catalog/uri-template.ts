import type { Token } from 'path-to-regexp';

const MAX_URI_LENGTH = 2048;
const QUERY_EXPRESSION = /\{\?([\w,]+)\}$/;

/** A parsed URI template. */
export interface UriTemplate {
  /** The length of its literal text. A more specific template is tried first. */
  readonly specificity: number;
  /** The decoded value of each variable, if `uri` matches. */
  match(uri: string): Record<string, string> | undefined;
}

/** Whether `uri` has a variable. */
export function isUriTemplate(uri: string): boolean {
  return uri.includes('{');
}

/**
 * Reads `{name}`, `{+name}` and a final `{?a,b}` of RFC 6570, or throws. The SDK's matcher takes
 * cubic time on `{a}-{b}-{c}`, and needs every query variable, in order.
 */
export function parseUriTemplate(text: string): UriTemplate {
  const { match, TokenData } = require('path-to-regexp') as typeof import('path-to-regexp');
  const queryNames = QUERY_EXPRESSION.exec(text)?.[1]?.split(',');
  const parts = text.replace(QUERY_EXPRESSION, '').split(/(\{\+?\w+\})/);
  const tokens = new TokenData(parts.filter(Boolean).map(toToken), text);
  const matchPath = match(tokens, { decode: false, sensitive: true, trailing: false });

  return {
    specificity: text.replace(/\{[^}]*\}/g, '').length,
    match(uri) {
      if (uri.length > MAX_URI_LENGTH) return undefined;
      const [path = '', query = ''] = queryNames ? uri.split(/\?(.*)/s) : [uri];
      const pathMatch = matchPath(path);
      if (!pathMatch) return undefined;
      const pairs = query.split('&').flatMap((pair) => (pair ? [pair.split(/=(.*)/s)] : []));
      if (!pairs.every(([name = '']) => queryNames?.includes(name))) return undefined;

      const values: Record<string, string> = {};
      for (const [name, encoded = ''] of [...Object.entries(pathMatch.params), ...pairs]) {
        const value = tryDecodeUri(String(encoded));
        if (value === undefined || Object.hasOwn(values, name)) return undefined;
        values[name] = value;
      }
      return values;
    },
  };
}

function toToken(part: string): Token {
  const [, operator, name] = /^\{(\+?)(\w+)\}$/.exec(part) ?? [];
  if (name) return { type: operator ? 'wildcard' : 'param', name };
  if (!/[{}]/.test(part)) return { type: 'text', value: part };
  throw new TypeError('a template may hold {name}, {+name} and, at its end, {?a,b}');
}

/** Undoes percent-encoding; `undefined` if it is malformed. */
export function tryDecodeUri(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
