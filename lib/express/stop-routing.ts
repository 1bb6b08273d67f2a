// Express cannot cancel a request. Its routers read the path from the cache of the parseurl package,
// and exit when it is null: that stops even a router that a wrapper hides from the scan.
import type { IncomingMessage } from 'node:http';

interface ParsedUrl {
  pathname: string | null;
}

/** Makes every router skip its remaining layers for `req`. Code that is running is not affected. */
export function stopRouting(req: IncomingMessage): void {
  let parsedUrl: ParsedUrl | undefined;
  Object.defineProperties(req, {
    _parsedUrl: {
      configurable: true,
      get: () => parsedUrl,
      set: (value: ParsedUrl | undefined) => {
        parsedUrl = value && Object.assign(value, { pathname: null });
      },
    },
    // Express derives it from the same cache.
    ...('path' in req && { path: { configurable: true, get: () => req.url?.split('?', 1)[0] } }),
  });
}
