import type { RequestListener } from 'node:http';
import type {
  PromptDefinition,
  ProviderDefinition,
  ResourceDefinition,
  ToolDefinition,
  ToolOptions,
} from '../catalog';
import { TOOL_RULES } from '../catalog';
import type { DiscoverOptions } from '../discovery';
import { SetupError } from '../errors';
import { checkRouteTable } from '../express';
import type { ActAs, Expose, RouteTableEntry } from '../express';
import { isRecord } from '../json';
import type { Logger } from '../logger';
import { checkOptions, either, is, oneOf } from '../options';
import type { Rules } from '../options';
import { isLimiter, RATE_LIMIT_RULE, TASK_RULES } from '../pipeline';
import type { CallEvent, Limiter, RateWindow, TaskOptions } from '../pipeline';
import { ENDPOINT_RESULT_OPTION_RULES, RESULT_DEFAULTS } from '../result';
import type { EndpointResultOptions } from '../result';
import { OPENAPI_RULE } from '../schema';
import type { OpenApiOption } from '../schema';
import { STORE_RULE } from '../store';
import type { Store } from '../store';
import { VERSIONS } from '../transport';
import type { SessionOptions } from '../transport';
import { loadDiscovery } from './discovery';

/**
 * The options of `mcpEndpoint()`.
 *
 * @example
 * mcpEndpoint({ name: 'shop', timeoutMs: 10_000, rateLimit: { limit: 60, windowMs: 60_000 } });
 */
export interface McpEndpointOptions extends EndpointResultOptions {
  /** The endpoint's path, relative to its mount path. Default: `'/mcp'`. */
  path?: string;
  /** The server's name. Default: from the package.json nearest the entry file. */
  name?: string;
  /** The server's version. Default: from the same package.json. */
  version?: string;
  /** Tells models how to use this server. */
  instructions?: string;
  /** The protocol versions to serve. Default: all. */
  protocolVersions?: readonly string[];
  /** Sessions for 2025 clients, which input requests and notifications need. Default: `false`. */
  sessions?: boolean | SessionOptions;
  /** The app that calls are dispatched to. Required under Connect. Default: the root of `req.app`. */
  app?: RequestListener;
  /** Exposes routes that cannot be annotated. */
  routes?: readonly RouteTableEntry[];
  /** Decides, for each route or OpenAPI operation without an annotation, whether it is a tool. */
  expose?: Expose;
  /** The source of schemas, names and tags: a document, a JSON or YAML file, or a function. */
  openapi?: OpenApiOption;
  /** Tools that have their own handler instead of a route. */
  tools?: readonly ToolDefinition[];
  /** Resources that have their own handler instead of a route. */
  resources?: readonly ResourceDefinition[];
  /** Prompt templates. */
  prompts?: readonly PromptDefinition[];
  /** Groups of definitions that share an access rule. */
  providers?: readonly ProviderDefinition[];
  /** Loads definitions from directories and packages. */
  discover?: DiscoverOptions;
  /** Maps the caller's principal to the identity that the app's routes see. */
  actAs?: ActAs;
  /** The default for route tools: what to do with an argument that is not declared. */
  unknownArguments?: 'reject' | 'allow';
  /** The request headers that routes receive. An OAuth token is never forwarded. Default: none. */
  forwardHeaders?: readonly string[];
  /** Calls per caller, or a `rate-limiter-flexible` limiter. Default: 600 per minute. */
  rateLimit?: RateWindow | Limiter | false;
  /** Holds the rate-limit counts, confirmations and tasks that replicas share. Default: in memory. */
  store?: Store;
  /** Limits on the tools that have `task`. */
  tasks?: TaskOptions;
  /** The timeout of one call. Default: 30,000. */
  timeoutMs?: number;
  /** The size limit of an incoming message. Default: 4 MiB. */
  maxBodyBytes?: number;
  /** The size limit of a route's response, and of a resource or prompt. Default: 8 MiB. */
  maxResponseBytes?: number;
  /** `'exact'` lists the validated input schemas unchanged. Default: `'portable'`. */
  schemaMode?: ToolOptions['schemaMode'];
  /** Lists three tools that search and call the others. Default: `false`. */
  search?: boolean;
  /** Receives diagnostics and errors. Default: stderr. */
  logger?: Logger;
  /** Receives one audit event for each call, including rejected calls. */
  onCall?: (event: CallEvent) => unknown;
}

