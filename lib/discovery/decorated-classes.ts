// Registered symbols, because another copy of this library may read what a decorator stored.
const METADATA = Symbol.for('express-mcp-endpoint.marks');
const DECORATED_METHOD = Symbol.for('express-mcp-endpoint.decorated');

type Constructor = new () => object;

/** What one decorator stores about its method. */
export interface MethodMetadata {
  /** The method's property key. */
  readonly key: string | symbol;
  /** Identical for decorators stacked on one method, and different for an override. */
  readonly declaration: object;
  /** Creates the definition whose handler calls the method on `receiver`. */
  readonly define: (receiver: object) => object;
}

/** Stores `metadata` on `target`: a class, a prototype or an instance. */
export function addMetadata(target: object, metadata: MethodMetadata): void {
  const value = [...getOwnMetadata(target), metadata];
  Object.defineProperty(target, METADATA, { value, configurable: true });
}

/**
 * Makes the class of `method` recognizable before it is instantiated. A standard decorator has no
 * access to the class, and can add metadata only to instances.
 */
export function markMethodAsDecorated(method: object): void {
  Object.defineProperty(method, DECORATED_METHOD, { value: true });
}

/** Whether `value` is a class with a decorated method, or an instance of one. */
export function isDecorated(value: object): boolean {
  if (getMetadata(value).length > 0) return true;
  const constructor: unknown = isConstructor(value) ? value : value.constructor;
  return (
    isConstructor(constructor) &&
    (getMetadata(constructor).length > 0 || hasDecoratedInstanceMethods(constructor))
  );
}

/** The classes whose methods are served through a subclass or an instance in `decorated`. */
export function findSupersededClasses(decorated: readonly object[]): Set<object> {
  return new Set(
    decorated.flatMap((value) =>
      isConstructor(value)
        ? getPrototypeChain(value).slice(0, -1)
        : getPrototypeChain(value.constructor),
    ),
  );
}

/**
 * The definitions of a decorated class or instance, those of static methods first. A class with
 * decorated instance methods is instantiated.
 *
 * @throws If the constructor has parameters, or throws.
 */
export function createDefinitions(value: object): object[] {
  const receivers = isConstructor(value) ? [value, instantiate(value)] : [value.constructor, value];
  return receivers.flatMap((receiver) =>
    receiver ? getMetadata(receiver).map((metadata) => metadata.define(receiver)) : [],
  );
}

function instantiate(constructor: Constructor): object | undefined {
  if (!hasDecoratedInstanceMethods(constructor)) return undefined;
  if (constructor.length === 0) return new constructor();
  throw new Error(`${constructor.name} takes constructor arguments, so export an instance of it`);
}

/** Own and inherited metadata. A decorated override replaces that of the base method. */
function getMetadata(receiver: object): MethodMetadata[] {
  const entries = getPrototypeChain(receiver).flatMap(getOwnMetadata);
  const lastDeclarations = new Map(entries.map(({ key, declaration }) => [key, declaration]));
  return entries.filter(({ key, declaration }) => lastDeclarations.get(key) === declaration);
}

function getOwnMetadata(target: object): readonly MethodMetadata[] {
  return (getOwnValue(target, METADATA) as MethodMetadata[] | undefined) ?? [];
}

/** Calls no constructor and no getter. */
function hasDecoratedInstanceMethods(constructor: Constructor): boolean {
  return getPrototypeChain(constructor.prototype as object).some(
    (prototype) =>
      getOwnMetadata(prototype).length > 0 ||
      Reflect.ownKeys(prototype).some((key) => {
        const member = getOwnValue(prototype, key);
        return typeof member === 'function' && Object.hasOwn(member, DECORATED_METHOD);
      }),
  );
}

function getOwnValue(target: object, key: PropertyKey): unknown {
  return Object.getOwnPropertyDescriptor(target, key)?.value;
}

/** From the root prototype to `value` itself. */
function getPrototypeChain(value: object | null): object[] {
  return value ? [...getPrototypeChain(Object.getPrototypeOf(value) as object | null), value] : [];
}

function isConstructor(value: unknown): value is Constructor {
  return typeof value === 'function' && typeof value.prototype === 'object';
}
