// Every access to the internals of express-validator 6 and 7, which has no public API for
// inspecting a chain. The library is the app's and is never loaded. The specs cover both versions.

type StepFunction = (value: unknown, ...options: unknown[]) => unknown;

/** The values for which `optional()` skips a chain. */
type OptionalMode = 'undefined' | 'null' | 'falsy';

interface ContextItem {
  readonly validator?: StepFunction;
  readonly sanitizer?: StepFunction;
  readonly custom?: boolean;
  readonly negated?: boolean;
  readonly options?: readonly unknown[];
  readonly message?: unknown;
}

/** The name of each built-in step, by {@link getStepKey}. */
type StepNames = ReadonlyMap<unknown, string>;

interface ChainContext {
  readonly fields: readonly string[];
  readonly locations: readonly string[];
  readonly stack: readonly ContextItem[];
  /** An object in version 6. */
  readonly optional: false | OptionalMode | { nullable: boolean; checkFalsy: boolean };
  readonly message?: unknown;
}

interface RecordedError {
  readonly msg?: unknown;
  /** Version 7. */
  readonly path?: string;
  /** Version 6. It is `_error` for a group. */
  readonly param?: string;
}

/** The middleware that `body()`, `query()`, `check()` and the like return. */
export interface ChainMiddleware {
  readonly builder: { build(): ChainContext };
}

/** The middleware that `oneOf()` or `checkExact()` returns. */
export interface GroupMiddleware {
  run(req: object): Promise<unknown>;
}

/** One method call in a chain. */
export interface ChainStep {
  readonly kind: 'validator' | 'sanitizer' | 'condition';
  /** The method name, or `custom` for the app's own function. */
  readonly name: string;
  readonly negated: boolean;
  readonly options: readonly unknown[];
  readonly message?: unknown;
  /** The step receives the value as a string, as every function of validator.js does. */
  readonly stringifies: boolean;
  /** The library's own function, which is pure and so safe to call. */
  readonly builtIn?: StepFunction;
  /** The app's own function. Only its name is used: it is never called. */
  readonly custom?: unknown;
}

/** A validation chain, in a form that is the same for both versions. */
export interface Chain {
  readonly fields: readonly string[];
  readonly locations: readonly string[];
  readonly steps: readonly ChainStep[];
  readonly optional: OptionalMode | false;
  readonly message?: unknown;
  /** Replaces the steps of a chain inside a group, which cannot be inspected. */
  readonly description?: string;
  /** Version 7 applies a stringifying step to every item of an array, version 6 to the first only. */
  readonly validatesEveryItem: boolean;
}

/** A chain's read of `req[location][field]`. */
export interface FieldAccess {
  readonly location: string;
  readonly field: string;
}

/** An error that a validator recorded for a request. */
export interface ValidationError {
  readonly field?: string;
  readonly message?: unknown;
}

/** The request property that holds the results of the chains that have run. */
const CONTEXTS_KEY = 'express-validator#contexts';

/** The methods of a chain that add one built-in step, and have no other effect. */
const STANDARD_METHOD_NAME =
  /^(?:(?:is|to)[A-Z].*|contains|equals|matches|[lr]?trim|(?:un)?escape|(?:black|white)list|normalizeEmail|stripLow)$/;

/** The other built-in steps: a step name, and the method name and argument that add that step. */
const CLOSURE_CALLS = [
  ['exists', 'exists', {}],
  ['exists', 'exists', { checkNull: true }],
  ['isTruthy', 'exists', { checkFalsy: true }],
  ['isStrictBoolean', 'isBoolean', { strict: true }],
  ['default', 'default', ''],
] as const;

/**
 * A group's name, and an internal function that only it calls. Nothing leads from a group to its
 * library, and a minifier keeps these names because they are properties.
 */
const GROUP_SOURCE_MARKERS = [
  ['oneOf', '.addFieldInstances('],
  ['checkExact', '.selectUnknownFields)('],
] as const;

const ABORT_CHAIN = new Error('The chain was aborted after its field name was recorded.');
const MAX_PROBED_MIN_ITEMS = 1000;
const MAX_ARRAY_LENGTH = 2 ** 32 - 1;

/** By the prototype of the builder, of which each copy of the library has its own. */
const stepNamesByLibrary = new WeakMap<object, StepNames>();

/** Whether `item` calls a function of validator.js, as opposed to a custom function. */
const isStandardItem = (item: ContextItem): boolean =>
  item.validator ? 'options' in item : !item.custom;

/** A function of validator.js is shared. Closures of one literal share only their source text. */
function getStepKey(item: ContextItem): unknown {
  const stepFunction = item.validator ?? item.sanitizer;
  return isStandardItem(item) ? stepFunction : Function.prototype.toString.call(stepFunction);
}

/** The item that a method would add to `chain`. The call is aborted before it changes any state. */
function captureItem(
  chain: ChainMiddleware,
  methodName: string,
  argument: unknown,
): ContextItem | undefined {
  let captured: ContextItem | undefined;
  const addItem = (item: ContextItem): never => {
    captured = item;
    throw ABORT_CHAIN;
  };
  Object.defineProperty(chain.builder, 'addItem', { value: addItem, configurable: true });
  try {
    (Reflect.get(chain, methodName) as StepFunction)(argument);
  } catch {
    // `addItem` has thrown, or this version has no such method.
  }
  Reflect.deleteProperty(chain.builder, 'addItem');
  return captured;
}

