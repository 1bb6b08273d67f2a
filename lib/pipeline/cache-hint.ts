import { hasAccessRule } from '../catalog';
import type { CallContext } from '../catalog';
import type { Services } from './stage';

/** Request headers whose values do not depend on the caller. */
const SHARED_VARY = /^(\s*(accept|accept-encoding)\s*(,|$))*$/i;

/** Takes the lifetime and scope of a route resource from its `Cache-Control` (RFC 9111, 4.2). */
export function readCacheHint(context: CallContext, { options }: Services): void {
  const { operation, output } = context;
  if (operation.kind !== 'resource' || !output.response) return;
  const { 'cache-control': cacheControl = '', age, vary = '' } = output.response.headers;
  const directives = new Map(
    cacheControl
      .toLowerCase()
      .split(',')
      .map((directive) => directive.trim().replaceAll('"', '').split('=', 2))
      .map(([name, value]) => [name, value]),
  );
  if (directives.has('no-store') || directives.has('no-cache') || vary.includes('*')) return;
  const seconds = parseSeconds(directives.get('max-age')) - parseSeconds(age);
  if (seconds <= 0) return;

  // `public` alone is not enough: express.static() sends it behind any guard.
  const isSameForEveryCaller =
    directives.has('public') &&
    !directives.has('private') &&
    SHARED_VARY.test(vary) &&
    !hasAccessRule(operation.options) &&
    options.actAs === undefined &&
    options.forwardHeaders.length === 0;
  context.cacheHint = {
    ttlMs: seconds * 1000,
    cacheScope: isSameForEveryCaller ? 'public' : 'private',
  };
}

/** Parses delta-seconds (RFC 9111, 1.2.2). An invalid value counts as 0. */
function parseSeconds(text = ''): number {
  return /^\d+$/.test(text) ? Math.min(Number(text), 2 ** 31) : 0;
}
