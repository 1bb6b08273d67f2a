import { getRoot, getValueText, getValueType, iterateChildren, mapChildren } from './json-index';
import type { JsonChild } from './json-index';
import { isContinuationMember, isCursorName } from './member-names';

/** A continuation member is near the root, as in `data.repository.issues.pageInfo.endCursor`. */
const MAX_ENVELOPE_DEPTH = 8;
const MAX_TUPLE_LENGTH = 4;
const LINKS_NAME = /^_?links?$/i;
const NEXT_RELATION = /"rel(?:ation)?":"next"/i;

/** Whether `child` is a member that leads to the next page. It must be outside every list. */
function isContinuation(json: Buffer, child: JsonChild): boolean {
  if (child.name === undefined) return false;
  const type = getValueType(json, child.valueStart);
  if (type === 'array' && LINKS_NAME.test(child.name))
    return NEXT_RELATION.test(getValueText(json, child));
  return isContinuationMember(child.name, type === 'scalar');
}

/** Whether the value at `start` can hold continuation members: an object, or `[rows, { next }]`. */
export function isEnvelope(json: Buffer, start: number): boolean {
  const type = getValueType(json, start);
  if (type !== 'array') return type === 'object';
  const itemTypes = iterateChildren(json, start)
    .take(MAX_TUPLE_LENGTH + 1)
    .map(({ valueStart }) => getValueType(json, valueStart))
    .toArray();
  return (
    itemTypes.length <= MAX_TUPLE_LENGTH &&
    itemTypes.includes('array') &&
    itemTypes.includes('object')
  );
}

/** The value of `member` with only its continuation members, or `undefined` if it has none. */
export function extractContinuation(
  json: Buffer,
  member: JsonChild,
  depth = 0,
): string | undefined {
  if (isContinuation(json, member)) return getValueText(json, member);
  if (depth === MAX_ENVELOPE_DEPTH || getValueType(json, member.valueStart) !== 'object')
    return undefined;
  const text = mapChildren(json, member.valueStart, (child) =>
    extractContinuation(json, child, depth + 1),
  );
  return text === '{}' ? undefined : text;
}

/** Removes the continuation members from minified JSON. */
export function removeContinuation(text: string): string {
  const json = Buffer.from(text);
  const filterValue = (node: JsonChild, depth: number): string => {
    if (depth === MAX_ENVELOPE_DEPTH || !isEnvelope(json, node.valueStart))
      return getValueText(json, node);
    return mapChildren(json, node.valueStart, (child) =>
      isContinuation(json, child) ? undefined : filterValue(child, depth + 1),
    );
  };
  return filterValue(getRoot(json), 0);
}

/** Removes the notes of the headers that lead to the next page, such as `Link` and `X-Next-Cursor`. */
export function removeContinuationNotes(notes: readonly string[] = []): string[] {
  return notes.filter((note) => {
    const name = /^(?:x-)?([\w-]+): /i.exec(note)?.[1] ?? '';
    return name !== 'Link' && !isCursorName(name);
  });
}
