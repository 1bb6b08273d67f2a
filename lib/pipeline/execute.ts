import { getOutputSchema, getSchemaMode, isWrite } from '../catalog';
import type { CallContext } from '../catalog';
import { CallError, createInvalidArgumentsError, ToolError } from '../errors';
import type { ToolOutput } from '../result';
import { checkArguments, checkToolArguments } from '../schema';
import { quoteText } from '../text';
import type { Services } from './stage';

const MAX_NOTED_NAMES = 100;

/** Validates the arguments against the operation's schema, converting them where nothing is lost. */
export function validateArguments(context: CallContext, { catalog }: Services): void {
  const { operation, rawArgs, parent } = context;
  const input = operation.getInput();
  const mode = getSchemaMode(operation, catalog.listingSettings);
  const { result: checked, absentNames } =
    operation.kind === 'tool' && !parent
      ? checkToolArguments(input, rawArgs, mode, operation.isUnrepresentable)
      : { result: checkArguments(input.schema, rawArgs, input.sources), absentNames: undefined };
  context.absentNames = absentNames;
  if (checked.ok) context.args = checked.value;
  else if (!parent) throw createInvalidArgumentsError(operation.options.name, checked.problems);
  else {
    // The handler chose these values, so the outcome of its own call is not "invalid".
    const summary = `${operation.origin} does not take these values. Nothing was sent.`;
    throw new ToolError([summary, ...checked.problems].join('\n'));
  }
}

/** Has the operation encode its HTTP request or parse its handler's arguments. No side effects. */
export async function prepareRequest(context: CallContext, { log }: Services): Promise<void> {
  const { operation, parent } = context;
  const { name, outputSchema } = operation.options;
  if (outputSchema && !parent && !getOutputSchema(operation, log)) {
    throw new CallError('error', `${name} was not run, since its result could not be checked.`);
  }
  context.prepared = await operation.prepare(context.args, context);
}

/** Runs the route or the handler. */
export async function execute(context: CallContext): Promise<void> {
  const { lifetime } = context;
  const output = await context.prepared.execute();
  // The handler of an earlier round may return late, and must not replace this round's output.
  lifetime.throwIfAborted();
  context.output = addAbsentNote(output, context);
}

/** A model that sent `null` to clear a field must not conclude that it is cleared. */
function addAbsentNote(output: ToolOutput, { absentNames, operation }: CallContext): ToolOutput {
  if (!absentNames?.length || !isWrite(operation)) return output;
  const names = absentNames.slice(0, MAX_NOTED_NAMES).map((name) => quoteText(name));
  const note = `Omitted, since this tool cannot take null or [] for them: ${names.join(', ')}.`;
  return { ...output, notes: [...(output.notes ?? []), note] };
}
