import type { RequestListener } from 'node:http';
import type { Readable } from 'node:stream';
import type { Tool } from '@modelcontextprotocol/server';
import { toListedTool } from '../catalog';
import type { Operation, ToolFilter } from '../catalog';
import type { warmup } from '../discovery';
import { SetupError } from '../errors';
import { findMiddleware, getRootApp } from '../express';
import type { Diagnostic } from '../logger';
import { is } from '../options';
import type { Rules } from '../options';
import { createLocalPrincipal } from '../principal';
import type { Principal } from '../principal';
import { loadStdioTransport } from '../transport';
import type { OutputStream } from '../transport';
import { loadDiscovery } from './discovery';
import type { Settings } from './options';
import type { Runtime } from './runtime';

/** Everything that an endpoint serves, regardless of access rules. */
export interface Inspection {
  /** The server's name. */
  readonly name: string;
  readonly tools: { readonly listed: Tool; readonly operation: Operation }[];
  readonly resources: Operation[];
  readonly prompts: Operation[];
  /** One for each operation that is excluded, with its fix. */
  readonly diagnostics: Diagnostic[];
}

/** A mounted endpoint, as stdio, the command line and the test client use it. */
export interface LocalEndpoint {
  /** The names of the middleware that run before the endpoint. */
  readonly precedingMiddleware: readonly string[];
  readonly settings: Settings;
  /** Serves a pair of streams. Resolves once `input` has ended and every response is flushed. */
  serveStreams(
    input: Readable,
    output: OutputStream,
    principal?: Partial<Principal>,
    filter?: ToolFilter,
  ): Promise<void>;
  /** See `endpoint.close()`. */
  close(): Promise<void>;
  inspect(filter?: ToolFilter): Promise<Inspection>;
  /** The tools that the other routes would yield if they were exposed. */
  listUnexposedTools(): Promise<Operation[]>;
  /** The message for a tag of `filter` that no tool has, if there is one. */
  findFilterError(filter: ToolFilter, principal?: Partial<Principal>): Promise<string | undefined>;
  /** Whether `principal` may use each of `operations`. */
  authorizeAll(operations: readonly Operation[], principal: Partial<Principal>): Promise<boolean[]>;
  /** Writes the discovery cache. Resolves to `undefined` without the `discover` option. */
  warmup(): Promise<Awaited<ReturnType<typeof warmup>> | undefined>;
}

/** The option rules for the principal of a local caller. */
export const PRINCIPAL_RULES: Rules<Principal> = {
  subject: is.text,
  scopes: is.texts,
  roles: is.texts,
  claims: is.object,
  clientId: is.text,
};

type EndpointFactory = (app: RequestListener) => Omit<LocalEndpoint, 'precedingMiddleware'>;

// The command line may be another copy of this library, so the symbol is global. It is set on
// `catalog`, since a wrapper such as express-async-errors copies only a middleware's string keys.
const ENDPOINT_FACTORY = Symbol.for('express-mcp-endpoint.open');

function getEndpointFactory(middleware: unknown): EndpointFactory | undefined {
  const { catalog } = middleware as { catalog?: { [ENDPOINT_FACTORY]?: EndpointFactory } };
  return catalog?.[ENDPOINT_FACTORY];
}

/** The first `mcpEndpoint()` that is mounted in `app`, if `app` is an app and has one. */
export function findEndpoint(app: unknown): LocalEndpoint | undefined {
  if (typeof app !== 'function') return undefined;
  const match = findMiddleware(app, (middleware) => getEndpointFactory(middleware) !== undefined);
  if (!match) return undefined;
  const createEndpoint = getEndpointFactory(match.handle)!;
  // Calls are dispatched to the root app, as they are over HTTP, or they would skip its guards.
  return { ...createEndpoint(getRootApp({ app })!), precedingMiddleware: match.precedingNames };
}

/** Like {@link findEndpoint}, but throws `MCP_NO_ENDPOINT`, naming the public `functionName`. */
export function requireEndpoint(app: unknown, functionName: string): LocalEndpoint {
  const endpoint = findEndpoint(app);
  if (endpoint) return endpoint;
  throw new SetupError(
    'MCP_NO_ENDPOINT',
    `${functionName} was given no app that has a mounted mcpEndpoint(). Pass the Express or ` +
      'Connect app itself, after app.use(mcpAuth(), mcpEndpoint()).',
  );
}

/** Lets {@link findEndpoint} reach `runtime` through the middleware's public `catalog`. */
export function attachLocalEndpoint(catalog: object, runtime: Runtime): void {
  const { settings, log } = runtime;
  const createEndpoint: EndpointFactory = (app) => {
    runtime.attachApp(app);
    return {
      settings,
      serveStreams(input, output, principal = {}, filter) {
        const { serveStreams } = loadStdioTransport();
        const config = runtime.getServerConfig();
        return serveStreams(config, input, output, createLocalPrincipal(principal), filter);
      },
      async findFilterError(filter, principal = {}) {
        await runtime.loadSnapshot();
        return runtime.catalog.findFilterError(filter, createLocalPrincipal(principal));
      },
      close: () => runtime.close(),
      listUnexposedTools: () => runtime.listUnexposedTools(app),
      inspect: (filter) => inspectRuntime(runtime, filter),
      authorizeAll: (operations, principal) =>
        runtime.catalog.authorizer.authorizeAll(operations, createLocalPrincipal(principal)),
      warmup: async () =>
        settings.discover &&
        loadDiscovery().warmup(settings.discover, { root: runtime.getProject().root, log }),
    };
  };
  Object.defineProperty(catalog, ENDPOINT_FACTORY, { value: createEndpoint });
}

async function inspectRuntime(
  runtime: Runtime,
  filter: ToolFilter | undefined,
): Promise<Inspection> {
  const snapshot = await runtime.loadSnapshot();
  const { tools, resources, prompts, diagnostics } = snapshot.narrow(filter && [filter]);
  return {
    name: runtime.getServerConfig().serverInfo.name,
    tools: [...tools.values()].map((operation) => ({
      listed: toListedTool(operation, runtime.catalog.listingSettings),
      operation,
    })),
    resources: [...resources.values()],
    prompts: [...prompts.values()],
    diagnostics,
  };
}
