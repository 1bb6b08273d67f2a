import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { toListedTool } from '../catalog';
import type { Registry } from '../catalog';
import { getRootApp } from '../express';
import { getInjectionContext } from '../injection-context';
import { lazy } from '../lazy';
import { matchPath, sendProblem } from '../middleware';
import type { Middleware } from '../middleware';
import { getAuthContext } from '../principal';
import { loadHttpTransport, sendInternalError } from '../transport';
import { useDictionaryMode } from './dictionary-mode';
import { attachLocalEndpoint } from './local';
import { resolveOptions } from './options';
import type { McpEndpointOptions } from './options';
import { Runtime } from './runtime';

/**
 * The operations that an endpoint serves. Connected clients are notified of every change.
 *
 * @example
 * endpoint.catalog.addTool({ name: 'get_time', description: 'The time.', handler: () => Date() });
 * const tools = await endpoint.catalog.tools();
 */
export interface McpCatalog extends Registry {
  /** Every tool, regardless of access rules. Routes are included once the endpoint knows its app. */
  tools(this: void): Promise<Tool[]>;
  /** Every resource and resource template, regardless of access rules. */
  resources(this: void): Promise<(Resource | ResourceTemplateType)[]>;
  /** Every prompt, regardless of access rules. */
  prompts(this: void): Promise<Prompt[]>;
}

/**
 * The middleware that {@link mcpEndpoint} returns.
 *
 * @example
 * process.once('SIGTERM', () => endpoint.close().then(() => server.close()));
 */
export interface McpEndpoint extends Middleware {
  readonly catalog: McpCatalog;
  /** Ends open streams, sessions and tasks, and rejects new ones, so that the server can stop. */
  close(this: void): Promise<void>;
}

/**
 * Serves the Model Context Protocol. Mount it after `mcpAuth()` and before other middleware.
 *
 * @throws A `TypeError` with an `MCP_` code if an option is invalid.
 *
 * @example
 * app.use(mcpAuth(), mcpEndpoint());
 * app.get('/posts', mcpTool({ name: 'list_posts', description: 'List the posts.' }), listPosts);
 */
export function mcpEndpoint(options: McpEndpointOptions = {}): McpEndpoint {
  const runtime = new Runtime(resolveOptions(options));
  const { settings, log } = runtime;
  const isEndpointPath = matchPath(settings.path);
  const getHttpHandler = lazy(() => {
    const { HttpHandler } = loadHttpTransport();
    return new HttpHandler(runtime.getServerConfig());
  });

  async function handleRequest(req: IncomingMessage, res: ServerResponse): Promise<void> {
    if (getInjectionContext(req) !== undefined) {
      return sendProblem(res, 403, 'A tool call cannot call the MCP endpoint.');
    }
    const auth = getAuthContext(req);
    if (!auth) {
      log.warnOnce(
        'MCP_NO_AUTH',
        `Every request to ${settings.path} gets 401, since mcpAuth() has not handled it. Mount ` +
          'app.use(mcpAuth(), mcpEndpoint()), and give both the same "path".',
      );
      const detail = 'Authentication is not configured: mount mcpAuth() before mcpEndpoint().';
      return sendProblem(res, 401, detail, { 'www-authenticate': 'Bearer realm="mcp"' });
    }
    if (!runtime.hasApp) runtime.attachApp(getRootApp(req));
    return getHttpHandler().handleRequest(req, res, auth);
  }

  const middleware: Middleware = (req, res, next) => {
    if (!isEndpointPath(req.url)) return next();
    useDictionaryMode(req, res);
    handleRequest(req, res).catch((error: unknown) => sendInternalError(res, error, log));
  };

  // Traces and `check` show this name, and a bundler would change that of the function.
  Object.defineProperty(middleware, 'name', { value: 'mcpEndpoint' });

  const catalog = createPublicCatalog(runtime);
  attachLocalEndpoint(catalog, runtime);
  return Object.assign(middleware, { catalog, close: () => runtime.close() });
}

function createPublicCatalog(runtime: Runtime): McpCatalog {
  // The originals are sent to clients, so the app must not be able to mutate them.
  const cloneList = <Item>(list: Item[]): Item[] => JSON.parse(JSON.stringify(list)) as Item[];
  return {
    ...runtime.registry,
    async tools() {
      const { tools } = await runtime.loadSnapshot();
      return cloneList(
        [...tools.values()].map((tool) => toListedTool(tool, runtime.catalog.listingSettings)),
      );
    },
    async resources() {
      const { resources, resourceTemplates } = (await runtime.loadSnapshot()).getLists();
      return cloneList([...resources.listAll(), ...resourceTemplates.listAll()]);
    },
    async prompts() {
      const { prompts } = (await runtime.loadSnapshot()).getLists();
      return cloneList(prompts.listAll());
    },
  };
}
