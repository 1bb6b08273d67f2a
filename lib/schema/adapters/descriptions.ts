// Rules that have no JSON Schema keyword are stated in `description`, for the model to read.
import { isRecord } from '../../json';
import {
  ANY_VALUE,
  appendDescription,
  describeSchema,
  toSentence,
} from '../json-schema/describe-schema';
import type { JsonSchema } from '../types';
import { isJsonValue } from './values';

// Names that a minifier assigns, or that a function inherits from a library's option key.
const GENERIC_FUNCTION_NAME = /^(?:.{0,3}|options|custom|validator?|validate|check|bound .*)$/;

/** The {@link loosenSchema} prefix for constraints that apply after the app's own conversion. */
export const AFTER_CONVERSION_PREFIX = 'After conversion';

/** The {@link loosenSchema} prefix for a schema that replaces an invalid value with a fallback. */
export const FALLBACK_PREFIX = 'Replaced unless it is';

/** A schema that accepts any value, with `text` as its description. */
export function createDescription(text: string): JsonSchema {
  return { description: toSentence(text) };
}

/** Appends `text` to the description of `schema`, as a sentence. */
export function appendSentence(schema: JsonSchema, text: string): JsonSchema {
  return appendDescription(schema, toSentence(text));
}

/** Formats `values` as comma-separated JSON literals. */
export function formatValues(values: readonly unknown[]): string {
  return values
    .map((value) => (typeof value === 'bigint' ? String(value) : JSON.stringify(value)))
    .join(', ');
}

/** Whether a rule's argument belongs in its description: any JSON value except `{}`. */
export function isPrintableArgument(value: unknown): boolean {
  return isJsonValue(value) && JSON.stringify(value) !== '{}';
}

/** Splits `creditCard` or `credit_card` into "credit card". Acronyms keep their case. */
export function splitIdentifier(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])|_/g, '$1 $2')
    .replace(/\b[A-Z](?=[a-z])/g, (letter) => letter.toLowerCase());
}

/** Describes a library's rule by `name` and arguments: `Must pass the "mobile phone" check ("en-GB")`. */
export function describeNamedCheck(name: string, argumentList = '', negated = false): JsonSchema {
  const suffix = argumentList && ` (${argumentList})`;
  return createDescription(
    `Must ${negated ? 'not ' : ''}pass the "${splitIdentifier(name)}" check${suffix}`,
  );
}

/** Describes the app's own `validator` by its function name, such as `objectId`, without calling it. */
export function describeCustomCheck(validator?: unknown): JsonSchema {
  const name = typeof validator === 'function' ? validator.name : '';
  const suffix = GENERIC_FUNCTION_NAME.test(name) ? '' : ` ("${splitIdentifier(name)}")`;
  return createDescription(`A custom check${suffix} also applies`);
}

/** Appends the app's error `messages`, in quotes: alone, "Invalid date" would misdescribe the field. */
export function appendErrorMessages(schema: JsonSchema, messages: readonly unknown[]): JsonSchema {
  const texts = new Set<string>();
  for (const text of messages) if (typeof text === 'string' && text.trim()) texts.add(text.trim());
  if (texts.size === 0) return schema;
  return appendSentence(schema, `Error if invalid: ${formatValues([...texts])}`);
}

/** States `constraints` in the description of `schema`, after `prefix`, without enforcing them. */
export function describeConstraints(
  schema: JsonSchema,
  prefix: string,
  constraints: JsonSchema,
): JsonSchema {
  const text = describeSchema(constraints, {});
  return text === ANY_VALUE ? schema : appendSentence(schema, `${prefix}: ${text}`);
}

/**
 * Moves every constraint of a schema into descriptions that start with `prefix`, and keeps its
 * property names. For a schema that does not always apply to the value as sent.
 */
export function loosenSchema(
  { properties, ...constraints }: JsonSchema,
  prefix: string,
): JsonSchema {
  const loosened: JsonSchema = {};
  if (constraints.description !== undefined) loosened.description = constraints.description;
  if (isRecord(properties)) {
    const fields = Object.entries(properties as Record<string, JsonSchema>);
    loosened.properties = Object.fromEntries(
      fields.map(([name, field]) => [name, loosenSchema(field, prefix)]),
    );
  }
  return describeConstraints(loosened, prefix, constraints);
}
