import { isDestructive, isWrite } from '../catalog';
import type { Arguments, CallContext, Operation, OperationOptions, PreparedCall } from '../catalog';
import type { Subrequest, RouteRequest } from '../catalog';
import { SetupError, ToolError } from '../errors';
import { isReadMethod } from '../http-methods';
import type { Log } from '../logger';
import { is, required } from '../options';
import type { Rules } from '../options';
import { findUnsafeValues } from '../schema';
import type { RouteInput } from '../schema';
import type { HttpOptions, RequestBodyOptions } from './options';
import {
  applyArguments,
  assertDeclaredLocations,
  getArgumentLocation,
  isTextArgument,
  partitionArguments,
  partitionSubrequest,
  toArguments,
} from './request/arguments';
import { applyBooleanCasts } from './request/boolean-cast';
import { encodeRequest } from './request/encode';
import { encodeHeaders } from './request/headers';
import { encodePath } from './request/path';
import type { EncodedRequest, HttpRoute, RequestParts } from './request/types';
import { decodeResponse } from './response/decode';
import type { ResponseDecodeOptions } from './response/options';
import type { HttpResponse, RouteTrace } from './response/types';
import { assertNotOmitted, callMapArguments } from './shape-arguments';

/** A tool or resource that an HTTP route backs, described without reference to any framework. */
export interface HttpOperation {
  readonly kind: 'tool' | 'resource';
  readonly options: OperationOptions & HttpOptions & RequestBodyOptions;
  readonly route: HttpRoute;
  /** The schema of the arguments, and the location of each in the request. Called for every call. */
  readonly getInput: () => RouteInput;
}

/** A response, and what was observed in the server while it was produced. */
export interface TracedResponse {
  readonly response: HttpResponse;
  readonly trace: RouteTrace;
}

/** Delivers the requests of one route. */
export interface HttpSender {
  readonly maxResponseBytes: number;
  readonly log: Log;
  /** Sets `context.user` before the request is sent. Rejects if the caller has no identity. */
  resolveIdentity(context: CallContext): Promise<unknown>;
  /** Sends `request` as the caller. Rejects if there is no complete response. */
  send(
    request: EncodedRequest,
    context: CallContext,
    decodeOptions: ResponseDecodeOptions,
  ): Promise<TracedResponse>;
}

/** An operation that exposes the route of a `call.request()`, and so restricts that call. */
export interface ExposingOperation extends Omit<HttpOperation, 'route'> {
  /** Extracts the path parameters from `path`, under the names that this operation gives them. */
  readonly extractParams: (path: string) => Record<string, unknown>;
}

type PrepareCall = (
  parts: RequestParts,
  input: RouteInput | undefined,
  context: CallContext,
) => Promise<PreparedCall>;

const READ_ONLY_HINTS = { readOnlyHint: true };
const IDEMPOTENT_HINTS = { idempotentHint: true };
const HINTS_BY_METHOD: Record<string, OperationOptions['annotations']> = {
  GET: READ_ONLY_HINTS,
  HEAD: READ_ONLY_HINTS,
  PUT: IDEMPOTENT_HINTS,
  DELETE: IDEMPOTENT_HINTS,
};

const EMPTY_INPUT = { schema: {}, sources: [], warnings: [] };

/** Validates the parameter of `call.request()`. */
export const SUBREQUEST_RULES: Rules<RouteRequest> = {
  method: is.text,
  path: required(is.text),
  params: is.object,
  query: is.object,
  headers: is.object,
  body: { expected: 'any value', test: () => true },
};

/** The life cycle of every HTTP call: preparing encodes, and executing sends and decodes. */
function createCallPreparer(
  route: HttpRoute,
  options: HttpOptions & RequestBodyOptions,
  sender: HttpSender,
): PrepareCall {
  const decodeOptions: ResponseDecodeOptions = {
    routeOptions: options,
    routeLabel: route.label,
    method: route.method,
    maxBytes: sender.maxResponseBytes,
    log: sender.log,
  };
  const constantHeaders = options.headers && encodeHeaders(options.headers);
  // It is the media type of the body, so a request without a body does not have it.
  delete constantHeaders?.['content-type'];
  return async (parts, input, context) => {
    const sentParts = input ? applyBooleanCasts(parts, input, route) : parts;
    const request = await encodeRequest(route, sentParts, input ?? {}, constantHeaders);
    return {
      execute: async () => {
        const { response, trace } = await sender.send(request, context, decodeOptions);
        return decodeResponse(response, trace, decodeOptions, context.hookContext);
      },
    };
  };
}

/** Adds a tool's hints that follow from its method, or a resource's `html` from its `mimeType`. */
function addImpliedOptions({ kind, options, route }: HttpOperation): HttpOperation['options'] {
  if (kind === 'resource') {
    return { ...options, html: options.html ?? options.mimeType?.startsWith('text/html') };
  }
  const { method } = route;
  const isDestructiveRead = isReadMethod(method) && isDestructive({ method, options });
  const hints = { ...(!isDestructiveRead && HINTS_BY_METHOD[method]), ...options.annotations };
  return { ...options, annotations: Object.keys(hints).length > 0 ? hints : undefined };
}

