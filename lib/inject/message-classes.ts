import { IncomingMessage, ServerResponse } from 'node:http';
import type { RequestListener, ServerOptions } from 'node:http';

/**
 * Whether `prototype` extends the class of `sample` and overrides none of its members. Node would
 * call an override while it initializes a message, where an exception terminates the process.
 */
function extendsWithoutOverrides(prototype: unknown, sample: object): boolean {
  const base: unknown = Object.getPrototypeOf(sample);
  for (let current = prototype; current !== base; current = Object.getPrototypeOf(current)) {
    if (typeof current !== 'object' || current === null) return false;
    if (Reflect.ownKeys(current).some((key) => key in sample)) return false;
  }
  return true;
}

/** A subclass of `Base` whose instances inherit from `prototype`, which is not modified. */
function createSubclassWithPrototype<Base extends typeof IncomingMessage | typeof ServerResponse>(
  Base: Base,
  sample: object,
  prototype: unknown,
): Base {
  if (!extendsWithoutOverrides(prototype, sample)) return Base;
  function Message(this: object, ...args: unknown[]): void {
    Reflect.apply(Base, this, args);
  }
  Message.prototype = prototype;
  // V8 sizes an instance by its constructor's ancestors. Without them it uses dictionary mode.
  return Object.setPrototypeOf(Message, Base) as Base;
}

/**
 * Server options that construct each `req` and `res` with `app.request` and `app.response` as their
 * prototypes. Express calls `setPrototypeOf()` on both, after which V8 allocates separate hidden
 * classes for every instance. With the prototype already set, that call is a no-op.
 */
export function createMessageClasses(app: RequestListener): ServerOptions {
  const { request, response } = app as { request?: unknown; response?: unknown };
  const req = new IncomingMessage(undefined as never);
  return {
    IncomingMessage: createSubclassWithPrototype(IncomingMessage, req, request),
    ServerResponse: createSubclassWithPrototype(ServerResponse, new ServerResponse(req), response),
  };
}
