// Nest has no public API for what its decorators declare, so this file reads their metadata keys.
import type { Type } from '@nestjs/common';
import type { ParameterLocation, Schema } from '../schema';

/** A method of a controller, which may be inherited. */
export interface ControllerMethod {
  readonly controller: Type;
  readonly name: string;
  readonly method: object;
}

/** A parameter that has `@Param()`, `@Query()`, `@Body()` or an upload decorator. */
export interface MethodParameter {
  readonly location: ParameterLocation | 'file';
  /** The decorator's first argument. Without one, the parameter is the whole location. */
  readonly name: string | undefined;
  /** Classes or instances. */
  readonly pipes: readonly unknown[];
  readonly schema: Schema | undefined;
  /** The constructor that TypeScript recorded for the parameter's type. */
  readonly declaredType: unknown;
}

interface RouteArgument {
  readonly index: number;
  readonly data?: unknown;
  pipes?: readonly unknown[];
  readonly schema?: Schema;
}

const SOURCE_METHOD_KEY = 'express-mcp-endpoint:method';
const INTERCEPTORS_KEY = '__interceptors__';
const ROUTE_ARGUMENTS_KEY = '__routeArguments__';

/** By the values of Nest's enum `RouteParamtypes`. */
const LOCATIONS: Record<string, MethodParameter['location']> = {
  3: 'body',
  4: 'query',
  5: 'params',
  8: 'file',
  9: 'file',
};
const NEXT_PARAMETER_TYPE = '2';

function getList<Item>(key: string, ...targets: object[]): Item[] {
  return targets.flatMap((target) => (Reflect.getMetadata(key, target) ?? []) as Item[]);
}

/** Each decorated parameter, after its type in `RouteParamtypes`. */
function getRouteArguments({ controller, name }: ControllerMethod): [string, RouteArgument][] {
  const routeArguments = (Reflect.getMetadata(ROUTE_ARGUMENTS_KEY, controller, name) ??
    {}) as Record<string, RouteArgument>;
  return Object.entries(routeArguments).map(([key, value]) => [key.split(':', 1)[0]!, value]);
}

/** The parameters of `target` that come from the path, the query or the body, in order. */
export function listParameters(target: ControllerMethod): MethodParameter[] {
  const prototype = target.controller.prototype as object;
  const types = Reflect.getMetadata('design:paramtypes', prototype, target.name) as
    unknown[] | undefined;
  return getRouteArguments(target)
    .sort(([, left], [, right]) => left.index - right.index)
    .flatMap(([type, { index, data, pipes = [], schema }]) => {
      const location = LOCATIONS[type];
      const name = typeof data === 'string' && data ? data : undefined;
      return location ? [{ location, name, pipes, schema, declaredType: types?.[index] }] : [];
    });
}

/** Whether `target` has a `@Next()` parameter, and so may be a middleware for later routes. */
export function hasNextParameter(target: ControllerMethod): boolean {
  return getRouteArguments(target).some(([type]) => type === NEXT_PARAMETER_TYPE);
}

/** The arguments of `@UsePipes()` on the controller, then on the method. */
export function listPipes({ controller, method }: ControllerMethod): unknown[] {
  return getList('__pipes__', controller, method);
}

/** The arguments of `@UseInterceptors()` on the controller, then on the method. */
export function listInterceptors({ controller, method }: ControllerMethod): unknown[] {
  return getList(INTERCEPTORS_KEY, controller, method);
}

/** Makes `interceptor` the innermost one of `method`. */
export function appendInterceptor(method: object, interceptor: object): void {
  const others = getList(INTERCEPTORS_KEY, method).filter((other) => other !== interceptor);
  Reflect.defineMetadata(INTERCEPTORS_KEY, [...others, interceptor], method);
}

/** Makes `pipe` the last one of each parameter of `target`. */
export function appendPipe(target: ControllerMethod, pipe: object): void {
  for (const [, routeArgument] of getRouteArguments(target)) {
    routeArgument.pipes = [...(routeArgument.pipes ?? []).filter((other) => other !== pipe), pipe];
  }
}

/** The tokens that the constructor of `injectable` names with `@Inject()`. */
export function listInjectedTokens(injectable: object): unknown[] {
  return getList<{ param: unknown }>('self:paramtypes', injectable).map(({ param }) => param);
}

/** The version of the method, or else of its controller. */
export function getDeclaredVersion({ controller, method }: ControllerMethod): unknown {
  const key = '__version__';
  return Reflect.getMetadata(key, method) ?? Reflect.getMetadata(key, controller);
}

/** Whether the controller serves only some hosts. */
export function hasHostFilter({ controller }: ControllerMethod): boolean {
  return Boolean(Reflect.getMetadata('host', controller));
}

/** The `description` of the `@ApiParam()` or `@ApiQuery()` for `parameter`. */
export function getApiDescription(
  { method }: ControllerMethod,
  { location, name }: MethodParameter,
): string | undefined {
  type ApiParameter = { name?: string; in?: string; description?: string };
  const apiLocation = location === 'params' ? 'path' : location;
  return getList<ApiParameter>('swagger/apiParameters', method).find(
    (parameter) => parameter.name === name && parameter.in === apiLocation,
  )?.description;
}

/** Lets {@link getSourceMethod} find `method` from a handler, to which Nest copies its metadata. */
export function tagMethod(method: object): void {
  Reflect.defineMetadata(SOURCE_METHOD_KEY, method, method);
}

/** The tagged controller method for which Nest created the Express function `handler`. */
export function getSourceMethod(handler: object): unknown {
  return Reflect.getMetadata(SOURCE_METHOD_KEY, handler);
}

/** The methods of `controller`, inherited ones included. */
export function listMethods(controller: Type): ControllerMethod[] {
  const methods = new Map<string, unknown>();
  let prototype = controller.prototype as object;
  // The last prototype is that of `Object`.
  for (; Object.getPrototypeOf(prototype); prototype = Object.getPrototypeOf(prototype) as object) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      methods.getOrInsert(name, value);
    }
  }
  return [...methods].flatMap(([name, method]) =>
    typeof method === 'function' && name !== 'constructor' ? [{ controller, name, method }] : [],
  );
}
