import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema } from '../../types';
import {
  createMinLengthSchema,
  createMultipleOfSchema,
  createPatternSchema,
  escapePattern,
  markTrimmed,
} from '../constraints';
import {
  appendErrorMessages,
  createDescription,
  describeCustomCheck,
  describeNamedCheck,
  formatValues,
} from '../descriptions';
import {
  getCheckMessage,
  getChecks,
  isTrimCheck,
  type ZodCheck,
  type ZodDefinition,
} from './internals';

/** `schema` is the result of the preceding checks. */
type CheckConverter = (check: ZodCheck, zodType: string, schema: JsonSchema) => JsonSchema;

const FORMAT_CONVERTERS: Record<string, (check: ZodCheck) => JsonSchema> = {
  email: () => ({ format: 'email' }),
  uuid: () => ({ format: 'uuid' }),
  guid: () => ({ format: 'uuid' }),
  url: () => ({ format: 'uri' }),
  datetime: () => ({ format: 'date-time' }),
  date: () => ({ format: 'date' }),
  ipv4: () => ({ format: 'ipv4' }),
  ipv6: () => ({ format: 'ipv6' }),
  regex: ({ pattern }) => createPatternSchema(pattern as RegExp),
  starts_with: ({ prefix = '' }) => ({ pattern: `^${escapePattern(prefix)}` }),
  ends_with: ({ suffix = '' }) => ({ pattern: `${escapePattern(suffix)}$` }),
  includes: ({ includes = '' }) => ({ pattern: escapePattern(includes) }),
};

function convertMinLength(limit: number | undefined, zodType: string): JsonSchema {
  if (!limit) return {};
  return zodType === 'array' ? { minItems: limit } : createMinLengthSchema(limit);
}

function convertMaxLength(limit: number | undefined, zodType: string): JsonSchema {
  if (!Number.isFinite(limit)) return {};
  return zodType === 'array' ? { maxItems: limit } : { maxLength: limit };
}

/** A numeric bound becomes `keyword`. A date bound becomes a description that starts with `datePrefix`. */
function convertBound(value: unknown, keyword: string, datePrefix: string): JsonSchema {
  if (typeof value === 'object') return createDescription(`${datePrefix} ${formatValues([value])}`);
  const limit = Number(value);
  const isExact = typeof value === 'bigint' ? Number.isSafeInteger(limit) : Number.isFinite(limit);
  return isExact ? { [keyword]: limit } : {};
}

const CHECK_CONVERTERS: Record<string, CheckConverter> = {
  min_length: ({ minimum }, zodType) => convertMinLength(minimum, zodType),
  max_length: ({ maximum }, zodType) => convertMaxLength(maximum, zodType),
  length_equals: ({ length }, zodType) => ({
    ...convertMinLength(length, zodType),
    ...convertMaxLength(length, zodType),
  }),
  greater_than: ({ value, inclusive }) =>
    convertBound(value, inclusive ? 'minimum' : 'exclusiveMinimum', 'Not before'),
  less_than: ({ value, inclusive }) =>
    convertBound(value, inclusive ? 'maximum' : 'exclusiveMaximum', 'Not after'),
  multiple_of: ({ value }, _, schema) => createMultipleOfSchema(value, schema.type === 'integer'),
  number_format: ({ format = '' }) => {
    if (!format.includes('int')) return {};
    return format.startsWith('u') ? { type: 'integer', minimum: 0 } : { type: 'integer' };
  },
  string_format: (check) => {
    const { format = '' } = check;
    return FORMAT_CONVERTERS[format]?.(check) ?? describeNamedCheck(format);
  },
  bigint_format: () => ({}),
  overwrite: () => ({}),
  describe: () => ({}),
  meta: () => ({}),
};

/** Adds the checks of `definition`, and their error messages, to `baseSchema`. */
export function applyChecks(baseSchema: JsonSchema, definition: ZodDefinition): JsonSchema {
  let schema = baseSchema;
  const checks = getChecks(definition);
  let isTrimmed = false;
  for (const check of checks) {
    // The checks of a pipe apply to its output, not to the value as sent.
    const convertCheck = definition.type === 'pipe' ? undefined : CHECK_CONVERTERS[check.check];
    const keywords = convertCheck?.(check, definition.type, schema);
    const constraints = keywords ?? describeCustomCheck(check.fn);
    schema = intersectSchemas(schema, isTrimmed ? markTrimmed(constraints) : constraints);
    isTrimmed ||= isTrimCheck(check);
  }
  return appendErrorMessages(schema, checks.map(getCheckMessage));
}
