import { isExactNumber, isRecord, quoteInexactNumbers } from '../../json';
import { indexUnion, selectBranches, type Union } from '../json-schema/discriminator';
import { flattenAllOf, getJsonType, getJsonTypes } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { isValid } from './compile';
import {
  createMemberLookup,
  findIntendedBranch,
  getKeys,
  hasRequiredProperties,
  isContainer,
  type Container,
  type Key,
} from './traversal';
import { findUnsafeValues, isUnsafeInteger, MAX_VALUE_COUNT, scanValues } from './unsafe-values';

const NUMBER_LITERAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const INTEGER_LITERAL = /^-?[1-9]\d*$/;

/**
 * How many values may be visited. A union without a discriminator visits each once for each branch.
 * Values beyond this are left as they are, and so are reported with the type that they need.
 */
const MAX_VISIT_COUNT = 3 * MAX_VALUE_COUNT;

const memberLookups = new WeakMap<JsonSchema, ReturnType<typeof createMemberLookup>>();

/**
 * A value after coercion. The two forms differ only where an integer beyond 2^53 is validated as a
 * number and passed to the handler as its digits.
 */
export interface Coerced {
  /** What the handler receives. */
  readonly value: unknown;
  /** What the schema is applied to. */
  readonly instance: unknown;
}

const wrapValue = (value: unknown): Coerced => ({ value, instance: value });

/** A spread would enumerate the keys again. None is `__proto__`, which is refused before coercion. */
function copyContainer(container: Container, keys: Iterable<Key>): Container {
  if (Array.isArray(container)) return container.slice() as unknown as Container;
  const copy: Container = {};
  for (const key of keys) copy[key] = container[key];
  return copy;
}

function isUnsafeIntegerLiteral(text: string): boolean {
  return text.length > 15 && INTEGER_LITERAL.test(text) && isUnsafeInteger(Number(text));
}

function parseExactNumber(text: string): number | undefined {
  return NUMBER_LITERAL.test(text) && isExactNumber(text) ? Number(text) : undefined;
}

/** Counts the commas and opening brackets outside the strings of JSON `text`: at most two a value. */
function countDelimiters(text: string): number {
  let count = 0;
  let isInString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '\\') index++;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && (character === ',' || character === '[' || character === '{')) count++;
  }
  return count;
}

