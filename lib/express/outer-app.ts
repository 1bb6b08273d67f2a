import type { IncomingMessage, RequestListener } from 'node:http';
import { SetupError } from '../errors';
import { getRootApp, isEndpointMiddleware } from './layers';
import { findMiddleware } from './router-scan';

/** An app that passes requests to the endpoint's app without being its `parent`, as with vhost. */
export interface OuterApp {
  readonly app: RequestListener;
  /** The part of a path that it removes first; `''` if none. */
  readonly mountPath: string;
}

type RoutedRequest = IncomingMessage & { baseUrl?: string; originalUrl?: string };

const isApp = (listener: object): boolean => 'handle' in listener && 'use' in listener;

/** The number of path segments between `app` and its endpoint; `undefined` if that is unknown. */
function countEndpointSegments(app: RequestListener): number | undefined {
  const mount = findMiddleware(app, isEndpointMiddleware)?.mount;
  return mount?.split('/').filter(Boolean).length;
}

const segmentCounts = new WeakMap<RequestListener, number | undefined>();

/**
 * The app that received the MCP request `req` from its server, if that is not `app` itself.
 *
 * @throws A `SetupError` if the URL that reaches `app` through it cannot be determined.
 */
export function findOuterApp(req: RoutedRequest, app: RequestListener): OuterApp | undefined {
  const listeners = req.socket?.server?.listeners('request') as RequestListener[] | undefined;
  if (!listeners || listeners.includes(app)) return undefined;
  const outerApp = listeners.find(isApp);
  // The `app` option may name an app that has no part in this request.
  if (!outerApp || getRootApp(req) !== app) return undefined;

  const { baseUrl = '', originalUrl = '', url = '' } = req;
  const segmentCount = baseUrl ? segmentCounts.getOrInsertComputed(app, countEndpointSegments) : 0;
  // A router adds a slash to a URL that consists of its mount path.
  const isUnchanged = [url, url.slice(1)].some((rest) => baseUrl + rest === originalUrl);
  if (segmentCount === undefined || !isUnchanged) {
    throw new SetupError(
      'MCP_NO_APP',
      'mcpEndpoint() is in an app that another app calls with a changed URL, so a call cannot pass ' +
        'through both. Mount the inner app with outerApp.use(path, innerApp), or rewrite no URL for it.',
    );
  }
  const segments = baseUrl.split('/');
  return { app: outerApp, mountPath: segments.slice(0, segments.length - segmentCount).join('/') };
}
