import { SetupError } from '../../errors';
import type { RequestSchemas, Schema } from '../types';

// An enumerable string key, because express-async-errors and OpenTelemetry copy no other kind of
// property to the wrappers that replace a middleware.
const SCHEMAS_KEY = 'mcpSchemas';

type Handler = (...args: never[]) => unknown;

/** The schemas that {@link withSchema} attached to `middleware`, if any. */
export function getAttachedSchemas(middleware: object): Schema | undefined {
  return (middleware as { [SCHEMAS_KEY]?: Schema })[SCHEMAS_KEY];
}

function cloneHandler(handler: Handler): Handler {
  const clone = Object.assign(handler.bind(undefined), handler);
  return Object.defineProperty(clone, 'name', { value: handler.name });
}

/**
 * Attaches to a middleware the schemas that it validates, so that the routes using it get an input
 * schema. Mount the return value: a middleware that already has schemas is cloned, so that its
 * existing routes keep theirs.
 *
 * @param middleware - A middleware, or an array of them.
 * @param schemas - `{ params, query, body }`, one object schema with those keys, or an array of
 * express-validator chains.
 *
 * @example
 * const validate = (schemas) => withSchema((req, res, next) => check(schemas, req, next), schemas);
 */
export function withSchema<Middleware extends Handler | readonly unknown[]>(
  middleware: Middleware,
  schemas: RequestSchemas | Schema | undefined,
): Middleware {
  const handlers: unknown[] = [middleware].flat(Infinity as 1);
  const lastHandler = handlers.at(-1);
  if (typeof lastHandler !== 'function') {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'withSchema(middleware, schemas): middleware must be a function or an array of functions.',
    );
  }
  if (schemas !== undefined && Object(schemas) !== schemas) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'withSchema(middleware, schemas): schemas must be { params, query, body }, one object ' +
        'schema with those keys, or an array of express-validator chains.',
    );
  }
  const isArray = Array.isArray(middleware);
  const needsClone = isArray || SCHEMAS_KEY in lastHandler || !Object.isExtensible(lastHandler);
  const target = needsClone ? cloneHandler(lastHandler as Handler) : lastHandler;
  Object.assign(target, { [SCHEMAS_KEY]: schemas });
  return (isArray ? handlers.with(-1, target) : target) as unknown as Middleware;
}
