import type { IncomingHttpHeaders } from 'node:http';
import type { ConnectionInfo } from '../catalog';
import { lazy } from '../lazy';

const loadApi = lazy(() => require('@opentelemetry/api') as typeof import('@opentelemetry/api'));

// Every copy of the API registers its providers under this key. The API itself returns only
// proxies, which do not reveal whether a provider is registered.
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

// W3C Trace Context: version ff and ids of all zeros are invalid.
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

// `_meta` may contain characters that are invalid in a header, and propagators copy some values
// unchanged. Such a value must not fail the call.
const HEADER_VALUE = /^[\t -~]{1,4096}$/;

type Carrier = Readonly<Record<string, unknown>>;

/** Whether the app has registered a tracer or meter provider. Without one, no span is created. */
export function isTelemetryEnabled(): boolean {
  const registry = (globalThis as { [REGISTRY]?: { trace?: object; metrics?: object } })[REGISTRY];
  return Boolean(registry?.trace ?? registry?.metrics);
}

/** The trace context in a request's headers or `_meta`, if it is valid. */
export function extractTraceContext(carrier: Carrier = {}): Record<string, string> | undefined {
  const { traceparent, tracestate } = carrier;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  return isHeaderValue(tracestate) ? { traceparent, tracestate } : { traceparent };
}

/** Runs `callback` in the trace that `headers` name, unless HTTP instrumentation has a span active. */
export function runInTrace<Result>(headers: IncomingHttpHeaders, callback: () => Result): Result {
  if (!isTelemetryEnabled()) return callback();
  const { context, propagation, trace } = loadApi();
  const activeContext = context.active();
  if (trace.getSpan(activeContext)) return callback();
  return context.with(propagation.extract(activeContext, headers), callback);
}

/** `connection`, with the headers that make an injected request part of the current call's trace. */
export function withTrace(connection: ConnectionInfo, meta: Carrier | undefined): ConnectionInfo {
  const metaContext = extractTraceContext(meta);
  const isEnabled = isTelemetryEnabled();
  if (!metaContext && !isEnabled) return connection;
  const headers = { ...connection.headers, ...metaContext };
  // The HTTP request's `tracestate` belongs to the `traceparent` that `meta` has replaced.
  if (metaContext && !metaContext.tracestate) delete headers.tracestate;
  if (isEnabled) {
    const { context, propagation } = loadApi();
    propagation.inject(context.active(), headers, {
      set(_headers, name, value) {
        if (isHeaderValue(value)) headers[name.toLowerCase()] = value;
      },
    });
  }
  return { ...connection, headers };
}

function isHeaderValue(value: unknown): value is string {
  return typeof value === 'string' && HEADER_VALUE.test(value);
}
