// Libraries that implement Standard Schema and Standard JSON Schema, such as ArkType and Valibot.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { lazy } from '../../lazy';
import { getDefinitions } from '../json-schema/definitions';
import { intersectSchemas } from '../json-schema/intersect';
import { getSubschemas, TRIMMED } from '../json-schema/keywords';
import type { JsonSchema, ValidationResult } from '../types';
import { formatIssue, markOptional } from './adapter';
import type { ParseResult, SchemaAdapter, SchemaDirection, ValuePath } from './adapter';
import { createMinLengthSchema, createPatternSchema } from './constraints';
import {
  appendErrorMessages,
  createDescription,
  describeCustomCheck,
  splitIdentifier,
} from './descriptions';
import { convertJsonSchema } from './json-schema';
import { isConstantDefault } from './values';

/** A schema that implements either specification, or both. */
export interface StandardSchema {
  readonly '~standard': Pick<StandardSchemaV1.Props, 'vendor'> &
    Partial<StandardSchemaV1.Props & StandardJSONSchemaV1.Props>;
}

interface ValibotActionContext {
  readonly valibotAction: { kind: string; type: string; requirement?: unknown; message?: unknown };
  readonly jsonSchema: JsonSchema;
  readonly errors?: readonly string[];
}

const WELL_KNOWN_FORMATS = new Set<unknown>(['email', 'uuid', 'date', 'date-time', 'ipv4', 'ipv6']);

/** These reject the zone that the formats `date-time` and `time` require. */
const VALIBOT_ZONELESS_ACTIONS = new Set(['iso_date_time', 'iso_date_time_second', 'iso_time']);

/** Restores what Valibot's converter drops: a pattern's flags, and rules that have no keyword. */
function convertValibotAction(context: ValibotActionContext): JsonSchema {
  const { valibotAction: action, jsonSchema, errors } = context;
  if (action.type === 'regex') {
    const regExp = action.requirement as RegExp;
    const { pattern, ...rest } = jsonSchema;
    const base = pattern === regExp.source ? rest : jsonSchema;
    return intersectSchemas(base, createPatternSchema(regExp));
  }
  if (VALIBOT_ZONELESS_ACTIONS.has(action.type)) {
    const { format: _, ...rest } = jsonSchema;
    return intersectSchemas(rest, createPatternSchema(action.requirement as RegExp));
  }
  if (action.type === 'trim') return { ...jsonSchema, [TRIMMED]: true };
  if (!errors || action.kind !== 'validation') return jsonSchema;
  return intersectSchemas(
    jsonSchema,
    action.type === 'check'
      ? describeCustomCheck(action.requirement)
      : createDescription(`Must pass the "${splitIdentifier(action.type)}" rule`),
  );
}

/** Without these options, both converters throw on a rule that JSON Schema cannot express. */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown>> = {
  arktype: {
    fallback: {
      date: () => ({ type: 'string', format: 'date-time' }),
      default: ({ base }: { base: unknown }) => base,
    },
  },
  valibot: {
    errorMode: 'ignore',
    overrideAction: (context: ValibotActionContext) =>
      appendErrorMessages(convertValibotAction(context), [context.valibotAction.message]),
  },
};

function isStandardSchema(value: unknown): value is StandardSchema {
  return Object(value) === value && '~standard' in (value as object);
}

function collectNodes(root: JsonSchema): JsonSchema[] {
  const nodes = new Set([root, ...Object.values(getDefinitions(root))]);
  for (const node of nodes) for (const child of getSubschemas(node)) nodes.add(child);
  return [...nodes];
}

function convertStandardSchema(schema: StandardSchema, direction: SchemaDirection): JsonSchema {
  const { vendor, jsonSchema } = schema['~standard'];
  if (!jsonSchema) {
    const fix =
      vendor === 'valibot'
        ? 'wrap it in toStandardJsonSchema() from @valibot/to-json-schema'
        : 'use a version that does, or pass plain JSON Schema';
    throw new TypeError(`this ${vendor} schema does not implement Standard JSON Schema: ${fix}`);
  }
  const runConverter = (): JsonSchema =>
    jsonSchema[direction]({ target: 'draft-2020-12', libraryOptions: LIBRARY_OPTIONS[vendor] });
  const root = runConverter();
  const nodes = collectNodes(root);
  // A converter calls a default's factory, so a second conversion reveals a default that varies.
  const getReconvertedNodes = lazy(() => collectNodes(runConverter()));
  return convertJsonSchema(root, (node) => {
    const copy = { ...node };
    const recomputeDefault = (): unknown => getReconvertedNodes()[nodes.indexOf(node)]?.default;
    if ('default' in node && !isConstantDefault(node.default, recomputeDefault))
      delete copy.default;
    // ArkType repeats each format as a pattern of up to 1,000 characters.
    if (vendor === 'arktype' && WELL_KNOWN_FORMATS.has(node.format)) delete copy.pattern;
    const { minLength } = node;
    return direction === 'input' && typeof minLength === 'number'
      ? Object.assign(copy, createMinLengthSchema(minLength))
      : copy;
  });
}

function toValidationResult(
  result: StandardSchemaV1.Result<unknown>,
  basePath: ValuePath,
): ValidationResult<unknown> {
  if (!result.issues) return { ok: true, value: result.value };
  const problems = Array.from(result.issues, ({ path = [], message }) => {
    const keys = Array.from(path, (segment) =>
      typeof segment === 'object' ? segment.key : segment,
    );
    return formatIssue([...basePath, ...keys], message);
  });
  return { ok: false, problems };
}

/** Calls the Standard Schema `validate()` of `schema`. Without one, `value` is returned as valid. */
export function parseStandardSchema(schema: unknown, value: unknown, path: ValuePath): ParseResult {
  const result = isStandardSchema(schema) ? schema['~standard'].validate?.(value) : undefined;
  if (!result) return { ok: true, value };
  return 'then' in result
    ? result.then((settled) => toValidationResult(settled, path))
    : toValidationResult(result, path);
}

/** The adapter for any library that brings its own JSON Schema converter. */
export const standardSchemaAdapter: SchemaAdapter<StandardSchema> = {
  isSchema: isStandardSchema,
  convert: (schema, direction) => markOptional(convertStandardSchema(schema, direction)),
  parse: parseStandardSchema,
};
