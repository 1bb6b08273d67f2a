import type { RequestListener } from 'node:http';
import { Catalog, defineProvider, NO_APP_MESSAGE } from '../catalog';
import type { CatalogSnapshot, Operation, OperationSource, Registry } from '../catalog';
import { createRouteSource } from '../express';
import type { Expose } from '../express';
import { lazy } from '../lazy';
import { Log } from '../logger';
import { Pipeline } from '../pipeline';
import { findProject } from '../project';
import { OpenApiLoader } from '../schema';
import { createMemoryStore } from '../store';
import { filterLegacyVersions, OpenConnections, VERSIONS } from '../transport';
import type { ServerConfig } from '../transport';
import { relayChanges } from './change-relay';
import { installDiscovered, loadDiscovery } from './discovery';
import type { Settings } from './options';

/** Creates the catalog and the pipeline of one endpoint, and connects them to its transports. */
export class Runtime {
  readonly settings: Settings;
  readonly log: Log;
  readonly catalog: Catalog;
  /** Adds definitions on behalf of the endpoint itself. */
  readonly registry: Registry;
  readonly connections = new OpenConnections();

  /** Reads the nearest package.json on first use. */
  readonly getProject = lazy(findProject);
  /** The configuration that all transports share. */
  readonly getServerConfig = lazy(() => this.#createServerConfig());

  readonly #openapi: OpenApiLoader | undefined;
  readonly #pipeline: Pipeline;
  readonly #stopRelay: () => void;
  readonly #providerRegistrations: Promise<boolean>[];
  readonly #waitUntilReady = lazy(() => this.#loadDefinitions());

  constructor(settings: Settings) {
    this.settings = settings;
    this.log = new Log(settings.logger);
    this.#openapi = settings.openapi
      ? new OpenApiLoader(settings.openapi, settings.timeoutMs)
      : undefined;
    this.catalog = new Catalog(settings, this.log);
    const { store = createMemoryStore() } = settings;
    this.#pipeline = new Pipeline(this.catalog, settings, store, this.log);

    const { definitions } = this.catalog;
    this.registry = definitions.createRegistry({ origin: 'mcpEndpoint()' });
    for (const tool of settings.tools ?? []) this.registry.addTool(tool);
    for (const resource of settings.resources ?? []) this.registry.addResource(resource);
    for (const prompt of settings.prompts ?? []) this.registry.addPrompt(prompt);
    this.#providerRegistrations = (settings.providers ?? [])
      .map(defineProvider)
      .map((definition) => definitions.install({ kind: 'provider', definition }, 'providers'));
    if (settings.app) this.attachApp(settings.app);
    this.#stopRelay = relayChanges(this.catalog, store, this.log);
  }

  /** Whether {@link attachApp} has been given an app. */
  get hasApp(): boolean {
    return this.catalog.routes !== undefined;
  }

  /** Sets the app whose routes are exposed. Once one is set, later calls have no effect. */
  attachApp(app: RequestListener | undefined): void {
    if (this.hasApp) return;
    const { routes, expose } = this.settings;
    if (app) this.catalog.routes = this.#createRouteSource(app, expose, this.log);
    else if (routes ?? expose) this.log.warnOnce('MCP_NO_APP', NO_APP_MESSAGE);
  }

  /** The tools that the routes of `app` would yield if they were exposed, with unused names. */
  async listUnexposedTools(app: RequestListener): Promise<Operation[]> {
    const usedNames = new Set((await this.loadSnapshot()).tools.keys());
    const exposed = this.catalog.routes?.listOperations().operations ?? [];
    const exposedOrigins = new Set(exposed.map(({ origin }) => origin));
    const source = this.#createRouteSource(app, () => true, new Log({ warn() {}, error() {} }));
    return source
      .listOperations()
      .operations.filter(({ origin }) => !exposedOrigins.has(origin))
      .map((tool) => {
        const { options } = tool;
        const name = usedNames.has(options.name)
          ? `${options.name.slice(0, 58)}_route`
          : options.name;
        return { ...tool, options: { ...options, name } };
      });
  }

  /** The catalog's snapshot, once the OpenAPI document, providers and discovery have loaded. */
  async loadSnapshot(): Promise<CatalogSnapshot> {
    await this.#waitUntilReady();
    return this.catalog.getSnapshot();
  }

  /** Implements `endpoint.close()`. */
  async close(): Promise<void> {
    this.#stopRelay();
    await Promise.all([this.connections.closeAll(), this.#pipeline.tasks.close()]);
  }

  #createRouteSource(app: RequestListener, expose: Expose | undefined, log: Log): OperationSource {
    return createRouteSource({ ...this.settings, app, expose, openapi: this.#openapi, log });
  }

  async #loadDefinitions(): Promise<void> {
    await Promise.all([...this.#providerRegistrations, this.#openapi?.loadDocument()]);
    if (!this.settings.discover) return;
    const context = { root: this.getProject().root, log: this.log };
    const discovered = await loadDiscovery().discover(this.settings.discover, context);
    await installDiscovered(this.catalog.definitions, discovered);
  }

  #createServerConfig(): ServerConfig {
    const { settings } = this;
    const versions = VERSIONS.filter((version) => settings.protocolVersions.includes(version));
    return {
      catalog: this.catalog,
      pipeline: this.#pipeline,
      log: this.log,
      connections: this.connections,
      waitUntilReady: this.#waitUntilReady,
      serverInfo: {
        name: settings.name ?? this.getProject().name,
        version: settings.version ?? this.getProject().version,
      },
      instructions: settings.instructions,
      versions,
      legacyVersions: filterLegacyVersions(versions),
      maxBodyBytes: settings.maxBodyBytes,
      forwardHeaders: settings.forwardHeaders.map((name) => name.toLowerCase()),
      sessions: settings.sessions === true ? {} : settings.sessions || undefined,
      isAuditEnabled: settings.onCall !== undefined,
    };
  }
}
