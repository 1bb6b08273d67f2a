import type { DiagnosticCode } from '../errors';
import { formatPattern, parseConfiguredPath } from '../http';
import type { PathPattern } from '../http';
import { isReadMethod } from '../http-methods';
import type { Diagnostic } from '../logger';
import { formatAnnotation, getAnnotation, hasMarkerName } from './annotation';
import type { Annotation } from './annotation';
import { getLayerName } from './layers';
import type { Layer } from './layers';
import { ResolvedRoute } from './resolved-route';
import type { RouteMap } from './route-map';
import { getHandlerLayers, hasEquivalentPath, matchesPattern } from './router-scan';
import type { MountedLayer } from './router-scan';

/** One occurrence of a marker in an app. */
interface AnnotationSite {
  readonly mounted: MountedLayer;
  readonly layer: Layer;
}

/** Why an annotation does not become an operation. */
interface Exclusion {
  readonly code: DiagnosticCode;
  /** The cause and the fix, without a final period. */
  readonly reason: string;
}

/** The result of {@link resolveAnnotations}. */
export interface AnnotationResolution {
  readonly routes: ReadonlyMap<Annotation, ResolvedRoute>;
  /** One for each annotation that has no route. */
  readonly diagnostics: readonly Diagnostic[];
}

const UNKNOWN_PATH_EXCLUSIONS = {
  regexp: {
    code: 'MCP_UNKNOWN_PATH',
    reason: 'its route or a mount around it is a regular expression. Give it the full "path"',
  },
  'old-router': {
    code: 'MCP_OLD_ROUTER',
    reason:
      'the "router" package keeps mount paths only from 2.3 on. Run "npm update router" (or "pnpm update router"), or give it the full "path"',
  },
} as const;

const UNREACHABLE_MARKER: Exclusion = {
  code: 'MCP_UNREACHABLE',
  reason:
    'it is on no route that this app can be seen to reach. Mount its router; if something wraps ' +
    'the marker or the router, as express-promise-router does, list the route in "routes". ' +
    'If it belongs to another app in this process, nothing is wrong',
};

function createExclusionDiagnostic(label: string, { code, reason }: Exclusion): Diagnostic {
  return { code, message: `${label} is withheld: ${reason}.` };
}

function resolveMarker(
  routeMap: RouteMap,
  { kind, options }: Annotation,
  sites: readonly AnnotationSite[],
): ResolvedRoute | Exclusion {
  const routeSites = sites.filter(({ mounted }) => mounted.route);
  if (routeSites.length === 0) {
    const reason = 'it is mounted with use(). Put it on a route, as in app.get()';
    return { code: 'MCP_UNREACHABLE', reason };
  }
  const configuredMethod = kind === 'tool' ? options.method : 'GET';
  const method = (configuredMethod ?? routeSites[0]?.layer.method)?.toLowerCase();
  if (!method || (!configuredMethod && routeSites.some(({ layer }) => layer.method !== method))) {
    const reason = 'its route takes several methods. Give it a "method"';
    return { code: 'MCP_UNKNOWN_METHOD', reason };
  }
  const methodSites = routeSites.filter(({ layer }) => !layer.method || layer.method === method);
  if (methodSites.length === 0) {
    const reason = `its route does not take ${method.toUpperCase()}`;
    return { code: 'MCP_UNKNOWN_METHOD', reason };
  }

  const candidates = [...new Set(methodSites.map(({ mounted }) => mounted))];
  return options.path === undefined
    ? resolveDerivedPath(routeMap, candidates, method.toUpperCase())
    : resolveConfiguredPath(routeMap, candidates, method.toUpperCase(), options.path);
}

function resolveConfiguredPath(
  routeMap: RouteMap,
  candidates: readonly MountedLayer[],
  method: string,
  path: string,
): ResolvedRoute | Exclusion {
  const pattern = parseConfiguredPath(path)!;
  const mounted =
    candidates.find((candidate) => hasEquivalentPath(candidate, pattern)) ??
    candidates.find((candidate) => matchesPattern(candidate, pattern));
  if (mounted) return routeMap.createRoute(mounted, method, pattern);
  const reason = `its "path", ${path}, does not lead to its route. Include every mount`;
  return { code: 'MCP_UNKNOWN_PATH', reason };
}

