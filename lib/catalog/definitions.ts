import type { PromptMessage } from '@modelcontextprotocol/server';
import { SetupError } from '../errors';
import { isRecord } from '../json';
import { checkOptions, is, required } from '../options';
import type { Rules } from '../options';
import type { Infer, Schema } from '../schema';
import type { Call, InputRequests } from './call';
import { COMMON_RULES, RESOURCE_RULES, TOOL_RULES } from './options';
import type { AccessRule, PromptOptions, ResourceOptions, ToolOptions } from './options';

/** A tool that is not a route. */
export interface ToolDefinition<S extends Schema = Schema> extends ToolOptions<Infer<S>> {
  /** Strict at its root unless it says otherwise. Without one, the tool takes no arguments. */
  inputSchema?: S;
  /** Sent before the handler and its task start. `call.ask()` with the same keys then returns at once. */
  askFirst?: InputRequests;
  /** Its value becomes the result. Throw a `ToolError` to tell the model what went wrong. */
  handler(this: void, args: Infer<S>, call: Call): unknown;
}

/** A resource, or a resource template, that is not a route. */
export interface ResourceDefinition extends ResourceOptions {
  /** Returns text, bytes or a JSON value, or nothing when there is no such resource. */
  handler(this: void, params: Record<string, string>, call: Call): unknown;
}

type Message = PromptMessage | { role: PromptMessage['role']; content: string };

/** One message from the user, or a conversation. */
export type PromptValue =
  string | readonly Message[] | { description?: string; messages: readonly Message[] };

/** A prompt. */
export interface PromptDefinition<S extends Schema = Schema> extends PromptOptions {
  inputSchema?: S;
  handler(this: void, args: Infer<S>, call: Call): PromptValue | Promise<PromptValue>;
}

/** Accepts definitions. Each method returns a function that removes what it added. */
export interface Registry {
  addTool<S extends Schema>(this: void, tool: ToolDefinition<S>): () => void;
  addResource(this: void, resource: ResourceDefinition): () => void;
  addPrompt<S extends Schema>(this: void, prompt: PromptDefinition<S>): () => void;
  /** Notifies the subscribers of `uri` that it has changed. */
  resourceUpdated(this: void, uri: string): void;
}

/** A named set of definitions behind a scope of its own. */
export interface ProviderDefinition extends AccessRule {
  /** Prefixes, with `_`, the name of everything that it registers. */
  name: string;
  description?: string;
  /** Its own permission, added to the rule of everything that it registers. */
  scopes: readonly string[];
  /** Required arguments of each of its tools. */
  contextArgs?: Record<string, Schema>;
  register(catalog: Registry): unknown;
}

interface Definitions {
  tool: ToolDefinition;
  resource: ResourceDefinition;
  prompt: PromptDefinition;
  provider: ProviderDefinition;
}

/** What a `define` function can create. */
export type DefinitionKind = keyof Definitions;

/** A definition with its kind. */
export type Definition = {
  [Kind in DefinitionKind]: { readonly kind: Kind; readonly definition: Definitions[Kind] };
}[DefinitionKind];

const handler = required(is.function);

const RULES: { [Kind in DefinitionKind]: Rules<Definitions[Kind]> } = {
  tool: { ...TOOL_RULES, inputSchema: is.schema, askFirst: is.object, handler },
  resource: { ...RESOURCE_RULES, handler },
  prompt: { ...COMMON_RULES, inputSchema: is.schema, complete: is.object, handler },
  provider: {
    name: COMMON_RULES.name,
    description: is.text,
    scopes: required({
      expected: 'an array of at least one scope, such as ["shop.mcp"]',
      test: (value) => is.texts.test(value) && (value as string[]).length > 0,
    }),
    roles: is.texts,
    allow: is.function,
    contextArgs: {
      expected: 'an object of schemas, such as { project: { type: "string" } }',
      test: (value) => isRecord(value) && Object.values(value).every(is.schema.test),
    },
    register: handler,
  },
};

// A provider package may bring its own copy of this library.
const KIND = Symbol.for('express-mcp-endpoint.kind');

/** Returns `value` with its kind if a `define` function created it. */
export function asDefinition(value: unknown): Definition | undefined {
  const kind = (value as { [KIND]?: DefinitionKind } | null | undefined)?.[KIND];
  return kind && ({ kind, definition: value } as Definition);
}

/** Validates a definition, and returns a frozen copy that {@link asDefinition} recognizes. */
export function define<Kind extends DefinitionKind>(
  kind: Kind,
  definition: object,
): Definitions[Kind] {
  const { name } = isRecord(definition) ? definition : {};
  const where = typeof name === 'string' ? `The ${kind} "${name}"` : `A ${kind}'s definition`;
  const actual = asDefinition(definition)?.kind ?? kind;
  if (actual !== kind) {
    throw new SetupError('MCP_BAD_OPTION', `${where} is a ${actual}: add it as one.`);
  }
  checkOptions(where, definition as Definitions[Kind], RULES[kind]);
  return Object.freeze({ ...definition, [KIND]: kind }) as object as Definitions[Kind];
}

/**
 * Defines a tool that is not a route.
 *
 * @example
 * defineTool({ name: 'uptime', description: 'Seconds since start.', handler: () => process.uptime() });
 */
export function defineTool<S extends Schema>(tool: ToolDefinition<S>): ToolDefinition {
  return define('tool', tool);
}

/** Defines a resource or, with `{name}` in its URI, a template. */
export function defineResource(resource: ResourceDefinition): ResourceDefinition {
  return define('resource', resource);
}

/** Defines a prompt. */
export function definePrompt<S extends Schema>(prompt: PromptDefinition<S>): PromptDefinition {
  return define('prompt', prompt);
}

/** Defines a named set of tools, resources and prompts behind a scope of its own. */
export function defineProvider(provider: ProviderDefinition): ProviderDefinition {
  return define('provider', provider);
}
