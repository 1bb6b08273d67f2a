import { intersectSchemas } from '../../json-schema/intersect';
import { BOOLEAN_CAST, PREFERRED_TYPE } from '../../json-schema/keywords';
import { getDeclaredTypes } from '../../json-schema/structure';
import type { JsonSchema } from '../../types';
import { createObjectSchema, CycleTracker } from '../adapter';
import type { ConvertedSchema, SchemaAdapter, SchemaDirection } from '../adapter';
import { AFTER_CONVERSION_PREFIX, appendErrorMessages } from '../descriptions';
import { loosenKeepingType } from '../loosen';
import {
  addAllowedValues,
  addDefault,
  createEnumSchema,
  createUnionSchema,
  isConstantDefault,
  isJsonValue,
} from '../values';
import { isDtoClass, listProperties } from './internals';
import type { DtoClass, DtoProperty, ValidationRule, ValidatorOptions } from './internals';
import { parseDto } from './parse';
import { applyRules, rejectsAbsence } from './rules';

interface ConversionContext {
  readonly direction: SchemaDirection;
  readonly options: ValidatorOptions;
  readonly cycleTracker: CycleTracker;
}

const SCHEMAS_BY_CONSTRUCTOR = new Map<unknown, JsonSchema>([
  ['String', { type: 'string' }],
  ['Number', { type: 'number' }],
  ['Boolean', { type: 'boolean' }],
  ['Date', { type: 'string', format: 'date-time' }],
  ['Array', { type: 'array' }],
]);

/** The schema for a built-in `constructor`, such as `Number`. Its name is the same in every realm. */
export function convertBuiltInType(constructor: unknown): JsonSchema | undefined {
  return SCHEMAS_BY_CONSTRUCTOR.get((constructor as { name?: unknown } | undefined)?.name);
}

const isValueRule = ({ type }: ValidationRule): boolean =>
  type === 'customValidation' || type === 'isDefined';

/** The schema of the class that the property, or each of its items, is an instance of. */
function convertNestedClass(property: DtoProperty, context: ConversionContext): JsonSchema {
  const { discriminator, targetType, designType, rules } = property;
  if (discriminator) {
    const { property: tag, subTypes } = discriminator;
    const branches = subTypes.map(({ name, value }) =>
      intersectSchemas(
        { properties: { [tag]: createEnumSchema([name]) }, required: [tag] },
        convertClass(value, context).schema,
      ),
    );
    return createUnionSchema(branches);
  }
  const nestedClass = [targetType, designType].find(isDtoClass);
  if (nestedClass) return convertClass(nestedClass, context).schema;
  const isNested = rules.some(({ type }) => type === 'nestedValidation');
  return isNested ? { type: 'object', additionalProperties: true } : {};
}

/** Lists `declaredType` for a value whose rules imply no type. Nothing enforces it at run time. */
function addDeclaredType(schema: JsonSchema, declaredType: unknown): JsonSchema {
  const type = convertBuiltInType(declaredType)?.type;
  const isTyped = schema.type ?? schema.anyOf ?? schema.$ref;
  return isTyped || !type ? schema : { ...schema, [PREFERRED_TYPE]: type };
}

function convertValue(
  property: DtoProperty,
  rules: readonly ValidationRule[],
  context: ConversionContext,
): JsonSchema {
  const { designType, targetType } = property;
  const nestedSchema = convertNestedClass(property, context);
  const ownRules = rules.filter((rule) => !rule.each);
  const ownSchema = applyRules({}, ownRules);
  const isArray = ownSchema.type === 'array' || convertBuiltInType(designType)?.type === 'array';
  if (!isArray && (ownSchema.type !== undefined || !property.rules.some(({ each }) => each))) {
    return addDeclaredType(applyRules(nestedSchema, rules), targetType ?? designType);
  }
  const itemRules = rules.filter(({ each }) => each);
  const items = addDeclaredType(applyRules(nestedSchema, itemRules), targetType);
  const arraySchema = applyRules({ type: 'array', items }, ownRules);
  if (isArray) return arraySchema;
  // Without `@IsArray()`, a rule with `each` also accepts a single item.
  const { type: _, ...untypedSchema } = arraySchema;
  const itemTypes = getDeclaredTypes(items);
  const type = itemTypes.length > 0 && { type: [...new Set(['array', ...itemTypes])] };
  return { ...untypedSchema, ...type, [PREFERRED_TYPE]: 'array' };
}

