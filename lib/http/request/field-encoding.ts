import { isRecord } from '../../json';
import type { FieldEncoding } from '../../schema';
import { createArgumentError, joinItems } from './values';

const JSON_MEDIA_TYPE = /^application\/(?:[^;,]*\+)?json\s*(?:[;,]|$)/i;

function encodeField(name: string, value: unknown, encoding?: FieldEncoding): [string, unknown][] {
  if (!encoding || value === undefined) return [[name, value]];
  const { contentType = '', delimiter, explode } = encoding;
  if (JSON_MEDIA_TYPE.test(contentType)) return [[name, JSON.stringify(value)]];
  if (explode && isRecord(value)) return Object.entries(value);
  if (!delimiter || typeof value !== 'object' || value === null) return [[name, value]];
  const items = Array.isArray(value) ? value : Object.entries(value).flat();
  return [[name, joinItems(name, items, delimiter)]];
}

/** Serializes the fields of a form that have a declared encoding. */
export function applyFieldEncodings(
  fields: Readonly<Record<string, unknown>>,
  encodings: ReadonlyMap<string, FieldEncoding> | undefined,
): Readonly<Record<string, unknown>> {
  if (!encodings?.size) return fields;
  const encoded = new Map<string, unknown>();
  for (const [name, value] of Object.entries(fields)) {
    for (const [key, item] of encodeField(name, value, encodings.get(name))) {
      // An exploded member must not supply another field, whose schema has not validated it.
      if (
        encoded.has(key) ||
        (key !== name && (encodings.has(key) || Object.hasOwn(fields, key)))
      ) {
        throw createArgumentError(name, 'has a member with the name of another form field');
      }
      encoded.set(key, item);
    }
  }
  return Object.fromEntries(encoded);
}
