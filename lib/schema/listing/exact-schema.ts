import { DEFS_PREFIX, resolveRef } from '../json-schema/definitions';
import {
  BOOLEAN_CAST,
  LENIENT_LENGTH,
  mapSubschemas,
  PREFERRED_TYPE,
  TRIMMED,
} from '../json-schema/keywords';
import type { Subschema } from '../json-schema/keywords';
import type { JsonSchema } from '../types';

const UNLISTED_KEYWORDS = new Set(['$defs', BOOLEAN_CAST, LENIENT_LENGTH, PREFERRED_TYPE, TRIMMED]);

/**
 * Copies the bundle `root` without internal keywords. It keeps only the definitions that it uses,
 * numbered in order of use, since a bundle's names depend on what else the process has converted.
 */
export function toExactSchema(root: JsonSchema): JsonSchema {
  const namesByDefinition = new Map<JsonSchema, string>();

  function copySchema(schema: Subschema): Subschema {
    if (typeof schema === 'boolean') return schema;
    const copy: JsonSchema = {};
    for (const [keyword, value] of Object.entries(schema)) {
      if (!UNLISTED_KEYWORDS.has(keyword))
        copy[keyword] = mapSubschemas(keyword, value, copySchema);
    }
    const definition = resolveRef(schema, root);
    if (definition) {
      const name = namesByDefinition.getOrInsert(definition, `schema${namesByDefinition.size + 1}`);
      copy.$ref = DEFS_PREFIX + name;
    }
    return copy;
  }

  const exact: JsonSchema = { ...(copySchema(root) as JsonSchema), type: 'object' };
  const $defs: JsonSchema = {};
  for (const [definition, name] of namesByDefinition) $defs[name] = copySchema(definition);
  return namesByDefinition.size > 0 ? { ...exact, $defs } : exact;
}
