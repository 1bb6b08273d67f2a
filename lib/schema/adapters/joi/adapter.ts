import { isToolError } from '../../../errors';
import { intersectSchemas } from '../../json-schema/intersect';
import type { JsonSchema, ValidationResult } from '../../types';
import { createObjectSchema, CycleTracker, formatIssue, getPermittedSchemas } from '../adapter';
import type { ConvertedSchema, SchemaAdapter, SchemaDirection, ValuePath } from '../adapter';
import { markTrimmed } from '../constraints';
import {
  appendErrorMessages,
  appendSentence,
  createDescription,
  describeConstraints,
  FALLBACK_PREFIX,
  loosenSchema,
} from '../descriptions';
import { addDefault, createUnionSchema, isJsonValue } from '../values';
import {
  expandCondition,
  getBranchSchemas,
  getCustomMessages,
  isJoiSchema,
  isJoiValidationError,
  resolveLink,
} from './internals';
import type { JoiPreferences, JoiSchema } from './internals';
import { applyRules, applyValueSets, describeCondition, describeDependencies } from './rules';

interface ConversionContext {
  readonly direction: SchemaDirection;
  readonly cycleTracker: CycleTracker;
  /** Starts with the root. */
  readonly ancestors: readonly JoiSchema[];
  readonly preferences: JoiPreferences;
}

type TypeConverter = (node: JoiSchema, context: ConversionContext) => JsonSchema;

const convertObject: TypeConverter = (node, context) => {
  const { keys, patterns, renames, dependencies } = node.$_terms;
  const fields = (keys ?? []).map(({ key, schema: child }) => {
    const field = convertNode(child, context);
    const sentences = describeDependencies(dependencies ?? [], key);
    const schema = sentences.reduce(appendSentence, field.schema);
    // The target of a `rename()` may be sent under its source name.
    const isRenameTarget = renames?.some(({ to }) => to === key || typeof to !== 'string');
    return [key, { ...field, schema, required: field.required && !isRenameTarget }] as const;
  });
  const schema = createObjectSchema(fields);
  // If this is undefined, the options of the app's `validate()` call decide, and they are not visible.
  const allowUnknown = node._flags.unknown ?? (context.preferences.allowUnknown || undefined);
  if (allowUnknown || !keys || patterns) schema.additionalProperties = true;
  else if (allowUnknown === false && !renames) schema.additionalProperties = false;
  if (!patterns) return schema;
  const patternSchemas = patterns.map(({ rule }) => convertNode(rule, context).schema);
  return describeConstraints(schema, 'Each other field', createUnionSchema(patternSchemas));
};

const convertArray: TypeConverter = ({ $_terms: { items, ordered } }, context) => {
  const itemSchemas = getPermittedSchemas((items ?? []).map((item) => convertNode(item, context)));
  const schema: JsonSchema = { type: 'array' };
  if (itemSchemas.length > 0) schema.items = createUnionSchema(itemSchemas);
  if (items?.some(({ _flags }) => _flags.presence === 'required')) schema.minItems = 1;
  if (ordered?.length)
    schema.prefixItems = ordered.map((item) => convertNode(item, context).schema);
  return schema;
};

const convertAlternatives: TypeConverter = ({ $_terms: { matches } }, context) => {
  const branches = (matches ?? []).flatMap(getBranchSchemas);
  const schemas = getPermittedSchemas(branches.map((branch) => convertNode(branch, context)));
  return schemas.length > 0 ? createUnionSchema(schemas) : {};
};

const convertLink: TypeConverter = (node, context) => {
  const target = resolveLink(node, context.ancestors);
  if (!target) return createDescription('Shaped like another part of the input');
  return convertNode(target, context).schema;
};

const convertString: TypeConverter = ({ _rules }) => {
  const allowsEmpty = _rules.some(({ name, args }) => name === 'min' && args?.limit === 0);
  return allowsEmpty ? { type: 'string' } : { type: 'string', minLength: 1 };
};

const convertDate: TypeConverter = ({ _flags: { format } }, { direction }) => {
  if (format === undefined || format === 'iso' || direction === 'output') {
    return { type: 'string', format: 'date-time' };
  }
  if (format === 'unix' || format === 'javascript') {
    const unit = format === 'unix' ? 'Seconds' : 'Milliseconds';
    return { type: 'number', ...createDescription(`${unit} since 1970`) };
  }
  return { type: 'string', ...createDescription(`A date in the format ${JSON.stringify(format)}`) };
};

