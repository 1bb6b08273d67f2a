import { isRecord } from '../../json';

/** Serializes a JSON value with sorted keys, so that equal values give equal text. */
export function toCanonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toCanonicalJson).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${toCanonicalJson(value[key])}`).join()}}`;
}

/** Whether two JSON values are structurally equal. */
export function isJsonEqual(first: unknown, second: unknown): boolean {
  return first === second || toCanonicalJson(first) === toCanonicalJson(second);
}

/** Removes structurally equal duplicates from a list of JSON values, preserving order. */
export function deduplicateValues<Value>(values: readonly Value[]): Value[] {
  return [...new Map(values.map((value) => [toCanonicalJson(value), value])).values()];
}

/** Creates a test for structural membership in `allowedValues`, as `enum` defines it. */
export function createMembershipTest(
  allowedValues: readonly unknown[],
): (value: unknown) => boolean {
  const primitives = new Set(allowedValues);
  const containers = new Set(
    allowedValues.filter((value) => Object(value) === value).map(toCanonicalJson),
  );
  return (value) =>
    primitives.has(value) ||
    (containers.size > 0 && typeof value === 'object' && containers.has(toCanonicalJson(value)));
}
