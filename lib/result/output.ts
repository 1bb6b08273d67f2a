import type { IncomingHttpHeaders } from 'node:http';
import type {
  CallToolResult,
  GetPromptResult,
  ReadResourceResult,
} from '@modelcontextprotocol/server';
import { isRecord, quoteInexactNumbers } from '../json';

/** What a handler or route produced. It is immutable: a stage that changes it makes a new one. */
export type ToolOutput = Payload & {
  /** Sent to the model in a content block of their own. */
  readonly notes?: readonly string[];
  /** The name that a download suggests for itself. */
  readonly filename?: string;
  /** The response that it was decoded from, for `mapResponse` and `call.request()`. */
  readonly response?: RouteAnswer;
  /** Whether it reports a completed write in place of a body that could not be read. */
  readonly isBodyOmitted?: true;
};

/** The content of a {@link ToolOutput}. */
export type Payload =
  | JsonPayload
  | { readonly type: 'text'; readonly text: string; readonly mimeType?: string }
  | { readonly type: 'bytes'; readonly bytes: Buffer; readonly mimeType: string }
  | { readonly type: 'empty'; readonly confirmation: string }
  | {
      readonly type: 'raw';
      readonly result: CallToolResult | ReadResourceResult | GetPromptResult;
    };

/** A JSON value with its source text, which the transport writes without serializing it again. */
export interface JsonPayload {
  readonly type: 'json';
  /** The source text. A stage that changes `value` must replace it, and drop `utf8`. */
  readonly text: string;
  /** The bytes of `text`, if they are already available. */
  readonly utf8?: Buffer;
  readonly value: unknown;
  /** False if parsing would round a number: `value` then holds its digits as a string. */
  readonly exact: boolean;
}

/** A route's successful response, as `mapResponse` gets it and `call.request()` resolves to it. */
export interface RouteAnswer {
  readonly status: number;
  /** By lower-case name, without `Set-Cookie`. */
  readonly headers: IncomingHttpHeaders;
  /** Text if the content type is textual, otherwise bytes. */
  readonly body: string | Buffer;
  /** The parsed body. A number that parsing would round is a string of its digits. */
  readonly json?: unknown;
  /** The arguments of `res.render`. */
  readonly view?: { readonly name: string; readonly locals: Record<string, unknown> };
}

/** Parses JSON without rounding: a number that would be rounded becomes a string of its digits. */
export function parseJson(text: string, utf8?: Buffer): JsonPayload {
  const value: unknown = JSON.parse(text);
  const quoted = quoteInexactNumbers(text);
  const exact = quoted.length === text.length;
  return { type: 'json', text, utf8, value: exact ? value : JSON.parse(quoted), exact };
}

/** The size of the text and of the decoded binary data that `output` sends, without its notes. */
export function measureOutput(output: ToolOutput): { textBytes: number; binaryBytes: number } {
  if (output.type === 'bytes') return { textBytes: 0, binaryBytes: output.bytes.length };
  if (output.type === 'empty') return { textBytes: 0, binaryBytes: 0 };
  if (output.type !== 'raw') {
    const utf8 = output.type === 'json' ? output.utf8 : undefined;
    return { textBytes: utf8?.length ?? Buffer.byteLength(output.text), binaryBytes: 0 };
  }
  const { content, contents, messages, structuredContent } = output.result as Partial<
    Pick<CallToolResult, 'content' | 'structuredContent'> &
      Pick<ReadResourceResult, 'contents'> &
      Pick<GetPromptResult, 'messages'>
  >;
  const blocks = content ?? contents ?? messages?.map((message) => message.content) ?? [];
  const size = { textBytes: 0, binaryBytes: 0 };
  for (const block of blocks) {
    const part = 'resource' in block ? block.resource : block;
    const {
      text = '',
      blob = '',
      data = blob,
    } = part as { text?: string; blob?: string; data?: string };
    size.textBytes += Buffer.byteLength(text);
    size.binaryBytes += Buffer.byteLength(data, 'base64');
  }
  // Not added, since the text usually repeats it and a client shows the model only one of them.
  if (structuredContent !== undefined) {
    size.textBytes = Math.max(size.textBytes, Buffer.byteLength(JSON.stringify(structuredContent)));
  }
  return size;
}

/** The lines of the content block that follows the body, joined. */
export function formatNotes(notes: readonly string[] = [], filename?: string): string {
  return (filename === undefined ? notes : [...notes, `File name: ${filename}`]).join('\n');
}

/** The output of a write that completed, without its body. `reason` completes "… omitted, because". */
export function omitBody(
  { notes, response }: Pick<ToolOutput, 'notes' | 'response'>,
  reason: string,
): ToolOutput {
  const status = response ? ` with status ${response.status}` : '';
  const confirmation = `Done: the call completed${status}. Its result is omitted, because ${reason}. Do not repeat the call to get the result.`;
  return { type: 'empty', confirmation, notes, response, isBodyOmitted: true };
}

// A provider package may bring its own copy of this library. Parsed JSON cannot hold a symbol.
const RAW_RESULT = Symbol.for('express-mcp-endpoint.rawResult');

/** An MCP result that is sent without conversion. */
export interface RawResult {
  readonly result: CallToolResult | ReadResourceResult;
}

/**
 * Marks a handler's return value as a complete MCP result: `{ content }` for a tool, `{ contents }`
 * for a resource. `outputSchema` and the size limits still apply.
 *
 * @example
 * handler: () => rawResult({ content: [{ type: 'image', data, mimeType: 'image/png' }] });
 */
export function rawResult(result: CallToolResult | ReadResourceResult): RawResult {
  if (!isRecord(result) || !Array.isArray(result.content ?? result.contents)) {
    throw new TypeError(
      'rawResult() takes { content: [...] } for a tool, or { contents: [...] } for a resource.',
    );
  }
  return Object.defineProperty({ result }, RAW_RESULT, { value: true });
}

/** Whether {@link rawResult} returned `value`. */
export function isRawResult(value: unknown): value is RawResult {
  return isRecord(value) && RAW_RESULT in value;
}