/** A bundler renames functions but not methods, so a step is named by the method that adds it. */
function collectStepNames(chain: ChainMiddleware): StepNames {
  const standardCalls = Object.keys(chain)
    .filter((name) => STANDARD_METHOD_NAME.test(name))
    .map((name) => [name, name, ''] as const);
  const stepNames = new Map<unknown, string>();
  for (const [stepName, methodName, argument] of [...standardCalls, ...CLOSURE_CALLS]) {
    const item = captureItem(chain, methodName, argument);
    if (item) stepNames.getOrInsert(getStepKey(item), stepName);
  }
  return stepNames;
}

function toChainStep(item: ContextItem, stepNames: StepNames): ChainStep | undefined {
  const stepFunction = item.validator ?? item.sanitizer;
  const { negated = false, options = [], message } = item;
  if (!stepFunction) {
    if (!('chain' in item || 'condition' in item)) return undefined;
    return { kind: 'condition', name: 'if', negated, options, stringifies: false };
  }
  const kind = item.validator ? 'validator' : 'sanitizer';
  const stringifies = isStandardItem(item);
  const name = stepNames.get(getStepKey(item));
  return name === undefined
    ? { kind, name: 'custom', negated, options, message, stringifies, custom: stepFunction }
    : { kind, name, negated, options, message, stringifies, builtIn: stepFunction };
}

function getOptionalMode({ optional }: ChainContext): OptionalMode | false {
  if (typeof optional !== 'object') return optional;
  if (optional.checkFalsy) return 'falsy';
  return optional.nullable ? 'null' : 'undefined';
}

/** Whether `value` is a validation chain. */
export function isChain(value: unknown): value is ChainMiddleware {
  const builder = (value as Partial<ChainMiddleware> | null | undefined)?.builder;
  return typeof builder?.build === 'function' && 'stack' in builder;
}

/** `oneOf` or `checkExact` if that function returned `value`, and otherwise undefined. */
export function getGroupName(value: unknown): string | undefined {
  const run = (value as Partial<GroupMiddleware> | null | undefined)?.run;
  if (typeof value !== 'function' || typeof run !== 'function') return undefined;
  // Version 6 has the logic in the middleware, and version 7 in `run`.
  const source = [value, run].map((part) => Function.prototype.toString.call(part)).join();
  return GROUP_SOURCE_MARKERS.find(([, marker]) => source.includes(marker))?.[0];
}

/** Whether `value` is a validation chain, or a group of chains. */
export function isChainOrGroup(value: unknown): boolean {
  return isChain(value) || getGroupName(value) !== undefined;
}

/** Reads the fields and steps of a chain without running it. */
export function inspectChain(chain: ChainMiddleware): Chain {
  const context = chain.builder.build();
  const library = Object.getPrototypeOf(chain.builder) as object;
  const stepNames = stepNamesByLibrary.getOrInsertComputed(library, () => collectStepNames(chain));
  return {
    fields: context.fields,
    locations: context.locations,
    steps: context.stack
      .map((item) => toChainStep(item, stepNames))
      .filter((step) => step !== undefined),
    optional: getOptionalMode(context),
    message: context.message,
    // Only version 7 has this property.
    validatesEveryItem: 'bail' in context,
  };
}

/**
 * The first field of each chain in `group`, which keeps its chains in a closure. The group runs on a
 * proxy request that throws before it yields a value, so no validator or sanitizer is called. Version
 * 7 reads `CONTEXTS_KEY` as each chain starts. Version 6 does not, so its result is empty.
 */
export function recordFieldAccesses(group: GroupMiddleware): FieldAccess[] {
  const accesses: FieldAccess[] = [];
  const createLocationProxy = (location: string): object =>
    new Proxy(
      {},
      {
        get(_, field): never {
          if (typeof field === 'string') accesses.push({ location, field });
          throw ABORT_CHAIN;
        },
      },
    );
  let previousKey: PropertyKey | undefined;
  const req = new Proxy(
    {},
    {
      get(_, key) {
        const isChainStart = previousKey === CONTEXTS_KEY;
        previousKey = key;
        if (key === CONTEXTS_KEY) return undefined;
        if (!isChainStart) throw ABORT_CHAIN;
        return createLocationProxy(String(key));
      },
    },
  );
  group.run(req).catch(() => {});
  // A copy, because the group's asynchronous remainder can still append.
  return [...accesses];
}

/** The `min` and `max` of an `isArray()` step. They are in its closure, so its function is probed. */
export function probeArrayBounds({ builtIn }: ChainStep): { minItems?: number; maxItems?: number } {
  let probeLength = 0;
  const probe = new Proxy([], { get: () => probeLength });
  const acceptsLength = (length: number): boolean => {
    probeLength = length;
    return Boolean(builtIn?.(probe));
  };
  let minItems = 0;
  while (!acceptsLength(minItems)) if (++minItems > MAX_PROBED_MIN_ITEMS) return {};
  const bounds = minItems > 0 ? { minItems } : {};
  if (acceptsLength(MAX_ARRAY_LENGTH)) return bounds;
  // Exponential search, then binary search.
  let maxItems = minItems;
  let stride = 1;
  for (; acceptsLength(maxItems + stride); stride *= 2) maxItems += stride;
  for (; stride >= 1; stride /= 2) if (acceptsLength(maxItems + stride)) maxItems += stride;
  return { ...bounds, maxItems };
}

/** The errors that chains have recorded on `req`: the data behind `validationResult(req)`. */
export function getValidationErrors(req: object): ValidationError[] {
  const contexts = (req as { [CONTEXTS_KEY]?: { errors: RecordedError[] }[] })[CONTEXTS_KEY] ?? [];
  return contexts
    .flatMap(({ errors }) => errors)
    .map(({ msg, path, param }) => ({
      field: param === '_error' ? undefined : (path ?? param),
      message: msg,
    }));
}
