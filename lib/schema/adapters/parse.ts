import { isRecord } from '../../json';
import type { Schema, ValidationResult } from '../types';
import type { ParseResult, ValuePath } from './adapter';
import { findAdapter, isShape } from './convert';
import { joiAdapter } from './joi/adapter';
import { compileJoiShape } from './joi/internals';

async function parseShape(
  shape: Record<string, unknown>,
  value: unknown,
  path: ValuePath,
): Promise<ValidationResult<unknown>> {
  // Joi fields can reference each other, so they are validated as one object.
  const joiSchema = compileJoiShape(shape);
  if (joiSchema) return joiAdapter.parse(joiSchema, value, path);
  if (!isRecord(value)) return { ok: true, value };
  const members = new Map(Object.entries(value));
  const problems: string[] = [];
  for (const [name, field] of Object.entries(shape)) {
    const result = await parseValue(field, members.get(name), [...path, name]);
    if (!result.ok) problems.push(...result.problems);
    else if (result.value !== undefined) members.set(name, result.value);
  }
  return problems.length > 0
    ? { ok: false, problems }
    : { ok: true, value: Object.fromEntries(members) };
}

function parseValue(schema: unknown, value: unknown, path: ValuePath): ParseResult {
  const adapter = findAdapter(schema);
  if (adapter) return adapter.parse(schema, value, path);
  return isShape(schema) ? parseShape(schema, value, path) : { ok: true, value };
}

/**
 * Validates `value` with the library that created `schema`, which applies its defaults, transforms
 * and refinements. For plain JSON Schema, `value` is returned unchanged.
 */
export function parseWith(schema: Schema, value: unknown): ParseResult {
  return parseValue(schema, value, []);
}
