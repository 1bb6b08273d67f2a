import type { ServerResponse } from 'node:http';
import type { RenderCall } from '../http';
import { isRecord } from '../json';

type Method = (...args: unknown[]) => unknown;
/** Runs before the hooked method, and may replace an item of `args`. */
type CallListener = (args: unknown[]) => unknown;
type HookedMethodName = 'writeHead' | 'render' | 'end';
type HookedResponse = Record<HookedMethodName, Method> &
  Pick<ServerResponse, 'headersSent' | 'writableEnded'> & { locals?: object };

/** Observes one response through hooks on that object. No prototype is modified. */
export class ResponseObserver {
  /** The calls of `res.render` that preceded the headers. */
  readonly renders: RenderCall[] = [];
  readonly #res: HookedResponse;
  readonly #activeHooks: Partial<Record<HookedMethodName, Method>> = {};
  #wasEndCalled = false;

  constructor(res: ServerResponse, onHeaders: (status: unknown) => void) {
    this.#res = res as never;
    // Each is assigned by name: a computed key would put the response into V8's dictionary mode.
    this.#res.writeHead = this.#createHook('writeHead', (args) => onHeaders(args[0]));
    this.#res.render = this.#createHook('render', this.#recordRender);
  }

  /** Whether the app has called `end()`, which session and compression middleware defer. */
  get isEnded(): boolean {
    return this.#wasEndCalled || this.#res.writableEnded;
  }

  /** Wraps a middleware's own wrappers, to observe the handler's call and not that of a layout. */
  reinstallHooks(): void {
    const res = this.#res;
    if (res.render !== this.#activeHooks.render) {
      res.render = this.#createHook('render', this.#recordRender);
    }
    if (Object.hasOwn(res, 'end') && res.end !== this.#activeHooks.end) {
      res.end = this.#createHook('end', () => (this.#wasEndCalled = true));
    }
  }

  readonly #recordRender: CallListener = (args) => {
    if (this.#res.headersSent || this.isEnded) return;
    const callbackIndex = args.findIndex((arg) => typeof arg === 'function');
    const view = { name: String(args[0]), locals: mergeLocals(args[1], this.#res.locals) };
    const render: RenderCall = { view, hasCallback: callbackIndex !== -1 };
    this.renders.push(render);
    if (!render.hasCallback) return;
    const callback = args[callbackIndex] as Method;
    args[callbackIndex] = (error: unknown, html: unknown) => {
      if (typeof html === 'string') render.html = html.trim();
      return callback(error, html);
    };
  };

  #createHook(name: HookedMethodName, listener: CallListener): Method {
    const res = this.#res;
    const ownMethod = Object.hasOwn(res, name) ? res[name] : undefined;
    const hook: Method = (...args) => {
      if (this.#activeHooks[name] === hook) listener(args);
      // Express replaces the prototype for each app, so an inherited method is looked up per call.
      return (ownMethod ?? (Object.getPrototypeOf(res) as HookedResponse)[name]).apply(res, args);
    };
    return (this.#activeHooks[name] = hook);
  }
}

/**
 * `res.locals` holds CSRF tokens and the user's record, so its members are readable but not
 * enumerable: serializing the view does not send them to the model.
 */
function mergeLocals(
  renderLocals: unknown,
  resLocals: object | undefined,
): Record<string, unknown> {
  // Express stores `res.locals` on the argument as `_locals`, possibly during another user's request.
  const { _locals, ...locals } =
    isRecord(renderLocals) && renderLocals !== resLocals ? renderLocals : {};
  for (const [key, value] of Object.entries(resLocals ?? {})) {
    if (!Object.hasOwn(locals, key)) Object.defineProperty(locals, key, { value, writable: true });
  }
  return locals;
}
