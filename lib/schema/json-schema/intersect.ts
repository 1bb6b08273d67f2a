import { isRecord } from '../../json';
import type { JsonSchema } from '../types';
import { joinSentences } from './describe-schema';
import { createMembershipTest, isJsonEqual } from './equality';
import { createTypeSchema, LENIENT_LENGTH } from './keywords';
import { getDeclaredTypes } from './structure';

function intersectTypes(first: unknown, second: unknown): unknown {
  const secondTypes = getDeclaredTypes({ type: second });
  const commonTypes = getDeclaredTypes({ type: first }).flatMap((type) => {
    if (secondTypes.includes(type)) return [type];
    if (type === 'integer' && secondTypes.includes('number')) return [type];
    return type === 'number' && secondTypes.includes('integer') ? ['integer'] : [];
  });
  // Disjoint types mean that the first validator converts the value for the second.
  return commonTypes.length > 0 ? createTypeSchema(commonTypes).type : first;
}

function intersectEnums(first: unknown[], second: unknown[]): unknown[] {
  const commonValues = first.filter(createMembershipTest(second));
  return commonValues.length > 0 ? commonValues : first;
}

function intersectSubschemas(first: unknown, second: unknown): unknown {
  if (isRecord(first) && isRecord(second)) return intersectSchemas(first, second);
  return first === true ? second : first;
}

function intersectSchemaMaps(first: JsonSchema, second: JsonSchema): JsonSchema {
  const merged = new Map(Object.entries(first));
  for (const [name, schema] of Object.entries(second)) {
    merged.set(name, merged.has(name) ? intersectSubschemas(merged.get(name), schema) : schema);
  }
  return Object.fromEntries(merged);
}

const KEYWORD_MERGERS: Record<string, (first: never, second: never) => unknown> = {
  type: intersectTypes,
  enum: intersectEnums,
  description: joinSentences,
  minimum: Math.max,
  exclusiveMinimum: Math.max,
  minLength: Math.max,
  minItems: Math.max,
  minProperties: Math.max,
  maximum: Math.min,
  exclusiveMaximum: Math.min,
  maxLength: Math.min,
  maxItems: Math.min,
  maxProperties: Math.min,
  uniqueItems: (first: boolean, second: boolean) => first || second,
  items: intersectSubschemas,
  additionalProperties: intersectSubschemas,
  properties: intersectSchemaMaps,
  patternProperties: intersectSchemaMaps,
  required: (first: string[], second: string[]) => [...new Set([...first, ...second])],
  allOf: (first: unknown[], second: unknown[]) => [...first, ...second],
  $defs: (first: JsonSchema, second: JsonSchema) => ({ ...first, ...second }),
};

/** Keywords with no merged value. A second, different value moves to `allOf`. */
const REPEATABLE_KEYWORDS = new Set(['pattern', 'multipleOf', 'anyOf', 'oneOf', 'not', '$ref']);
const CONDITIONAL_KEYWORDS = new Set(['if', 'then', 'else']);

/**
 * One schema for the values that both schemas accept. Where two values of a keyword can be neither
 * merged nor repeated, the one in `first` is kept, so the result may accept more than both do.
 */
export function intersectSchemas(first: JsonSchema, second: JsonSchema): JsonSchema {
  // Adding keys to a spread copy is several times slower.
  const merged = Object.assign({}, first);
  const repeated: JsonSchema[] = [];
  for (const keyword of Object.keys(second)) {
    if (CONDITIONAL_KEYWORDS.has(keyword) && 'if' in first) continue;
    const value = second[keyword];
    const existingValue = merged[keyword];
    const mergeValues = KEYWORD_MERGERS[keyword];
    if (existingValue === undefined) merged[keyword] = value;
    else if (mergeValues) merged[keyword] = mergeValues(existingValue as never, value as never);
    else if (REPEATABLE_KEYWORDS.has(keyword) && !isJsonEqual(existingValue, value)) {
      const isLenient = keyword === 'pattern' && LENIENT_LENGTH in second;
      repeated.push({ [keyword]: value, ...(isLenient && { [LENIENT_LENGTH]: true }) });
    }
  }
  return repeated.length > 0 ? intersectSchemas(merged, { allOf: repeated }) : merged;
}
