import type { Operation, OperationSet, OperationSource } from '../catalog';
import type { Subrequest, RouteRequest } from '../catalog';
import { SetupError } from '../errors';
import {
  createHttpOperation,
  formatPattern,
  parseConfiguredPath,
  resolveSubrequest,
  serializePattern,
  SUBREQUEST_RULES,
  toPathTemplate,
} from '../http';
import { lazy } from '../lazy';
import type { Diagnostic } from '../logger';
import { checkOptions } from '../options';
import { describeRoute, getOperationIndex } from '../schema';
import type {
  InputOptions,
  OpenApiLoader,
  OperationIndex,
  RouteInput,
  RouteMetadata,
} from '../schema';
import { formatAnnotation } from './annotation';
import type { Annotation, TableAnnotation } from './annotation';
import { Dispatcher } from './dispatcher';
import type { DispatcherOptions } from './dispatcher';
import { applyExposeRule } from './expose';
import type { Expose } from './expose';
import { getLayerHandler } from './layers';
import type { Layer, RouterOwner } from './layers';
import { drainMarkerLabels, getMarkerCount } from './markers';
import type { McpToolOptions, RouteTableEntry } from './options';
import { resolveAnnotations, validateAnnotation } from './resolve-annotations';
import type { ResolvedRoute } from './resolved-route';
import { reportPrefixMismatches, RouteInventory } from './route-inventory';
import { RouteMap } from './route-map';
import { scanRouters } from './router-scan';

/** The options of {@link createRouteSource}. */
export interface RoutesOptions extends DispatcherOptions {
  readonly routes?: readonly RouteTableEntry[];
  readonly unknownArguments?: InputOptions['unknownArguments'];
  readonly expose?: Expose;
  readonly openapi?: OpenApiLoader;
}

/** Everything that is derived from one scan of the app. */
interface RouteSnapshot {
  readonly layers: readonly Layer[];
  readonly routeMap: RouteMap;
  readonly routesByAnnotation: ReadonlyMap<Annotation, ResolvedRoute>;
  readonly operationSet: OperationSet;
  /** Caches the routes of `call.request()`, by method and path. */
  readonly subrequestRoutes: Map<string, ResolvedRoute>;
}

const MAX_SUBREQUEST_ROUTES = 1000;

const haveSameItems = (left: readonly unknown[], right: readonly unknown[]): boolean =>
  left.length === right.length && left.every((item, index) => item === right[index]);

/** Provides the exposed routes of an app as operations, and scans the app again when it changes. */
class RouteSource implements OperationSource {
  readonly #table: readonly TableAnnotation[];
  readonly #dispatcher: Dispatcher;
  readonly #missingMarkerLabels = new Set<string>();
  /** Outlives a snapshot, so that adding a route does not derive and compile every schema again. */
  readonly #inputCache = new WeakMap<Annotation, { metadata: RouteMetadata; input: RouteInput }>();
  /** What is provided while the OpenAPI document is unavailable, for each state of its loader. */
  readonly #emptySets = new WeakMap<object, OperationSet>();
  #snapshot: RouteSnapshot | undefined;
  #isScanCurrent = (): boolean => false;

  constructor(private readonly options: RoutesOptions) {
    this.#table = (options.routes ?? []).map((entry) => ({ kind: 'tool', options: { ...entry } }));
    this.#dispatcher = new Dispatcher(options);
  }

  listOperations(): OperationSet {
    const state = this.options.openapi?.getState();
    if (!state || state.document) return this.#getSnapshot().operationSet;
    // Without its operation, a route would accept any argument and have no tags.
    const diagnostics = state.failure ? [state.failure] : [];
    return this.#emptySets.getOrInsert(state, { operations: [], diagnostics });
  }

  resolveRequest(request: RouteRequest): Subrequest[] {
    if (this.options.openapi && !this.#getDocument()) {
      throw new SetupError(
        'MCP_BAD_OPENAPI',
        'call.request() needs the "openapi" document, which has not loaded.',
      );
    }
    const snapshot = this.#getSnapshot();
    checkOptions('call.request()', request, SUBREQUEST_RULES);
    const route = findSubrequestRoute(snapshot, request);
    const operations = route.getAnnotations().map((annotation) => {
      // The annotation's own path may differ from the requested one, and name its parameters differently.
      const ownRoute = snapshot.routesByAnnotation.get(annotation) ?? route;
      return {
        ...annotation,
        getInput: () => this.#deriveInput(annotation, ownRoute),
        extractParams: (path: string) => ownRoute.extractParams(path, route.mounted),
      };
    });
    const sender = this.#dispatcher.createSender(route, operations[0]?.options.answeredBy);
    return resolveSubrequest(request, route, operations, sender);
  }

