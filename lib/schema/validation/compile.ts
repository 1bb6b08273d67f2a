import { isRecord } from '../../json';
import { resolveRef } from '../json-schema/definitions';
import { indexUnion, selectBranches, type Union } from '../json-schema/discriminator';
import {
  getProperties,
  KEYWORDS,
  mapSubschemas,
  TRIMMED,
  type Subschema,
} from '../json-schema/keywords';
import type { JsonSchema } from '../types';
import { getAjv, type Validator } from './ajv';
import { getCurrentRun } from './run';
import { createMemberLookup, isContainer } from './traversal';

/**
 * ajv nests one block for each property or branch, and overflows the stack on about 2,000. Beyond
 * this number each is compiled alone, when a value first needs it.
 */
const MAX_INLINE_SUBSCHEMAS = 64;

const MEMBER_KEYWORDS = ['properties', 'patternProperties', 'additionalProperties'];
/** The keywords whose subschemas apply to the same value, and so count for `unevaluated*`. */
const IN_PLACE_KEYWORDS = new Set('allOf anyOf oneOf if then else dependentSchemas'.split(' '));

const validatorsBySchema = new WeakMap<JsonSchema, Validator>();
// ajv never releases what it compiles, so equal schemas share one validator.
const validatorsByJson = new Map<string, Validator>();

/**
 * A definition is compiled once for all its references, and validates each object once. Otherwise
 * the branches of a recursive union would take time exponential in the depth of the value.
 */
function validateDefinition(definition: JsonSchema, root: JsonSchema, value: unknown): boolean {
  const validator = getValidator(definition, root);
  if (!isContainer(value)) return validator(value);
  return (getCurrentRun().results ??= new Map<JsonSchema, Map<object, boolean>>())
    .getOrInsertComputed(definition, () => new Map())
    .getOrInsertComputed(value, validator);
}

function createUnionValidator(union: Union, isExclusive: boolean, root: JsonSchema): Validator {
  return (value) => {
    let matchCount = 0;
    for (const branch of selectBranches(union, value)) {
      if (!isValid(branch, root, value)) continue;
      if (!isExclusive) return true;
      matchCount++;
    }
    return matchCount === 1;
  };
}

function createTrimmingValidator(trimmedSchema: JsonSchema, root: JsonSchema): Validator {
  const { [TRIMMED]: _, ...schema } = trimmedSchema;
  return (value) =>
    isValid(schema, root, value) ||
    (typeof value === 'string' && !!getCurrentRun().isInput && isValid(schema, root, value.trim()));
}

function createMemberValidator(schema: JsonSchema, root: JsonSchema): Validator {
  const getMemberSchemas = createMemberLookup(schema);
  return (value) =>
    !isRecord(value) ||
    Object.keys(value).every(
      (key) =>
        value[key] === undefined ||
        getMemberSchemas(key).every((member) => isValid(member, root, value[key])),
    );
}

/**
 * Copies `schema` for ajv, with references, discriminated unions and long lists of subschemas
 * replaced by calls to validators of their own.
 *
 * @param isParentTracked - Whether an enclosing `unevaluated*` keyword depends on which members
 *   `schema` evaluates. ajv must then see its references and branches.
 */
function linkSchema(schema: Subschema, root: JsonSchema, isParentTracked = false): Subschema {
  if (typeof schema === 'boolean') return schema;
  if (schema[TRIMMED] && !isParentTracked)
    return { satisfies: createTrimmingValidator(schema, root) };
  const isTracked =
    isParentTracked || 'unevaluatedProperties' in schema || 'unevaluatedItems' in schema;
  // Tracking is slower, and throws on some unions with `patternProperties`.
  if (isTracked) getAjv().opts.unevaluated = true;
  const isWide = Object.keys(getProperties(schema)).length > MAX_INLINE_SUBSCHEMAS;
  const validators = isWide ? [createMemberValidator(schema, root)] : [];
  const linked: JsonSchema = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (keyword === '$ref' || keyword === '$defs') continue;
    if (isWide && MEMBER_KEYWORDS.includes(keyword)) {
      if (isTracked) linked[keyword] = mapSubschemas(keyword, value, () => true);
      continue;
    }
    if (!isTracked && (keyword === 'anyOf' || keyword === 'oneOf')) {
      const union = indexUnion(value, root);
      if (union.branchesByConstant.size > 1 || union.branches.length > MAX_INLINE_SUBSCHEMAS) {
        validators.push(createUnionValidator(union, keyword === 'oneOf', root));
        continue;
      }
    }
    const isChildTracked = isTracked && IN_PLACE_KEYWORDS.has(keyword);
    linked[keyword] = mapSubschemas(keyword, value, (child) =>
      linkSchema(child, root, isChildTracked),
    );
  }
  const definition = resolveRef(schema, root);
  if (definition && isTracked) {
    linked.allOf = [linkSchema(definition, root, true), ...((linked.allOf ?? []) as unknown[])];
  } else if (definition) {
    validators.push((value) => validateDefinition(definition, root, value));
  }
  if (validators.length === 1) linked.satisfies = validators[0];
  else if (validators.length > 1) {
    linked.satisfies = (value: unknown) => validators.every((validator) => validator(value));
  }
  return linked;
}

function compileSchema(schema: JsonSchema, root: JsonSchema): Validator {
  const ajv = getAjv();
  ajv.opts.unevaluated = false;
  return ajv.compile(linkSchema(schema, root));
}

/** Definition names are unique in the process, so the key can omit `$defs`. */
function createCacheKey(schema: JsonSchema): string {
  const affectsValidation = (keyword: string): boolean =>
    keyword === 'format' || (keyword !== '$defs' && !KEYWORDS.get(keyword)?.isAnnotation);
  return JSON.stringify(Object.entries(schema).filter(([keyword]) => affectsValidation(keyword)));
}

function getValidator(schema: JsonSchema, root: JsonSchema): Validator {
  const cached = validatorsBySchema.get(schema);
  if (cached) return cached;
  const validator = validatorsByJson.getOrInsertComputed(createCacheKey(schema), () =>
    compileSchema(schema, root),
  );
  validatorsBySchema.set(schema, validator);
  return validator;
}

/**
 * Whether `value` satisfies `schema`, a subschema of the bundle `root`. Compiles on first use. Must
 * be called inside `withRun`.
 */
export function isValid(schema: JsonSchema, root: JsonSchema, value: unknown): boolean {
  return getValidator(schema, root)(value);
}
