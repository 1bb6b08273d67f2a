import { getErrorMessage } from '../../errors';
import { bundleSchema } from '../json-schema/bundle';
import { assembleBundle } from '../json-schema/definitions';
import { collectProperties } from '../json-schema/properties';
import type { Description, JsonSchema, ParameterLocation, RequestSchemas, Schema } from '../types';
import { isLibrarySchema, isShape, toJsonSchema } from './convert';
import { convertChains, describeChains, toChainList } from './express-validator/adapter';

/** The locations of arguments. If two declare the same name, the earlier one keeps it. */
export const PARAMETER_LOCATIONS: readonly ParameterLocation[] = ['params', 'body', 'query'];

/** Request properties that validators cover, but that the adapters do not convert to arguments. */
const IGNORED_LOCATIONS = ['headers', 'cookies', 'signedCookies', 'file', 'files'];
const KNOWN_LOCATIONS = new Set([...PARAMETER_LOCATIONS, ...IGNORED_LOCATIONS]);

function createUnknownLocationWarnings(keys: readonly string[]): string[] {
  const unknownKeys = keys.filter((key) => !KNOWN_LOCATIONS.has(key));
  if (unknownKeys.length === 0) return [];
  return [
    `unknown request location "${unknownKeys.join('", "')}": put fields under params, query or body`,
  ];
}

/** Splits an object schema whose properties are request locations. */
function splitRequestSchema(schema: Schema, source: string): Description {
  const root = bundleSchema(toJsonSchema(schema, 'input'));
  const { schemas } = collectProperties(root, root);
  const locationSchemas: Partial<Record<ParameterLocation, JsonSchema>> = {};
  for (const location of PARAMETER_LOCATIONS) {
    const locationSchema = schemas.get(location);
    if (locationSchema) locationSchemas[location] = assembleBundle(locationSchema, [root]);
  }
  const warnings = createUnknownLocationWarnings([...schemas.keys()]);
  return { source, ...locationSchemas, warnings };
}

/** Converts each location separately, so that an error in one does not discard the others. */
function convertLocations(schemas: RequestSchemas, source: string): Description {
  const warnings = createUnknownLocationWarnings(Object.keys(schemas));
  const errors: string[] = [];
  const locationSchemas: Partial<Record<ParameterLocation, JsonSchema>> = {};
  for (const location of PARAMETER_LOCATIONS) {
    try {
      const schema = schemas[location];
      if (!schema) continue;
      const chains = toChainList(schema);
      locationSchemas[location] = chains
        ? convertChains(chains, warnings, location)
        : toJsonSchema(schema, 'input');
    } catch (error) {
      errors.push(`the ${location} schema in ${source} cannot be read: ${getErrorMessage(error)}`);
    }
  }
  return { source, ...locationSchemas, warnings: [...warnings, ...errors], error: errors[0] };
}

/**
 * Converts the schemas of a request to one JSON Schema for each location. It never throws: a
 * conversion error is reported in the result's `warnings` and `error`.
 *
 * @param schemas - `{ params, query, body }`, one object schema with those keys, or an array of chains.
 * @param source - Where `schemas` came from, for diagnostics.
 * @param pathParameters - The names of the route's path parameters.
 */
export function describeSchemas(
  schemas: RequestSchemas | Schema,
  source: string,
  method: string,
  pathParameters: readonly string[] = [],
): Description {
  try {
    const chains = toChainList(schemas);
    if (chains) return describeChains(chains, source, method, pathParameters);
    if (isLibrarySchema(schemas) || ('properties' in schemas && !isShape(schemas))) {
      return splitRequestSchema(schemas, source);
    }
    if (typeof schemas === 'function') {
      throw new TypeError('expected { params, query, body }, not a function');
    }
    return convertLocations(schemas, source);
  } catch (error) {
    const message = `the ${source} schema cannot be read: ${getErrorMessage(error)}`;
    return { source, warnings: [message], error: message };
  }
}
