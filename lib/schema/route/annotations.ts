import { appendDescription } from '../json-schema/describe-schema';
import type { JsonSchema } from '../types';

const ANNOTATION_KEYWORDS = new Set(['description', 'title', 'examples']);

/** Whether `schema` describes a value without constraining it. `{}` states that any is valid. */
export function hasOnlyAnnotations(schema: JsonSchema = {}): boolean {
  const keywords = Object.keys(schema);
  return keywords.length > 0 && keywords.every((keyword) => ANNOTATION_KEYWORDS.has(keyword));
}

/** Adds `annotations` to `derived`, whose own description follows, since it may state a rule. */
export function addAnnotations(derived: JsonSchema, annotations: JsonSchema): JsonSchema {
  const merged = { ...derived, ...annotations };
  const { description } = derived;
  if (typeof description !== 'string' || String(merged.description).includes(description)) {
    return merged;
  }
  return appendDescription(merged, description);
}