const TYPE_CONVERTERS: Record<string, TypeConverter> = {
  any: () => ({}),
  string: convertString,
  number: () => ({ type: 'number' }),
  boolean: () => ({ type: 'boolean' }),
  binary: () => ({ type: 'string' }),
  date: convertDate,
  object: convertObject,
  array: convertArray,
  link: convertLink,
  alternatives: convertAlternatives,
};

/**
 * Converts `node`, ignoring its `when()` conditions.
 *
 * @param linkTarget - What a descendant's link resolves to: for a variant, the conditional schema.
 */
function convertUnconditional(
  node: JoiSchema,
  parentContext: ConversionContext,
  linkTarget = node,
): ConvertedSchema {
  const { _flags: flags, _preferences: ownPreferences } = node;
  const { direction, cycleTracker, ancestors, preferences: inherited } = parentContext;
  const preferences = ownPreferences ? { ...inherited, ...ownPreferences } : inherited;
  const context = { direction, cycleTracker, preferences, ancestors: [...ancestors, linkTarget] };

  const presence = flags.presence ?? (flags._endedSwitch ? undefined : preferences.presence);
  const isStripped = direction === 'output' && flags.result === 'strip';
  const required = presence === 'required' && flags.failover === undefined && !isStripped;

  let schema =
    TYPE_CONVERTERS[node.type]?.(node, context) ?? createDescription(`A valid "${node.type}"`);
  schema = applyValueSets(applyRules(schema, node), node, required);
  const isTrimmed = node._rules.some(({ name, args }) => name === 'trim' && args?.enabled);
  if (isTrimmed) schema = markTrimmed(schema);
  if (flags.failover !== undefined) schema = loosenSchema(schema, FALLBACK_PREFIX);
  if (flags.description) schema = intersectSchemas({ description: flags.description }, schema);
  const examples = node.$_terms.examples?.filter(isJsonValue);
  if (examples?.length) schema = { ...schema, examples };
  schema = addDefault(appendErrorMessages(schema, getCustomMessages(node)), flags.default);
  return { schema, required, forbidden: presence === 'forbidden' };
}

function convertConditional(node: JoiSchema, context: ConversionContext): ConvertedSchema {
  const conditions = node.$_terms.whens;
  if (!conditions?.length) return convertUnconditional(node, context);
  const variants = expandCondition(node)?.map((variant) =>
    convertUnconditional(variant, context, node),
  );
  const variantSchemas = getPermittedSchemas(variants ?? []);
  // A condition can also remove a rule, so without known variants no rule is enforced.
  const schema =
    variantSchemas.length > 0
      ? createUnionSchema(variantSchemas)
      : loosenSchema(convertUnconditional(node, context).schema, 'Usually');
  return {
    schema: conditions.map(describeCondition).reduce(appendSentence, schema),
    required: variants?.every(({ required }) => required) ?? false,
  };
}

function convertNode(node: JoiSchema, context: ConversionContext): ConvertedSchema {
  // Only possible link targets are memoized: a node's result depends on inherited preferences.
  const isLinkTarget = node._flags.id !== undefined || node === (context.ancestors[0] ?? node);
  if (!isLinkTarget) return convertConditional(node, context);
  return context.cycleTracker.convertOnce(node, () => convertConditional(node, context));
}

/** A `custom()` rule rejects a value by throwing an `Error`. A `TypeError` or the like is a bug. */
function isProgrammingError(error: Error | undefined): boolean {
  return /.Error$/.test(error?.name ?? '') && !isToolError(error);
}

async function parseJoiSchema(
  schema: JoiSchema,
  value: unknown,
  basePath: ValuePath,
): Promise<ValidationResult<unknown>> {
  try {
    const options = { abortEarly: false, errors: { label: false } };
    return { ok: true, value: await schema.validateAsync(value, options) };
  } catch (error) {
    if (!isJoiValidationError(error)) throw error;
    const cause = error.details.map(({ context }) => context?.error).find(isProgrammingError);
    if (cause) throw cause;
    const problems = error.details.map(({ path, message }) =>
      formatIssue([...basePath, ...path], message),
    );
    return { ok: false, problems };
  }
}

/** The adapter for Joi 17 and 18. */
export const joiAdapter: SchemaAdapter<JoiSchema> = {
  isSchema: isJoiSchema,
  convert(schema, direction) {
    const cycleTracker = new CycleTracker();
    const root = convertNode(schema, { direction, cycleTracker, ancestors: [], preferences: {} });
    return cycleTracker.attachDefinitions(root);
  },
  parse: parseJoiSchema,
};
