import { types } from 'node:util';
import { isRawResult } from './output';
import type { JsonPayload, ToolOutput } from './output';

/** Converts the return value of a handler or `mapResponse`. Throws a `TypeError` if JSON cannot hold it. */
export function toToolOutput(value: unknown): ToolOutput {
  if (value === undefined) return { type: 'empty', confirmation: 'Done.' };
  if (typeof value === 'string') return { type: 'text', text: value };
  if (isRawResult(value)) return { type: 'raw', result: toJsonSafeCopy(value.result) };
  const bytes = toBuffer(value);
  return bytes
    ? { type: 'bytes', bytes, mimeType: 'application/octet-stream' }
    : toJsonPayload(value);
}

function toJsonPayload(value: unknown): JsonPayload {
  const text = JSON.stringify(value, replaceValue) as string | undefined;
  if (text === undefined) throw createUnserializableError(typeof value, '');
  // Parsed back, so that the schema is checked against exactly what the client gets.
  return { type: 'json', text, value: JSON.parse(text), exact: true };
}

/** A JSON round trip of `message`. If serialization failed only in the transport, no response would be sent. */
export function toJsonSafeCopy<Message extends object>(message: Message): Message {
  return toJsonPayload(message).value as Message;
}

function toBuffer(value: unknown): Buffer | undefined {
  if (types.isAnyArrayBuffer(value)) return Buffer.from(value);
  if (!types.isUint8Array(value) && !types.isDataView(value)) return undefined;
  return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
}

/** Replaces the values that `JSON.stringify` would refuse, or turn into `null` or `{}`. */
function replaceValue(this: Record<string, unknown>, key: string, value: unknown): unknown {
  switch (typeof value) {
    case 'number':
      return Number.isFinite(value) ? value : String(value);
    case 'bigint':
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    case 'symbol':
      return value.description;
    case 'object':
      // `value` has been through `toJSON` by now, and the parent object still has the original.
      return replaceObject(key, value, this[key]);
    default:
      return value;
  }
}

function replaceObject(key: string, value: object | null, original: unknown): unknown {
  if (value === null) return types.isDate(original) ? 'Invalid Date' : null;
  if (Array.isArray(value)) return value;
  if (isRawResult(value)) throw createUnserializableError('rawResult()', key);
  if (Symbol.asyncIterator in value) throw createUnserializableError('stream', key);
  if (Buffer.isBuffer(original)) return original.toString('base64');
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind === 'Object') return value;
  if (types.isSet(value)) return [...value];
  if (types.isMap(value)) {
    const hasStringKeys = [...value.keys()].every((name) => typeof name === 'string');
    return hasStringKeys ? Object.fromEntries(value as Map<string, unknown>) : [...value];
  }
  if (types.isRegExp(value)) return value.toString();
  if (types.isNativeError(value)) return { name: value.name, message: value.message };
  if (types.isBoxedPrimitive(value)) return value;
  const bytes = toBuffer(value);
  if (bytes) return bytes.toString('base64');
  if (types.isTypedArray(value)) return [...value];
  // A promise, an iterator, a fetch Response: whatever it holds, JSON would show none of it.
  if (Object.keys(value).length === 0) throw createUnserializableError(kind, key);
  return value;
}

function createUnserializableError(kind: string, key: string): TypeError {
  const subject = key === '' ? 'The returned value' : `"${key}" in the returned value`;
  return new TypeError(`${subject} is a ${kind}, which JSON cannot hold. Return its data instead.`);
}
