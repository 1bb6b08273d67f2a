import type { IncomingMessage } from 'node:http';
import { attachAnnotation, formatAnnotation } from './annotation';
import type { Annotation } from './annotation';
import { checkResourceOptions, checkToolOptions } from './options';
import type { McpResourceOptions, McpToolOptions } from './options';
import { getRouteTracer } from './route-tracer';

/**
 * A middleware that annotates its route. It accepts any request type, so that Express still infers
 * `req.params` from the path for the route's other functions.
 */
export type Marker = (req: unknown, res: unknown, next: () => void) => void;

let markerCount = 0;
const pendingLabels = new Set<string>();

function createMarker(annotation: Annotation): Marker {
  const marker: Marker = (req, _res, next) => {
    if (getRouteTracer(req as IncomingMessage)?.checkMarker(annotation) !== false) next();
  };
  attachAnnotation(marker, annotation);
  markerCount += 1;
  pendingLabels.add(formatAnnotation(annotation));
  return marker;
}

/**
 * Exposes a route as a tool. Put it anywhere before the route's handler. For an ordinary request it
 * only calls `next()`.
 *
 * @example
 * app.get('/posts/:id', mcpTool({ name: 'get_post', description: 'Get a post.' }), getPost);
 */
export function mcpTool(options: McpToolOptions): Marker {
  checkToolOptions(options);
  return createMarker({ kind: 'tool', options: { ...options } });
}

/**
 * Exposes a GET route as a resource or, if `uri` has a variable, as a resource template.
 *
 * @example
 * const marker = mcpResource({ name: 'post', description: 'A post.', uri: 'blog://posts/{id}' });
 * app.get('/posts/:id', marker, getPost);
 */
export function mcpResource(options: McpResourceOptions): Marker {
  checkResourceOptions(options);
  return createMarker({ kind: 'resource', options: { ...options } });
}

/** The number of markers created so far. A new one may belong to a route that was already scanned. */
export function getMarkerCount(): number {
  return markerCount;
}

/** Returns the labels of the markers created since the last call. The caller must report any it lacks. */
export function drainMarkerLabels(): string[] {
  const labels = [...pendingLabels];
  pendingLabels.clear();
  return labels;
}
