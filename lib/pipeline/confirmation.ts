import type { Arguments, CallContext, RequestState, ToolOptions } from '../catalog';
import { CallError } from '../errors';
import { isRecord } from '../json';
import { escapeMultilineText } from '../text';
import { requestInput } from './input-requests';
import type { Services } from './stage';

const MAX_BASE64_LENGTH = 200;
const INITIAL_STATE: RequestState = { answers: {} };

const CONFIRMATION_SCHEMA = {
  type: 'object',
  properties: { confirm: { type: 'boolean', title: 'Go ahead', default: true } },
} as const;

/** Restores the state of earlier rounds, and asks the user if the tool has `confirm`. */
export function requireConfirmation(
  context: CallContext,
  services: Services,
): void | Promise<void> {
  if (context.parent) return;
  const { requestState, inputResponses } = context.channel;
  context.requestState = INITIAL_STATE;
  context.inputResponses = inputResponses;
  if (requestState !== undefined || context.operation.options.confirm) {
    return restoreAndConfirm(context, services);
  }
}

async function restoreAndConfirm(context: CallContext, { requestStates }: Services): Promise<void> {
  const { requestState, inputResponses } = context.channel;
  const { options } = context.operation;
  if (requestState !== undefined) {
    context.requestState = await requestStates.verify(context, requestState);
  }
  if (!options.confirm || context.requestState.confirmed) return;

  // A response counts only together with the state that was sent with the request.
  if (requestState === undefined || inputResponses?.confirm === undefined) {
    const message = await createQuestion(options, context.prepared.args ?? context.args);
    const params = { message, requestedSchema: CONFIRMATION_SCHEMA };
    requestInput(context, { confirm: { method: 'elicitation/create', params } });
  }
  if (!isAccepted(inputResponses.confirm)) {
    throw new CallError('declined', `The person declined, so ${options.name} was not run.`);
  }
  context.requestState = { confirmed: true, answers: {} };
  context.inputResponses = undefined;
}

function isAccepted(response: unknown): boolean {
  if (!isRecord(response) || response.action !== 'accept') return false;
  const { confirm = true } = isRecord(response.content) ? response.content : {};
  return confirm === true;
}

async function createQuestion(options: ToolOptions, args: Arguments): Promise<string> {
  const { confirm } = options;
  const question =
    typeof confirm === 'function' ? await confirm(args) : describeCall(options, args);
  if (typeof question === 'string' && question) return escapeMultilineText(question);
  throw new TypeError('"confirm" must return the question, as a string.');
}

/** Each argument has its own line, so that a long one cannot hide another. */
function describeCall({ name, title }: ToolOptions, args: Arguments): string {
  const lines = Object.entries(args).map(
    ([key, value]) => `${formatValue(key)}: ${formatValue(value)}`,
  );
  return [`Run ${title ?? name}?`, ...lines].join('\n');
}

/** Nothing is left out but the base64 of a file, which a user cannot review. */
function formatValue(value: unknown): string {
  const replacer = (_key: string, part: unknown): unknown => {
    if (typeof part === 'bigint') return String(part);
    if (!isEncodedFile(part)) return part;
    return { ...part, data: `(${part.data.length} characters of base64)` };
  };
  return JSON.stringify(value, replacer) ?? 'undefined';
}

const isEncodedFile = (value: unknown): value is { data: string } =>
  isRecord(value) &&
  typeof value.mimeType === 'string' &&
  typeof value.data === 'string' &&
  value.data.length > MAX_BASE64_LENGTH &&
  !/[^\w+/=\r\n-]/.test(value.data);
