import { startsWithDestructiveVerb } from '../catalog';
import { getErrorMessage, SetupError } from '../errors';
import { formatPattern, listParameters } from '../http';
import type { PathPattern } from '../http';
import type { Diagnostic } from '../logger';
import { joinSentences } from '../schema';
import type { OpenApiOperation } from '../schema';
import { getAnnotation } from './annotation';
import type { TableAnnotation } from './annotation';
import { isExpressApp } from './layers';
import { checkExposedOptions } from './options';
import type { ExposedToolOptions } from './options';
import type { ResolvedRoute } from './resolved-route';
import { hasMarker, reportPrefixMismatches } from './route-inventory';
import type { DeclaredRoute, RouteInventory, UnroutedOperation } from './route-inventory';
import type { RouteMap } from './route-map';
import { getHandlerLayers } from './router-scan';
import { appendRouteDigest, generateToolName } from './tool-name';

/** A route or an OpenAPI operation that `expose` may turn into a tool. */
export interface ExposeCandidate {
  /** Upper case. */
  readonly method: string;
  /** The full path, with every mount: `/api/posts/:id`. */
  readonly path: string;
  readonly operationId: string | undefined;
  readonly tags: readonly string[];
  readonly deprecated: boolean;
  /** Whether the OpenAPI document has an operation for it. */
  readonly documented: boolean;
}

/**
 * The `expose` option. Only `true` or an object of tool options exposes the candidate.
 *
 * @example
 * mcpEndpoint({ expose: ({ method }) => method === 'GET' || { scopes: ['write'] } });
 */
export type Expose = (
  candidate: ExposeCandidate,
) => ExposedToolOptions | boolean | null | undefined;

/** The result of {@link applyExposeRule}. */
export interface Exposure {
  readonly annotations: TableAnnotation[];
  readonly diagnostics: Diagnostic[];
}

type Target = Omit<DeclaredRoute, 'isAnnotated' | 'isAlias'>;

interface ExposedTarget extends Target {
  readonly options: ExposedToolOptions;
}

const MAX_LISTED_LABELS = 5;

const formatLabel = ({ method, pattern }: Target): string => `${method} ${formatPattern(pattern)}`;

function formatLabels(labels: readonly string[]): string {
  const omittedCount = labels.length - MAX_LISTED_LABELS;
  const list = labels.slice(0, MAX_LISTED_LABELS).join(', ');
  return omittedCount > 0 ? `${list} and ${omittedCount} more` : list;
}

function createDescription(target: Target): string {
  const { summary = '', description = '', deprecated } = target.operation ?? {};
  const text = description.startsWith(summary) ? description : joinSentences(summary, description);
  return (deprecated ? 'Deprecated. ' : '') + (text || formatLabel(target));
}

/** A generated name rarely starts with its verb, as `GET /posts/:id/delete` and `posts.delete` show. */
function hasDestructiveAction({ pattern, operation }: Target): boolean {
  const segment = formatPattern(pattern)
    .split('/')
    .findLast((text) => /^\w/.test(text));
  const action = operation?.operationId?.split(/[./]/).at(-1);
  return [segment, action].some((text = '') => startsWithDestructiveVerb(text));
}

/** A promise or an array is an object too, and must not count as consent. */
function toToolOptions(result: unknown): ExposedToolOptions | undefined {
  if (!result) return undefined;
  if (result === true) return {};
  if (Object.prototype.toString.call(result) !== '[object Object]') {
    if (result instanceof Promise) result.catch(() => {});
    throw new TypeError('it must return true, false or an object of tool options, synchronously');
  }
  const entries = Object.entries(result).filter(([, value]) => value !== undefined);
  const options = Object.fromEntries(entries) as ExposedToolOptions;
  checkExposedOptions(options);
  return options;
}

/** One evaluation of `expose` over an app and its document. */
class ExposeEvaluation {
  readonly #exposed: ExposedTarget[] = [];
  readonly #labelsByError = new Map<string, string[]>();

