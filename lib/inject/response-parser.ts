import type { IncomingHttpHeaders } from 'node:http';
import { InjectError } from './types';
import type { InjectedRequest, InjectedResponse } from './types';

type BufferingOptions = Pick<InjectedRequest, 'reserveBytes' | 'discardsExcess'>;

/** The part of the response that the parser expects next. */
type ParserState =
  'status' | 'header' | 'body' | 'chunk-size' | 'chunk-data' | 'chunk-end' | 'trailer' | 'done';

// Node discards duplicates of these: https://nodejs.org/api/http.html#messageheaders
const SINGLETON_HEADERS = new Set([
  'age',
  'authorization',
  'content-length',
  'content-type',
  'etag',
  'expires',
  'from',
  'host',
  'if-modified-since',
  'if-unmodified-since',
  'last-modified',
  'location',
  'max-forwards',
  'proxy-authorization',
  'referer',
  'retry-after',
  'server',
  'user-agent',
]);

const STATUS_LINE = /^HTTP\/1\.[01] \d{3}(?: |$)/;
const CHUNK_SIZE_LINE = /^[\da-f]+(?:;|$)/i;
const CHUNKED_CODING = /(?:^|,)\s*chunked$/i;
const LINE_FEED = 0x0a;
const MAX_HEAD_BYTES = 1024 * 1024;
const EMPTY_BUFFER = Buffer.alloc(0);

/** Incrementally parses one HTTP/1.1 response (RFC 9112). */
export class ResponseParser {
  readonly #method: string;
  readonly #maxBytes: number;
  readonly #buffering: BufferingOptions;
  #discardReason: InjectedResponse['discardReason'];
  #state: ParserState = 'status';
  #partialLine = '';
  #headByteCount = 0;
  #status = 0;
  #headers: IncomingHttpHeaders = {};
  #contentLength: number | undefined;
  #remainingChunkBytes = 0;
  #bodyBuffer = EMPTY_BUFFER;
  #bodyLength = 0;

  /**
   * @param method The request's method, since the response to HEAD has no body.
   * @param maxBytes The maximum size of the body.
   */
  constructor(method: string, maxBytes: number, buffering: BufferingOptions = {}) {
    this.#method = method;
    this.#maxBytes = maxBytes;
    this.#buffering = buffering;
  }

  /** Parses the next bytes. Throws an {@link InjectError} if they are malformed or over a limit. */
  write(bytes: Buffer): void {
    let offset = 0;
    while (offset < bytes.length) {
      const isInBody = this.#state === 'body' || this.#state === 'chunk-data';
      offset = isInBody ? this.#readBody(bytes, offset) : this.#readLine(bytes, offset);
    }
  }

  /**
   * Returns the response, or throws an {@link InjectError} if it is incomplete.
   *
   * @param isGraceful Whether the server ended normally, which delimits a body without framing.
   */
  end(isGraceful: boolean): InjectedResponse {
    const contentLength = this.#contentLength;
    if (this.#state === 'status') {
      throw createIncompleteError('The app closed the connection without a response.');
    }
    if (contentLength !== undefined && contentLength !== this.#bodyLength) {
      throw createIncompleteError(
        `The body has ${this.#bodyLength} bytes, but its Content-Length is ${contentLength}.`,
      );
    }
    const isComplete =
      this.#state === 'body' ? isGraceful || contentLength !== undefined : this.#state === 'done';
    if (!isComplete) {
      throw createIncompleteError('The app closed the connection before the end of the response.');
    }
    const body = this.#bodyBuffer.subarray(0, this.#bodyLength);
    const response = { status: this.#status, headers: this.#headers, body };
    return this.#discardReason ? { ...response, discardReason: this.#discardReason } : response;
  }

  #readLine(bytes: Buffer, offset: number): number {
    if (this.#state === 'done') {
      throw createIncompleteError('The app wrote data after the end of the response.');
    }
    const lineFeedIndex = bytes.indexOf(LINE_FEED, offset);
    const nextOffset = lineFeedIndex === -1 ? bytes.length : lineFeedIndex + 1;
    this.#headByteCount += nextOffset - offset;
    if (this.#headByteCount > MAX_HEAD_BYTES) {
      throw new InjectError('TOO_LARGE', `The response headers exceed ${MAX_HEAD_BYTES} bytes.`);
    }
    const line = this.#partialLine + bytes.toString('latin1', offset, nextOffset);
    if (lineFeedIndex === -1) {
      this.#partialLine = line;
    } else {
      this.#partialLine = '';
      this.#state = this.#parseLine(line.slice(0, line.endsWith('\r\n') ? -2 : -1));
    }
    return nextOffset;
  }

