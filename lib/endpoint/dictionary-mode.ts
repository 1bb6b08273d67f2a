import type { IncomingMessage, ServerResponse } from 'node:http';

/**
 * Switches `req` and `res` to V8's dictionary mode, by deleting and restoring one property of each.
 * Express replaces their prototypes, after which V8 creates a new hidden class for every added
 * property and no inline cache hits. A hash table is faster: it saves about a tenth of a call.
 */
export function useDictionaryMode(req: IncomingMessage, res: ServerResponse): void {
  const { url } = req;
  delete req.url;
  req.url = url;

  const { sendDate } = res;
  delete (res as Partial<ServerResponse>).sendDate;
  res.sendDate = sendDate;
}
