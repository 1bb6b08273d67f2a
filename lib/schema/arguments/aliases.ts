import { createHash } from 'node:crypto';
import { bundleSchema } from '../json-schema/bundle';
import { appendDescription } from '../json-schema/describe-schema';
import { getProperties, getRequiredNames, toSchemaObject } from '../json-schema/keywords';
import { collectProperties } from '../json-schema/properties';
import type { JsonSchema } from '../types';

/** Aliases by declared name. A name that clients accept has none. */
export type Aliases = ReadonlyMap<string, string>;

// Claude's API rejects a whole request for one other property name in a tool's schema.
const PORTABLE_NAME = /^[\w.-]{1,64}$/;
const HASH_LENGTH = 6;
const MAX_STEM_LENGTH = 64 - HASH_LENGTH - 1;

const aliasCache = new WeakMap<JsonSchema, Aliases>();

const toStem = (name: string): string =>
  name
    .split(/[^\w.-]+/)
    .filter(Boolean)
    .join('_');

/** The aliases of those `names` that clients reject. */
export function createAliases(names: readonly string[]): Aliases {
  const aliases = new Map<string, string>();
  const invalidNames = names.filter((name) => !PORTABLE_NAME.test(name));
  for (const [stem, group] of Map.groupBy(invalidNames, toStem)) {
    const isUsable =
      group.length === 1 &&
      PORTABLE_NAME.test(stem) &&
      stem !== '__proto__' &&
      !names.includes(stem);
    for (const name of group) {
      // Unlike a counter, a hash does not depend on the order of the fields.
      const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH);
      aliases.set(name, isUsable ? stem : `${stem.slice(0, MAX_STEM_LENGTH) || 'field'}_${hash}`);
    }
  }
  return aliases;
}

/** The aliases of the arguments that `schema` declares, cached by identity. */
export function getAliases(schema: JsonSchema): Aliases {
  return aliasCache.getOrInsertComputed(schema, () => {
    const root = bundleSchema(schema);
    return createAliases([...collectProperties(root, root).schemas.keys()]);
  });
}

/** Renames the properties of a listed schema, whose root is not composed. */
export function applyAliases(listed: JsonSchema, aliases: Aliases): JsonSchema {
  if (aliases.size === 0) return listed;
  const entries = Object.entries(getProperties(listed)).map(([name, property]) => {
    const alias = aliases.get(name) ?? name;
    const isSelfEvident = alias === name || (alias === toStem(name) && /^[ -~]+$/.test(name));
    const note = `Sent as ${JSON.stringify(name)}.`;
    return [alias, isSelfEvident ? property : appendDescription(toSchemaObject(property), note)];
  });
  const required = getRequiredNames(listed).map((name) => aliases.get(name) ?? name);
  return {
    ...listed,
    properties: Object.fromEntries(entries),
    ...(required.length > 0 && { required }),
  };
}

/** Replaces the declared names that start a quoted path in a validation message by their aliases. */
export function aliasQuotedNames(message: string, aliases: Aliases): string {
  // A name may be the start of another, as `ids[]` is of `ids[][id]`.
  const longestFirst = [...aliases].sort(([left], [right]) => right.length - left.length);
  let text = message;
  for (const [name, alias] of longestFirst) {
    const prefix = JSON.stringify(name).slice(0, -1);
    for (const next of '"[.') text = text.replaceAll(prefix + next, `"${alias}${next}`);
  }
  return text;
}
