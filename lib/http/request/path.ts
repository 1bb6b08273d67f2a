import { maxHeaderSize } from 'node:http';
import { ToolError } from '../../errors';
import { quoteText } from '../../text';
import type { PathParameterToken, PathPattern, PatternParameter } from './path-pattern';
import type { EncodedPath, HttpRoute } from './types';
import { createArgumentError, stringifyScalar } from './values';

type EncodedValues = ReadonlyMap<PathParameterToken, string>;

const DOT_SEGMENT = /(?:^|[/\\])\.\.?(?:[/\\]|$)/;
// RFC 3986 allows these in a segment. If encoded, they would bypass a guard mounted on "/@admin".
const UNNECESSARY_ESCAPE = /%(?:2[46BC]|3[ABD]|40)/g;

const encodeSegment = (text: string): string =>
  encodeURIComponent(text).replace(UNNECESSARY_ESCAPE, decodeURIComponent);

function toSegments({ name, wildcard }: PatternParameter, value: unknown): string[] {
  const items = wildcard && Array.isArray(value) ? (value as unknown[]) : [value];
  const segments = items.map((item) => stringifyScalar(name, item) ?? '');
  if (segments.length === 0 || segments.includes('')) {
    const problem = 'is part of the path, and must be a non-empty string or a number';
    throw createArgumentError(name, problem);
  }
  const text = segments.join('/');
  if (text.length > maxHeaderSize) throw createArgumentError(name, 'is too long for a URL');
  if (DOT_SEGMENT.test(text)) {
    const problem = 'is part of the path, and must not be or contain "." or ".." as a segment';
    throw createArgumentError(name, problem);
  }
  return wildcard && !Array.isArray(value) ? text.split('/') : segments;
}

function hasAnyValue(pattern: PathPattern, values: EncodedValues): boolean {
  return pattern.some((token) =>
    token.type === 'group'
      ? hasAnyValue(token.tokens, values)
      : token.type !== 'text' && values.has(token),
  );
}

/** Returns `undefined` if a value is missing. A group is included only if it has a value. */
function interpolatePattern(pattern: PathPattern, values: EncodedValues): string | undefined {
  let path = '';
  for (const token of pattern) {
    if (token.type === 'text') path += token.value;
    else if (token.type === 'group') {
      if (hasAnyValue(token.tokens, values)) path += interpolatePattern(token.tokens, values) ?? '';
    } else if (values.has(token)) path += values.get(token);
    else return undefined;
  }
  return path;
}

const formatParameterNames = ({ parameters }: HttpRoute): string =>
  parameters.map(({ name }) => quoteText(name)).join(', ');

/** Builds the path. Throws a `ToolError` unless `route` itself would receive exactly `params`. */
export function encodePath(
  route: HttpRoute,
  params: Readonly<Record<string, unknown>>,
): EncodedPath {
  const pathValues = new Map<PatternParameter, string>();
  const encodedValues = new Map<PathParameterToken, string>();
  for (const parameter of route.parameters) {
    const value = Object.hasOwn(params, parameter.name) ? params[parameter.name] : undefined;
    if (value === undefined) {
      if (parameter.optional) continue;
      throw createArgumentError(parameter.name, 'is required');
    }
    const segments = toSegments(parameter, value);
    pathValues.set(parameter, segments.join('/'));
    encodedValues.set(parameter.token, segments.map(encodeSegment).join('/'));
  }

  const interpolated = interpolatePattern(route.pattern, encodedValues) ?? '';
  const path = interpolated.startsWith('/') ? interpolated : `/${interpolated}`;
  if (DOT_SEGMENT.test(path) || !route.matchesPath(path, pathValues)) {
    throw new ToolError(
      `${route.label} would not receive ${formatParameterNames(route) || 'this request'} as given. ` +
        'A value must match its parameter in that path and not contain the separator beside it, ' +
        'and an optional one needs those before it. Nothing was sent.',
    );
  }
  if (route.isShadowed(path)) {
    const names = formatParameterNames(route);
    const fix = names && `Use another value for ${names}. `;
    throw new ToolError(
      `Another route would take this request in place of ${route.label}. ${fix}Nothing was sent.`,
    );
  }
  return { path, pathValues };
}