  constructor(
    private readonly expose: Expose,
    private readonly routeMap: RouteMap,
    private readonly inventory: RouteInventory,
  ) {}

  evaluate(): Exposure {
    const { inventory } = this;
    const unresolvedPaths = inventory.index?.unresolvedPaths ?? [];
    if (unresolvedPaths.length > 0) {
      // Their routes would be offered without tags, and other tools could reach their paths.
      const message =
        `"expose" is not applied, since the operations of ${formatLabels(unresolvedPaths)} are behind a $ref ` +
        'that cannot be resolved within the document. Bundle it into one file, or in an "openapi" function.';
      return { annotations: [], diagnostics: [{ code: 'MCP_BAD_OPENAPI', message }] };
    }
    const unserved = inventory.unroutedOperations.filter((item) => !this.#offerOperation(item));
    // Where a middleware serves the document, a route with a similar path is a coincidence.
    const mismatches = this.#exposed.length > 0 ? [] : inventory.findPrefixMismatches();
    // Without its operation a route has no tags, which a rule may rely on to exclude it.
    const mismatchedRoutes = new Set(mismatches.map(({ route }) => route));
    this.#offerRoutes(inventory.routes.filter((route) => !mismatchedRoutes.has(route)));

    const diagnostics = reportPrefixMismatches(mismatches);
    const mismatchedOperations = new Set(mismatches.map(({ operation }) => operation));
    const unservedLabels = unserved
      .filter(({ operation }) => !mismatchedOperations.has(operation))
      .map(({ operation }) => `${operation.method} ${operation.fullPaths[0]}`);
    if (unservedLabels.length > 0) {
      diagnostics.push({
        code: 'MCP_NO_ROUTE',
        message:
          `"expose" selects operations that the app has no route for: ${formatLabels(unservedLabels)}. ` +
          'If a mounted middleware serves them, name its mount path in the document\'s "servers" and ' +
          'return that function as "handler" or, under Feathers, answeredBy: "earlier". Otherwise return false.',
      });
    }
    for (const [error, labels] of this.#labelsByError) {
      const message = `"expose" failed for ${formatLabels(labels)}, so no tool is created: ${error}.`;
      diagnostics.push({ code: 'MCP_BAD_OPTION', message });
    }
    return { annotations: this.#createAnnotations(), diagnostics };
  }

  #callRule(target: Target): ExposedToolOptions | undefined {
    const { method, pattern, operation } = target;
    const { operationId, tags = [], deprecated = false } = operation ?? {};
    const path = formatPattern(pattern);
    const documented = operation !== undefined;
    const { expose } = this;
    try {
      return toToolOptions(expose({ method, path, operationId, tags, deprecated, documented }));
    } catch (error) {
      const prefix = error instanceof SetupError ? `${error.code}: ` : '';
      const message = getErrorMessage(error).slice(prefix.length).replace(/\.$/, '');
      this.#labelsByError.getOrInsert(message, []).push(formatLabel(target));
      return undefined;
    }
  }

  #findRoute(
    method: string,
    pattern: PathPattern,
    options: ExposedToolOptions,
  ): ResolvedRoute | undefined {
    // A Connect app has no routes to inspect, so it is assumed to serve every operation.
    const isInspectable = options.handler !== undefined || isExpressApp(this.routeMap.root);
    return this.routeMap.findRoute(method, pattern, isInspectable ? { options } : undefined);
  }

