import { withTimeSlice } from '../time-slice';
import type { CallContext } from '../catalog';
import { emitAuditEvent } from './audit';
import { authorize, enforceRateLimit, requireAuthorized, resolveOperation } from './authorize';
import { readCacheHint } from './cache-hint';
import { requireConfirmation } from './confirmation';
import { execute, prepareRequest, validateArguments } from './execute';
import { maskError } from './mask-error';
import { applyMapResponse, extractResultArguments, selectFields } from './output';
import { toProtocolResult, truncateOutput, validateOutput } from './output';
import { redactOutput, rejectRedactedArguments } from './redaction';
import { acquireSlot } from './slots';
import type { Stage } from './stage';
import { requireTaskSupport, startTask } from './tasks/stages';

// Every call runs these stages, in this order. Over HTTP they follow the middleware's checkOrigin
// and authenticate (auth/), and parseBody (transport/).

/**
 * Run before the SDK, on all the calls of a request together: the SDK starts the first call of a
 * batch before it has seen the last, and a handler cannot send 403 or 429. The rate limit comes
 * before authorization, so that it also limits name guessing and `allow`.
 */
export const ACCESS_STAGES: readonly Stage<readonly CallContext[]>[] = [
  resolveOperation,
  enforceRateLimit,
  authorize,
];

/** Run in the SDK's handler, under the timeout. `call.request()` runs them on a child context. */
export const EXECUTION_STAGES: readonly Stage[] = [
  requireAuthorized,
  requireTaskSupport,
  extractResultArguments,
  withTimeSlice(validateArguments),
  rejectRedactedArguments,
  prepareRequest,
  requireConfirmation,
  startTask,
  acquireSlot,
  execute,
];

/** Turn the output into a result. Each but the last replaces `context.output` or leaves it. */
export const RESULT_STAGES: readonly Stage[] = [
  readCacheHint,
  applyMapResponse,
  validateOutput,
  redactOutput,
  selectFields,
  truncateOutput,
  toProtocolResult,
];

/** Run when the call ends: `maskError` on what was thrown, if anything, and then `emitAuditEvent`. */
export const FINAL_STAGES = { maskError, emitAuditEvent };