const DEFAULTS = {
  path: '/mcp',
  protocolVersions: VERSIONS,
  sessions: false,
  forwardHeaders: [],
  rateLimit: {},
  timeoutMs: 30_000,
  maxBodyBytes: 4 * 1024 * 1024,
  maxResponseBytes: 8 * 1024 * 1024,
  ...RESULT_DEFAULTS,
  search: false,
} satisfies McpEndpointOptions;

/** {@link McpEndpointOptions} with the defaults filled in. */
export type Settings = Readonly<
  McpEndpointOptions & Required<Pick<McpEndpointOptions, keyof typeof DEFAULTS>>
>;

// These headers describe the MCP request's own message or connection, or could reroute the injected request.
const UNFORWARDABLE_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-(length|type|encoding)|.*method(-override)?)$/i;

const OPTION_RULES: Rules<McpEndpointOptions> = {
  path: is.path,
  name: is.text,
  version: is.text,
  instructions: is.text,
  protocolVersions: {
    expected: `a non-empty array drawn from ${VERSIONS.join(', ')}`,
    test: (value) =>
      Array.isArray(value) &&
      value.length > 0 &&
      value.every((version) => VERSIONS.includes(version)),
  },
  sessions: either(is.boolean, is.object),
  app: { expected: 'an Express or Connect app', test: is.function.test },
  routes: is.array,
  expose: is.function,
  openapi: OPENAPI_RULE,
  tools: is.array,
  resources: is.array,
  prompts: is.array,
  providers: is.array,
  discover: is.object,
  actAs: is.function,
  unknownArguments: oneOf('reject', 'allow'),
  forwardHeaders: {
    expected: 'an array of header names, none of them about framing, the host or the method',
    test: (value) =>
      is.texts.test(value) &&
      (value as string[]).every(
        (name) => /^[\w-]+$/.test(name) && !UNFORWARDABLE_HEADER.test(name),
      ),
  },
  rateLimit: RATE_LIMIT_RULE,
  store: STORE_RULE,
  tasks: is.object,
  timeoutMs: is.duration,
  maxBodyBytes: is.count,
  maxResponseBytes: is.count,
  ...ENDPOINT_RESULT_OPTION_RULES,
  schemaMode: TOOL_RULES.schemaMode,
  search: is.boolean,
  logger: is.logger,
  onCall: is.function,
};

/** Validates `options` and fills in the defaults. Throws a `SetupError` for an invalid option. */
export function resolveOptions(options: McpEndpointOptions): Settings {
  if (isRecord(options) && options.confirmations !== undefined) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'mcpEndpoint() has no option "confirmations". Replace it with "store", which needs no key: ' +
        'store: createRedisStore(client), from "express-mcp-endpoint/stores".',
    );
  }
  checkOptions('mcpEndpoint()', options, OPTION_RULES);
  const { sessions, rateLimit, routes, discover } = options;
  if (typeof sessions === 'object') {
    checkOptions('mcpEndpoint() sessions', sessions, { max: is.count, idleMs: is.duration });
  }
  if (rateLimit && !isLimiter(rateLimit)) {
    checkOptions('mcpEndpoint() rateLimit', rateLimit, { limit: is.count, windowMs: is.duration });
  }
  if (options.tasks) checkOptions('mcpEndpoint() tasks', options.tasks, TASK_RULES);
  if (routes) checkRouteTable(routes);
  if (discover) loadDiscovery().checkDiscover(discover);

  const definedEntries = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...DEFAULTS, ...Object.fromEntries(definedEntries) };
}
