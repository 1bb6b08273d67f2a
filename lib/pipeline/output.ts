import { acceptsResultArgument, getOutputSchema, isWrite, splitResultArguments } from '../catalog';
import type { CallContext, OperationOptions } from '../catalog';
import { isToolError, ToolError } from '../errors';
import type { Log } from '../logger';
import {
  admitsIncompleteResult,
  assertOutputMatches,
  BUDGET_EXHAUSTED_MESSAGE,
  limitOutput,
  measureOutput,
} from '../result';
import { omitBody, selectPaths, toResourceResult, toToolOutput, toToolResult } from '../result';
import type { Services } from './stage';

/** Moves `_fields` and `_offset` out of the arguments, so that no schema and no route gets them. */
export function extractResultArguments(context: CallContext, { options }: Services): void {
  if (context.parent) return;
  const split = splitResultArguments(context.rawArgs, context.operation, options);
  if (!split) return;
  context.rawArgs = split.routeArgs;
  // A later round of the same call finds them already moved.
  context.resultArgs ??= split.resultArgs;
}

/** Replaces a route's output by what the tool's `mapResponse` returns for its response. */
export function applyMapResponse(context: CallContext, { log }: Services): void | Promise<void> {
  const { operation, output } = context;
  const { mapResponse } = operation.options;
  if (output.response && isWrite(operation)) {
    const { status } = output.response;
    const summary = `The route itself completed with status ${status}. Do not repeat the call.`;
    context.completionNotes = [summary, ...(output.notes ?? [])];
  }
  if (mapResponse && !output.isBodyOmitted) return callMapResponse(mapResponse, context, log);
}

async function callMapResponse(
  mapResponse: NonNullable<OperationOptions['mapResponse']>,
  context: CallContext,
  log: Log,
): Promise<void> {
  const { output, operation } = context;
  try {
    const value = await mapResponse(output.response!, context.hookContext);
    // Bytes that are returned unchanged keep their media type and file name.
    if (output.type === 'bytes' && value === output.bytes) return;
    if (value === undefined && !isWrite(operation)) {
      throw new TypeError(
        'It returned undefined for a read. Return the result, or throw a ToolError.',
      );
    }
    context.output = { ...toToolOutput(value), notes: output.notes };
  } catch (error) {
    // A ToolError is written for the model. Any other message may quote the body.
    if (isToolError(error)) {
      context.completionNotes = undefined;
      throw error;
    }
    const summary = `${operation.origin} responded, but the tool's "mapResponse" failed`;
    const reason = `the server failed to convert it (reference ${log.logErrorWithId(summary, error)})`;
    if (!isWrite(operation)) throw new ToolError(`The route sent a response, but ${reason}.`);
    context.output = omitBody(output, reason);
  }
}

/** Fails the call unless the output matches the tool's `outputSchema`. */
export function validateOutput({ operation, output }: CallContext, { log }: Services): void {
  const schema = getOutputSchema(operation, log);
  if (!schema || (output.isBodyOmitted && admitsIncompleteResult(schema.listed))) return;
  assertOutputMatches(output, schema.exact, operation.options.name, log);
}

/** Applies `_fields`. */
export function selectFields(context: CallContext): void {
  const fields = context.resultArgs?.fields;
  if (fields?.length) context.output = selectPaths(context.output, fields);
}

/** Applies `_offset`, and fits the output into the size limits and the byte budget. */
export function truncateOutput(context: CallContext, { options, log }: Services): void {
  const { operation, resultArgs } = context;
  const { kind, options: tool } = operation;
  const { maxResultBytes = options.maxResultBytes, maxBinaryBytes = options.maxBinaryBytes } = tool;
  const isTool = kind === 'tool';
  // Only a tool result can carry the note, and only without a schema that requires the whole value.
  const canTruncate =
    isTool &&
    (!tool.outputSchema || admitsIncompleteResult(getOutputSchema(operation, log)?.listed));
  const page = acceptsResultArgument(operation, '_offset', options)
    ? {
        offset: resultArgs?.offset ?? 0,
        acceptsFields: acceptsResultArgument(operation, '_fields', options),
      }
    : undefined;
  const output = limitOutput(context.output, {
    maxTextBytes: isTool ? maxResultBytes : options.maxResponseBytes,
    maxBinaryBytes: isTool ? maxBinaryBytes : options.maxResponseBytes,
    canTruncate,
    isWrite: isWrite(operation),
    page,
  });

  const { textBytes, binaryBytes } = measureOutput(output);
  if (context.reserveBytes(textBytes + binaryBytes)) context.output = output;
  else if (canTruncate && isWrite(operation))
    context.output = omitBody(output, 'the server is busy');
  else throw new ToolError(BUDGET_EXHAUSTED_MESSAGE);
}

/** Converts the output to the result of `tools/call`, `resources/read` or `prompts/get`. */
export function toProtocolResult(context: CallContext, { log }: Services): void {
  const { operation, output, request } = context;
  const { kind, options } = operation;
  const admitsIncomplete = admitsIncompleteResult(getOutputSchema(operation, log)?.listed);
  if (kind === 'tool') context.result = toToolResult(output, options, admitsIncomplete);
  else if (kind === 'prompt' && output.type === 'raw') context.result = output.result;
  else context.result = toResourceResult(output, { uri: request.name, mimeType: options.mimeType });
}
