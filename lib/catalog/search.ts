import { CallError, ToolError } from '../errors';
import { isRecord } from '../json';
import { lazy } from '../lazy';
import type { Principal } from '../principal';
import { checkToolArguments } from '../schema';
import type { Authorizer } from './access';
import type { Call } from './call';
import { isReadOnly } from './filter';
import { createHandlerOperation } from './handler-operation';
import { toListedTool } from './listing';
import type { ListingSettings } from './listing';
import type { Operation, OperationOptions, ResolvedCall } from './operation';
import type { Arguments } from './options';
import { SearchIndex } from './search-index';

const DEFAULT_LIMIT = 8;

const SEARCH_TOOL: OperationOptions = {
  name: 'search_tools',
  description:
    'Finds the tools of this server that fit a task, best first. Each result has the schema of ' +
    'its arguments and, in "callWith", the tool to call it through.',
  annotations: { readOnlyHint: true },
  // Its result is what `tools/list` would send, and a schema's examples are not credentials.
  reveal: true,
  inputSchema: {
    type: 'object',
    properties: {
      query: {
        type: 'string',
        minLength: 1,
        maxLength: 300,
        description: 'The action and its object, such as "cancel an order".',
      },
      limit: { type: 'integer', minimum: 1, maximum: 25, description: 'How many to return.' },
    },
    required: ['query'],
  },
};

const CALL_SCHEMA = {
  type: 'object',
  properties: {
    name: { type: 'string', maxLength: 64, description: `A name from ${SEARCH_TOOL.name}.` },
    arguments: {
      type: 'object',
      additionalProperties: true,
      description: "The tool's arguments, as its inputSchema describes them.",
    },
  },
  required: ['name'],
};

const READ_TOOL: OperationOptions = {
  name: 'call_read_tool',
  description: `Calls a tool that only reads. Find it first with ${SEARCH_TOOL.name}.`,
  annotations: { readOnlyHint: true },
  inputSchema: CALL_SCHEMA,
};

const WRITE_TOOL: OperationOptions = {
  name: 'call_write_tool',
  description: `Calls a tool that may create, change or delete data. Find it first with ${SEARCH_TOOL.name}.`,
  annotations: { readOnlyHint: false, destructiveHint: true },
  inputSchema: CALL_SCHEMA,
};

const getCallToolName = (tool: Operation): string =>
  (isReadOnly(tool) ? READ_TOOL : WRITE_TOOL).name;

/** Three tools that replace a list too long for a model's context. */
export class ToolSearch {
  /** The three tools, by name. */
  readonly tools: ReadonlyMap<string, Operation>;
  readonly #targets: ReadonlyMap<string, Operation>;
  readonly #authorizer: Authorizer;
  readonly #settings: ListingSettings;
  readonly #getIndex: () => Promise<SearchIndex>;

  /** @param wider A search of more tools, whose index this one shares. */
  constructor(
    targets: ReadonlyMap<string, Operation>,
    authorizer: Authorizer,
    settings: ListingSettings,
    wider?: ToolSearch,
  ) {
    this.#getIndex = wider
      ? wider.#getIndex
      : lazy(() => SearchIndex.create([...targets.values()]));
    this.#targets = targets;
    this.#authorizer = authorizer;
    this.#settings = settings;
    const search = (args: Arguments, call: Call) => this.#search(args, call.principal);
    const reject = (args: Arguments, call: Call) => this.#rejectTarget(args, call.principal);
    const definitions = [
      { ...SEARCH_TOOL, handler: search },
      { ...READ_TOOL, handler: reject },
      // Its target's access rule applies, so it needs none of its own.
      { ...WRITE_TOOL, handler: reject, scopes: [] },
    ];
    if (wider && targets.values().every(isReadOnly)) definitions.pop();
    this.tools = new Map(
      definitions.map((definition) => [
        definition.name,
        createHandlerOperation('tool', definition, { origin: 'search' }, settings.log),
      ]),
    );
  }

  /**
   * The call that a call of `searchTool` stands for. It replaces the outer call, so it gets its own
   * access rule, confirmation and audit event. The outer handler runs only if there is none.
   */
  resolveTarget(searchTool: Operation, args: Arguments): ResolvedCall | undefined {
    // This runs before the rate limit, so the target's arguments are left to its own validation.
    const targetArgs = isRecord(args.arguments) ? args.arguments : undefined;
    const envelope = targetArgs ? { ...args, arguments: {} } : args;
    const checked = checkToolArguments(searchTool.getInput(), envelope).result;
    if (!checked.ok) return undefined;
    const operation = this.#targets.get(checked.value.name as string);
    if (!operation || getCallToolName(operation) !== searchTool.options.name) return undefined;
    return { operation, args: (targetArgs ?? checked.value.arguments ?? {}) as Arguments };
  }

  async #search(
    { query, limit = DEFAULT_LIMIT }: Arguments,
    principal: Principal,
  ): Promise<object> {
    const hits = (await this.#getIndex()).search(query as string);
    const ranked = hits.filter(({ options }) => this.#targets.has(options.name));
    const decisions = await this.#authorizer.authorizeAll(ranked, principal);
    const authorized = ranked.filter((_, index) => decisions[index]);
    const tools = authorized.slice(0, limit as number).map((tool) => {
      // The output schema is left out, since a forwarded result is not projected onto it.
      const { name, title, description, inputSchema, annotations } = toListedTool(
        tool,
        this.#settings,
      );
      return {
        name,
        title,
        description,
        callWith: getCallToolName(tool),
        inputSchema,
        annotations,
      };
    });
    return { tools, total: authorized.length };
  }

  async #rejectTarget({ name }: Arguments, principal: Principal): Promise<never> {
    const tool = this.#targets.get(name as string);
    if (!tool || !(await this.#authorizer.authorize(tool, principal))) {
      throw new CallError('unknown', describeUnknownTarget(String(name)));
    }
    const effect = isReadOnly(tool) ? 'only reads' : 'may change data';
    throw new ToolError(`${tool.options.name} ${effect}: call it with ${getCallToolName(tool)}.`);
  }
}

/** The message for a call, through a search tool, of a tool that is unknown or denied. */
export function describeUnknownTarget(name: string): string {
  return `Unknown tool: ${name}. Find one with ${SEARCH_TOOL.name}.`;
}
