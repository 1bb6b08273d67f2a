import { lazy } from '../lazy';

/** Loads the HTTP transport, and the SDK with it, on first use. */
export const loadHttpTransport = lazy(
  () => require('./http/handler') as typeof import('./http/handler'),
);

/** Loads the stdio transport, and the SDK with it, on first use. */
export const loadStdioTransport = lazy(
  () => require('./stdio/line-transport') as typeof import('./stdio/line-transport'),
);