function resolveDerivedPath(
  routeMap: RouteMap,
  candidates: readonly MountedLayer[],
  method: string,
): ResolvedRoute | Exclusion {
  const paths = new Set<string>();
  for (const { path } of candidates) {
    if (typeof path === 'string') return UNKNOWN_PATH_EXCLUSIONS[path];
    paths.add(formatPattern(path));
  }
  if (paths.size > 1) {
    const reason = `its route is at ${[...paths].join(' and ')}. Choose one with "path"`;
    return { code: 'MCP_AMBIGUOUS_PATH', reason };
  }
  const mounted = candidates[0]!;
  const route = new ResolvedRoute(routeMap, mounted, method, mounted.path as PathPattern);
  // An optional part or a wildcard in a mount path can consume the rest of the path. A constraint
  // may reject every sample value, so that case is left to the check of each call's own path.
  const hasVariableLength = route.parameters.some(({ optional, wildcard }) => optional || wildcard);
  const hasConstraint = route.parameters.some(({ token }) => token.constraint);
  if (!hasVariableLength || hasConstraint || route.getSamplePaths().length > 0) return route;
  const reason = `a request for ${route.label} would not reach its route. Narrow its mount`;
  return { code: 'MCP_UNKNOWN_PATH', reason };
}

/**
 * Resolves each marker and each entry of the `routes` option to its route.
 *
 * @param missingLabels The labels of the markers that no scan has found yet. It is updated in place.
 */
export function resolveAnnotations(
  routeMap: RouteMap,
  missingLabels: Set<string>,
): AnnotationResolution {
  const sitesByAnnotation = new Map<Annotation, AnnotationSite[]>();
  const routes = new Map<Annotation, ResolvedRoute>();
  const diagnostics: Diagnostic[] = [];

  for (const mounted of routeMap.mountedLayers) {
    for (const layer of getHandlerLayers(mounted)) {
      const annotation = getAnnotation(layer);
      if (annotation) sitesByAnnotation.getOrInsert(annotation, []).push({ mounted, layer });
      else if (hasMarkerName(layer)) missingLabels.add(getLayerName(layer));
    }
  }
  for (const [annotation, sites] of sitesByAnnotation) {
    const label = formatAnnotation(annotation);
    missingLabels.delete(label);
    const result = resolveMarker(routeMap, annotation, sites);
    if (result instanceof ResolvedRoute) routes.set(annotation, result);
    else diagnostics.push(createExclusionDiagnostic(label, result));
  }
  for (const [annotation, route] of routeMap.tableRoutes) {
    missingLabels.delete(formatAnnotation(annotation));
    if (route) {
      routes.set(annotation, route);
      continue;
    }
    const { name, method, path, handler } = annotation.options;
    const routeLabel = `${method.toUpperCase()} ${path}`;
    const reason = handler
      ? `its "handler" is not mounted on ${routeLabel}. Give the full path, and the same function that the app passes to use()`
      : `the app has no route ${routeLabel}. Give the full path, with every mount. ` +
        'If a mounted middleware serves it, such as a proxy, pass that function as "handler"';
    const label = `"${name}" in "routes"`;
    diagnostics.push(createExclusionDiagnostic(label, { code: 'MCP_NO_ROUTE', reason }));
  }
  for (const label of missingLabels) {
    diagnostics.push(createExclusionDiagnostic(label, UNREACHABLE_MARKER));
  }
  return { routes, diagnostics };
}

function listUriVariables(uriTemplate: string): string[] {
  const expressions = uriTemplate.match(/\{[^{}]*\}/g) ?? [];
  return expressions.flatMap((expression) => expression.match(/(?<![:\w])\w+/g) ?? []);
}

/** Returns a diagnostic if `annotation` cannot work on the route that it resolved to. */
export function validateAnnotation(
  annotation: Annotation,
  route: ResolvedRoute,
): Diagnostic | undefined {
  const exclude = (code: DiagnosticCode, reason: string): Diagnostic =>
    createExclusionDiagnostic(`${formatAnnotation(annotation)} on ${route.label}`, {
      code,
      reason,
    });
  const { kind, options } = annotation;
  const lastLayer = route.layers.at(-1);
  if (lastLayer && getAnnotation(lastLayer)) {
    return exclude('MCP_NO_HANDLER', "no handler follows it. Put it ahead of the route's");
  }
  if (kind === 'resource') {
    const variables = listUriVariables(options.uri);
    const missing = route.parameters.find(
      ({ name, optional }) => !optional && !variables.includes(name),
    );
    return missing && exclude('MCP_URI_MISMATCH', `its "uri" needs {${missing.name}}`);
  }
  if (options.files?.length && isReadMethod(route.method)) {
    return exclude('MCP_BAD_OPTION', `${route.method} has no body to carry "files"`);
  }
  return undefined;
}
