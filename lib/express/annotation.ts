import type { PathPattern } from '../http';
import { getLayerHandler, getLayerName } from './layers';
import type { Layer, Route } from './layers';
import type { McpResourceOptions, McpToolOptions, RouteTableEntry } from './options';
import type { MountedLayer } from './router-scan';

/** Exposes a route. It comes from a marker, an entry of the `routes` option, or `expose`. */
export type Annotation =
  | { readonly kind: 'tool'; readonly options: McpToolOptions }
  | { readonly kind: 'resource'; readonly options: McpResourceOptions };

/** The annotation for an entry of the `routes` option, or for one that `expose` has generated. */
export interface TableAnnotation {
  readonly kind: 'tool';
  readonly options: RouteTableEntry;
  readonly generated?: {
    /** `options.path`, whose text may not parse back to the same pattern. */
    readonly pattern: PathPattern;
    /** Its route, if that is known without a search. */
    readonly mounted: MountedLayer | undefined;
    /** Whether a path of `pattern` belongs to another OpenAPI operation. */
    readonly isReservedPath: (path: string) => boolean;
  };
}

const MARKER_NAME = /^mcp(?:Tool|Resource)\(/;

/** For messages, and the name of the marker's function: `mcpTool("get_post")`. */
export function formatAnnotation({ kind, options }: Annotation): string {
  return `${kind === 'tool' ? 'mcpTool' : 'mcpResource'}("${options.name}")`;
}

/** Stores `annotation` on `marker`, and names that function after it. */
export function attachAnnotation(marker: object, annotation: Annotation): void {
  Object.defineProperty(marker, 'name', { value: formatAnnotation(annotation) });
  // express-async-errors copies only enumerable string keys to its wrapper.
  Object.assign(marker, { mcpAnnotation: annotation });
}

/** The annotation of `layer`, if its function is a marker. */
export function getAnnotation(layer: Layer): Annotation | undefined {
  return (getLayerHandler(layer) as { mcpAnnotation?: Annotation }).mcpAnnotation;
}

/** Whether `layer` has the name of a marker. A wrapper may keep that and drop the annotation. */
export function hasMarkerName(layer: Layer): boolean {
  return MARKER_NAME.test(getLayerName(layer));
}

/** Set on the first function of a route that every call for another route skips. */
export const EXCLUSIVE_ROUTE_KEY = 'mcpExclusive';

/** Whether every call for another route skips `route`. */
export function isExclusiveRoute(route: Route | undefined): boolean {
  const firstLayer = route?.stack[0];
  return firstLayer !== undefined && EXCLUSIVE_ROUTE_KEY in getLayerHandler(firstLayer);
}
