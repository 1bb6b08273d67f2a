import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema, ValidationResult } from '../../types';
import { createObjectSchema, CycleTracker, formatIssue, markOptional } from '../adapter';
import type { ConvertedSchema, SchemaAdapter, SchemaDirection, ValuePath } from '../adapter';
import {
  AFTER_CONVERSION_PREFIX,
  appendErrorMessages,
  appendSentence,
  createDescription,
  formatValues,
} from '../descriptions';
import { loosenKeepingType } from '../loosen';
import { addAllowedValues, addDefault } from '../values';
import { countAddedTransforms, getTests, isLazy, isYupSchema } from './internals';
import type { YupLazy, YupNode, YupSchema } from './internals';
import { applyTests } from './rules';

interface ConversionContext {
  readonly direction: SchemaDirection;
  readonly cycleTracker: CycleTracker;
}

type TypeConverter = (node: YupNode, context: ConversionContext) => JsonSchema;

const convertObject: TypeConverter = (node, context) => {
  const fields = Object.entries(node.fields ?? {}).flatMap(([name, field]) => {
    // A field that is a reference is a copy of another, whatever was sent.
    if (isYupSchema(field)) return [[name, convertSchema(field, context)] as const];
    return context.direction === 'output' ? [[name, markOptional({})] as const] : [];
  });
  const schema = createObjectSchema(fields);
  if (fields.length === 0) return { ...schema, additionalProperties: true };
  // `noUnknown()` strips unknown keys before it tests for them, so only `exact()` rejects one.
  const isExact = getTests(node).some(({ name }) => name === 'exact');
  return isExact ? { ...schema, additionalProperties: false } : schema;
};

const convertTuple: TypeConverter = ({ spec }, context) => {
  const prefixItems = (spec.types as YupSchema[]).map(
    (item) => convertSchema(item, context).schema,
  );
  return { type: 'array', prefixItems, minItems: prefixItems.length, maxItems: prefixItems.length };
};

const TYPE_CONVERTERS: Record<string, TypeConverter> = {
  string: () => ({ type: 'string' }),
  number: () => ({ type: 'number' }),
  boolean: () => ({ type: 'boolean' }),
  date: () => ({ type: 'string', format: 'date-time' }),
  object: convertObject,
  tuple: convertTuple,
  array: ({ innerType }, context) => ({
    type: 'array',
    ...(innerType && { items: convertSchema(innerType, context).schema }),
  }),
};

function isRequired({ spec, type, fields = {} }: YupNode, schema: JsonSchema): boolean {
  if (spec.optional || spec.default !== undefined) return false;
  // Without `default(undefined)`, an absent object is replaced by the defaults of its fields.
  const hasImplicitDefault =
    type === 'object' && !('default' in spec) && Object.keys(fields).length > 0;
  return !hasImplicitDefault || schema.required !== undefined;
}

function annotate(schema: JsonSchema, node: YupNode): JsonSchema {
  const { label, meta, default: defaultValue } = node.spec;
  const description = typeof meta?.description === 'string' ? meta.description : label;
  const described = description ? intersectSchemas({ description }, schema) : schema;
  // yup's own messages are templates, such as "${path} is a required field".
  const messages = getTests(node)
    .map(({ message }) => message)
    .filter((message) => typeof message === 'string' && !message.includes('${'));
  return addDefault(appendErrorMessages(described, messages), defaultValue);
}

function convertNode(node: YupNode, context: ConversionContext): ConvertedSchema {
  const { spec, conditions } = node;
  let schema = applyTests(TYPE_CONVERTERS[node.type]?.(node, context) ?? {}, node);
  const required = isRequired(node, schema) && conditions.length === 0 && !spec.strip;
  if (conditions.length > 0) {
    // A condition is a function of the value, and may add or remove any rule.
    const keys = new Set(conditions.flatMap(({ refs }) => refs.map(({ key }) => key)));
    const sentence = `The rules depend on ${formatValues([...keys])}`;
    schema = appendSentence(loosenKeepingType(schema, 'Usually'), sentence);
  } else if (countAddedTransforms(node) > 0 && context.direction === 'input') {
    schema = loosenKeepingType(schema, AFTER_CONVERSION_PREFIX);
  } else if (spec.nullable) {
    schema = addAllowedValues(schema, [null]);
  }
  return { schema: annotate(schema, node), required };
}

function convertLazy({ builder, spec }: YupLazy, context: ConversionContext): ConvertedSchema {
  if (builder.length > 0) return markOptional(createDescription('The rules depend on the value'));
  // A builder often returns a new copy of its ancestor, so the builder identifies the cycle.
  const converted = context.cycleTracker.convertOnce(builder, () =>
    convertSchema(builder(), context),
  );
  return spec.optional ? markOptional(converted.schema) : converted;
}

function convertSchema(schema: YupSchema, context: ConversionContext): ConvertedSchema {
  return isLazy(schema) ? convertLazy(schema, context) : convertNode(schema, context);
}

async function parseYupSchema(
  schema: YupSchema,
  value: unknown,
  path: ValuePath,
): Promise<ValidationResult<unknown>> {
  try {
    return { ok: true, value: await schema.validate(value, { abortEarly: false }) };
  } catch (error) {
    const { name, errors } = error as { name?: string; errors?: string[] };
    if (name !== 'ValidationError' || !Array.isArray(errors)) throw error;
    return { ok: false, problems: errors.map((message) => formatIssue(path, message)) };
  }
}

/** The adapter for yup 1. */
export const yupAdapter: SchemaAdapter<YupSchema> = {
  isSchema: isYupSchema,
  convert(schema, direction) {
    const cycleTracker = new CycleTracker();
    return cycleTracker.attachDefinitions(convertSchema(schema, { direction, cycleTracker }));
  },
  parse: parseYupSchema,
};
