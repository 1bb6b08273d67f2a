import { describeUnknownTarget } from '../catalog';
import type { CallContext, Operation } from '../catalog';
import { AccessError, CallError, ToolError } from '../errors';
import { getQuotaKey } from '../principal';
import { truncateText } from '../text';
import type { Services } from './stage';

/** A requested name is the caller's text, of any length. */
export const MAX_NAME_LENGTH = 128;

const STORE_RETRY_SECONDS = 5;

function throwUnknown(): never {
  throw new TypeError('An unknown operation is never authorized.');
}

/** What an unknown name resolves to. It denies every caller, so it looks like a denied one. */
export const UNKNOWN_OPERATION: Operation = {
  kind: 'tool',
  options: { name: '(unknown)', description: '', roles: [] },
  origin: '(unknown)',
  getInput: throwUnknown,
  prepare: throwUnknown,
};

/** Finds the operation that each call names. */
export function resolveOperation(contexts: readonly CallContext[], { catalog }: Services): void {
  const snapshot = catalog.getSnapshot().narrow(contexts[0]?.connection.filters);
  for (const context of contexts) {
    const resolved = snapshot.resolve(context.request);
    context.operation = resolved?.operation ?? UNKNOWN_OPERATION;
    context.rawArgs = resolved?.args ?? context.request.args;
    context.isForwarded = resolved?.isForwarded ?? false;
  }
}

/** Counts the calls of one request, and throws an `AccessError` if they exceed the caller's limit. */
export function enforceRateLimit(
  contexts: readonly CallContext[],
  { rateLimiter, log }: Services,
): void | Promise<void> {
  const callCount = contexts.filter(({ request }) => request.purpose !== 'subscribe').length;
  if (callCount === 0) return;
  const { auth, connection } = contexts[0]!;
  const waitMs = rateLimiter(getQuotaKey(auth, connection.ip), callCount);
  if (typeof waitMs === 'number') return assertWithinLimit(waitMs);
  return waitMs.then(assertWithinLimit, (error: unknown) => {
    const summary = "The rate limiter's store failed, so a call was refused";
    const reference = log.logErrorWithId(summary, error);
    throw new AccessError(
      `Calls cannot be counted now, so nothing was run (reference ${reference}).`,
      { reason: 'unavailable', retryAfterSeconds: STORE_RETRY_SECONDS },
    );
  });
}

function assertWithinLimit(waitMs: number): void {
  if (waitMs <= 0) return;
  const retryAfterSeconds = Math.ceil(waitMs / 1000);
  const message = `Too many calls, so nothing was run. Try again in ${retryAfterSeconds} s.`;
  throw new AccessError(message, { reason: 'rate', retryAfterSeconds });
}

/**
 * Sets `isAuthorized` on each call. Throws an `AccessError` if an OAuth caller lacks only scopes,
 * so that its client can request them.
 */
export async function authorize(
  contexts: readonly CallContext[],
  { catalog: { authorizer } }: Services,
): Promise<void> {
  const requiredScopes: string[] = [];
  for (const context of contexts) {
    const { operation, auth, parent } = context;
    const decision = authorizer.authorize(operation, auth.principal);
    context.isAuthorized = typeof decision === 'boolean' ? decision : await decision;
    if (context.isAuthorized || !auth.challenge || parent) continue;
    requiredScopes.push(...(await authorizer.getRequiredScopes(operation, auth.principal)));
  }
  if (requiredScopes.length === 0) return;
  const scopes = [...new Set(requiredScopes)];
  const message = `This needs the scopes: ${scopes.join(' ')}.`;
  throw new AccessError(message, { reason: 'scopes', scopes });
}

/** Fails a call that {@link authorize} denied, with the error of an unknown name. */
export function requireAuthorized(context: CallContext): void {
  const { isAuthorized, isForwarded, operation, parent, request } = context;
  if (isAuthorized) return;
  if (parent) {
    throw new ToolError(`You may not use ${operation.origin}, which this call needs.`, {
      status: 403,
    });
  }
  const outcome = operation === UNKNOWN_OPERATION ? 'unknown' : 'denied';
  if (isForwarded) throw new CallError(outcome, describeUnknownTarget(operation.options.name));
  const name = truncateText(request.name, MAX_NAME_LENGTH, { suffix: '' });
  throw new CallError(outcome, `Unknown ${request.kind}: ${name}`, { isProtocolError: true });
}
