import type { FuncKeywordDefinition } from 'ajv';
import { lazy } from '../../lazy';
import { createMembershipTest } from '../json-schema/equality';
import { LENIENT_LENGTH } from '../json-schema/keywords';
import type { JsonSchema } from '../types';
import { FORMATS } from './formats';
import { createPattern, getPattern } from './patterns';
import { getCurrentRun } from './run';
import { ValueInterner } from './unique-items';
import { isUnsafeInteger } from './unsafe-values';

/** A compiled schema. */
export type Validator = (value: unknown) => boolean;

type StringValidator = (text: string) => boolean;

const SURROGATE = /[\uD800-\uDFFF]/;

function validateUniqueItems(isEnabled: boolean, items: unknown[]): boolean {
  if (!isEnabled || items.length < 2) return true;
  // Two different long ids may round to the same number.
  const exactItems = items.filter((item) => !isUnsafeInteger(item));
  return (getCurrentRun().interner ??= new ValueInterner()).areUnique(exactItems);
}

function validateMultipleOf(divisor: number, value: number): boolean {
  if (Number.isInteger(divisor)) return value % divisor === 0;
  const quotient = value / divisor;
  return Math.abs(quotient - Math.round(quotient)) <= Math.abs(quotient) * 4 * Number.EPSILON;
}

const isVariationSelector = (codePoint: number): boolean =>
  codePoint === 0xfe0e || codePoint === 0xfe0f;

/** validator.js does not count a variation selector that follows a base character. */
function countCodePoints(text: string, includeSelectors: boolean): number {
  let count = 0;
  let followsBaseCharacter = false;
  for (let index = 0; index < text.length; index++) {
    const codePoint = text.codePointAt(index) ?? 0;
    if (codePoint > 0xffff) index++;
    if (includeSelectors || !followsBaseCharacter || !isVariationSelector(codePoint)) count++;
    followsBaseCharacter = !isVariationSelector(codePoint);
  }
  return count;
}

/** Joi and zod 3, among others, count UTF-16 code units, which gives the greatest length. */
function compileMinLength(minLength: number, schema: JsonSchema): StringValidator {
  if (schema[LENIENT_LENGTH]) return (text) => text.length >= minLength;
  return (text) => text.length >= 2 * minLength || countCodePoints(text, true) >= minLength;
}

function compileMaxLength(maxLength: number, schema: JsonSchema): StringValidator {
  // One counted character is at most a surrogate pair and a variation selector.
  return (text) =>
    text.length <= maxLength ||
    (text.length <= 3 * maxLength && countCodePoints(text, !schema[LENIENT_LENGTH]) <= maxLength);
}

function compilePattern(source: string, schema: JsonSchema): StringValidator {
  const pattern = getPattern(source);
  const codeUnitPattern = schema[LENIENT_LENGTH] ? createPattern(new RegExp(source)) : undefined;
  return (text) => {
    const matcher = getCurrentRun().patterns;
    if (matcher.isDelegated(text) || matcher.test(pattern, text)) return true;
    // The two modes differ only on surrogates.
    return !!codeUnitPattern && SURROGATE.test(text) && matcher.test(codeUnitPattern, text);
  };
}

/** What ajv matches the keys of `patternProperties` with. It uses `toString()` as a cache key. */
function createKeyMatcher(source: string) {
  const pattern = getPattern(source);
  return {
    test: (key: string) => getCurrentRun().patterns.test(pattern, key),
    toString: () => source,
  };
}

const KEYWORD_OVERRIDES: (FuncKeywordDefinition & { keyword: string })[] = [
  // ajv compares every pair of items, which is quadratic.
  { keyword: 'uniqueItems', type: 'array', validate: validateUniqueItems },
  // ajv rejects 0.07 as a multiple of 0.01.
  { keyword: 'multipleOf', type: 'number', validate: validateMultipleOf },
  // ajv's deep equality throws on an object with a property named "valueOf".
  { keyword: 'enum', compile: createMembershipTest },
  { keyword: 'const', compile: (value: unknown) => createMembershipTest([value]) },
  // These implement `LENIENT_LENGTH`.
  { keyword: 'minLength', type: 'string', compile: compileMinLength },
  { keyword: 'maxLength', type: 'string', compile: compileMaxLength },
  { keyword: 'pattern', type: 'string', compile: compilePattern },
];

/** The shared ajv instance, loaded on first use. Its keyword `satisfies` takes a {@link Validator}. */
export const getAjv = lazy(() => {
  const { Ajv2020 } = require('ajv/dist/2020') as typeof import('ajv/dist/2020');
  const ajv = new Ajv2020({
    // A bundle is already known to be well-formed, and compiling the meta-schema is slow.
    meta: false,
    validateSchema: false,
    strict: false,
    strictNumbers: true,
    logger: false,
    messages: false,
    ownProperties: true,
    formats: FORMATS,
    code: { regExp: Object.assign(createKeyMatcher, { code: 'createKeyMatcher' }) },
    // One expression for thousands of names would overflow the stack.
    loopRequired: 64,
  });
  for (const definition of KEYWORD_OVERRIDES) {
    ajv.removeKeyword(definition.keyword).addKeyword({ ...definition, errors: false });
  }
  return ajv.addKeyword({
    keyword: 'satisfies',
    errors: false,
    compile: (validator: Validator) => validator,
  });
});
