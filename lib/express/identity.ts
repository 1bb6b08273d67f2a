import type { IncomingMessage } from 'node:http';
import type { CallContext } from '../catalog';
import { ToolError } from '../errors';
import type { Log } from '../logger';
import type { Principal } from '../principal';
import type { RouteTracer } from './route-tracer';
import { defineSession } from './session';

/** The identity that an injected request has in the app. */
export interface Identity {
  /** Becomes `req.user`. */
  user?: unknown;
  /** Added to the request, such as the app's own `Authorization`. */
  headers?: Readonly<Record<string, string | undefined>>;
  /** The contents of `req.session`, as JSON values. The session is never stored. */
  session?: object;
  /** Assigned to `req`, such as `{ auth }` or `{ tenant }`. */
  properties?: object;
}

/** The second parameter of `actAs`. */
export interface ActAsContext {
  /** The MCP request; `undefined` over stdio. */
  readonly req: IncomingMessage | undefined;
  /** The name of the tool or resource that was called. */
  readonly name: string;
}

type Nullable<Value> = Value | null | undefined;

/** Maps a caller to an identity in the app. If it throws or returns none, no request is sent. */
export type ActAs = (
  principal: Principal,
  context: ActAsContext,
) => Nullable<Identity> | Promise<Nullable<Identity>>;

/** An {@link Identity} whose headers are non-empty and have lower-case names. */
export interface ResolvedIdentity extends Pick<Identity, 'session' | 'properties'> {
  readonly user: unknown;
  readonly headers: Readonly<Record<string, string>>;
}

const hasAnyValue = (record: object | undefined): boolean =>
  Object.values(record ?? {}).some((value) => value != null && value !== '');

/** Calls `actAs`. Throws a `ToolError` if no member of the result has a value. */
export async function resolveIdentity(
  actAs: ActAs,
  { call, connection }: CallContext,
  log: Log,
): Promise<ResolvedIdentity> {
  const identity = await actAs(call.principal, { req: connection.req, name: call.name });
  const { session, properties } = identity ?? {};
  const user = identity?.user || undefined;
  const headers = Object.entries(identity?.headers ?? {}).flatMap(([name, value]) =>
    value == null || value === '' ? [] : [[name.toLowerCase(), value] as const],
  );
  if (user !== undefined || headers.length > 0 || [session, properties].some(hasAnyValue)) {
    return { user, headers: Object.fromEntries(headers), session, properties };
  }
  log.warnOnce(
    'MCP_NO_IDENTITY',
    'actAs() yielded no "user", "headers", "session" or "properties" for a caller, whose call was ' +
      'refused. Return one of them for each caller that the app should serve.',
  );
  throw new ToolError('The app has no account for this caller. Nothing was sent.');
}

const USER_STATE = Symbol('user');

interface UserState {
  user: unknown;
  /** Its `layerCount` is different for each middleware. */
  readonly tracer: RouteTracer;
  layerCountAtLastRead?: number;
}

/**
 * Defines `req.user`. Session middleware assigns an empty value to it, since a call has no session,
 * and that is ignored. It is honoured if the same middleware read the user first, as that is a
 * deliberate logout. All requests share the accessor, so that they keep one hidden class.
 */
const USER_ACCESSOR: PropertyDescriptor & ThisType<{ [USER_STATE]: UserState }> = {
  configurable: true,
  enumerable: true,
  get() {
    const state = this[USER_STATE];
    state.layerCountAtLastRead = state.tracer.layerCount;
    return state.user;
  },
  set(value: unknown) {
    const state = this[USER_STATE];
    if (value || state.layerCountAtLastRead === state.tracer.layerCount) state.user = value;
  },
};

/** Gives `req` the user, session and properties of `identity`, before the app receives it. */
export function applyIdentity(
  req: IncomingMessage,
  { user, session, properties }: ResolvedIdentity,
  tracer: RouteTracer,
): void {
  for (const [key, value] of Object.entries(properties ?? {})) {
    // An assignment would throw for a property such as `ip`, for which Express has only a getter.
    Object.defineProperty(req, key, {
      value,
      configurable: true,
      enumerable: true,
      writable: true,
    });
  }
  if (user !== undefined) {
    Object.defineProperty(req, USER_STATE, { value: { user, tracer } satisfies UserState });
    Object.defineProperty(req, 'user', USER_ACCESSOR);
  }
  if (session) tracer.onLayerExit = defineSession(req, session as Record<string, unknown>);
}
