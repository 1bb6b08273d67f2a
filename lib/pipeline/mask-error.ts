import type { CallContext, OperationKind } from '../catalog';
import { CallError, isToolError } from '../errors';
import { getFittingLength, truncateText } from '../text';
import type { Services } from './stage';

// A small `maxResultBytes` must leave room to say why a result was refused.
const MIN_ERROR_BYTES = 10_000;
const TRUNCATION_SUFFIX = ' [truncated]';
const WRITE_WARNING =
  'A change had already reached the app and may have taken effect: check before trying again.';

/** Sets `context.error` to a `CallError` that is safe to send. The cause goes to the log. */
export function maskError(context: CallContext, services: Services, thrown: unknown): void {
  const { operation, lifetime, completionNotes } = context;
  const { options, catalog } = services;
  const error = thrown instanceof CallError ? thrown : toCallError(context, services, thrown);
  const redactText = (text: string): string => catalog.redactor?.redactError(text) ?? text;

  // Redacted first, because a credential that truncation has split may no longer be recognized.
  const redacted = redactText(error.message);
  const { maxResultBytes = options.maxResultBytes } = operation.options;
  const maxBytes = Math.max(maxResultBytes, MIN_ERROR_BYTES) - TRUNCATION_SUFFIX.length;
  const maxLength = getFittingLength(redacted, maxBytes);
  const message = truncateText(redacted, maxLength, { suffix: TRUNCATION_SUFFIX });

  const notes =
    completionNotes?.map(redactText) ?? (lifetime.writeCount > 0 ? [WRITE_WARNING] : []);
  const details = notes.length === 0 ? error.details : {};
  context.error = new CallError(error.outcome, [message, ...notes].join('\n'), details);
}

function toCallError({ operation }: CallContext, { log }: Services, thrown: unknown) {
  const { kind } = operation;
  const { name } = operation.options;
  if (!isToolError(thrown)) {
    const reference = log.logErrorWithId(`The ${kind} ${name} failed`, thrown);
    return new CallError(
      'error',
      `${name} failed with an internal error (reference ${reference}).`,
    );
  }
  return new CallError(getOutcome(kind, thrown.status), thrown.message);
}

/** A tool's error is a result. For the other kinds, a route's 4xx selects the JSON-RPC error. */
function getOutcome(kind: OperationKind, status: number | undefined): CallError['outcome'] {
  const isMissing = status === 404 || status === 410;
  if (kind === 'resource' && isMissing) return 'unknown';
  return kind !== 'tool' && (isMissing || status === 400 || status === 422) ? 'invalid' : 'error';
}
