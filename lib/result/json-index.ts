/**
 * Indexes the structure of valid JSON from its bytes. Working on the text keeps every digit, escape and
 * key order as it was sent, and gives sizes without serialising anything again.
 */

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const SPACE = 0x20;

/** Deeper containers are kept or left out whole, which bounds the recursion. */
export const MAX_DEPTH = 64;
/** Emptying an array that saves less than this costs more in notes than it gains. */
const MIN_REMOVABLE_BYTES = 16;
/** How many of an array's items are indexed. */
export const MAX_INDEXED_ITEMS = 8;

/** An array, or an object with an array somewhere in it. */
export interface Container {
  readonly start: number;
  readonly end: number;
  /** Where its key starts in an object, or its index in an array. */
  readonly position: number;
  readonly isArray: boolean;
  readonly length: number;
  /** The most bytes that leaving out items could save. */
  readonly removableBytes: number;
  readonly children: readonly Container[];
}

const isOpeningBracket = (byte: number): boolean => byte === OPEN_ARRAY || byte === 0x7b;
const isClosingBracket = (byte: number): boolean => byte === 0x5d || byte === 0x7d;

/** The bytes of a JSON text, without the white space between its tokens. */
export function minifyJson(text: string): Buffer {
  const json = Buffer.from(text);
  let length = 0;
  for (let offset = 0; offset < json.length;) {
    const byte = json[offset]!;
    if (byte === QUOTE) {
      const end = findStringEnd(json, offset);
      if (length === offset) length = offset = end;
      while (offset < end) json[length++] = json[offset++]!;
    } else {
      if (byte > SPACE) json[length++] = byte;
      offset++;
    }
  }
  return json.subarray(0, length);
}

/** The offset after the closing quote of the string at `start`. */
export function findStringEnd(json: Buffer, start: number): number {
  let offset = start + 1;
  for (let byte; (byte = json[offset]) !== QUOTE;) offset += byte === BACKSLASH ? 2 : 1;
  return offset + 1;
}

/** Where the item or member's value at `start` ends, in minified JSON. */
export function findValueEnd(json: Buffer, start: number): number {
  let depth = 0;
  for (let offset = start; ; offset++) {
    const byte = json[offset]!;
    if (byte === QUOTE) offset = findStringEnd(json, offset) - 1;
    else if (isOpeningBracket(byte)) depth++;
    else if (isClosingBracket(byte) ? depth-- === 0 : byte === COMMA && depth === 0) return offset;
  }
}

/** Finds, in one pass over minified JSON, the containers that could be made smaller. */
export function indexJson(json: Buffer): Container | undefined {
  return isOpeningBracket(json[0]!) ? readContainer(json, 0, 0, 1) : undefined;
}

function readContainer(json: Buffer, start: number, position: number, depth: number): Container {
  const isArray = json[start] === OPEN_ARRAY;
  const children: Container[] = [];
  let length = 0;
  let offset = start + 1;
  for (; !isClosingBracket(json[offset]!); length++) {
    if (length > 0) offset++;
    const childPosition = isArray ? length : offset;
    if (!isArray) offset = findStringEnd(json, offset) + 1;
    if (
      isOpeningBracket(json[offset]!) &&
      depth < MAX_DEPTH &&
      (!isArray || length < MAX_INDEXED_ITEMS)
    ) {
      const child = readContainer(json, offset, childPosition, depth + 1);
      if (child.removableBytes >= MIN_REMOVABLE_BYTES) children.push(child);
      offset = child.end;
    } else {
      offset = findValueEnd(json, offset);
    }
  }
  const removableBytes = isArray ? offset - start - 1 : sumRemovableBytes(children);
  return { start, end: offset + 1, position, isArray, length, removableBytes, children };
}

/** The size of a container, brackets included. */
export const getByteLength = (container: Container): number => container.end - container.start;

/** The most bytes that truncating all of `containers` could save. */
export const sumRemovableBytes = (containers: readonly Container[]): number =>
  containers.reduce((sum, container) => sum + container.removableBytes, 0);

/** An item of an array or a member of an object, in minified JSON. */
export interface JsonChild {
  /** `undefined` for an item. */
  readonly name: string | undefined;
  /** The offset of a member's name. For an item it equals `valueStart`. */
  readonly start: number;
  readonly valueStart: number;
  readonly end: number;
}

/** The type of the value at `start`. */
export function getValueType(json: Buffer, start: number): 'array' | 'object' | 'scalar' {
  if (json[start] === OPEN_ARRAY) return 'array';
  return isOpeningBracket(json[start]!) ? 'object' : 'scalar';
}

/** Iterates over the items or members of the container at `containerStart`. */
export function* iterateChildren(json: Buffer, containerStart: number): Generator<JsonChild> {
  const isArray = json[containerStart] === OPEN_ARRAY;
  if (isClosingBracket(json[containerStart + 1]!)) return;
  for (let end = containerStart; !isClosingBracket(json[end]!);) {
    const start = end + 1;
    const valueStart = isArray ? start : findStringEnd(json, start) + 1;
    const name = isArray ? undefined : decodeString(json, start, valueStart - 1);
    end = findValueEnd(json, valueStart);
    yield { name, start, valueStart, end };
  }
}

/** The value of the string literal from `start` to `end`. */
function decodeString(json: Buffer, start: number, end: number): string {
  const content = json.toString('utf8', start + 1, end - 1);
  return content.includes('\\') ? (JSON.parse(`"${content}"`) as string) : content;
}

/** The root value of `json`, in the shape of an item. */
export function getRoot(json: Buffer): JsonChild {
  return { name: undefined, start: 0, valueStart: 0, end: json.length };
}

/**
 * Serializes the container at `start` with the value that `mapChild` returns for each child. A child
 * for which it returns `undefined` is omitted.
 */
export function mapChildren(
  json: Buffer,
  start: number,
  mapChild: (child: JsonChild) => string | undefined,
): string {
  const parts: string[] = [];
  for (const child of iterateChildren(json, start)) {
    const value = mapChild(child);
    if (value !== undefined)
      parts.push(json.toString('utf8', child.start, child.valueStart) + value);
  }
  return json[start] === OPEN_ARRAY ? `[${parts.join()}]` : `{${parts.join()}}`;
}

/** The source text of a child's value. */
export function getValueText(json: Buffer, { valueStart, end }: JsonChild): string {
  return json.toString('utf8', valueStart, end);
}

/** Appends a member name to a dotted path. An item has the path of its array. */
export function joinPath(path: string, name: string | undefined): string {
  if (name === undefined) return path;
  return path === '' ? name : `${path}.${name}`;
}
