import { isUtf8 } from 'node:buffer';
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResponse,
} from '@modelcontextprotocol/server';
import type { JSONRPCErrorResponse, JSONRPCMessage } from '@modelcontextprotocol/server';
import { getErrorMessage } from '../../errors';
import { isRecord } from '../../json';
import { createErrorResponse, ERROR_CODES, parseMessageText } from '../messages';

const NEWLINE = 0x0a;
/** How much of each end of an oversized line is kept, to find its id. */
const EDGE_BYTES = 256;

const ID_MEMBER = String.raw`"id"\s*:\s*(?:(-?\d{1,15})|"([^"\\]*)")\s*`;
const STRING_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{\s*(?:${STRING_MEMBER},\s*)*${ID_MEMBER},`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID_MEMBER}(?:,\s*${STRING_MEMBER})*\}\s*$`);

/** Receives one call for each line that is not blank. */
export interface LineListener {
  onMessage(message: JSONRPCMessage): void;
  /** Gets the response to an invalid line. Its id is `null` if the line has no readable one. */
  onInvalidLine(response: JSONRPCErrorResponse): void;
}

/** Parses newline-delimited JSON-RPC in linear time, buffering at most `maxBytes` and one chunk. */
export class LineParser {
  readonly #maxBytes: number;
  readonly #listener: LineListener;
  #chunks: Buffer[] = [];
  #lineLength = 0;

  constructor(maxBytes: number, listener: LineListener) {
    this.#maxBytes = maxBytes;
    this.#listener = listener;
  }

  /** Parses the lines that `chunk` completes, and buffers the remainder. */
  write(chunk: Buffer): void {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      this.#appendChunk(chunk.subarray(start, end));
      this.endLine();
    }
    if (start < chunk.length) this.#appendChunk(chunk.subarray(start));
  }

  /** Parses the buffered line. The last line of a stream need not end in a newline. */
  endLine(): void {
    const bytes = this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
    const isOversized = this.#lineLength > this.#maxBytes;
    this.#chunks = [];
    this.#lineLength = 0;
    if (!isOversized) return this.#parseLine(bytes);
    const message = `The message is over the limit of ${this.#maxBytes} bytes. Send less.`;
    this.#rejectLine(ERROR_CODES.invalidRequest, message, findRequestId(bytes));
  }

  #appendChunk(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#lineLength += chunk.length;
    if (this.#lineLength > Math.max(this.#maxBytes, 2 * EDGE_BYTES)) {
      this.#chunks = sliceEdges(Buffer.concat(this.#chunks));
    }
  }

  #parseLine(bytes: Buffer): void {
    if (!isUtf8(bytes)) return this.#rejectLine(ERROR_CODES.parseError, 'The line is not UTF-8.');
    // `trim()` also removes a byte order mark and a carriage return.
    const text = bytes.toString().trim();
    if (text === '') return;
    let value: unknown;
    try {
      value = parseMessageText(text);
    } catch (error) {
      const message = `The line is not JSON (${getErrorMessage(error)}). Send one message per line.`;
      return this.#rejectLine(ERROR_CODES.parseError, message);
    }
    // The SDK silently drops a message that fails these guards, so they define what is valid.
    if (isJSONRPCRequest(value) || isJSONRPCNotification(value) || isJSONRPCResponse(value)) {
      return this.#listener.onMessage(value);
    }
    this.#rejectLine(
      ERROR_CODES.invalidRequest,
      'The line is not a JSON-RPC message. Send one object per line: ' +
        '{"jsonrpc":"2.0","id":<string or integer>,"method":<string>,"params":<object>}.',
      isRecord(value) && !('result' in value || 'error' in value) ? value.id : null,
    );
  }

  #rejectLine(code: number, message: string, id?: unknown): void {
    this.#listener.onInvalidLine(createErrorResponse(id, { code, message }));
  }
}

/** Serializes one line. A result that is not serializable becomes an error response. */
export function serializeLine(message: JSONRPCMessage): string {
  try {
    return `${JSON.stringify(message)}\n`;
  } catch (error) {
    if (!('result' in message)) throw error;
    return serializeLine(
      createErrorResponse(message.id, {
        code: ERROR_CODES.internalError,
        message: 'The result cannot be written as JSON. The call may have taken effect.',
      }),
    );
  }
}

function sliceEdges(bytes: Buffer): [head: Buffer, tail: Buffer] {
  return [bytes.subarray(0, EDGE_BYTES), bytes.subarray(-EDGE_BYTES)];
}

/**
 * The id of an oversized request, which clients write before or after `params`. With that id in the
 * error, the client fails the call at once instead of waiting for its timeout.
 */
function findRequestId(bytes: Buffer): string | number | undefined {
  const [head, tail] = sliceEdges(bytes).map(String) as [string, string];
  if (!`${head}${tail}`.includes('"method"')) return undefined;
  const [, digits, text] = LEADING_ID.exec(head) ?? TRAILING_ID.exec(tail) ?? [];
  return digits === undefined ? text : Number(digits);
}
