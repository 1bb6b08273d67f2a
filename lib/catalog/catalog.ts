import type { ServerEvent } from '@modelcontextprotocol/server';
import { SetupError } from '../errors';
import type { Log } from '../logger';
import type { Principal } from '../principal';
import { Redactor } from '../result';
import type { EndpointResultOptions } from '../result';
import type { SchemaMode } from '../schema';
import { Authorizer } from './access';
import type { RouteRequest } from './call';
import { DefinitionSource } from './definition-source';
import type { ListingSettings } from './listing';
import type {
  OperationKind,
  OperationSet,
  OperationSource,
  Subrequest,
  ToolFilter,
} from './operation';
import { describeUnknownTag } from './filter';
import { CatalogSnapshot } from './snapshot';

/** The endpoint options that a {@link Catalog} reads. */
export interface CatalogOptions {
  /** Bounds each `allow`. */
  readonly timeoutMs: number;
  readonly search: boolean;
  readonly resultArguments: boolean;
  readonly schemaMode?: SchemaMode;
  readonly redact: EndpointResultOptions['redact'];
}

/** The diagnostic for an endpoint that cannot find its app. */
export const NO_APP_MESSAGE = 'Outside Express, the app must be named: mcpEndpoint({ app }).';

const NO_OPERATIONS: OperationSet = { operations: [], diagnostics: [] };

/** The operations of one endpoint, from the app's routes and from definitions. */
export class Catalog {
  readonly authorizer: Authorizer;
  readonly definitions: DefinitionSource;
  readonly listingSettings: ListingSettings;
  /** `undefined` if redaction is off. */
  readonly redactor: Redactor | undefined;
  /** Set once the endpoint knows its app. */
  routes: OperationSource | undefined;

  readonly #options: CatalogOptions;
  readonly #log: Log;
  readonly #listeners = new Set<(event: ServerEvent) => void>();
  readonly #changedKinds = new Set<OperationKind>();
  #routeSet = NO_OPERATIONS;
  #definitionSet = NO_OPERATIONS;
  #snapshot: CatalogSnapshot | undefined;

  constructor(options: CatalogOptions, log: Log) {
    this.#options = options;
    this.#log = log;
    this.redactor = Redactor.create(options.redact, log);
    this.listingSettings = {
      resultArguments: options.resultArguments,
      schemaMode: options.schemaMode,
      redactor: this.redactor,
      log,
    };
    this.authorizer = new Authorizer(log, options.timeoutMs);
    this.definitions = new DefinitionSource(log, {
      onListChanged: (kind) => this.#scheduleListChanged(kind),
      onResourceUpdated: (uri) => this.emit({ kind: 'resource_updated', uri }),
    });
  }

  /** What is served now. Returns the same object until a source changes. */
  getSnapshot(): CatalogSnapshot {
    const routeSet = this.routes?.listOperations() ?? NO_OPERATIONS;
    const definitionSet = this.definitions.listOperations();
    if (this.#snapshot && routeSet === this.#routeSet && definitionSet === this.#definitionSet) {
      return this.#snapshot;
    }
    // Express does not announce a new route, so this is where a change is noticed. The first scan
    // is no change: nobody has had a list before it.
    if (this.#snapshot && routeSet !== this.#routeSet) {
      for (const { kind } of [...this.#routeSet.operations, ...routeSet.operations]) {
        this.#scheduleListChanged(kind);
      }
    }
    this.#routeSet = routeSet;
    this.#definitionSet = definitionSet;
    const { authorizer } = this;
    const settings = { ...this.listingSettings, authorizer, search: this.#options.search };
    this.#snapshot = new CatalogSnapshot([routeSet, definitionSet], settings);
    for (const { code, message } of this.#snapshot.diagnostics) this.#log.warnOnce(code, message);
    return this.#snapshot;
  }

  /** Resolves the target of `call.request()`. See {@link OperationSource.resolveRequest}. */
  resolveRequest(request: RouteRequest): readonly Subrequest[] {
    if (!this.routes?.resolveRequest) throw new SetupError('MCP_NO_APP', NO_APP_MESSAGE);
    return this.routes.resolveRequest(request);
  }

  /** The message for the first tag of `filter` that no tool has, if there is one. */
  async findFilterError(filter: ToolFilter, principal: Principal): Promise<string | undefined> {
    const snapshot = this.getSnapshot();
    // The tag of a denied tool counts as known: an OAuth client may go on to request its scopes.
    const unknownTag = filter.tags.find((tag) => !snapshot.getTags().has(tag));
    if (unknownTag === undefined) return undefined;
    const tools = [...snapshot.tools.values()];
    const decisions = await this.authorizer.authorizeAll(tools, principal);
    return describeUnknownTag(
      unknownTag,
      tools.filter((_, index) => decisions[index]),
    );
  }

  /** Whether `uri` names a resource that `principal` may read. */
  async canRead(uri: string, principal: Principal): Promise<boolean> {
    const resource = this.getSnapshot().resolveResource(uri);
    return resource !== undefined && this.authorizer.authorize(resource.operation, principal);
  }

  /** Calls `listener` on every change, until the returned function is called. */
  subscribe(listener: (event: ServerEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Announces a change, which another replica may have made, to the listeners. */
  emit(event: ServerEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  /** Changes that are made in one tick are announced once. */
  #scheduleListChanged(kind: OperationKind): void {
    if (this.#listeners.size === 0 || this.#changedKinds.has(kind)) return;
    this.#changedKinds.add(kind);
    queueMicrotask(() => {
      this.#changedKinds.delete(kind);
      this.emit({ kind: `${kind}s_list_changed` });
    });
  }
}