/** Creates the catalog's operation for `definition`, whose requests `sender` delivers. */
export function createHttpOperation(definition: HttpOperation, sender: HttpSender): Operation {
  const { kind, route, getInput } = definition;
  const options = addImpliedOptions(definition);
  // Stated, since the method alone would make a destructive GET a read.
  const annotations = { readOnlyHint: !isWrite({ kind, options }) };
  const routeOptions = { ...options, annotations };
  const prepareCall = createCallPreparer(route, routeOptions, sender);
  // Without its empty filter, a destructive call would apply to every record.
  const dropsEmptyArrays = !isDestructive({ method: route.method, options });
  return {
    kind,
    options,
    origin: route.label,
    method: route.method,
    getInput,
    isUnrepresentable: (name, value) =>
      value === null
        ? isTextArgument(name, getInput(), route)
        : dropsEmptyArrays && getArgumentLocation(name, getInput(), route.method) === 'query',
    prepare: async (args, context) => {
      const input = getInput();
      assertNotOmitted(args, input);
      let sentArgs = args;
      if (options.mapArguments) {
        await sender.resolveIdentity(context);
        sentArgs = await callMapArguments(options.mapArguments, context.hookContext, input);
      }
      return prepareCall(partitionArguments(sentArgs, input, route.method), input, context);
    },
  };
}

/** A value that is written into the path would take the place of the one that `mapArguments` sets. */
function assertPathParameters({ label, parameters }: HttpRoute, { fields }: RouteInput): void {
  for (const { location, name } of fields.values()) {
    if (location !== 'params' || parameters.some((parameter) => parameter.name === name)) continue;
    throw new SetupError(
      'MCP_BAD_OPTION',
      `call.request(): ${label} is exposed with "mapArguments", so "path" must be the route's ` +
        `own pattern, with the parameter ":${name}". Put values in "params".`,
    );
  }
}

/**
 * Resolves a `call.request()` for a route whose tool has `mapArguments`, to run as a call of that
 * tool does. The hook may confine a caller to its own records, which the access rule relies on.
 */
function resolveMappedSubrequest(
  request: RouteRequest,
  route: HttpRoute,
  operations: readonly ExposingOperation[],
  sender: HttpSender,
): Subrequest[] {
  if (operations.length > 1) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      `call.request(): ${route.label} is exposed more than once, and with "mapArguments", so the ` +
        'values to send are ambiguous. Expose it once, or share a function with its handler.',
    );
  }
  const definition = operations[0]!;
  const input = definition.getInput();
  const operation = createHttpOperation({ ...definition, route }, sender);
  const getArguments = (): Arguments => {
    assertPathParameters(route, input);
    assertDeclaredLocations(request, route, input);
    return toArguments(request, request.params ?? {}, input);
  };
  return [{ operation, getArguments }];
}

/**
 * Resolves a `call.request()` for `route` to one call for each of `operations`, or to one
 * unrestricted call if there are none. The options of the first operation apply to the request.
 */
export function resolveSubrequest(
  request: RouteRequest,
  route: HttpRoute,
  operations: readonly ExposingOperation[],
  sender: HttpSender,
): Subrequest[] {
  const { params, query, headers, body } = request;
  // These values were not parsed from JSON, and serializing them would hide NaN or a cycle.
  const problems = findUnsafeValues({ params, query, headers, body });
  if (problems.length > 0) throw new ToolError(problems.join('\n'));

  if (operations.some(({ options }) => options.mapArguments)) {
    return resolveMappedSubrequest(request, route, operations, sender);
  }

  const { label: origin, method } = route;
  const inputs = operations.map(({ getInput }) => getInput());
  const [firstInput] = inputs;
  const firstOptions: HttpOptions & RequestBodyOptions = operations[0]?.options ?? {};
  const prepareCall = createCallPreparer(route, firstOptions, sender);
  let validated = request;
  const prepare: Operation['prepare'] = async (args, context) => {
    if (firstInput) validated = applyArguments(validated, args, firstInput);
    const parts = partitionSubrequest(validated, route, inputs);
    return prepareCall(parts, firstInput, context);
  };

  if (operations.length === 0) {
    const options = { name: origin, description: origin, scopes: [] };
    const getInput = (): typeof EMPTY_INPUT => EMPTY_INPUT;
    return [
      {
        operation: { kind: 'tool', options, origin, method, getInput, prepare },
        getArguments: () => ({}),
      },
    ];
  }
  return operations.map(({ kind, options, extractParams }, index) => {
    const input = inputs[index]!;
    return {
      operation: { kind, options, origin, method, getInput: () => input, prepare },
      getArguments() {
        const { path } = encodePath(route, params ?? {});
        const args = toArguments(validated, extractParams(path), input);
        assertNotOmitted(args, input);
        return args;
      },
      applyArguments(args) {
        validated = applyArguments(validated, args, input);
      },
    };
  });
}
