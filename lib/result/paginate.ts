import { randomUUID } from 'node:crypto';
import { CallError, ToolError } from '../errors';
import { getFittingLength, quoteText, truncateText } from '../text';
import { removeContinuation, removeContinuationNotes } from './continuation';
import { getRoot, getValueText, getValueType, indexJson, iterateChildren } from './json-index';
import { joinPath, MAX_INDEXED_ITEMS, minifyJson } from './json-index';
import type { JsonChild } from './json-index';
import { formatNotes, parseJson } from './output';
import type { JsonPayload, ToolOutput } from './output';
import { describeFields } from './select';
import { describeRanges, truncateJson } from './truncate-json';
import type { TruncatedJson } from './truncate-json';

/** The array that `_offset` indexes. */
interface PagedArray extends JsonChild {
  readonly path: string;
}

/** What a tool with result arguments was asked for. */
export interface PageRequest {
  readonly offset: number;
  /** Whether the tool takes `_fields`. It does not if its route declares that name. */
  readonly acceptsFields: boolean;
}

const MAX_SEARCH_DEPTH = 16;
const MAX_FIELD_LIST_LENGTH = 600;
/** Room for the sentences of a slice's note, without the list of fields. */
const NOTE_BYTES = 600;

const getSize = ({ valueStart, end }: JsonChild): number => end - valueStart;

/** The bytes that remain for the body. A very low limit is not shared with the notes. */
function subtractNotes(maxBytes: number, notes: readonly string[], filename?: string): number {
  return Math.max(
    maxBytes - Buffer.byteLength(formatNotes(notes, filename)) - NOTE_BYTES,
    Math.ceil(maxBytes / 2),
  );
}

function assertOffsetInRange(offset: number, count: number, unit: string): void {
  if (offset <= count) return;
  throw new CallError('invalid', `_offset is ${offset}, but the result has only ${count} ${unit}.`);
}

/** Returns the characters of a text result from `offset` that fit `maxBytes`. */
export function paginateText(
  output: ToolOutput & { text: string },
  maxBytes: number,
  offset: number,
): ToolOutput {
  const { text, notes = [], filename } = output;
  assertOffsetInRange(offset, text.length, 'characters');
  const remainder = text.slice(offset);
  const maxLength = getFittingLength(
    remainder,
    Math.max(subtractNotes(maxBytes, notes, filename), 4),
  );
  // Copied, because a substring would keep the whole response in memory.
  const slice = Buffer.from(truncateText(remainder, maxLength, { suffix: '' })).toString();
  const end = offset + slice.length;
  const summary = `${slice.length} of ${text.length} characters, from offset ${offset}.`;
  const sliceNotes =
    end === text.length
      ? [...notes, `Last slice: ${summary}`]
      : [...removeContinuationNotes(notes), `Truncated: ${summary} ${describeNextCall(end)}`];
  return { type: 'text', text: slice, filename, notes: sliceNotes };
}

const describeNextCall = (offset: number): string =>
  `For the rest, repeat the call with _offset: ${offset}.`;

/**
 * Returns a JSON result with the items of its largest array from `offset` that fit `maxBytes`. Only
 * the last slice has the continuation members, so that following one skips no item.
 */
