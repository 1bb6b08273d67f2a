import type {
  CallToolResult,
  ContentBlock,
  ReadResourceResult,
} from '@modelcontextprotocol/server';
import { exceedsDepth, isRecord } from '../json';
import { formatNotes } from './output';
import type { JsonPayload, ToolOutput } from './output';
import { INCOMPLETE_MEMBER } from './output-schema';
import { getStructuredValue, MAX_STRUCTURED_DEPTH } from './validate';

// Model APIs reject any other image, and then every later turn of the conversation.
const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);

const createTextBlock = (text: string): ContentBlock => ({ type: 'text', text });

/** Converts an output to the result of `tools/call`. */
export function toToolResult(
  output: ToolOutput,
  tool: { readonly name: string; readonly outputSchema?: object },
  admitsIncomplete = false,
): CallToolResult {
  const noteText = formatNotes(output.notes, output.filename);
  const noteBlocks = noteText === '' ? [] : [createTextBlock(noteText)];
  if (output.type === 'raw') {
    if (!('content' in output.result)) {
      throw new TypeError('A tool\'s rawResult() takes "content"; "contents" is for resources.');
    }
    const result = output.result as CallToolResult;
    return { ...result, content: [...result.content, ...noteBlocks] };
  }
  const content = [toContentBlock(output, tool.name), ...noteBlocks];
  if (admitsIncomplete && output.type !== 'json') {
    // Some clients show a model only the structured content, so it repeats the text.
    const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('\n');
    return { content, structuredContent: { [INCOMPLETE_MEMBER]: text } };
  }
  const isStructured = tool.outputSchema ?? (output.type === 'json' && canBeStructured(output));
  return isStructured ? { content, structuredContent: getStructuredValue(output) } : { content };
}

function canBeStructured({ exact, value }: JsonPayload): boolean {
  // The SDK's copy for a 2025 client would lose a root `__proto__` member.
  if (!exact || (isRecord(value) && Object.hasOwn(value, '__proto__'))) return false;
  return !exceedsDepth(value, MAX_STRUCTURED_DEPTH);
}

function toContentBlock(output: Exclude<ToolOutput, { type: 'raw' }>, name: string): ContentBlock {
  if (output.type === 'empty') return createTextBlock(output.confirmation);
  if (output.type !== 'bytes') return createTextBlock(output.text || 'Done. The result is empty.');
  const { filename = 'result' } = output;
  const mimeType = output.mimeType === 'image/jpg' ? 'image/jpeg' : output.mimeType;
  const data = output.bytes.toString('base64');
  if (IMAGE_TYPES.has(mimeType)) return { type: 'image', data, mimeType };
  if (mimeType.startsWith('audio/')) return { type: 'audio', data, mimeType };
  const uri = `tool://${name}/${encodeURIComponent(filename)}`;
  return { type: 'resource', resource: { uri, mimeType, blob: data } };
}

/** Converts an output to the result of `resources/read`. A declared `mimeType` takes precedence. */
export function toResourceResult(
  output: ToolOutput,
  { uri, mimeType }: { readonly uri: string; readonly mimeType?: string | undefined },
): ReadResourceResult {
  switch (output.type) {
    case 'json':
      return { contents: [{ uri, mimeType: mimeType ?? 'application/json', text: output.text }] };
    case 'text':
      mimeType ??= output.mimeType ?? 'text/plain';
      return { contents: [{ uri, mimeType, text: output.text }] };
    case 'bytes':
      mimeType ??= output.mimeType;
      return { contents: [{ uri, mimeType, blob: output.bytes.toString('base64') }] };
    case 'empty':
      return { contents: [{ uri, mimeType: mimeType ?? 'text/plain', text: '' }] };
    case 'raw':
      if ('contents' in output.result) return output.result as ReadResourceResult;
      throw new TypeError('A resource\'s rawResult() takes "contents"; "content" is for tools.');
  }
}
