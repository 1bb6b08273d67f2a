import type { CallToolResult } from '@modelcontextprotocol/server';
import { ToolError } from '../errors';
import { exceedsDepth } from '../json';
import type { Log } from '../logger';
import { checkOutput } from '../schema';
import type { JsonSchema } from '../schema';
import type { JsonPayload, ToolOutput } from './output';

/** Serialization and validation both recurse, and overflow the stack a few thousand levels down. */
export const MAX_STRUCTURED_DEPTH = 256;

/** Throws a `ToolError` unless `output` matches the `outputSchema` of the tool `name`. */
export function assertOutputMatches(
  output: ToolOutput,
  schema: JsonSchema,
  name: string,
  log: Log,
): void {
  if (output.type === 'raw' && output.result.isError) return;
  // Clients reject a success without `structuredContent`.
  if (output.isBodyOmitted && output.type === 'empty') throw new ToolError(output.confirmation);
  const mismatches = findMismatches(schema, getStructuredValue(output));
  if (mismatches.length === 0) return;
  if (output.type === 'json' && matchesOnlyIfRounded(output, schema)) {
    log.warnOnce(
      'MCP_OUTPUT_ROUNDED',
      `"${name}" returned a number that structured content would round. ` +
        'Let its outputSchema take a string there, and the digits are sent as one.',
    );
    // Clients require `structuredContent` of a tool with a schema. The text keeps a new id from being lost.
    throw new ToolError(
      `The result holds a number that structured output would round. Its exact text is: ${output.text}`,
    );
  }
  throw createMismatchError(name, mismatches, log);
}

/** The mismatches go to the log only: they may quote what the schema is meant to exclude. */
function createMismatchError(name: string, mismatches: readonly string[], log: Log): ToolError {
  const reference = log.logErrorWithId(
    `MCP_OUTPUT_MISMATCH: The result of "${name}" does not match its outputSchema. ` +
      `Correct the schema or the result. ${mismatches.join(' ')}`,
  );
  return new ToolError(
    `The tool's result does not match its output schema (reference ${reference}). ` +
      'The fault is in the server, not in the arguments.',
  );
}

/** Throws a `ToolError` if redaction made `output` violate `listedSchema`, by which clients validate it. */
export function assertRedactedOutputMatches(
  output: ToolOutput,
  listedSchema: JsonSchema,
  name: string,
  log: Log,
): void {
  if (output.type === 'raw' && output.result.isError) return;
  const mismatches = findMismatches(listedSchema, getStructuredValue(output));
  if (mismatches.length === 0) return;
  const advice = 'Redaction caused the mismatch, which can also be avoided with "reveal".';
  throw createMismatchError(name, [advice, ...mismatches], log);
}

/** The value that a tool with an `outputSchema` sends as `structuredContent`. */
export function getStructuredValue(output: ToolOutput): unknown {
  if (output.type === 'json') return output.value;
  if (output.type === 'raw') return (output.result as CallToolResult).structuredContent;
  return output.type === 'text' ? output.text : undefined;
}

function matchesOnlyIfRounded({ exact, text }: JsonPayload, schema: JsonSchema): boolean {
  return !exact && findMismatches(schema, JSON.parse(text)).length === 0;
}

function findMismatches(schema: JsonSchema, value: unknown): readonly string[] {
  if (value === undefined) return ['The result holds no JSON.'];
  if (exceedsDepth(value, MAX_STRUCTURED_DEPTH)) {
    return [`It nests over ${MAX_STRUCTURED_DEPTH} deep.`];
  }
  return checkOutput(schema, value);
}
