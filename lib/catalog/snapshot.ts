import { getErrorMessage } from '../errors';
import { lazy, lazyLruCache } from '../lazy';
import type { Diagnostic } from '../logger';
import { hasAccessRule, isUnguarded } from './access';
import type { Authorizer } from './access';
import { listTags, matchesFilter } from './filter';
import { OperationList, toListedPrompt, toListedResource } from './listing';
import { toListedTemplate, toListedTool } from './listing';
import type { ListingSettings } from './listing';
import type { CallRequest, Operation, OperationKind } from './operation';
import type { OperationSet, ResolvedCall, ToolFilter } from './operation';
import { ToolSearch } from './search';
import { isUriTemplate, parseUriTemplate, tryDecodeUri } from './uri-template';
import type { UriTemplate } from './uri-template';

interface SnapshotSettings extends ListingSettings {
  readonly authorizer: Authorizer;
  readonly search: boolean;
}

const MAX_NARROWED_SNAPSHOTS = 32;

/** Everything that is served at one time, indexed. It never changes. */
export class CatalogSnapshot {
  readonly tools: ReadonlyMap<string, Operation>;
  readonly prompts: ReadonlyMap<string, Operation>;
  /** By URI or URI template. */
  readonly resources: ReadonlyMap<string, Operation>;
  /** One for each operation that is excluded, with its fix. */
  readonly diagnostics: Diagnostic[];
  /** In matching order. */
  readonly #templates: ReadonlyMap<Operation, UriTemplate>;
  readonly #search: ToolSearch | undefined;
  readonly #settings: SnapshotSettings;
  readonly #getNarrowedSnapshots = lazyLruCache<CatalogSnapshot>(MAX_NARROWED_SNAPSHOTS);