function annotate(schema: JsonSchema, { apiProperty, rules }: DtoProperty): JsonSchema {
  const { description, example } = apiProperty ?? {};
  const described = description ? intersectSchemas({ description }, schema) : schema;
  // A message with a token such as `$property` is a template.
  const messages = rules
    .map(({ message }) => message)
    .filter((message) => typeof message === 'string' && !/\$[a-z]/.test(message));
  const annotated = appendErrorMessages(described, messages);
  return isJsonValue(example) ? { ...annotated, examples: [example] } : annotated;
}

/** Whether the property's value depends only on `Boolean()` of the value that was sent. */
function hasBooleanCast(property: DtoProperty, options: ValidatorOptions): boolean {
  const { targetType, designType, canReadSource } = property;
  const castType = targetType ?? (options.enableImplicitConversion ? designType : undefined);
  return !canReadSource && convertBuiltInType(castType)?.type === 'boolean';
}

function convertProperty(property: DtoProperty, context: ConversionContext): ConvertedSchema {
  const { options, direction } = context;
  // Without `groups`, the group that the app validates with is unknown.
  const isConditional = (rule: ValidationRule): boolean =>
    Boolean(rule.validateIf ?? (options.groups ? undefined : rule.groups?.length));
  const conditions = property.rules.filter(({ type }) => type === 'conditionalValidation');
  const valueRules = property.rules.filter(isValueRule);
  const rules = valueRules.filter((rule) => !isConditional(rule));
  const isDefined = rules.some(({ type }) => type === 'isDefined');
  const skipsMissing = options.skipMissingProperties;
  const isNullable =
    conditions.length > 0 || (!isDefined && (skipsMissing || options.skipNullProperties));
  const isOptional =
    conditions.length > 0 || (!isDefined && (skipsMissing || options.skipUndefinedProperties));

  let schema = convertValue(property, rules, context);
  if (rules.length < valueRules.length || conditions.some(({ name }) => name !== 'isOptional')) {
    schema = loosenKeepingType(convertValue(property, valueRules, context), 'Usually');
  } else if (property.isTransformed && direction === 'input') {
    schema = loosenKeepingType(schema, AFTER_CONVERSION_PREFIX);
  } else if (isNullable) {
    schema = addAllowedValues(schema, [null]);
  }
  schema = annotate(schema, property);
  if (hasBooleanCast(property, options)) schema = { ...schema, [BOOLEAN_CAST]: true };

  const initialValue = property.getInitialValue();
  if (isConstantDefault(initialValue, property.getInitialValue)) {
    schema = addDefault(schema, initialValue);
  }
  const hasDefault = initialValue !== undefined || (property.isTransformed && property.isExposed);
  return { schema, required: !isOptional && !hasDefault && rules.some(rejectsAbsence) };
}

function convertClass(dtoClass: DtoClass, context: ConversionContext): ConvertedSchema {
  return context.cycleTracker.convertOnce(dtoClass, () => {
    const schema = createObjectSchema(
      listProperties(dtoClass, context.options).map((property) => [
        property.name,
        convertProperty(property, context),
      ]),
    );
    return { schema, required: schema.required !== undefined };
  });
}

/** Converts `dtoClass` as it is validated with `options`. */
export function convertDtoClass(
  dtoClass: DtoClass,
  options: ValidatorOptions,
  direction: SchemaDirection = 'input',
): ConvertedSchema {
  const cycleTracker = new CycleTracker();
  const context = { direction, options, cycleTracker };
  return cycleTracker.attachDefinitions(convertClass(dtoClass, context));
}

/** The adapter for classes with the decorators of class-validator and class-transformer. */
export const classValidatorAdapter: SchemaAdapter<DtoClass> = {
  isSchema: isDtoClass,
  convert: (dtoClass, direction) => convertDtoClass(dtoClass, {}, direction),
  parse: parseDto,
};
