import { intersectSchemas } from '../../json-schema/intersect';
import { BOOLEAN_CAST } from '../../json-schema/keywords';
import type { JsonSchema } from '../../types';
import {
  createObjectSchema,
  CycleTracker,
  getPermittedSchemas,
  markOptional,
  markRequired,
} from '../adapter';
import type { ConvertedSchema, SchemaAdapter, SchemaDirection } from '../adapter';
import {
  AFTER_CONVERSION_PREFIX,
  appendSentence,
  createDescription,
  describeConstraints,
  describeCustomCheck,
  FALLBACK_PREFIX,
  loosenSchema,
} from '../descriptions';
import { parseStandardSchema } from '../standard-schema';
import {
  addAllowedValues,
  addDefault,
  createEnumSchema,
  createUnionSchema,
  isJsonValue,
} from '../values';
import { applyChecks } from './checks';
import { getConstantDefault, getDefinition, getMetadata, isZodSchema } from './internals';
import type { ZodDefinition, ZodSchema } from './internals';

interface ConversionContext {
  readonly direction: SchemaDirection;
  readonly cycleTracker: CycleTracker;
  /** The number of enclosing `lazy()` schemas. */
  readonly lazyDepth: number;
}

type TypeConverter = (definition: ZodDefinition, context: ConversionContext) => ConvertedSchema;

/** A recursive factory returns a new schema at every level, so cycle detection cannot stop it. */
const MAX_LAZY_DEPTH = 5;
const METADATA_KEYWORDS = ['title', 'examples', 'deprecated', 'x-mcp-header'];
const FORBIDDEN: ConvertedSchema = { schema: { not: {} }, required: false, forbidden: true };

const convertObject: TypeConverter = ({ shape = {}, catchall }, context) => {
  const objectSchema = createObjectSchema(
    Object.entries(shape).map(([name, field]) => [name, convertNode(field, context)]),
  );
  if (!catchall) return markRequired(objectSchema);
  const { schema, forbidden } = convertNode(catchall, context);
  const additionalProperties = !forbidden && (Object.keys(schema).length === 0 || schema);
  return markRequired({ ...objectSchema, additionalProperties });
};

const convertTuple: TypeConverter = ({ items = [], rest }, context) => {
  const elements = items.map((item) => convertNode(item, context));
  return markRequired({
    type: 'array',
    ...(items.length > 0 && { prefixItems: elements.map(({ schema }) => schema) }),
    ...(rest ? { items: convertNode(rest, context).schema } : { maxItems: items.length }),
    minItems: elements.findLastIndex(({ required }) => required) + 1,
  });
};

const convertRecord: TypeConverter = ({ keyType, valueType, mode }, context) => {
  const keySchema = convertNode(keyType, context).schema;
  const additionalProperties = mode === 'loose' || convertNode(valueType, context).schema;
  const schema = { type: 'object', additionalProperties };
  const constrainsKeys = Object.keys(keySchema).length > 1;
  return markRequired(constrainsKeys ? describeConstraints(schema, 'Each key', keySchema) : schema);
};

function convertLiterals(values: readonly unknown[]): ConvertedSchema {
  const jsonValues = values
    .map((value) => (typeof value === 'bigint' ? Number(value) : value))
    .filter(isJsonValue);
  if (jsonValues.length === 0) return FORBIDDEN;
  return { schema: createEnumSchema(jsonValues), required: !values.includes(undefined) };
}

const convertEnum: TypeConverter = ({ entries = {} }) => {
  // A numeric TypeScript enum also has a reverse mapping from each number to its name.
  const numbers = new Set(Object.values(entries).filter((value) => typeof value === 'number'));
  const members = Object.entries(entries).filter(
    ([name]) => name === '' || !numbers.has(Number(name)),
  );
  return convertLiterals(members.map(([, value]) => value));
};

const convertUnion: TypeConverter = ({ options = [] }, context) => {
  const branches = options.map((option) => convertNode(option, context));
  return {
    schema: createUnionSchema(getPermittedSchemas(branches)),
    required: branches.every(({ required }) => required),
  };
};

const convertIntersection: TypeConverter = (definition, context) => {
  const left = convertNode(definition.left, context);
  const right = convertNode(definition.right, context);
  return {
    schema: intersectSchemas(left.schema, right.schema),
    required: left.required || right.required,
  };
};

const convertPipe: TypeConverter = (definition, context) => {
  const output = convertNode(definition.out, context);
  if (context.direction === 'output') return output;
  if (definition.in && getDefinition(definition.in).type === 'transform') {
    return markOptional(loosenSchema(output.schema, AFTER_CONVERSION_PREFIX));
  }
  const input = convertNode(definition.in, context);
  return { ...input, schema: describeConstraints(input.schema, 'Then read as', output.schema) };
};

