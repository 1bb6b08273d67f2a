import { getErrorMessage } from '../../errors';
import { toJsonSchema } from '../adapters/convert';
import { describeMiddleware } from '../adapters/middleware';
import { describeSchemas, PARAMETER_LOCATIONS } from '../adapters/request';
import { bundleSchema } from '../json-schema/bundle';
import {
  collectProperties,
  isObjectSchema,
  type ObjectProperties,
} from '../json-schema/properties';
import { getOperationInput, type OperationInput } from '../openapi/operation';
import type { Description, JsonSchema, ParameterLocation, RouteMetadata } from '../types';
import { isSettableHeader } from './header-names';

/** One source's schema for one part of the request. */
export interface SourceSchema {
  readonly source: string;
  readonly location: ParameterLocation;
  /** The schema as a bundle. */
  readonly root: JsonSchema;
  /** Absent for a body that is not an object. */
  readonly properties?: ObjectProperties;
}

/** The schemas of all of a route's sources. */
export interface RouteSources {
  /** Highest priority first: `input`, then the middleware, then OpenAPI. */
  readonly schemas: readonly SourceSchema[];
  readonly operation: OperationInput | undefined;
  readonly warnings: readonly string[];
  readonly error: string | undefined;
}

const NO_FIELDS = { type: 'object', properties: {}, additionalProperties: false };
/** What `input: {}` stands for. */
const NO_ARGUMENTS = { query: NO_FIELDS, body: NO_FIELDS, headers: NO_FIELDS };

const SOURCE_LOCATIONS = [...PARAMETER_LOCATIONS, 'headers'] as const;

function createSourceSchema(
  source: string,
  location: ParameterLocation,
  schema: JsonSchema,
): SourceSchema {
  const root = bundleSchema(schema);
  if (isObjectSchema(root, root)) {
    const properties = collectProperties(root, root);
    const reservedName =
      location === 'headers' && properties.schemas.keys().find((name) => !isSettableHeader(name));
    if (reservedName) throw new Error(`a tool cannot set the header "${reservedName}"`);
    return { source, location, root, properties };
  }
  if (location === 'body') return { source, location, root };
  throw new Error('it does not describe an object');
}

/** Collects the schemas that describe a route's input. An unusable schema becomes a warning. */
export function collectSources(route: RouteMetadata): RouteSources {
  const { middleware, method, template, openapi } = route;
  const input = route.input && Object.keys(route.input).length === 0 ? NO_ARGUMENTS : route.input;
  const parameterNames = route.parameters.map(({ name }) => name);
  const operation = openapi && getOperationInput(openapi, method, template);
  const descriptions: Description[] = [
    ...(input ? [describeSchemas(input, 'input', method, parameterNames)] : []),
    ...describeMiddleware(middleware, method, parameterNames),
    ...(operation ? [operation] : []),
  ];
  const schemas: SourceSchema[] = [];
  const warnings: string[] = [];
  let firstError: string | undefined;
  for (const description of descriptions) {
    const { source } = description;
    warnings.push(...description.warnings);
    firstError ??= description.error;
    for (const location of SOURCE_LOCATIONS) {
      try {
        // The adapters drop headers, since those that a validator checks may carry identity.
        const schema =
          location === 'headers' && source === 'input'
            ? input?.headers && toJsonSchema(input.headers, 'input')
            : description[location];
        if (schema) schemas.push(createSourceSchema(source, location, schema));
      } catch (error) {
        const warning = `the ${location} schema from ${source} cannot be used: ${getErrorMessage(error)}`;
        warnings.push(warning);
        firstError ??= warning;
      }
    }
  }
  return { schemas, operation, warnings, error: firstError };
}