  #getDocument(): object | undefined {
    return this.options.openapi?.getState().document;
  }

  #getOperationIndex(): OperationIndex | undefined {
    const document = this.#getDocument();
    return document && getOperationIndex(document);
  }

  #getSnapshot(): RouteSnapshot {
    if (this.#snapshot && this.#isScanCurrent()) return this.#snapshot;
    const root = this.options.app as RouterOwner;
    const markerCount = getMarkerCount();
    const { mountedLayers, isCurrent } = scanRouters(root);
    this.#isScanCurrent = () => getMarkerCount() === markerCount && isCurrent();

    const layers = mountedLayers.flatMap(({ layer, route }) => [layer, ...(route?.stack ?? [])]);
    // If no layer has changed, the new markers belong to another app or are not mounted yet.
    if (this.#snapshot && haveSameItems(this.#snapshot.layers, layers)) return this.#snapshot;
    this.#snapshot = this.#createSnapshot(new RouteMap(root, mountedLayers, this.#table), layers);
    return this.#snapshot;
  }

  #createSnapshot(annotatedMap: RouteMap, layers: readonly Layer[]): RouteSnapshot {
    const { expose } = this.options;
    const index = this.#getOperationIndex();
    const exposure =
      expose && applyExposeRule(expose, annotatedMap, new RouteInventory(annotatedMap, index));
    const routeMap = exposure ? annotatedMap.withEntries(exposure.annotations) : annotatedMap;
    for (const label of drainMarkerLabels()) this.#missingMarkerLabels.add(label);
    const resolution = resolveAnnotations(routeMap, this.#missingMarkerLabels);
    const operations: Operation[] = [];
    const diagnostics = [...resolution.diagnostics];
    for (const [annotation, route] of resolution.routes) {
      const diagnostic =
        validateAnnotation(annotation, route) ?? this.#checkSelection(annotation, route);
      if (diagnostic) diagnostics.push(diagnostic);
      else operations.push(this.#createOperation(annotation, route));
    }
    diagnostics.push(
      ...(exposure?.diagnostics ?? checkDocumentPrefix(routeMap, index, operations)),
    );
    return {
      layers,
      routeMap,
      routesByAnnotation: resolution.routes,
      operationSet: { operations, diagnostics },
      subrequestRoutes: new Map(),
    };
  }

  /** Only a tool with `pick` or `omit` has its schema derived before its first use. */
  #checkSelection(annotation: Annotation, route: ResolvedRoute): Diagnostic | undefined {
    if (annotation.kind !== 'tool' || !(annotation.options.pick ?? annotation.options.omit)) {
      return undefined;
    }
    const { selectionError } = this.#deriveInput(annotation, route);
    if (selectionError === undefined) return undefined;
    const message = `${formatAnnotation(annotation)} on ${route.label} is withheld: ${selectionError}.`;
    return { code: 'MCP_BAD_OPTION', message };
  }

  #createOperation(annotation: Annotation, route: ResolvedRoute): Operation {
    const getInput = lazy(() => this.#deriveInput(annotation, route));
    const sender = this.#dispatcher.createSender(route, annotation.options.answeredBy);
    const template = toPathTemplate(route.pattern, route.parameters);
    const { operationId, tags, summary, description } =
      this.#getOperationIndex()?.findOperation(route.method, template) ?? {};
    const options = {
      ...annotation.options,
      tags: (annotation.options as McpToolOptions).tags ?? tags,
    };
    const operation = createHttpOperation({ ...annotation, options, route, getInput }, sender);
    const hasOpenApiDescription = [summary, description].some(
      (text) => text && options.description.endsWith(text),
    );
    return {
      ...operation,
      path: serializePattern(route.pattern),
      operationId,
      hasOpenApiDescription,
    };
  }

  #deriveInput(annotation: Annotation, route: ResolvedRoute): RouteInput {
    const { method, pattern, parameters } = route;
    const template = toPathTemplate(pattern, parameters);
    const middleware = route.getMiddlewareChain().map(getLayerHandler);
    const cached = this.#inputCache.get(annotation);
    if (
      cached?.metadata.template === template &&
      haveSameItems(cached.metadata.middleware, middleware)
    ) {
      return cached.input;
    }

    const { log } = this.options;
    const openapi = this.#getDocument();
    // A resource's arguments are the variables of its URI, which declares them.
    const unknownArguments =
      annotation.kind === 'resource'
        ? 'allow'
        : (annotation.options.unknownArguments ?? this.options.unknownArguments);
    const metadata: RouteMetadata = {
      ...annotation.options,
      unknownArguments,
      method,
      template,
      parameters,
      middleware,
      openapi,
    };
    const input = describeRoute(metadata);
    this.#inputCache.set(annotation, { metadata, input });
    if (input.warnings.length > 0) {
      log.warnOnce(
        'MCP_PARTIAL_SCHEMA',
        `The schema of ${formatAnnotation(annotation)} on ${route.label} is incomplete: ` +
          `${input.warnings.join('; ')}. State what is missing in "input".`,
      );
    }
    return input;
  }
}

/** Reports the annotated routes that have no schema because `servers` omits their prefix. */
function checkDocumentPrefix(
  routeMap: RouteMap,
  index: OperationIndex | undefined,
  operations: readonly Operation[],
): Diagnostic[] {
  if (!index) return [];
  const operationsByLabel = new Map(operations.map((operation) => [operation.origin, operation]));
  const mismatches = new RouteInventory(routeMap, index).findPrefixMismatches();
  return reportPrefixMismatches(
    mismatches.filter(({ route }) => {
      const operation = operationsByLabel.get(`${route.method} ${formatPattern(route.pattern)}`);
      return operation?.getInput().sources.length === 0;
    }),
  );
}

function findSubrequestRoute(
  { routeMap, subrequestRoutes }: RouteSnapshot,
  request: RouteRequest,
): ResolvedRoute {
  const method = request.method?.toUpperCase() ?? 'GET';
  const key = `${method} ${request.path}`;
  const cachedRoute = subrequestRoutes.get(key);
  if (cachedRoute) return cachedRoute;

  const pattern = parseConfiguredPath(request.path);
  const route = pattern && routeMap.findRoute(method, pattern);
  if (!route) {
    throw new SetupError(
      'MCP_NO_ROUTE',
      `call.request(): the app has no route ${key}. Give the route's full pattern, such as ` +
        '"/users/:id", and put values in "params" and "query".',
    );
  }
  if (subrequestRoutes.size >= MAX_SUBREQUEST_ROUTES) subrequestRoutes.clear();
  subrequestRoutes.set(key, route);
  return route;
}

/** Creates the operation source for the routes of `options.app`, which is scanned on first use. */
export function createRouteSource(options: RoutesOptions): OperationSource {
  return new RouteSource(options);
}
