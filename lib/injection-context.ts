import type { IncomingMessage } from 'node:http';

/**
 * The key of the context on an injected socket and request. It is global, since a provider package
 * may bring its own copy of this library. No network input can set a symbol.
 */
export const INJECTION_CONTEXT = Symbol.for('express-mcp-endpoint.context');

/** Sent with a call that has an identity: a cache for anonymous requests skips it by one of these. */
export const PRIVATE_REQUEST_HEADERS = { cookie: 'mcp=1', 'cache-control': 'no-store' } as const;

type Carrier = { readonly [INJECTION_CONTEXT]?: unknown } | null | undefined;

/** The `context` that a request was injected with; `undefined` for an ordinary request. */
export function getInjectionContext(req: IncomingMessage): unknown {
  // `pipeline` and `for await` clear `socket` on a request that they leave early, but not `client`.
  const { socket, client } = req as { socket?: Carrier; client?: Carrier };
  const context = (socket ?? client)?.[INJECTION_CONTEXT];
  // The socket of a completed exchange has released its context, which the request still has.
  return context === null ? (req as Carrier)?.[INJECTION_CONTEXT] : context;
}