/** Parses `text` if it is a JSON object or array, unless it plainly has too many values. */
function parseContainer(text: string): object | undefined {
  if (!/^\s*[[{]/.test(text) || countDelimiters(text) > 2 * MAX_VALUE_COUNT + 1) return undefined;
  try {
    return JSON.parse(text) as object;
  } catch {
    return undefined;
  }
}

/** Converts a primitive to the one other primitive type that represents it without loss, if any. */
function convertPrimitive(value: unknown): Coerced | undefined {
  if (Number.isSafeInteger(value)) return wrapValue(String(value));
  if (typeof value !== 'string') return undefined;
  if (value === 'true' || value === 'false') return wrapValue(value === 'true');
  if (isUnsafeIntegerLiteral(value)) return { value, instance: Number(value) };
  const parsed = parseExactNumber(value);
  return parsed === undefined ? undefined : wrapValue(parsed);
}

/** The branches of `union` that `value` may satisfy, as it is or with its discriminator converted. */
function selectCoercibleBranches(union: Union, value: unknown): readonly JsonSchema[] {
  const selected = selectBranches(union, value);
  if (union.discriminator === undefined || selected === union.branches) return selected;
  const converted = convertPrimitive((value as Container)[union.discriminator]);
  const others = converted && union.branchesByConstant.get(converted.instance);
  return others ? [...new Set([...selected, ...others])] : selected;
}

/**
 * Coerces the values in `args` that the bundle `root` rejects, where the conversion is lossless.
 * The result may still be invalid. `args` is not mutated.
 *
 * @param argumentValueCount - How many values `args` holds. Those in JSON text add to it.
 */
export function coerceArguments(
  root: JsonSchema,
  args: object,
  argumentValueCount: number,
): Coerced {
  // The branches of a recursive union visit the same values, which would take exponential time.
  const resultsBySchema = new Map<JsonSchema, Map<unknown, Coerced>>();
  const containersByText = new Map<string, Coerced | undefined>();
  let valueCount = argumentValueCount;
  let visitCount = 0;

  /** Parses JSON `text`, unless it has an unsafe value or too many, or a number would round. */
  function convertJsonText(text: string): Coerced | undefined {
    const parsed = valueCount <= MAX_VALUE_COUNT && parseContainer(text);
    if (!parsed) return undefined;
    const scan = scanValues(parsed);
    valueCount += scan.valueCount;
    const isLossless =
      valueCount <= MAX_VALUE_COUNT &&
      !(scan.mayBeUnsafe && findUnsafeValues(parsed).length > 0) &&
      quoteInexactNumbers(text) === text;
    return isLossless ? wrapValue(parsed) : undefined;
  }

  function coerceValue(schema: JsonSchema, input: Coerced): Coerced {
    if (++visitCount > MAX_VISIT_COUNT) return input;
    if (isValid(schema, root, input.instance)) return input;
    if (!isContainer(input.instance)) return coercePrimitive(schema, input);
    if (schema.$ref === undefined) return coerceContainer(schema, input);
    const result = resultsBySchema
      .getOrInsertComputed(schema, () => new Map())
      .getOrInsertComputed(input.instance, () => coerceContainer(schema, input));
    return result.instance === input.instance ? input : result;
  }

  function coerceContainer(schema: JsonSchema, input: Coerced): Coerced {
    let result = input;
    for (const part of flattenAllOf(schema, root)) {
      result = coerceMembers(part, result);
      if (part.anyOf) result = coerceUnion(indexUnion(part.anyOf, root), result);
      if (part.oneOf) result = coerceUnion(indexUnion(part.oneOf, root), result);
    }
    return result;
  }

  function coercePrimitive(schema: JsonSchema, input: Coerced): Coerced {
    const types = getJsonTypes(schema, root);
    const hasAllowedType = types?.includes(getJsonType(input.instance));
    // A number that is out of range must not be accepted as a string.
    if (!types || (hasAllowedType && typeof input.instance === 'number')) return input;
    let converted = convertPrimitive(input.instance);
    if (
      typeof input.instance === 'string' &&
      (types.includes('object') || types.includes('array'))
    ) {
      converted ??= containersByText.getOrInsertComputed(input.instance, convertJsonText);
    }
    if (!converted || !types.includes(getJsonType(converted.instance))) return input;
    const result = isContainer(converted.instance) ? coerceValue(schema, converted) : converted;
    return hasAllowedType && !isValid(schema, root, result.instance) ? input : result;
  }

  function coerceMembers(schema: JsonSchema, input: Coerced): Coerced {
    const { properties, items, additionalProperties, patternProperties, prefixItems } = schema;
    if (!(properties ?? items ?? additionalProperties ?? patternProperties ?? prefixItems))
      return input;
    const getMemberSchemas = memberLookups.getOrInsertComputed(schema, createMemberLookup);
    const { value, instance } = input as Record<keyof Coerced, Container>;
    let copy: Record<keyof Coerced, Container> | undefined;
    const keys = getKeys(instance);
    for (const key of keys) {
      let member: Coerced = { value: value[key], instance: instance[key] };
      for (const memberSchema of getMemberSchemas(key)) member = coerceValue(memberSchema, member);
      if (member.instance === instance[key]) continue;
      if (!copy) {
        const instanceCopy = copyContainer(instance, keys);
        copy = {
          value: value === instance ? instanceCopy : copyContainer(value, keys),
          instance: instanceCopy,
        };
      }
      // The two forms share one copy until a member has two forms.
      if (copy.value === copy.instance && member.value !== member.instance)
        copy.value = copyContainer(copy.instance, keys);
      copy.value[key] = member.value;
      copy.instance[key] = member.instance;
    }
    return copy ?? input;
  }

  function coerceUnion(union: Union, input: Coerced): Coerced {
    const branches = selectCoercibleBranches(union, input.instance);
    if (branches.some((branch) => isValid(branch, root, input.instance))) return input;
    for (const branch of branches) {
      if (isRecord(input.instance) && !hasRequiredProperties(branch, root, input.instance))
        continue;
      const result = coerceValue(branch, input);
      if (result !== input && isValid(branch, root, result.instance)) return result;
    }
    const intendedBranch = findIntendedBranch(branches, root, input.instance);
    return intendedBranch ? coerceValue(intendedBranch, input) : input;
  }

  return coerceContainer(root, wrapValue(args));
}
