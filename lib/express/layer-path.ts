// Express has no public API for the path of a layer. Express 5 stores it in a private property, and
// Express 4 only as the regular expression that path-to-regexp 0.1 compiled, which is decompiled here.
import { parsePath } from '../http';
import type { PathParameterToken, PathPattern, PathToken } from '../http';
import type { Layer } from './layers';

/** Why a path is unknown: it is a regular expression, or the router's version does not store it. */
export type UnknownPathReason = 'regexp' | 'old-router';

/** The path of one layer, relative to its router. */
export interface LayerPath {
  readonly pattern: PathPattern;
  /** Whether the layer has several paths, of which `pattern` is the first. */
  readonly hasAliases: boolean;
}

const PATH_END = /(?:\\\/\?)?(?:\(\?=\\\/\|\$\)|\$)/y;
const LITERAL_CHARACTER = /\\(\W)|([^\\^$.*+?()[\]{}|])/y;
const PARAMETER_PREFIX = /^(?:\\[./]){0,2}/;
const GROUP_SYNTAX = /\\.|\[(?:\\.|[^\\\]])*\]|[()]/g;
const CLASS_MEMBER = /\\(?:x..|u.{4}|.)|([a-z]-[a-z]|[A-Z]-[A-Z]|[a-zA-Z](?!-[^\]]))|.-[^\]]/g;
const ANY_SEGMENT = /^(?:\[\^\\?\/(?:\\\.)?\]|\(\?:\(\?!.*\)\.\))\+\?$/;
const ANY_PATH = /^\.?(?:\(\.\*\)|\.[*+])\??$/;

/** Whether `layer` is a middleware that matches every path of its router. */
export function isMountedAtRoot(layer: Layer): boolean {
  return layer.route === '' || Boolean(layer.slash ?? layer.regexp?.fast_slash);
}

/** The path of `layer`, or the reason why it is unknown. */
export function getLayerPath(layer: Layer): LayerPath | UnknownPathReason {
  const { route, regexp } = layer;
  if (isMountedAtRoot(layer)) return { pattern: [], hasAliases: false };
  if (typeof route === 'string') {
    return { pattern: [{ type: 'text', value: route }], hasAliases: false };
  }
  const rawPath = route ? route.path : layer.rawPath;
  const paths = [rawPath].flat(Infinity);
  const path = paths.find((item) => typeof item === 'string');

  if (regexp) {
    const pattern = route && path === undefined ? undefined : decompilePath(regexp, layer.keys);
    return pattern ? { pattern, hasAliases: regexp.source.includes('|^') } : 'regexp';
  }
  if (rawPath === undefined) return 'old-router';
  return path === undefined ? 'regexp' : { pattern: parsePath(path), hasAliases: paths.length > 1 };
}

/** Returns the first of several paths, and `undefined` for one with regular expression syntax. */
function decompilePath(
  { source, ignoreCase }: RegExp,
  keys: Layer['keys'] = [],
): PathPattern | undefined {
  const tokens: PathToken[] = [];
  let index = /^(?:\(\?:)*\^/.exec(source)?.[0].length ?? source.length;
  let keyIndex = 0;
  let text = '';
  const flushText = (): void => {
    if (text) tokens.push({ type: 'text', value: text });
    text = '';
  };

  while (index < source.length) {
    const pathEnd = matchAtIndex(PATH_END, source, index);
    if (pathEnd) {
      flushText();
      return /^(?:$|[|)])/.test(source.slice(index + pathEnd[0].length)) ? tokens : undefined;
    }
    const literal = matchAtIndex(LITERAL_CHARACTER, source, index);
    if (literal) {
      text += literal[1] ?? literal[2];
      index += literal[0].length;
      continue;
    }
    if (source[index] !== '(') return undefined;
    flushText();
    const group = readGroup(source, index);
    const name = String(keys[keyIndex]?.name);
    index += group.length + 2;
    keyIndex += countCaptures(`(${group})`);
    if (group === '.*') {
      tokens.push({ type: 'wildcard', name });
      continue;
    }
    const parameter = group.startsWith('?:')
      ? decompileParameter(group.slice(2), name, ignoreCase)
      : undefined;
    if (!parameter) return undefined;
    if (source[index] === '?') {
      tokens.push({ type: 'group', tokens: parameter });
      index += 1;
    } else tokens.push(...parameter);
  }
  return undefined;
}

/** `:name` compiles to a group that holds any preceding "/" or ".", followed by a capture. */
function decompileParameter(
  group: string,
  name: string,
  ignoreCase: boolean,
): PathToken[] | undefined {
  const prefix = PARAMETER_PREFIX.exec(group)![0];
  if (!/^\((?!\?)/.test(group.slice(prefix.length))) return undefined;
  const capture = readGroup(group, prefix.length);
  // `:name*` has a second capture, for further segments, which stays empty.
  const suffix = group.slice(prefix.length + capture.length + 2);
  if (suffix !== '' && !suffix.startsWith('((?:[')) return undefined;
  const constraint = ignoreCase ? addOtherCase(capture) : capture;
  const token: PathParameterToken = ANY_PATH.test(capture)
    ? { type: 'wildcard', name }
    : { type: 'param', name, ...(!ANY_SEGMENT.test(capture) && { constraint }) };
  return [{ type: 'text', value: prefix.replaceAll('\\', '') }, token];
}

/** A listed pattern has no flags, so `[a-f]` becomes `[a-fA-F]`. A literal word keeps its spelling. */
function addOtherCase(source: string): string {
  return source.replace(GROUP_SYNTAX, (token) =>
    token.startsWith('[')
      ? token.replace(CLASS_MEMBER, (member, letters?: string) => {
          const otherCase =
            member === member.toLowerCase() ? member.toUpperCase() : member.toLowerCase();
          return letters && !(letters.length > 1 && token.includes(otherCase))
            ? member + otherCase
            : member;
        })
      : token,
  );
}

/** The contents of the group that opens at `startIndex`. */
function readGroup(source: string, startIndex: number): string {
  let depth = 0;
  for (const { 0: token, index } of source.slice(startIndex).matchAll(GROUP_SYNTAX)) {
    if (token === '(') depth += 1;
    if (token === ')' && --depth === 0) return source.slice(startIndex + 1, startIndex + index);
  }
  return '';
}

function matchAtIndex(stickyRegExp: RegExp, text: string, index: number): RegExpExecArray | null {
  stickyRegExp.lastIndex = index;
  return stickyRegExp.exec(text);
}

function countCaptures(source: string): number {
  return new RegExp(`${source}|`).exec('')!.length - 1;
}
