import { isWrite, toListedTool } from '../catalog';
import type { CallContext } from '../catalog';
import { createInvalidArgumentsError } from '../errors';
import { assertRedactedOutputMatches, findPlaceholder, REDACTED } from '../result';
import { quoteText } from '../text';
import type { Services } from './stage';

/** Refuses a write that would overwrite a secret with the placeholder from an earlier result. */
export function rejectRedactedArguments(
  { operation, args, parent }: CallContext,
  { catalog }: Services,
): void {
  // The values of `call.request()` are the handler's, and it reads unredacted responses.
  if (!catalog.redactor || parent || !isWrite(operation)) return;
  const path = findPlaceholder(args);
  if (path === undefined) return;
  throw createInvalidArgumentsError(operation.options.name, [
    `${quoteText(path)} holds ${REDACTED}, which is a placeholder and not the stored value. ` +
      'Nothing was sent. Omit it, or send the real value.',
  ]);
}

/** Replaces the credentials in the output and its notes. */
export function redactOutput(context: CallContext, { catalog, log }: Services): void {
  const { operation, output } = context;
  const redacted = catalog.redactor?.redactOutput(output, operation.options) ?? output;
  if (redacted === output) return;
  context.output = redacted;
  if (!operation.options.outputSchema || output.isBodyOmitted) return;
  const { name, outputSchema } = toListedTool(operation, catalog.listingSettings);
  assertRedactedOutputMatches(redacted, outputSchema!, name, log);
}
