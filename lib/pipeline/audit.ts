import type { CallContext } from '../catalog';
import { truncateText } from '../text';
import { MAX_NAME_LENGTH, UNKNOWN_OPERATION } from './authorize';
import type { Services } from './stage';

/** Reports `pendingAuditOutcome` to `onCall`, once. The hook has no effect on the call. */
export function emitAuditEvent(context: CallContext, { options, log }: Services): void {
  const { request, operation, auth, pendingAuditOutcome: outcome } = context;
  context.pendingAuditOutcome = undefined;
  if (!options.onCall || !outcome || request.purpose !== 'call') return;

  const { kind } = request;
  // A resource's URI holds its arguments, so only the operation's name is reported.
  const name =
    operation === UNKNOWN_OPERATION && kind !== 'resource'
      ? truncateText(request.name, MAX_NAME_LENGTH, { suffix: '' })
      : operation.options.name;
  const durationMs = performance.now() - context.startedAt;
  const event = { kind, name, principal: auth.principal, outcome, durationMs };
  Promise.try(options.onCall, event).catch((error: unknown) => {
    log.logErrorWithId(`"onCall" failed for ${name}`, error);
  });
}