export function paginateJson(
  output: ToolOutput & JsonPayload,
  maxBytes: number,
  { offset, acceptsFields }: PageRequest,
): ToolOutput {
  const { notes = [], filename } = output;
  const json = minifyJson(output.text);
  if (offset === 0 && json.length <= maxBytes)
    return { notes, filename, ...parseJson(json.toString()) };
  const fields = acceptsFields
    ? describeFields(json, Math.min(MAX_FIELD_LIST_LENGTH, maxBytes / 8))
    : '';
  const fieldsAdvice = fields && ` To get less, set _fields to some of: ${fields}`;
  const createSizeError = (subject: string, byteCount: number, advice = ''): ToolError =>
    new ToolError(
      `${subject} is ${byteCount} bytes of text, over the limit of ${maxBytes}.${advice}` +
        (fieldsAdvice || ' Ask for less: a filter or a smaller page.'),
    );

  const array = findPagedArray(json, getRoot(json), '', maxBytes, 0);
  if (!array && offset > 0)
    throw new CallError('invalid', 'The result has no array. Omit _offset.');
  if (!array) throw createSizeError('The result', json.length);

  // The envelope is everything around the array, which a marker stands for until the items are known.
  const marker = `["${randomUUID()}"]`;
  const wholeEnvelope =
    json.toString('utf8', 0, array.valueStart) + marker + json.toString('utf8', array.end);
  const bodyBytes = subtractNotes(maxBytes, [...notes, fieldsAdvice], filename);
  const envelope = fitEnvelope(wholeEnvelope, marker, bodyBytes);
  const itemBytes = bodyBytes - (Buffer.byteLength(envelope.text) - marker.length + '[]'.length);
  if (itemBytes <= 0) throw createSizeError('The result', json.length);

  const { first, end, itemCount, fittingCount } = findFittingItems(json, array, offset, itemBytes);
  const location = array.path === '' ? '' : ` in ${quoteText(array.path, 120)}`;
  assertOffsetInRange(offset, itemCount, `items${location}`);
  let items: TruncatedJson | undefined = {
    text: first ? json.toString('utf8', first.start, end) : '',
    ranges: [],
  };
  if (first && fittingCount === 0) {
    items = truncateValue(getValueText(json, first), itemBytes);
    const skipAdvice = ` To skip it, repeat the call with _offset: ${offset + 1}.`;
    if (!items)
      throw createSizeError(
        `The result with only item ${offset}${location}`,
        json.length - getSize(array) + getSize(first) + 2,
        skipAdvice,
      );
  }

  const nextOffset = offset + (first ? Math.max(fittingCount, 1) : 0);
  const isLastSlice = nextOffset === itemCount;
  const canContinue = isLastSlice && envelope.ranges.length === 0;
  const [prefix, suffix] = (canContinue ? envelope.text : removeContinuation(envelope.text)).split(
    marker,
  );
  const text =
    suffix === undefined
      ? envelope.text.replace(marker, () => `[${items.text}]`)
      : `${prefix}[${items.text}]${suffix}`;

  const summary = `${nextOffset - offset} of ${itemCount} items${location}, from offset ${offset}.`;
  if (canContinue && items.ranges.length === 0) {
    return { ...parseJson(text), filename, notes: [...notes, `Last slice: ${summary}`] };
  }
  const note = [
    isLastSlice
      ? `Last slice: ${summary}`
      : `Truncated: ${summary} ${describeNextCall(nextOffset)}`,
    items.ranges.length > 0 ? ` Omitted from this item: ${describeRanges(items.ranges)}.` : '',
    envelope.ranges.length > 0
      ? ` Also omitted: ${describeRanges(envelope.ranges)}. To page through such an array, select only it.`
      : '',
    fieldsAdvice,
  ].join('');
  return {
    type: 'text',
    text,
    filename,
    notes: [...(canContinue ? notes : removeContinuationNotes(notes)), note],
  };
}

/**
 * Finds the outermost array with the most bytes. It does not depend on the offset, so every call
 * pages through the same array.
 */
function findPagedArray(
  json: Buffer,
  node: JsonChild,
  path: string,
  maxBytes: number,
  depth: number,
): PagedArray | undefined {
  const type = getValueType(json, node.valueStart);
  if (type === 'scalar' || depth === MAX_SEARCH_DEPTH) return undefined;
  const children = iterateChildren(json, node.valueStart);
  let largest: PagedArray | undefined;
  for (const child of type === 'array' ? children.take(MAX_INDEXED_ITEMS) : children) {
    if (largest && getSize(child) <= getSize(largest)) continue;
    const array = findPagedArray(json, child, joinPath(path, child.name), maxBytes, depth + 1);
    if (array && (!largest || getSize(array) > getSize(largest))) largest = array;
  }
  if (type === 'object') return largest;
  // An array such as `[rows, total]` is only an envelope around the one that is too large.
  const isEnvelope =
    largest && getSize(largest) > maxBytes / 2 && json.length - getSize(largest) <= maxBytes / 8;
  return isEnvelope ? largest : { ...node, path };
}

/** Other arrays stay whole, unless they would leave under a quarter of `bodyBytes` for the items. */
function fitEnvelope(text: string, marker: string, bodyBytes: number): TruncatedJson {
  const truncated =
    Buffer.byteLength(text) > bodyBytes * 0.75 ? truncateValue(text, bodyBytes / 2) : undefined;
  return truncated?.text.includes(marker) ? truncated : { text, ranges: [] };
}

function truncateValue(text: string, maxBytes: number): TruncatedJson | undefined {
  const json = Buffer.from(text);
  const root = indexJson(json);
  return root && truncateJson(json, root, maxBytes);
}

function findFittingItems(json: Buffer, array: PagedArray, offset: number, maxBytes: number) {
  let first: JsonChild | undefined;
  let end = 0;
  let itemCount = 0;
  let fittingCount = 0;
  for (const item of iterateChildren(json, array.valueStart)) {
    if (itemCount++ === offset) first = item;
    if (first && item.end - first.start <= maxBytes)
      [end, fittingCount] = [item.end, fittingCount + 1];
  }
  return { first, end, itemCount, fittingCount };
}
