import { deduplicateValues } from '../json-schema/equality';
import { getProperties, getSubschemas, isUnicodePattern } from '../json-schema/keywords';
import { isPortablePattern } from '../json-schema/regexp';
import { getDeclaredTypes } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { isPortableEnum } from './literal-values';

const UNSUPPORTED_KEYWORDS = ['$ref', 'nullable', 'exclusiveMinimum', 'exclusiveMaximum'];
const UNSUPPORTED_ROOT_KEYWORDS = ['anyOf', 'oneOf', 'allOf'];

function checkOwnKeywords(schema: JsonSchema): string[] {
  const { items, pattern, enum: values } = schema;
  const findings = UNSUPPORTED_KEYWORDS.filter((keyword) => keyword in schema).map(
    (keyword) => `uses "${keyword}"`,
  );
  if (getDeclaredTypes(schema).includes('array') && (items === undefined || Array.isArray(items))) {
    findings.push('is an array without an "items" schema');
  }
  if (Array.isArray(values) && deduplicateValues(values).length < values.length) {
    findings.push('has duplicate "enum" values');
  }
  if (typeof pattern === 'string' && !isUnicodePattern(pattern)) {
    findings.push('has a "pattern" that is invalid in Unicode mode');
  } else if (typeof pattern === 'string' && !isPortablePattern(pattern)) {
    findings.push('has a "pattern" with lookaround or other syntax that RE2 or Python lacks');
  }
  if (Array.isArray(values) && !isPortableEnum(values)) {
    findings.push('has an "enum" of values other than strings');
  }
  return findings;
}

/**
 * Finds the constructs in an input schema that a major client rejects or drops.
 *
 * @returns One phrase for each, starting with its property path.
 */
export function findUnsupportedKeywords(root: JsonSchema): string[] {
  const findings = UNSUPPORTED_ROOT_KEYWORDS.filter((keyword) => keyword in root).map(
    (keyword) => `the root uses "${keyword}"`,
  );
  if (root.type !== 'object') findings.unshift('the root is not of type "object"');
  const pathsBySchema = new Map<JsonSchema, string[]>([[root, []]]);
  for (const [schema, path] of pathsBySchema) {
    const subject = path.length === 0 ? 'the root' : `"${path.join('.')}"`;
    findings.push(...checkOwnKeywords(schema).map((finding) => `${subject} ${finding}`));
    const namesBySchema = new Map(
      Object.entries(getProperties(schema)).map(([name, property]) => [property, name]),
    );
    for (const child of getSubschemas(schema)) {
      const name = namesBySchema.get(child);
      pathsBySchema.getOrInsert(child, name === undefined ? path : [...path, name]);
    }
  }
  return findings;
}
