import type { GetPromptResult, PromptMessage } from '@modelcontextprotocol/server';
import { CallError, createInvalidArgumentsError, getErrorMessage, SetupError } from '../errors';
import { lazy, sdk } from '../lazy';
import type { Log } from '../logger';
import { checkOptions } from '../options';
import { toJsonSafeCopy, toToolOutput } from '../result';
import type { ToolOutput } from '../result';
import { parseWith, toObjectSchema } from '../schema';
import type { Call } from './call';
import type { PromptValue, ProviderDefinition } from './definitions';
import type { InputSchema, Operation, OperationKind, OperationOptions } from './operation';
import { COMMON_RULES } from './options';
import type { Arguments } from './options';

/** A tool, resource or prompt definition. */
export interface HandlerDefinition extends OperationOptions {
  handler(this: void, args: never, call: Call): unknown;
}

/** Where a definition comes from. */
export interface DefinitionOrigin {
  readonly origin: string;
  readonly provider?: ProviderDefinition;
}

const OPEN_SCHEMA = { type: 'object', properties: {}, additionalProperties: true };

const TO_OUTPUT: Record<OperationKind, (value: unknown) => ToolOutput> = {
  tool: toToolOutput,
  resource(value) {
    if (value == null) throw new CallError('unknown', 'Not found.');
    return toToolOutput(value);
  },
  prompt: (value) => ({ type: 'raw', result: toPromptResult(value as PromptValue) }),
};

/** Creates the operation that runs a hand-written handler. */
export function createHandlerOperation(
  kind: OperationKind,
  definition: HandlerDefinition,
  { origin, provider }: DefinitionOrigin,
  log: Log,
): Operation {
  const inputSchema = kind === 'resource' ? OPEN_SCHEMA : definition.inputSchema;
  const contextArgs = kind === 'tool' ? provider?.contextArgs : undefined;
  const name = provider ? `${provider.name}_${definition.name}` : definition.name;
  checkOptions(`"${name}"`, { name }, { name: COMMON_RULES.name });

  const getOwnProperties = lazy(() => toObjectSchema(inputSchema).properties ?? {});
  const getInput = lazy((): InputSchema => {
    try {
      const schema = toObjectSchema(inputSchema, contextArgs);
      return { schema, sources: ['inputSchema'], warnings: [] };
    } catch (error) {
      const warning = getErrorMessage(error);
      log.warnOnce('MCP_SCHEMA_UNREADABLE', `The schema of "${name}" cannot be read: ${warning}`);
      return { schema: OPEN_SCHEMA, sources: [], warnings: [warning] };
    }
  });

  /** Lets the schema's own library apply its defaults, transforms and refinements. */
  async function parseArguments(args: Arguments): Promise<Arguments> {
    // No route validates after this, so an unreadable schema leaves only its own library to do it.
    const [warning] = getInput().warnings;
    if (warning !== undefined && (contextArgs || !(inputSchema && '~standard' in inputSchema))) {
      throw new SetupError('MCP_SCHEMA_UNREADABLE', `Arguments cannot be checked: ${warning}`);
    }
    if (!inputSchema) return args;

    const ownArgs = { ...args };
    const providerArgs: Arguments = {};
    for (const key of Object.keys(contextArgs ?? {})) {
      providerArgs[key] = ownArgs[key];
      if (!Object.hasOwn(getOwnProperties(), key)) delete ownArgs[key];
    }
    const parsed = await parseWith(inputSchema, ownArgs);
    if (!parsed.ok) throw createInvalidArgumentsError(name, parsed.problems);
    const value = parsed.value as Arguments;
    return contextArgs ? { ...providerArgs, ...value } : value;
  }

  return {
    kind,
    options: { ...definition, inputSchema, name },
    origin,
    provider,
    getInput,
    async prepare(validatedArgs, { call }) {
      const args = await parseArguments(validatedArgs);
      return {
        args,
        execute: async () => TO_OUTPUT[kind](await definition.handler(args as never, call)),
      };
    },
  };
}

function toPromptResult(value: PromptValue): GetPromptResult {
  if (typeof value === 'string') return toPromptResult([{ role: 'user', content: value }]);
  const prompt = Array.isArray(value) ? { messages: value } : value;
  const { messages, ...rest } = (prompt ?? {}) as Partial<GetPromptResult>;
  const result = { ...rest, messages: Array.isArray(messages) && messages.map(toPromptMessage) };
  if (sdk().isSpecType.GetPromptResult(result)) return toJsonSafeCopy(result);
  throw new TypeError('A prompt must return a string or an array of { role, content } messages.');
}

function toPromptMessage(message: PromptMessage): PromptMessage {
  const content: unknown = message.content;
  if (typeof content !== 'string') return message;
  return { ...message, content: { type: 'text', text: content } };
}
