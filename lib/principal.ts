import type { IncomingMessage } from 'node:http';

/** The authenticated caller. Frozen, since one principal may serve many calls. */
export interface Principal {
  readonly subject: string;
  readonly scopes: readonly string[];
  readonly roles: readonly string[];
  readonly claims: Readonly<Record<string, unknown>>;
  readonly clientId?: string;
}

/** A principal as an app states it: only `subject` is required. */
export type PrincipalInput = Pick<Principal, 'subject'> & Partial<Principal>;

const toStringList = (value: unknown): readonly string[] =>
  Object.freeze(Array.isArray(value) ? value.filter((item) => typeof item === 'string') : []);

/** Fills in the defaults of a principal and freezes it. */
export function createPrincipal(input: PrincipalInput): Principal {
  return Object.freeze({
    subject: input.subject,
    scopes: toStringList(input.scopes),
    roles: toStringList(input.roles),
    claims: Object.freeze({ ...input.claims }),
    ...(input.clientId !== undefined && { clientId: input.clientId }),
  });
}

/** The principal of a caller on this machine, who needs no token. */
export function createLocalPrincipal(input: Partial<Principal>): Principal {
  return createPrincipal({ ...input, subject: input.subject ?? 'mcp:local' });
}

/** The result of authenticating a request. */
export interface AuthContext {
  readonly principal: Principal;
  readonly via: 'token' | 'oauth' | 'authenticate' | 'anonymous' | 'local';
  /** When the credential expires, in epoch milliseconds. Open streams end then. */
  readonly expiresAt?: number;
  /** Whether the credential has lost any access since. Open streams poll it. It never rejects. */
  readonly isRevoked?: () => Promise<boolean>;
  /** For OAuth callers: builds the `WWW-Authenticate` value that requests `scopes`. */
  readonly challenge?: (scopes: readonly string[]) => string;
}

/**
 * The key of a caller in every table: rate limits, sessions, streams and request states. It includes
 * the kind of credential, since two issuers may use one subject for different callers.
 */
export function getCallerKey({ via, principal }: AuthContext): string {
  return `${via}:${principal.subject}`;
}

/** The key of a caller's limits. Anonymous callers share one identity, so theirs is divided by address. */
export function getQuotaKey(auth: AuthContext, ip: string | undefined): string {
  return auth.via === 'anonymous' ? `${getCallerKey(auth)}:${ip}` : getCallerKey(auth);
}

// Not a property of the request, so that no other middleware can read or forge it.
const authContexts = new WeakMap<IncomingMessage, AuthContext>();

/** Records that `mcpAuth()` has authenticated `req`. */
export function setAuthContext(req: IncomingMessage, auth: AuthContext): void {
  authContexts.set(req, auth);
}

/** The result of authenticating `req`, or `undefined` if `mcpAuth()` has not handled it. */
export function getAuthContext(req: IncomingMessage): AuthContext | undefined {
  return authContexts.get(req);
}
