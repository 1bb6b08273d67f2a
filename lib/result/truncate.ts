import { CallError, ToolError } from '../errors';
import { getFittingLength, truncateText } from '../text';
import { removeContinuation, removeContinuationNotes } from './continuation';
import { getRoot, getValueText, getValueType, indexJson, iterateChildren } from './json-index';
import { mapChildren, minifyJson } from './json-index';
import type { JsonChild } from './json-index';
import { formatNotes, measureOutput, omitBody, parseJson } from './output';
import type { JsonPayload, ToolOutput } from './output';
import { paginateJson, paginateText } from './paginate';
import type { PageRequest } from './paginate';
import { describeRanges, truncateJson } from './truncate-json';
import type { TruncatedRange } from './truncate-json';

/** The size limits of one result, and what happens to a result that exceeds them. */
export interface OutputLimits {
  readonly maxTextBytes: number;
  readonly maxBinaryBytes: number;
  /** Whether the result can carry a note, and no schema requires its whole value. */
  readonly canTruncate: boolean;
  /** Whether the call may have changed data, so that its size must not make it fail. */
  readonly isWrite?: boolean;
  /** Set if the tool takes `_offset`. */
  readonly page?: PageRequest | undefined;
}

/** The error of a read for whose response the endpoint's byte budget has no room. */
export const BUDGET_EXHAUSTED_MESSAGE =
  'The server is holding too many large results to add this one. Retry in a moment, with fewer calls at a time.';

/** The counts in a note may gain digits when more items are dropped to make room for it. */
const NOTE_MARGIN_BYTES = 16;
const MAX_SHORTENED_DEPTH = 8;
const READ_ADVICE = 'Ask for less: a filter, a smaller page or fewer fields.';
const WRITE_ADVICE = 'The call completed: do not repeat it to get the rest.';

/**
 * Fits `output` into `limits`. JSON loses its white space first, and then the last items of its arrays.
 *
 * @throws ToolError if it cannot be made to fit, unless it is that of a write and can be truncated.
 */
export function limitOutput(output: ToolOutput, limits: OutputLimits): ToolOutput {
  const { maxTextBytes, maxBinaryBytes, canTruncate, isWrite, page } = limits;
  const { textBytes, binaryBytes } = measureOutput(output);
  if (page && (page.offset > 0 || textBytes > maxTextBytes)) {
    if (output.type === 'json') return paginateJson(output, maxTextBytes, page);
    if (output.type === 'text') return paginateText(output, maxTextBytes, page.offset);
    if (page.offset > 0 && output.type !== 'empty') {
      throw new CallError(
        'invalid',
        '_offset applies to JSON and text, and this result is neither.',
      );
    }
  }
  if (textBytes <= maxTextBytes && binaryBytes <= maxBinaryBytes) return output;

  const fitted = output.type === 'json' ? limitJson(output, limits) : undefined;
  if (fitted) return fitted;
  const excess =
    textBytes > maxTextBytes
      ? `${textBytes} bytes of text, over the limit of ${maxTextBytes}`
      : `${binaryBytes} bytes of binary data, over the limit of ${maxBinaryBytes}`;
  const isFailure = output.type === 'raw' && 'isError' in output.result && output.result.isError;
  if (!isWrite || isFailure) throw new ToolError(`The result is ${excess}. ${READ_ADVICE}`);
  if (!canTruncate) throw new ToolError(`The result is ${excess}.`);
  return shortenWriteOutput(output, maxTextBytes, excess);
}

function limitJson(
  { text: source, notes = [], filename }: ToolOutput & JsonPayload,
  { maxTextBytes, canTruncate, isWrite }: OutputLimits,
): ToolOutput | undefined {
  const json = minifyJson(source);
  if (json.length <= maxTextBytes) return { ...parseJson(json.toString()), notes, filename };
  const root = canTruncate ? indexJson(json) : undefined;
  const longest = root && truncateJson(json, root, maxTextBytes);
  if (!longest) return undefined;

  const createNotes = (ranges: readonly TruncatedRange[]): string[] => [
    ...removeContinuationNotes(notes),
    `Truncated. Omitted: ${describeRanges(ranges)}. ${isWrite ? WRITE_ADVICE : READ_ADVICE}`,
  ];
  // The notes count as text too, unless the limit is so low that they would displace every item.
  const noteBytes = Buffer.byteLength(formatNotes(createNotes(longest.ranges), filename));
  const { text, ranges } =
    truncateJson(json, root, maxTextBytes - noteBytes - NOTE_MARGIN_BYTES) ?? longest;
  return { type: 'text', text: removeContinuation(text), filename, notes: createNotes(ranges) };
}

/** Keeps the start of a text, or the small members of an object: one of them is usually the new id. */
function shortenWriteOutput(output: ToolOutput, maxBytes: number, excess: string): ToolOutput {
  const status = output.response ? ` Status: ${output.response.status}.` : '';
  const notes = [
    ...(output.notes ?? []),
    `Truncated: the result is ${excess}.${status} ${WRITE_ADVICE}`,
  ];
  const bodyBytes = Math.max(
    maxBytes - Buffer.byteLength(formatNotes(notes, output.filename)),
    Math.ceil(maxBytes / 2),
  );
  let text: string | undefined;
  if (output.type === 'json') {
    const json = minifyJson(output.text);
    text = keepSmallMembers(json, getRoot(json), bodyBytes, 0);
  } else if (output.type === 'text') {
    const head = truncateText(output.text, getFittingLength(output.text, bodyBytes), {
      suffix: '',
    });
    // Copied, because a substring would keep the whole response in memory.
    text = Buffer.from(head).toString();
  }
  if (!text) return omitBody(output, `it is ${excess}`);
  return { type: 'text', text, notes, filename: output.filename };
}

function keepSmallMembers(
  json: Buffer,
  node: JsonChild,
  maxBytes: number,
  depth: number,
): string | undefined {
  if (node.end - node.valueStart <= maxBytes) return getValueText(json, node);
  if (depth === MAX_SHORTENED_DEPTH || getValueType(json, node.valueStart) === 'scalar')
    return undefined;
  const children = iterateChildren(json, node.valueStart);
  // Of an array only the first item is kept, so that no item changes its index.
  const candidates = getValueType(json, node.valueStart) === 'array' ? children.take(1) : children;
  const valuesByStart = new Map<number, string>();
  let remainingBytes = maxBytes - '{}'.length;
  for (const child of candidates.toArray().sort((a, b) => a.end - a.start - (b.end - b.start))) {
    const nameBytes = child.valueStart - child.start + ','.length;
    const value = keepSmallMembers(json, child, remainingBytes - nameBytes, depth + 1);
    if (value === undefined) continue;
    valuesByStart.set(child.start, value);
    remainingBytes -= nameBytes + Buffer.byteLength(value);
  }
  if (valuesByStart.size === 0) return undefined;
  return mapChildren(json, node.valueStart, ({ start }) => valuesByStart.get(start));
}
