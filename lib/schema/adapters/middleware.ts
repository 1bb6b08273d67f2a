import { getErrorMessage } from '../../errors';
import { isReadMethod } from '../../http-methods';
import { isRecord } from '../../json';
import { bundleSchema } from '../json-schema/bundle';
import { intersectSchemas } from '../json-schema/intersect';
import { getProperties, getRequiredNames } from '../json-schema/keywords';
import type { Description, JsonSchema, ParameterLocation, RequestSchemas, Schema } from '../types';
import { toChainList } from './express-validator/adapter';
import { isChainOrGroup } from './express-validator/internals';
import { describeSchemas, PARAMETER_LOCATIONS } from './request';
import { getAttachedSchemas } from './with-schema';

/** celebrate has no public accessor. Versions 15 and 16 store the argument of `celebrate()` in `_schema`. */
function getCelebrateSchemas(middleware: object, method: string): RequestSchemas | undefined {
  const schemas = (middleware as { _schema?: unknown })._schema;
  if (!isRecord(schemas)) return undefined;
  const { params, query, body } = schemas as RequestSchemas;
  // celebrate does not validate the body for these methods.
  return isReadMethod(method) ? { params, query } : { params, query, body };
}

/** Intersects the schemas of consecutive validators. A default in `first` satisfies `required` in `second`. */
function intersectConsecutiveSchemas(first: JsonSchema, second: JsonSchema): JsonSchema {
  // Bundling makes definition names unique, so that the two `$defs` can be merged.
  const earlier = first.$defs ? bundleSchema(first) : first;
  const later = second.$defs ? bundleSchema(second) : second;
  const fields = getProperties(earlier) as Record<string, JsonSchema | undefined>;
  const required = getRequiredNames(later).filter((name) => fields[name]?.default === undefined);
  return intersectSchemas(earlier, later.required ? { ...later, required } : later);
}

function mergeDescriptions(first: Description, second: Description): Description {
  const locationSchemas: Partial<Record<ParameterLocation, JsonSchema>> = {};
  const warnings = new Set([...first.warnings, ...second.warnings]);
  for (const location of PARAMETER_LOCATIONS) {
    const earlier = first[location];
    const later = second[location];
    if (!earlier || !later) continue;
    try {
      locationSchemas[location] = intersectConsecutiveSchemas(earlier, later);
    } catch (error) {
      warnings.add(
        `two ${location} schemas from ${first.source} cannot be combined: ${getErrorMessage(error)}`,
      );
    }
  }
  const error = first.error ?? second.error;
  return { ...first, ...second, ...locationSchemas, warnings: [...warnings], error };
}

/**
 * Describes what a route's `middleware` validates: one entry for each source, highest priority first.
 *
 * @param pathParameters - The names of the route's path parameters, which `check()` also validates.
 */
export function describeMiddleware(
  middleware: readonly unknown[],
  method: string,
  pathParameters: readonly string[] = [],
): Description[] {
  const attachedSchemas: Schema[] = [];
  const attachedChains: unknown[] = [];
  const mountedChains: unknown[] = [];
  const celebrateSchemas: Schema[] = [];
  for (const handler of middleware) {
    if (typeof handler !== 'function') continue;
    const attached = getAttachedSchemas(handler);
    const chains = toChainList(attached);
    if (chains) attachedChains.push(...chains);
    else if (attached) attachedSchemas.push(attached);
    if (isChainOrGroup(handler)) mountedChains.push(handler);
    const schemas = getCelebrateSchemas(handler, method);
    if (schemas) celebrateSchemas.push(schemas);
  }
  // A source's chains are converted together, because several can apply to one field.
  if (attachedChains.length > 0) attachedSchemas.push(attachedChains);
  const schemasBySource: Record<string, Schema[]> = {
    withSchema: attachedSchemas,
    'express-validator': mountedChains.length > 0 ? [mountedChains] : [],
    celebrate: celebrateSchemas,
  };
  return Object.entries(schemasBySource)
    .filter(([, schemaList]) => schemaList.length > 0)
    .map(([source, schemaList]) =>
      schemaList
        .map((schemas) => describeSchemas(schemas, source, method, pathParameters))
        .reduce(mergeDescriptions),
    );
}
