import { isReadMethod } from '../../http-methods';
import { flattenAllOf } from '../json-schema/structure';
import { allowsUndeclaredProperties } from '../object-schema';
import type { Field, RouteMetadata } from '../types';
import type { RouteSources, SourceSchema } from './sources';

/** Whether `source` is a part of `input` that admits only its own fields. */
export const isStrictInput = ({ source, properties, root }: SourceSchema): boolean =>
  source === 'input' &&
  properties !== undefined &&
  (properties.closed ||
    flattenAllOf(root, root).some((part) => part.unevaluatedProperties === false));

/** `{ type: 'object' }` describes free-form data, where `properties: {}` describes no fields. */
const isFreeForm = ({ root, properties }: SourceSchema): boolean =>
  root.properties === undefined && properties?.schemas.size === 0 && !properties.closed;

/** Whether the schemas of one location admit other fields; `undefined` if none of them says. */
function allowsOtherFields(schemas: readonly SourceSchema[]): boolean | undefined {
  for (const { root, properties } of schemas) {
    if (properties?.closed) return false;
    if (allowsUndeclaredProperties(root)) return true;
  }
  return schemas.length > 0 && schemas.every(isFreeForm) ? true : undefined;
}

/** Whether a tool refuses the arguments that it does not list. See docs/reference/arguments.md. */
export function rejectsUnknownArguments(
  { method, pick, unknownArguments }: RouteMetadata,
  { schemas, operation, warnings }: RouteSources,
  fields: readonly Field[],
): boolean {
  // An unknown argument never becomes a path parameter or a header.
  const hasStrictInput = schemas.some(
    (source) => isStrictInput(source) && ['query', 'body'].includes(source.location),
  );
  if (method === 'DELETE' || pick || hasStrictInput) return true;
  if (unknownArguments) return unknownArguments === 'reject';
  // A partial schema may lack a field that the route requires.
  if (warnings.length > 0) return false;

  const destination = isReadMethod(method) ? 'query' : 'body';
  const isOpen = allowsOtherFields(schemas.filter(({ location }) => location === destination));
  if (isOpen !== undefined) return !isOpen;
  return (
    operation !== undefined ||
    fields.some(({ location, file }) => location === 'query' || (location === 'body' && !file))
  );
}
