import { CallError } from '../errors';
import { quoteText, truncateText } from '../text';
import { extractContinuation, isEnvelope } from './continuation';
import { getRoot, getValueText, getValueType, iterateChildren, joinPath } from './json-index';
import { mapChildren, MAX_DEPTH, minifyJson } from './json-index';
import type { JsonChild } from './json-index';
import { parseJson } from './output';
import type { ToolOutput } from './output';

const MAX_SAMPLED_ITEMS = 20;
const MAX_LISTED_DEPTH = 6;
const MAX_COLLECTED_PATHS = 500;
const MAX_LISTED_PATH_LENGTH = 120;
const MAX_QUOTED_PATHS = 5;
const MAX_ERROR_LIST_LENGTH = 2000;

/**
 * Keeps the members at `paths`, and the continuation members. It copies the source text of each
 * value, so numbers keep their digits.
 *
 * @throws CallError if a path matches nothing in a result that is not empty.
 */
export function selectPaths(output: ToolOutput, paths: readonly string[]): ToolOutput {
  if (output.type === 'empty') return output;
  if (output.type !== 'json') {
    throw new CallError(
      'invalid',
      '_fields applies to JSON, and this result is not JSON. Omit _fields.',
    );
  }
  const json = minifyJson(output.text);
  const selectedPaths = new Set(paths);
  const parentPaths = new Set(paths.flatMap(listParentPaths));
  const visitedPaths = new Set<string>();
  // A path through only `null`, `[]` or `{}` cannot be checked, so it is not an error.
  const emptyPaths = new Set<string>();
  const populatedPaths = new Set<string>();

  function selectValue(node: JsonChild, path: string, depth: number, isInList: boolean): string {
    const { valueStart, end } = node;
    const type = getValueType(json, valueStart);
    const isEmpty =
      type === 'scalar' ? getValueText(json, node) === 'null' : end - valueStart === 2;
    if (isEmpty) emptyPaths.add(path);
    else if (type !== 'array') populatedPaths.add(path);
    if (type === 'scalar' || depth === MAX_DEPTH) return getValueText(json, node);

    const areChildrenInList = isInList || !isEnvelope(json, valueStart);
    return mapChildren(json, valueStart, (child) => {
      if (child.name === undefined) return selectValue(child, path, depth + 1, areChildrenInList);
      const childPath = joinPath(path, child.name);
      if (selectedPaths.has(childPath)) {
        visitedPaths.add(childPath);
        // Only to check the longer paths that this one includes.
        if (parentPaths.has(childPath)) selectValue(child, childPath, depth + 1, true);
        return getValueText(json, child);
      }
      if (child.name !== '' && parentPaths.has(childPath))
        return selectValue(child, childPath, depth + 1, isInList);
      return isInList ? undefined : extractContinuation(json, child);
    });
  }

  const text = selectValue(getRoot(json), '', 0, false);
  const isOnlyEmpty = (path: string): boolean => emptyPaths.has(path) && !populatedPaths.has(path);
  const unmatchedPaths = paths.filter(
    (path) => !visitedPaths.has(path) && !listParentPaths(path).some(isOnlyEmpty),
  );
  if (unmatchedPaths.length === 0) return { ...output, ...parseJson(text) };
  const quoted = unmatchedPaths.slice(0, MAX_QUOTED_PATHS).map((path) => quoteText(path));
  const available = describeFields(json, MAX_ERROR_LIST_LENGTH) || 'none';
  throw new CallError(
    'invalid',
    `_fields: nothing in the result matches ${quoted.join(', ')}. Available fields: ${available}.`,
  );
}

/** `''`, `a` and `a.b` for `a.b.c`. */
function listParentPaths(path: string): string[] {
  return ['', ...path.matchAll(/\./g).map(({ index }) => path.slice(0, index))];
}

/** Lists the paths that `_fields` accepts for minified JSON. Deep paths are the first to be omitted. */
export function describeFields(json: Buffer, maxLength: number): string {
  const paths = new Set<string>();
  let level = [{ start: 0, path: '' }];
  for (let depth = 0; depth < MAX_LISTED_DEPTH; depth++) {
    const nextLevel: typeof level = [];
    for (const { start, path } of level.slice(0, MAX_COLLECTED_PATHS)) {
      const type = getValueType(json, start);
      if (type === 'scalar') continue;
      const maxCount = type === 'array' ? MAX_SAMPLED_ITEMS : MAX_COLLECTED_PATHS;
      for (const { name, valueStart } of iterateChildren(json, start).take(maxCount)) {
        const childPath = joinPath(path, name);
        if (name && paths.size < MAX_COLLECTED_PATHS) paths.add(childPath);
        if (getValueType(json, valueStart) !== 'scalar')
          nextLevel.push({ start: valueStart, path: childPath });
      }
    }
    level = nextLevel;
  }
  const list = [...paths].filter((path) => path.length <= MAX_LISTED_PATH_LENGTH).join(', ');
  return truncateText(list, maxLength, { atWordBoundary: true });
}
