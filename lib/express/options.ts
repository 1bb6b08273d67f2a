import { METHODS } from 'node:http';
import { RESOURCE_RULES, ROUTE_TOOL_RULES } from '../catalog';
import type { ResourceOptions, RouteToolOptions } from '../catalog';
import { SetupError } from '../errors';
import { HTTP_OPTION_RULES, parseConfiguredPath, REQUEST_BODY_OPTION_RULES } from '../http';
import type { HttpOptions, RequestBodyOptions } from '../http';
import { isRecord } from '../json';
import { checkOptions, is, oneOf, required } from '../options';
import type { Rules } from '../options';
import type { LayerHandler } from './layers';

/** The options that `mcpTool()` and `mcpResource()` share. */
export interface RouteOptions extends HttpOptions {
  /**
   * `'earlier'`: a middleware, such as a cache, may respond before the route's last function.
   * `'later'`: the handler calls `next()`, and a shared `use()` middleware responds.
   */
  answeredBy?: 'earlier' | 'later';
  /** The route's full path, if it cannot be derived: a RegExp, or a router that is mounted twice. */
  path?: string;
}

/** The options of `mcpTool()`. */
export interface McpToolOptions extends RouteToolOptions, RouteOptions, RequestBodyOptions {
  /** The method to use for a route that handles several, as with `app.all()`. */
  method?: string;
}

/** The options of `mcpResource()`. */
export interface McpResourceOptions extends ResourceOptions, RouteOptions {}

/** An entry of the endpoint's `routes` option. It exposes a route that cannot be annotated. */
export interface RouteTableEntry extends McpToolOptions {
  method: string;
  path: string;
  /**
   * The mounted function that serves the path, by identity: a middleware such as a proxy, a router,
   * a sub-app, or the handler of one of several routes on that path.
   */
  handler?: LayerHandler;
}

/** What `expose` may return. `name`, `description` and `tags` have defaults. */
export type ExposedToolOptions = Partial<Omit<RouteTableEntry, 'method' | 'path'>>;

const ROUTE_RULES: Rules<RouteOptions> = {
  ...HTTP_OPTION_RULES,
  answeredBy: oneOf('earlier', 'later'),
  path: {
    expected: 'a full route path, such as "/api/users/:id"',
    test: (value) => typeof value === 'string' && parseConfiguredPath(value) !== undefined,
  },
};

const MCP_TOOL_RULES: Rules<McpToolOptions> = {
  ...ROUTE_TOOL_RULES,
  ...ROUTE_RULES,
  ...REQUEST_BODY_OPTION_RULES,
  method: {
    expected: 'an HTTP method, such as "GET"',
    test: (value) => typeof value === 'string' && METHODS.includes(value.toUpperCase()),
  },
};

const MCP_RESOURCE_RULES: Rules<McpResourceOptions> = { ...RESOURCE_RULES, ...ROUTE_RULES };

const TABLE_ENTRY_RULES: Rules<RouteTableEntry> = {
  ...MCP_TOOL_RULES,
  method: required(MCP_TOOL_RULES.method),
  path: required(MCP_TOOL_RULES.path),
  handler: is.function,
};

const { method: _method, path: _path, ...ENTRY_TOOL_RULES } = TABLE_ENTRY_RULES;
const EXPOSED_TOOL_RULES: Rules<ExposedToolOptions> = {
  ...ENTRY_TOOL_RULES,
  name: { expected: ROUTE_TOOL_RULES.name.expected, test: ROUTE_TOOL_RULES.name.test },
  description: is.text,
};

function checkRouteOptions<Options extends Partial<McpToolOptions>>(
  caller: string,
  options: Options,
  rules: Rules<NoInfer<Options>>,
): void {
  const name: unknown = isRecord(options) && options.name;
  const label = typeof name === 'string' ? `${caller} for "${name}"` : caller;
  checkOptions(label, options, rules);
  if (options.files?.length && (options.encoding ?? 'multipart') !== 'multipart') {
    throw new SetupError('MCP_BAD_OPTION', `${label}: "files" need the encoding "multipart".`);
  }
}

/** Throws a `SetupError` if the options of `mcpTool()` are invalid. */
export function checkToolOptions(options: McpToolOptions): void {
  checkRouteOptions('mcpTool()', options, MCP_TOOL_RULES);
}

/** Throws a `SetupError` if the options of `mcpResource()` are invalid. */
export function checkResourceOptions(options: McpResourceOptions): void {
  checkRouteOptions('mcpResource()', options, MCP_RESOURCE_RULES);
}

/** Throws a `SetupError` if an entry of the endpoint's `routes` option is invalid. */
export function checkRouteTable(routes: readonly RouteTableEntry[] = []): void {
  for (const [index, entry] of routes.entries()) {
    checkRouteOptions(`routes[${index}]`, entry, TABLE_ENTRY_RULES);
  }
}

/** Throws a `SetupError` if the options that `expose` has returned are invalid. */
export function checkExposedOptions(options: ExposedToolOptions): void {
  checkRouteOptions('its result', options, EXPOSED_TOOL_RULES);
}
