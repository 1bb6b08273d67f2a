// express-session has no option that applies to one request, so this file relies on two properties
// of `req`: it skips a request that has `session`, and saves through `sessionStore`.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

type Callback = (error?: unknown) => void;
type SessionData = Record<string, unknown>;

const SESSION_STORE = Symbol('sessionStore');

type SessionRequest = IncomingMessage & {
  session?: object | null;
  sessionID?: string;
  [SESSION_STORE]?: unknown;
};

function invokeCallback(callback: Callback | undefined): void {
  if (callback) process.nextTick(callback);
}

/** A view of `store` that discards the session of `req`, unless a forwarded cookie refers to it. */
function createStoreView(req: SessionRequest, store: object): object {
  const set = (id: string, session: unknown, callback?: Callback): unknown =>
    id === req.sessionID && !req.headers.cookie?.includes(encodeURIComponent(id))
      ? invokeCallback(callback)
      : (store as { set: typeof set }).set(id, session, callback);
  return new Proxy(store, {
    get(target, key) {
      if (key === 'set') return set;
      const value: unknown = Reflect.get(target, key);
      // A store may have private fields, which a proxy as the receiver cannot read.
      return typeof value === 'function' && key !== 'constructor' ? value.bind(target) : value;
    },
  });
}

// Shared by all requests, so that they keep one hidden class.
const SESSION_STORE_ACCESSOR: PropertyDescriptor & ThisType<SessionRequest> = {
  configurable: true,
  get() {
    return this[SESSION_STORE];
  },
  set(store: unknown) {
    this[SESSION_STORE] = store && typeof store === 'object' ? createStoreView(this, store) : store;
  },
};

/** Keeps the session that middleware creates for `req` out of the app's store. */
export function preventSessionStorage(req: IncomingMessage): void {
  Object.defineProperty(req, 'sessionStore', SESSION_STORE_ACCESSOR);
}

/** A session with the interface of express-session, which lasts for one request. */
class TransientSession {
  readonly cookie = {};
  readonly #req: SessionRequest;
  readonly #id = randomUUID();

  constructor(req: SessionRequest) {
    this.#req = req;
    req.sessionID = this.#id;
  }

  get id(): string {
    return this.#id;
  }

  touch(): this {
    return this;
  }

  save(callback?: Callback): this {
    invokeCallback(callback);
    return this;
  }

  reload(callback?: Callback): this {
    return this.save(callback);
  }

  regenerate(callback?: Callback): this {
    this.#req.session = new TransientSession(this.#req);
    return this.save(callback);
  }

  destroy(callback?: Callback): this {
    delete this.#req.session;
    return this.save(callback);
  }
}

/**
 * Defines `req.session` with a copy of `data`, as a store would return it.
 *
 * @returns A function to call after each middleware. cookie-session replaces the property with its
 * own accessor, and that session then receives `data`.
 */
export function defineSession(req: SessionRequest, data: SessionData): () => void {
  // The class has only a getter for `id`, so that member cannot be assigned.
  const { id, ...contents } = JSON.parse(JSON.stringify(data)) as SessionData;
  const session = Object.assign(new TransientSession(req), contents);
  if (id !== undefined) Object.defineProperty(session, 'id', { value: id, enumerable: true });
  req.session = session;
  let isRestored = false;
  return () => {
    if (isRestored || !Object.getOwnPropertyDescriptor(req, 'session')?.get) return;
    isRestored = true;
    if (req.session) Object.assign(req.session, contents, id !== undefined && { id });
  };
}
