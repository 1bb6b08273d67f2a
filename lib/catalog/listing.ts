import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { getErrorMessage } from '../errors';
import { lazy } from '../lazy';
import type { Log } from '../logger';
import type { Principal } from '../principal';
import {
  admitIncompleteResult,
  admitRedaction,
  makeDefaultsOptional,
  toJsonSafeCopy,
} from '../result';
import type { Redactor } from '../result';
import {
  applyAliases,
  findHeaderProblems,
  getAliases,
  toClientOutputSchema,
  toClientSchema,
  toFlatSchema,
  toJsonSchema,
} from '../schema';
import type { JsonSchema, SchemaMode } from '../schema';
import type { Authorizer } from './access';
import type { Operation } from './operation';
import { addResultArguments, isWrite } from './result-arguments';

/** What the listed form of a tool depends on, besides the tool. */
export interface ListingSettings {
  readonly resultArguments: boolean;
  readonly schemaMode?: SchemaMode;
  /** `undefined` if redaction is off. */
  readonly redactor: Redactor | undefined;
  readonly log: Log;
}

/** A tool's `outputSchema`, as it is validated and as it is listed. */
export interface OutputSchema {
  readonly exact: JsonSchema;
  readonly listed: JsonSchema;
}

/** The items of a list that one caller may see. */
export interface ListView<Item> {
  readonly items: Item[];
  /** The items as JSON, serialized once. */
  readonly getJson: () => Buffer;
}

const JSON_SCHEMA_DIALECT = 'https://json-schema.org/draft/2020-12/schema';
const MAX_VIEWS = 32;
const listedTools = new WeakMap<Operation, Tool>();
const outputSchemas = new WeakMap<Operation, OutputSchema | undefined>();

/** One list of the protocol. Callers who may use the same operations share a view of it. */
export class OperationList<Item> {
  readonly #operations: readonly Operation[];
  readonly #toItem: (operation: Operation) => Item;
  readonly #authorizer: Authorizer;
  readonly #viewsByDecisions = new Map<string, ListView<Item>>();
  /** Without an `allow`, whose decision may change, a principal always has the same view. */
  readonly #viewsByPrincipal: WeakMap<Principal, ListView<Item>> | undefined;

  constructor(
    operations: Iterable<Operation>,
    toItem: (operation: Operation) => Item,
    authorizer: Authorizer,
  ) {
    this.#operations = [...operations];
    this.#toItem = toItem;
    this.#authorizer = authorizer;
    const hasAllow = this.#operations.some(
      ({ options, provider }) => options.allow ?? provider?.allow,
    );
    this.#viewsByPrincipal = hasAllow ? undefined : new WeakMap();
  }

  /** Every item, whoever may use it. */
  listAll(): Item[] {
    return this.#operations.map(this.#toItem);
  }

  /** The items that `principal` may use. */
  async getView(principal: Principal): Promise<ListView<Item>> {
    const cached = this.#viewsByPrincipal?.get(principal);
    if (cached) return cached;
    const decisions = await this.#authorizer.authorizeAll(this.#operations, principal);
    const key = Buffer.from(decisions.map(Number)).toString('latin1');
    const view = this.#viewsByDecisions.getOrInsertComputed(key, () => {
      if (this.#viewsByDecisions.size >= MAX_VIEWS) this.#viewsByDecisions.clear();
      const items = this.#operations.filter((_, index) => decisions[index]).map(this.#toItem);
      return { items, getJson: lazy(() => Buffer.from(JSON.stringify(items))) };
    });
    this.#viewsByPrincipal?.set(principal, view);
    return view;
  }
}

/** A tool as `tools/list` has it. */
export function toListedTool(tool: Operation, settings: ListingSettings): Tool {
  return listedTools.getOrInsertComputed(tool, () => ({
    ...getCommonMembers(tool),
    inputSchema: addResultArguments(
      getListedInputSchema(tool, settings),
      tool,
      settings,
    ) as Tool['inputSchema'],
    outputSchema: getListedOutputSchema(tool, settings),
    annotations: tool.options.annotations,
  }));
}

