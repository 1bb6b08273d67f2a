import { truncateText } from '../text';
import {
  findStringEnd,
  findValueEnd,
  MAX_INDEXED_ITEMS,
  getByteLength,
  sumRemovableBytes,
} from './json-index';
import type { Container } from './json-index';

/** The dropped tail of one array. */
export interface TruncatedRange {
  /** Such as `data.rows`; empty for the root. */
  readonly path: string;
  readonly keptCount: number;
  readonly itemCount: number;
  readonly start: number;
  readonly end: number;
}

/** JSON text without the tails of some arrays. */
export interface TruncatedJson {
  readonly text: string;
  /** In the order of the text. */
  readonly ranges: readonly TruncatedRange[];
}

const MAX_KEY_BYTES = 40;
const MAX_DESCRIBED_RANGES = 5;
const MAX_PATH_LENGTH = 120;

/**
 * Fits minified JSON into `maxBytes` by dropping the last items of its arrays. Returns undefined
 * when that is not enough, or when not one item of those arrays would remain.
 */
export function truncateJson(
  json: Buffer,
  root: Container,
  maxBytes: number,
): TruncatedJson | undefined {
  if (getByteLength(root) - root.removableBytes > maxBytes) return undefined;
  const ranges: TruncatedRange[] = [];

  /** Records the ranges that bring a container within `remainingBytes`, and returns its size after them. */
  function fitContainer(container: Container, remainingBytes: number, path: string): number {
    if (getByteLength(container) <= remainingBytes) return getByteLength(container);
    const keepsAllItems = !container.isArray || isEnvelope(container, remainingBytes);
    return keepsAllItems
      ? fitChildren(container, remainingBytes, path)
      : keepFirstItems(container, remainingBytes, path);
  }

  // Smallest first, so that short arrays stay whole and long ones split what is left evenly.
  function fitChildren(container: Container, remainingBytes: number, path: string): number {
    const children = container.children.toSorted((a, b) => a.removableBytes - b.removableBytes);
    let size = getByteLength(container) - sumRemovableBytes(children);
    for (const [index, child] of children.entries()) {
      const minBytes = getByteLength(child) - child.removableBytes;
      const childBytes = Math.floor((remainingBytes - size) / (children.length - index));
      size +=
        fitContainer(child, minBytes + childBytes, getChildPath(json, container, child, path)) -
        minBytes;
    }
    return size;
  }

  function keepFirstItems(array: Container, remainingBytes: number, path: string): number {
    let keptCount = 0;
    let start = array.start + 1;
    for (
      let end = findValueEnd(json, start);
      end + 1 - array.start <= remainingBytes;
      keptCount++
    ) {
      start = end;
      end = findValueEnd(json, end + 1);
    }
    let size = start + 1 - array.start;
    const [first] = array.children;
    if (
      keptCount === 0 &&
      first?.position === 0 &&
      getByteLength(first) - first.removableBytes <= remainingBytes - size
    ) {
      const previousRangeCount = ranges.length;
      const usedBytes = fitContainer(
        first,
        remainingBytes - size,
        getChildPath(json, array, first, path),
      );
      if (keepsItems(ranges.slice(previousRangeCount)))
        [keptCount, start, size] = [1, first.end, size + usedBytes];
      else ranges.length = previousRangeCount;
    }
    const itemCount = array.length;
    if (keptCount < itemCount)
      ranges.push({ path, keptCount, itemCount, start, end: array.end - 1 });
    return size;
  }

  fitContainer(root, maxBytes, '');
  if (!keepsItems(ranges)) return undefined;
  ranges.sort((a, b) => a.start - b.start);
  let text = '';
  let copiedLength = 0;
  for (const range of ranges) {
    text += json.toString('utf8', copiedLength, range.start);
    copiedLength = range.end;
  }
  return { text: text + json.toString('utf8', copiedLength), ranges };
}

const keepsItems = (ranges: readonly TruncatedRange[]): boolean =>
  ranges.some((range) => range.keptCount > 0);

/** A short array around something too large, such as `[rows, total]`: its children are truncated. */
function isEnvelope(array: Container, remainingBytes: number): boolean {
  const { length, children } = array;
  const minBytes = getByteLength(array) - sumRemovableBytes(children);
  if (length > MAX_INDEXED_ITEMS || minBytes > remainingBytes) return false;
  return children.some((child) => minBytes + child.removableBytes > remainingBytes);
}

function getChildPath(json: Buffer, parent: Container, child: Container, path: string): string {
  const { position } = child;
  if (parent.isArray) return `${path}[${position}]`;
  const end = Math.min(findStringEnd(json, position) - 1, position + 1 + MAX_KEY_BYTES);
  const key = json.toString('utf8', position + 1, end);
  return path === '' ? key : `${path}.${key}`;
}

const countDropped = (range: TruncatedRange): number => range.itemCount - range.keptCount;

/** Describes what `ranges` omit, as in `the last 5 of 9 items in "data"`. */
export function describeRanges(ranges: readonly TruncatedRange[]): string {
  const largestFirst = ranges.toSorted((a, b) => countDropped(b) - countDropped(a));
  const phrases = largestFirst.slice(0, MAX_DESCRIBED_RANGES).map((range) => {
    const location = range.path === '' ? '' : ` in "${truncateText(range.path, MAX_PATH_LENGTH)}"`;
    return `the last ${countDropped(range)} of ${range.itemCount} items${location}`;
  });
  const others = largestFirst.slice(MAX_DESCRIBED_RANGES);
  if (others.length > 0) {
    const droppedCount = others.reduce((sum, range) => sum + countDropped(range), 0);
    phrases.push(`${droppedCount} items in ${others.length} more of its arrays`);
  }
  return phrases.join('; ');
}
