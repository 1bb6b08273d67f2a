import type {
  ClientCapabilities,
  CreateMessageResult,
  ElicitResult,
  InputRequest,
  ListRootsResult,
} from '@modelcontextprotocol/server';

type InputResponse = ElicitResult | CreateMessageResult | ListRootsResult;

/** Responds to an elicitation, sampling or roots request of the server. */
export type InputHandler = (request: InputRequest) => Promise<InputResponse>;

/** With neither option, the client declares no capability, and a tool that needs input fails. */
export interface InputOptions {
  /** The user's response to every `confirm`, or a function of the confirmation's message. */
  confirm?: boolean | ((message: string) => boolean | Promise<boolean>);
  /** Responds to `call.ask()`, and to confirmations if `confirm` is absent. */
  answer?: (request: InputRequest) => InputResponse | Promise<InputResponse>;
}

/** The capabilities that a client with these options declares. */
export function getClientCapabilities({ confirm, answer }: InputOptions): ClientCapabilities {
  if (answer) return { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
  return confirm === undefined ? {} : { elicitation: { form: {} } };
}

/** Creates the handler that these options describe. It cancels a request that neither covers. */
export function createInputHandler({ confirm, answer }: InputOptions): InputHandler {
  return async (request) => {
    const message = getConfirmationMessage(request);
    if (message === undefined || confirm === undefined) {
      return answer?.(request) ?? { action: 'cancel' };
    }
    const decision = typeof confirm === 'function' ? await confirm(message) : confirm;
    if (decision !== true) return { action: 'decline' };
    return { action: 'accept', content: { confirm: true } };
  };
}

/** A confirmation is a form whose only field is `confirm`. */
function getConfirmationMessage({ method, params }: InputRequest): string | undefined {
  if (method !== 'elicitation/create' || !('requestedSchema' in params)) return undefined;
  const fieldNames = Object.keys(params.requestedSchema.properties);
  return fieldNames.length === 1 && fieldNames[0] === 'confirm' ? params.message : undefined;
}