/** How the input schema of `tool` is listed. */
export function getSchemaMode(
  tool: Operation,
  settings: Pick<ListingSettings, 'schemaMode'>,
): SchemaMode {
  return tool.options.schemaMode ?? settings.schemaMode ?? 'portable';
}

function getListedInputSchema(tool: Operation, settings: ListingSettings): JsonSchema {
  const { schema } = tool.getInput();
  const mode = getSchemaMode(tool, settings);
  const problems = findHeaderProblems(schema, mode);
  if (problems.length > 0) {
    const effect = mode === 'exact' ? 'Clients drop the tool' : 'The tool is listed without it';
    const message = `In the schema of "${tool.options.name}", ${problems.join('; ')}. ${effect}.`;
    settings.log.warnOnce('MCP_REFUSED_SCHEMA', message);
  }
  if (mode === 'exact') return findCompleteSchema(tool) ?? toClientSchema(schema, mode);
  return applyAliases(toClientSchema(schema, mode), getAliases(schema));
}

/** A copy of a plain JSON Schema to which validation adds nothing, with its own names and anchors. */
function findCompleteSchema({ options, provider }: Operation): JsonSchema | undefined {
  const schema = options.inputSchema as JsonSchema | undefined;
  const hasContextArgs = provider !== undefined && 'contextArgs' in provider;
  const isComplete =
    schema?.$schema === JSON_SCHEMA_DIALECT &&
    schema.type === 'object' &&
    schema.additionalProperties !== undefined;
  return isComplete && !hasContextArgs ? toJsonSafeCopy(schema) : undefined;
}

function getListedOutputSchema(
  tool: Operation,
  { redactor, log }: ListingSettings,
): JsonSchema | undefined {
  const schema = getOutputSchema(tool, log)?.listed;
  const rules = redactor?.getRules(tool.options);
  return schema && rules ? admitRedaction(schema, rules) : schema;
}

/** The converted `outputSchema` of `tool`; `undefined` if it has none, or one that cannot be read. */
export function getOutputSchema(tool: Operation, log: Log): OutputSchema | undefined {
  const { name, outputSchema } = tool.options;
  if (!outputSchema) return undefined;
  return outputSchemas.getOrInsertComputed(tool, () => {
    try {
      const converted = toJsonSchema(outputSchema, 'output');
      const exact = '~standard' in outputSchema ? makeDefaultsOptional(converted) : converted;
      const listed = toClientOutputSchema(exact);
      const isWriteRoute = tool.method !== undefined && isWrite(tool);
      return { exact, listed: isWriteRoute ? admitIncompleteResult(listed) : listed };
    } catch (error) {
      const message = `The outputSchema of "${name}" cannot be read: ${getErrorMessage(error)}`;
      log.warnOnce('MCP_SCHEMA_UNREADABLE', message);
      return undefined;
    }
  });
}

/** A resource as `resources/list` has it. */
export function toListedResource(resource: Operation): Resource {
  const { uri, mimeType } = resource.options;
  return { ...getCommonMembers(resource), uri: uri!, mimeType };
}

/** A resource as `resources/templates/list` has it. */
export function toListedTemplate(resource: Operation): ResourceTemplateType {
  const { uri, ...rest } = toListedResource(resource);
  return { ...rest, uriTemplate: uri };
}

/** A prompt as `prompts/list` has it. */
export function toListedPrompt(prompt: Operation): Prompt {
  const { required } = prompt.getInput().schema as { required?: string[] };
  const args = Object.entries(getListedProperties(prompt)).map(([name, { description }]) => ({
    name,
    description,
    required: required?.includes(name) ?? false,
  }));
  return { ...getCommonMembers(prompt), arguments: args };
}

/** The listed schemas of an operation's arguments, by name. */
export function getListedProperties(
  operation: Operation,
): Record<string, { description?: string; enum?: unknown[] }> {
  const { properties = {} } = toFlatSchema(operation.getInput().schema);
  return properties as ReturnType<typeof getListedProperties>;
}

/** Serialization drops the members that are `undefined`. */
function getCommonMembers({ options }: Operation) {
  const { name, title, description, icons, _meta } = options;
  return { name, title, description, icons, _meta };
}
