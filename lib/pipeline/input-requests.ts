import type { ElicitResult, InputRequest } from '@modelcontextprotocol/server';
import type { CallContext, InputRequests } from '../catalog';
import { CallError } from '../errors';
import { sdk } from '../lazy';
import { toJsonSafeCopy } from '../result';
import { checkArguments } from '../schema';

const CAPABILITY_BY_METHOD = {
  'elicitation/create': 'elicitation',
  'sampling/createMessage': 'sampling',
  'roots/list': 'roots',
} as const;

/** Ends one round of a call, so that the client can be asked for input. */
export class InputRequiredError extends Error {
  constructor(readonly requests: InputRequests) {
    super('The call requires input from the client, and will start again with its responses.');
  }
}

/** Implements `call.ask()`: returns the responses if all have arrived, and otherwise requests them. */
export function collectInput(
  context: CallContext,
  requests: InputRequests,
): Record<string, unknown> {
  const { confirmed } = context.requestState;
  const answers = { ...context.requestState.answers };
  const unanswered: InputRequests = {};
  for (const [key, request] of Object.entries(requests)) {
    answers[key] ??= parseResponse(request, context.inputResponses?.[key]);
    if (answers[key] === undefined) unanswered[key] = request;
  }
  context.requestState = { confirmed, answers };
  if (Object.keys(unanswered).length > 0) requestInput(context, unanswered);
  return Object.fromEntries(Object.keys(requests).map((key) => [key, answers[key]]));
}

/** Aborts the call with an {@link InputRequiredError}, or fails it if the client cannot be asked. */
export function requestInput(context: CallContext, requests: InputRequests): never {
  if (context.lifetime.writeCount > 0) {
    throw new Error('call.ask() must come before any write, since the handler starts again.');
  }
  assertClientCapabilities(context, requests);
  const error = new InputRequiredError(toJsonSafeCopy(requests));
  // Aborting ends the round even if the handler catches the error.
  context.lifetime.abort(error);
  throw error;
}

/** Fails the call unless its client has declared the capability for each of `requests`. */
export function assertClientCapabilities(
  { channel, operation }: CallContext,
  requests: InputRequests,
): void {
  for (const { method } of Object.values(requests)) {
    const capability = CAPABILITY_BY_METHOD[method];
    if (!capability) throw new TypeError(`call.ask() has no method "${method}".`);
    if (channel.capabilities[capability]) continue;
    throw new CallError(
      'declined',
      `${operation.options.name} was not run: it requires input, and this client cannot be asked ` +
        `(it needs ${capability} and, before protocol revision 2026-07-28, a session). Do not retry.`,
      { missingCapability: capability },
    );
  }
}

/** Returns `response` if it is a well-formed response to `request`. */
export function parseResponse(request: InputRequest, response: unknown): unknown {
  const { isSpecType } = sdk();
  if (request.method === 'roots/list') {
    return isSpecType.ListRootsResult(response) ? response : undefined;
  }
  if (request.method === 'sampling/createMessage') {
    return isSpecType.CreateMessageResultWithTools(response) ? response : undefined;
  }
  if (!isSpecType.ElicitResult(response)) return undefined;
  const { action, content = {} } = response as ElicitResult;
  if (action !== 'accept' || !('requestedSchema' in request.params)) return { action };
  const checked = checkArguments(request.params.requestedSchema, content);
  return checked.ok ? { action, content: checked.value } : undefined;
}