  /** @param widerSearch The search of the snapshot that this one narrows, whose index it shares. */
  constructor(sets: readonly OperationSet[], settings: SnapshotSettings, widerSearch?: ToolSearch) {
    this.#settings = settings;
    this.diagnostics = sets.flatMap((set) => set.diagnostics);
    const operations = sets.flatMap((set) => set.operations);
    const guarded = operations.filter((operation) => this.#checkGuarded(operation));
    this.tools = this.#indexOperations('tool', guarded);
    this.prompts = this.#indexOperations('prompt', guarded);
    const resources = this.#indexOperations('resource', guarded);
    this.#templates = this.#parseTemplates(resources);
    this.resources = resources;
    const { authorizer, search } = settings;
    this.#search = search
      ? new ToolSearch(this.tools, authorizer, settings, widerSearch)
      : undefined;
  }

  /** The tags of all tools, in lower case. */
  readonly getTags = lazy(() => new Set(listTags(this.tools.values())));

  /** This snapshot without the tools that any of `filters` leaves out. */
  narrow(filters: readonly ToolFilter[] = []): CatalogSnapshot {
    if (filters.length === 0) return this;
    const key = JSON.stringify(filters);
    let narrowed = this.#getNarrowedSnapshots().get(key);
    if (!narrowed) {
      const tools = this.tools
        .values()
        .filter((tool) => filters.every((filter) => matchesFilter(tool, filter)));
      const operations = [...tools, ...this.resources.values(), ...this.prompts.values()];
      const sets = [{ operations, diagnostics: this.diagnostics }];
      narrowed = new CatalogSnapshot(sets, this.#settings, this.#search);
      this.#getNarrowedSnapshots().set(key, narrowed);
    }
    return narrowed;
  }

  /** The lists of the protocol, by the member of the result that holds each. */
  readonly getLists = lazy(() => {
    const { authorizer } = this.#settings;
    const resources = [...this.resources.values()];
    const isTemplate = (operation: Operation): boolean => this.#templates.has(operation);
    const tools = (this.#search?.tools ?? this.tools).values();
    return {
      tools: new OperationList(tools, (tool) => toListedTool(tool, this.#settings), authorizer),
      prompts: new OperationList(this.prompts.values(), toListedPrompt, authorizer),
      resources: new OperationList(
        resources.filter((resource) => !isTemplate(resource)),
        toListedResource,
        authorizer,
      ),
      resourceTemplates: new OperationList(
        resources.filter(isTemplate),
        toListedTemplate,
        authorizer,
      ),
    };
  });

  /** The operation that `request` names. A call through a search tool resolves to its target. */
  resolve(request: CallRequest): (ResolvedCall & { isForwarded?: true }) | undefined {
    const { kind, name, args, purpose } = request;
    if (kind === 'resource' && purpose !== 'complete') return this.resolveResource(name);
    const searchTool = kind === 'tool' ? this.#search?.tools.get(name) : undefined;
    const target = searchTool && this.#search?.resolveTarget(searchTool, args);
    if (target) return { ...target, isForwarded: true };
    const operation = searchTool ?? this[`${kind}s`].get(name);
    return operation && { operation, args };
  }

  /** The resource that serves `uri`, with the values of its template variables. */
  resolveResource(uri: string): ResolvedCall | undefined {
    const decoded = tryDecodeUri(uri) ?? uri;
    const exact = this.resources.get(uri) ?? this.resources.get(decoded);
    if (exact && !this.#templates.has(exact)) return { operation: exact, args: {} };
    for (const [operation, template] of this.#templates) {
      const args = template.match(uri);
      if (args) return { operation, args };
      // A less specific template would decode the URI, and so bypass this one's access rule.
      const isRestricted = operation.provider !== undefined || hasAccessRule(operation.options);
      if (isRestricted && decoded !== uri && template.match(decoded)) return undefined;
    }
    return undefined;
  }

  #checkGuarded(operation: Operation): boolean {
    if (!isUnguarded(operation)) return true;
    this.diagnostics.push({
      code: 'MCP_UNGUARDED',
      message:
        `"${operation.options.name}" (${operation.origin}) is destructive, and is withheld until ` +
        'it has an access rule. Add "scopes", "roles" or "allow"; "scopes: []" opens it to every caller.' +
        (operation.method === 'DELETE'
          ? ''
          : ' If it destroys nothing, set annotations: { destructiveHint: false }.'),
    });
    return false;
  }

  /** A name that is used twice is ambiguous, so both operations are excluded. */
  #indexOperations(kind: OperationKind, operations: readonly Operation[]): Map<string, Operation> {
    const operationsByName = Map.groupBy(
      operations.filter((operation) => operation.kind === kind),
      ({ options }) => options.uri ?? options.name,
    );
    const index = new Map<string, Operation>();
    for (const [name, group] of operationsByName) {
      if (group.length === 1) {
        index.set(name, group[0]!);
        continue;
      }
      const origins = group.map(({ origin }) => origin).join(' and by ');
      const message = `The ${kind} "${name}" is withheld, since it is defined by ${origins}. Rename one.`;
      this.diagnostics.push({ code: 'MCP_DUPLICATE_NAME', message });
    }
    return index;
  }

  /** Removes from `resources` each template that cannot be parsed. */
  #parseTemplates(resources: Map<string, Operation>): Map<Operation, UriTemplate> {
    const templates: [Operation, UriTemplate][] = [];
    for (const [uri, operation] of resources) {
      try {
        if (isUriTemplate(uri)) templates.push([operation, parseUriTemplate(uri)]);
      } catch (error) {
        resources.delete(uri);
        const message = `"${uri}" (${operation.origin}) is withheld: ${getErrorMessage(error)}. Fix its URI.`;
        this.diagnostics.push({ code: 'MCP_BAD_URI_TEMPLATE', message });
      }
    }
    // An open `docs://{+path}` must not serve a restricted `docs://admin/{page}`.
    return new Map(templates.sort(([, a], [, b]) => b.specificity - a.specificity));
  }
}