  /** Returns `false` if the rule selects an operation that nothing serves. */
  #offerOperation({ operation, patterns }: UnroutedOperation): boolean {
    const { method } = operation;
    const findHandlingRoute = (options: ExposedToolOptions): ResolvedRoute | undefined =>
      patterns
        .values()
        .map((pattern) => this.#findRoute(method, pattern, options))
        .find(Boolean);
    const isAnnotated = (route: ResolvedRoute | undefined): boolean =>
      route !== undefined &&
      (route.getAnnotations().length > 0 || hasMarker(route.mounted, method));

    const inferredRoute = findHandlingRoute({});
    const pattern = inferredRoute?.pattern ?? patterns[0];
    if (!pattern || isAnnotated(inferredRoute)) return true;
    const options = this.#callRule({ method, pattern, operation });
    if (!options) return true;
    const route =
      (options.handler ?? options.answeredBy) ? findHandlingRoute(options) : inferredRoute;
    if (route && !isAnnotated(route)) {
      // A Connect app's routes are created with each map, so only a middleware can be reused.
      const mounted = route.mounted.route ? undefined : route.mounted;
      this.#exposed.push({ method, pattern: route.pattern, operation, mounted, options });
    }
    return route !== undefined;
  }

  #offerRoutes(routes: readonly DeclaredRoute[]): void {
    // A router may be mounted under several base paths, and its operations still yield one tool each.
    const exposedOperations = new Set<OpenApiOperation | undefined>(
      routes.filter(({ isAnnotated }) => isAnnotated).map(({ operation }) => operation),
    );
    for (const route of routes) {
      const { method, pattern, operation, isAnnotated, isAlias } = route;
      // An alias would reach what the rule has excluded, and so might a wildcard that is a proxy.
      const isExcluded = operation
        ? exposedOperations.has(operation)
        : isAlias || listParameters(pattern).some(({ wildcard }) => wildcard);
      let options = isAnnotated || isExcluded ? undefined : this.#callRule(route);
      if (!options) continue;
      // One rule may return a middleware for every candidate, including those that have a route.
      if (options.handler && !this.#findRoute(method, pattern, options)?.mounted.route) {
        options = { ...options, handler: undefined };
      }
      exposedOperations.add(operation);
      this.#exposed.push({ ...route, options });
    }
  }

  /** Of the tools that would share a name, one keeps it if it has that name literally. */
  #createAnnotations(): TableAnnotation[] {
    const explicitNames = new Set([
      ...listAnnotationNames(this.routeMap),
      ...this.#exposed.map(({ options }) => options.name),
    ]);
    const names = this.#exposed.map((target) =>
      generateToolName(target, target.operation?.operationId),
    );
    const targetsByName = Map.groupBy(
      this.#exposed,
      ({ options }, index) => options.name ?? names[index],
    );
    return this.#exposed.map((target, index) => {
      const { method, pattern, mounted, options } = target;
      const generatedName = names[index]!;
      const conflictingTargets = targetsByName.get(generatedName) ?? [];
      const owners =
        conflictingTargets.length > 1
          ? conflictingTargets.filter(({ operation }) => operation?.operationId === generatedName)
          : conflictingTargets;
      const isUnique =
        !explicitNames.has(generatedName) && owners.length === 1 && owners[0] === target;
      const name =
        options.name ?? (isUnique ? generatedName : appendRouteDigest(generatedName, target));
      const description = options.description ?? createDescription(target);
      const annotations = hasDestructiveAction(target)
        ? { destructiveHint: true, ...options.annotations }
        : options.annotations;
      return {
        kind: 'tool',
        options: {
          ...options,
          name,
          description,
          annotations,
          method,
          path: formatPattern(pattern),
        },
        generated: {
          pattern,
          mounted,
          isReservedPath: this.inventory.createReservedPathTest(method, pattern),
        },
      };
    });
  }
}

function listAnnotationNames({ mountedLayers, tableRoutes }: RouteMap): string[] {
  const markers = mountedLayers
    .flatMap(getHandlerLayers)
    .flatMap((layer) => getAnnotation(layer) ?? []);
  return [...markers, ...tableRoutes.keys()].map(({ options }) => options.name);
}

/** Calls `expose` for each route and operation that has no annotation, and creates its table entry. */
export function applyExposeRule(
  expose: Expose,
  routeMap: RouteMap,
  inventory: RouteInventory,
): Exposure {
  return new ExposeEvaluation(expose, routeMap, inventory).evaluate();
}