  /** Parses one line, without its terminator, and returns the next state. */
  #parseLine(line: string): ParserState {
    switch (this.#state) {
      case 'status':
        if (!STATUS_LINE.test(line)) throw createIncompleteError('The status line is malformed.');
        this.#status = Number(line.slice(9, 12));
        return 'header';
      case 'header':
        if (line === '') return this.#selectBodyFraming();
        addHeader(this.#headers, line);
        return 'header';
      case 'chunk-size':
        if (!CHUNK_SIZE_LINE.test(line)) throw createIncompleteError('A chunk size is malformed.');
        this.#headByteCount = 0;
        this.#remainingChunkBytes = Number.parseInt(line, 16);
        return this.#remainingChunkBytes > 0 ? 'chunk-data' : 'trailer';
      case 'chunk-end':
        if (line !== '') throw createIncompleteError('A chunk is longer than its declared size.');
        return 'chunk-size';
      default:
        return line === '' ? 'done' : 'trailer';
    }
  }

  /** The state that follows the headers (RFC 9112, 6.3). */
  #selectBodyFraming(): ParserState {
    if (this.#status < 200) {
      this.#headers = {};
      return 'status';
    }
    if (this.#method === 'HEAD' || this.#status === 204 || this.#status === 304) return 'done';
    const { 'content-length': contentLength, 'transfer-encoding': coding } = this.#headers;
    if (contentLength !== undefined) {
      if (!/^\d+$/.test(contentLength)) {
        throw createIncompleteError('Content-Length is not a non-negative integer.');
      }
      this.#contentLength = Number(contentLength);
      if (this.#contentLength > this.#maxBytes) this.#discardBody('TOO_LARGE');
    }
    return coding !== undefined && CHUNKED_CODING.test(coding) ? 'chunk-size' : 'body';
  }

  #readBody(bytes: Buffer, offset: number): number {
    let byteCount = bytes.length - offset;
    if (this.#state === 'chunk-data') {
      byteCount = Math.min(byteCount, this.#remainingChunkBytes);
      this.#remainingChunkBytes -= byteCount;
      if (this.#remainingChunkBytes === 0) this.#state = 'chunk-end';
    }
    this.#ensureCapacity(this.#bodyLength + byteCount);
    // Copied, since the app may reuse its buffer after the write callback.
    if (!this.#discardReason)
      bytes.copy(this.#bodyBuffer, this.#bodyLength, offset, offset + byteCount);
    this.#bodyLength += byteCount;
    return offset + byteCount;
  }

  #ensureCapacity(bodyLength: number): void {
    if (bodyLength <= this.#bodyBuffer.length) return;
    const contentLength = this.#contentLength;
    if (contentLength !== undefined && bodyLength > contentLength) {
      throw createIncompleteError(`The body exceeds its Content-Length of ${contentLength} bytes.`);
    }
    if (this.#discardReason) return;
    if (bodyLength > this.#maxBytes) return this.#discardBody('TOO_LARGE');
    // With powers of two, the reservation depends on the bytes received, not on the chunk sizes.
    const capacity =
      contentLength ?? Math.min(2 ** Math.ceil(Math.log2(bodyLength)), this.#maxBytes);
    if (this.#buffering.reserveBytes?.(capacity) === false) return this.#discardBody('OVER_BUDGET');
    const buffer = Buffer.allocUnsafe(capacity);
    if (this.#bodyLength > 0) this.#bodyBuffer.copy(buffer, 0, 0, this.#bodyLength);
    this.#bodyBuffer = buffer;
  }

  /** Stops buffering the body, or throws without `discardsExcess`. */
  #discardBody(reason: NonNullable<InjectedResponse['discardReason']>): void {
    if (!this.#buffering.discardsExcess) {
      const limit = reason === 'TOO_LARGE' ? `${this.#maxBytes} bytes` : 'the byte budget';
      throw new InjectError(reason, `The response body exceeds ${limit}.`);
    }
    this.#discardReason = reason;
    this.#bodyBuffer = EMPTY_BUFFER;
    this.#buffering.reserveBytes?.(0);
  }
}

/** Adds a `Name: value` line to `headers`, merging a duplicate name as Node's client does. */
function addHeader(headers: IncomingHttpHeaders, line: string): void {
  const colonIndex = line.indexOf(':');
  if (colonIndex < 1) throw createIncompleteError('A response header is malformed.');
  // `trim()` would also remove byte 0xA0 from the end of a UTF-8 sequence.
  let start = colonIndex + 1;
  let end = line.length;
  while (start < end && isSpaceOrTab(line.charCodeAt(start))) start++;
  while (start < end && isSpaceOrTab(line.charCodeAt(end - 1))) end--;
  const name = line.slice(0, colonIndex).toLowerCase();
  const value = line.slice(start, end);

  const previous = headers[name];
  if (name === 'set-cookie') {
    (headers[name] ??= []).push(value);
  } else if (typeof previous !== 'string') {
    headers[name] = value;
  } else if (!SINGLETON_HEADERS.has(name)) {
    headers[name] = `${previous}${name === 'cookie' ? ';' : ','} ${value}`;
  }
}

function isSpaceOrTab(charCode: number): boolean {
  return charCode === 0x20 || charCode === 0x09;
}

function createIncompleteError(message: string): InjectError {
  return new InjectError('INCOMPLETE_RESPONSE', message);
}
