import { mapSubschemas } from '../schema';
import type { JsonSchema } from '../schema';
import type { NameClass, RedactionRules } from './redaction/rules';

/** Any string can be redacted by its value. A listed output schema has no `format`. */
const STRING_KEYWORDS = ['pattern', 'minLength', 'maxLength'];
const VALUE_KEYWORDS = ['enum', 'const'];

/** Removes from a listed `outputSchema` the constraints that `[REDACTED]` could violate. */
export function admitRedaction(schema: JsonSchema, rules: RedactionRules): JsonSchema {
  function relaxSchema(node: JsonSchema | boolean, nameClass: NameClass): JsonSchema | boolean {
    if (typeof node === 'boolean' || nameClass === 'revealed') return node;
    // Its numbers become strings too, at any depth.
    if (nameClass === 'configured')
      return node.description ? { description: node.description } : {};
    const isCredential = nameClass !== 'ordinary' && nameClass !== 'cursor';
    const relaxed: JsonSchema = {};
    for (const [keyword, value] of Object.entries(node)) {
      if (STRING_KEYWORDS.includes(keyword)) continue;
      if (isCredential && VALUE_KEYWORDS.includes(keyword)) continue;
      relaxed[keyword] =
        keyword === 'properties'
          ? relaxProperties(value as Record<string, JsonSchema>, isCredential)
          : mapSubschemas(keyword, value, (child) => relaxSchema(child, nameClass));
    }
    return relaxed;
  }

  function relaxProperties(properties: Record<string, JsonSchema>, isContained: boolean): object {
    const entries = Object.entries(properties);
    return Object.fromEntries(
      entries.map(([name, node]) => {
        const nameClass = rules.classifyName(name);
        return [
          name,
          relaxSchema(node, isContained && nameClass === 'ordinary' ? 'contained' : nameClass),
        ];
      }),
    );
  }

  return relaxSchema(schema, 'ordinary') as JsonSchema;
}

/**
 * Removes from each `required` the members that have a default. A library declares them required in
 * its output, since parsing would add them, but a result is validated without being parsed.
 */
export function makeDefaultsOptional(schema: JsonSchema): JsonSchema {
  const copy: JsonSchema = {};
  for (const [keyword, value] of Object.entries(schema)) {
    copy[keyword] = mapSubschemas(keyword, value, (child) =>
      typeof child === 'boolean' ? child : makeDefaultsOptional(child),
    );
  }
  const { properties, required } = copy as {
    properties?: Record<string, JsonSchema>;
    required?: string[];
  };
  if (required)
    copy.required = required.filter((name) => properties?.[name]?.default === undefined);
  return copy;
}

/** The only member of the `structuredContent` of a write whose body cannot be sent whole. */
export const INCOMPLETE_MEMBER = '_incomplete';

const PLAIN_OBJECT_KEYWORD =
  /^(?:type|properties|required|additionalProperties|title|description|\$schema|\$defs)$/;

/**
 * Lets a listed `outputSchema` accept {@link INCOMPLETE_MEMBER} in place of its required members,
 * because clients reject a success without valid `structuredContent`. Only a plain object can.
 */
export function admitIncompleteResult(schema: JsonSchema): JsonSchema {
  const { required, ...rest } = schema;
  const isPlainObject = Object.keys(schema).every((keyword) => PLAIN_OBJECT_KEYWORD.test(keyword));
  if (schema.type !== 'object' || !isPlainObject) return schema;
  return {
    ...rest,
    properties: { ...(schema.properties as object), [INCOMPLETE_MEMBER]: { type: 'string' } },
    ...(required !== undefined && { anyOf: [{ required }, { required: [INCOMPLETE_MEMBER] }] }),
  };
}

/** Whether {@link admitIncompleteResult} has changed `listedSchema`. */
export function admitsIncompleteResult(listedSchema: JsonSchema | undefined): boolean {
  return Object.hasOwn(listedSchema?.properties ?? {}, INCOMPLETE_MEMBER);
}
