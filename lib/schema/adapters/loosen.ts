import { PREFERRED_TYPE } from '../json-schema/keywords';
import type { JsonSchema } from '../types';
import { loosenSchema } from './descriptions';

const SCALAR_TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean']);

/**
 * Like {@link loosenSchema}, but a scalar type is still listed, though not enforced. An array is
 * not, since a conversion often builds it from a delimited string.
 */
export function loosenKeepingType(schema: JsonSchema, prefix: string): JsonSchema {
  const { type, ...constraints } = schema;
  if (!SCALAR_TYPES.has(type)) return loosenSchema(schema, prefix);
  const isBareType = Object.keys(constraints).every((keyword) => keyword === 'description');
  return { ...(isBareType ? constraints : loosenSchema(schema, prefix)), [PREFERRED_TYPE]: type };
}