const convertDefault: TypeConverter = (definition, context) => {
  const { schema } = convertNode(definition.innerType, context);
  // A result is validated without being parsed, so no default is added to it.
  if (context.direction === 'output') return markOptional(schema);
  return markOptional(addDefault(schema, getConstantDefault(definition)));
};

/** Compares by name, because the app's globals may belong to another realm. */
function isNumberParser(transform: unknown): boolean {
  return typeof transform === 'function' && /^(?:Number|parseFloat|parseInt)$/.test(transform.name);
}

const TYPE_CONVERTERS: Record<string, TypeConverter> = {
  string: () => markRequired({ type: 'string' }),
  template_literal: () => markRequired(appendSentence({ type: 'string' }, 'Must fit a template')),
  number: () => markRequired({ type: 'number' }),
  bigint: () => markRequired({ type: 'integer' }),
  boolean: ({ coerce }) =>
    coerce
      ? markOptional({ type: 'boolean', [BOOLEAN_CAST]: true })
      : markRequired({ type: 'boolean' }),
  date: () => markRequired({ type: 'string', format: 'date-time' }),
  file: () => markRequired(createDescription('A file')),
  null: () => convertLiterals([null]),
  undefined: () => FORBIDDEN,
  void: () => FORBIDDEN,
  never: () => FORBIDDEN,
  any: () => markOptional({}),
  unknown: () => markOptional({}),
  transform: ({ transform }, { direction }) =>
    markOptional(direction === 'input' && isNumberParser(transform) ? { type: 'number' } : {}),
  custom: () => markOptional(describeCustomCheck()),
  literal: ({ values = [] }) => convertLiterals(values),
  enum: convertEnum,
  object: convertObject,
  record: convertRecord,
  array: ({ element }, context) =>
    markRequired({ type: 'array', items: convertNode(element, context).schema }),
  tuple: convertTuple,
  union: convertUnion,
  intersection: convertIntersection,
  pipe: convertPipe,
  default: convertDefault,
  prefault: convertDefault,
  optional: ({ innerType }, context) => ({ ...convertNode(innerType, context), required: false }),
  catch: ({ innerType }, context) => {
    const { schema } = convertNode(innerType, context);
    if (context.direction === 'output') return markOptional(schema);
    const loosened = loosenSchema(schema, FALLBACK_PREFIX);
    return markOptional(schema[BOOLEAN_CAST] ? { ...loosened, [BOOLEAN_CAST]: true } : loosened);
  },
  nonoptional: ({ innerType }, context) => {
    const { schema } = convertNode(innerType, context);
    return { schema, required: !('default' in schema) };
  },
  nullable: ({ innerType }, context) => {
    const { schema, required } = convertNode(innerType, context);
    return { schema: addAllowedValues(schema, [null]), required };
  },
  readonly: ({ innerType }, context) => convertNode(innerType, context),
  lazy: ({ getter }, context) =>
    context.lazyDepth < MAX_LAZY_DEPTH
      ? convertNode(getter?.(), { ...context, lazyDepth: context.lazyDepth + 1 })
      : markOptional(createDescription('Nested further in the same way')),
};

function applyMetadata(
  schema: JsonSchema,
  metadata: Record<string, unknown> | undefined,
): JsonSchema {
  if (!metadata) return schema;
  const annotated = { ...schema };
  for (const keyword of METADATA_KEYWORDS) {
    if (isJsonValue(metadata[keyword])) annotated[keyword] = metadata[keyword];
  }
  const { description } = metadata;
  if (
    typeof description !== 'string' ||
    (schema.description as string | undefined)?.includes(description)
  ) {
    return annotated;
  }
  return intersectSchemas({ description }, annotated);
}

function convertNode(node: ZodSchema | undefined, context: ConversionContext): ConvertedSchema {
  if (!node) return markOptional({});
  return context.cycleTracker.convertOnce(node, () => {
    const definition = getDefinition(node);
    const { schema, required, forbidden } =
      TYPE_CONVERTERS[definition.type]?.(definition, context) ??
      markOptional(createDescription(`Checked as a "${definition.type}", which JSON cannot carry`));
    const constrained = applyChecks(schema, definition);
    return { schema: applyMetadata(constrained, getMetadata(node)), required, forbidden };
  });
}

/** The adapter for zod 3, zod 4 and zod/mini. */
export const zodAdapter: SchemaAdapter<ZodSchema> = {
  isSchema: isZodSchema,
  convert(schema, direction) {
    const cycleTracker = new CycleTracker();
    const root = convertNode(schema, { direction, cycleTracker, lazyDepth: 0 });
    return cycleTracker.attachDefinitions(root);
  },
  parse: parseStandardSchema,
};
