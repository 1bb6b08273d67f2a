import { isRecord } from '../../json';
import { truncateText } from '../../text';
import type { JsonSchema } from '../types';
import { ANY_VALUE, describeFully, quoteValues } from './describe-schema';
import { deduplicateValues, isJsonEqual } from './equality';
import {
  getProperties,
  getRequiredNames,
  getUnions,
  toSchemaList,
  toSchemaObject,
} from './keywords';
import { allowsType, flattenAllOf, getAllowedValues, getJsonTypes } from './structure';

/** An object schema as a flat list of properties, however it was composed. */
export interface ObjectProperties {
  /** By property name. `undefined` for a property that is named, as in `required`, without a schema. */
  readonly schemas: Map<string, JsonSchema | undefined>;
  readonly required: Set<string>;
  /** Sentences: the object's descriptions, and the constraints that a flat list cannot express. */
  readonly notes: string[];
  /** Those of `notes` that are constraints. */
  readonly rules: string[];
  /** Whether additional properties are forbidden. */
  closed: boolean;
}

const MAX_UNION_RULE_LENGTH = 4000;

/** Keywords that constrain the object as a whole and not one named property. */
const OBJECT_LEVEL_KEYWORDS = new Set(
  `minProperties maxProperties dependentRequired dependentSchemas not if then else
  additionalProperties patternProperties propertyNames`.split(/\s+/),
);

/** Whether `schema` describes an object or a nullable object, and no other type. */
export function isObjectSchema(schema: JsonSchema, root: JsonSchema): boolean {
  const types = getJsonTypes(schema, root);
  if (types === undefined) return schema.items === undefined;
  return types.includes('object') && types.every((type) => type === 'object' || type === 'null');
}

/** The union of `schemas`: one `enum` if each is only a list of values, otherwise `anyOf`. */
export function createUnionSchema(schemas: JsonSchema[]): JsonSchema | undefined {
  const [first, ...others] = deduplicateValues(schemas);
  if (!first || others.length === 0) return first;
  const isEnumOnly = ({ type, ...rest }: JsonSchema): boolean =>
    type === first.type && Object.keys(rest).length === 1 && getAllowedValues(rest) !== undefined;
  if (!schemas.every(isEnumOnly)) return { anyOf: [first, ...others] };
  return {
    ...(first.type !== undefined && { type: first.type }),
    enum: deduplicateValues(schemas.flatMap(getAllowedValues)),
  };
}

const hasKeywords = (schema?: JsonSchema): schema is JsonSchema =>
  schema !== undefined && Object.keys(schema).length > 0;

function addProperty({ schemas }: ObjectProperties, name: string, schema?: JsonSchema): void {
  const existing = schemas.get(name);
  if (!hasKeywords(existing)) schemas.set(name, schema ?? existing);
  else if (hasKeywords(schema) && !isJsonEqual(existing, schema)) {
    schemas.set(name, { allOf: [existing, schema] });
  }
}

function addOwnProperties(result: ObjectProperties, schema: JsonSchema): void {
  const properties = getProperties(schema);
  for (const name of Object.keys(properties)) {
    addProperty(result, name, toSchemaObject(properties[name]));
  }
  for (const name of getRequiredNames(schema)) {
    if (name === '__proto__') continue;
    if (!result.schemas.has(name)) addProperty(result, name);
    result.required.add(name);
  }
  if (typeof schema.description === 'string') result.notes.push(schema.description);
  result.closed ||= schema.additionalProperties === false && !schema.patternProperties;
}

function addUnionProperties(
  result: ObjectProperties,
  branches: ObjectProperties[],
  neverStricter: boolean,
): void {
  for (const name of new Set(branches.flatMap((branch) => [...branch.schemas.keys()]))) {
    const schemas = branches
      .map((branch) => branch.schemas.get(name))
      .filter((schema) => schema !== undefined);
    const hasSchema = hasKeywords(result.schemas.get(name));
    const allowsAnyValue = (branch: ObjectProperties): boolean =>
      branch.schemas.has(name)
        ? !hasKeywords(branch.schemas.get(name))
        : !branch.closed && (neverStricter || hasSchema);
    if (!branches.some(allowsAnyValue)) {
      addProperty(result, name, createUnionSchema(schemas));
    } else if (!hasSchema) {
      const openUnion = schemas.length > 0 ? createUnionSchema([...schemas, {}]) : undefined;
      addProperty(result, name, openUnion);
    }
    if (branches.every((branch) => branch.required.has(name))) result.required.add(name);
  }
  result.closed ||= branches.every((branch) => branch.closed);
}

function addRule(result: ObjectProperties, sentence: string): void {
  result.notes.push(sentence);
  result.rules.push(sentence);
}

/** States what each of `branches` demands beyond the flat list of their properties. */
function addUnionRule(
  result: ObjectProperties,
  branches: ObjectProperties[],
  isExclusive: boolean,
  root: JsonSchema,
): void {
  if (branches.length === 1) return branches[0]!.rules.forEach((rule) => addRule(result, rule));
  const schemasByName = Map.groupBy(
    branches.flatMap((branch) => [...branch.schemas]),
    ([name]) => name,
  );
  // The flat list has the union of a property's schemas, which includes `{}` for an open branch.
  const isVarying = (name: string): boolean =>
    toSchemaList(result.schemas.get(name)?.anyOf).some((schema) => !hasKeywords(schema)) ||
    deduplicateValues(schemasByName.get(name)!.flatMap(([, schema]) => schema ?? [])).length > 1;
  const varyingNames = new Set(schemasByName.keys().filter(isVarying));
  const alternatives = branches.map((branch) => {
    const varying = [...branch.schemas].filter(
      ([name, schema]) => schema && varyingNames.has(name),
    );
    const required = [...branch.required].filter((name) => !result.required.has(name));
    const forbidden = [...schemasByName.keys()].filter(
      (name) => branch.closed && !branch.schemas.has(name),
    );
    const details = [
      ...varying.map(([name, schema]) => `${name}: ${describeFully(schema!, root)}`),
      ...(forbidden.length > 0 ? [`without ${quoteValues(forbidden)}`] : []),
      ...branch.rules,
    ];
    return { required, details };
  });
  const quantity = isExclusive ? 'exactly' : 'at least';
  if (alternatives.some(({ details }) => details.length > 0)) {
    const phrases = alternatives.map(({ required, details }) =>
      [...details, ...(required.length > 0 ? [`with ${quoteValues(required)}`] : [])].join('; '),
    );
    const list = phrases.map((phrase) => `(${phrase || 'any values'})`).join(' or ');
    addRule(result, truncateText(`Must match ${quantity} one of ${list}.`, MAX_UNION_RULE_LENGTH));
  } else if (alternatives.every(({ required }) => required.length > 0)) {
    const list = alternatives.map(({ required }) => `(${quoteValues(required)})`).join(' or ');
    addRule(result, `Needs ${quantity} one of ${list}.`);
  }
}

/** Adds a note for the object-level keywords of `schema`, and the property names that they mention. */
function addObjectConstraints(
  result: ObjectProperties,
  schema: JsonSchema,
  root: JsonSchema,
): void {
  let constraints: JsonSchema | undefined;
  for (const keyword of Object.keys(schema)) {
    // A boolean `additionalProperties` is reported as `closed`.
    if (OBJECT_LEVEL_KEYWORDS.has(keyword) && typeof schema[keyword] !== 'boolean') {
      (constraints ??= {})[keyword] = schema[keyword];
    }
  }
  // zod emits this for every record, and property names are always strings.
  if (isJsonEqual(constraints?.propertyNames ?? {}, { type: 'string' }))
    delete constraints!.propertyNames;
  if (!constraints) return;
  const description = describeFully(constraints, root);
  if (description !== ANY_VALUE) addRule(result, `Must be an object, ${description}.`);
  const dependentSchemas = Object.values(schema.dependentSchemas ?? {}) as unknown[];
  const conditions = [schema.not, schema.if, schema.then, schema.else, ...dependentSchemas];
  for (const condition of conditions.filter(isRecord)) {
    for (const name of collectProperties(condition, root).schemas.keys()) addProperty(result, name);
  }
}

/**
 * Collects the properties of `schema` across `$ref`, `allOf` and the branches of its unions.
 *
 * @param neverStricter - Leaves a property unconstrained if an open branch omits it. That is what
 *   the schema means formally, but rarely what its author intended.
 */
export function collectProperties(
  schema: JsonSchema,
  root: JsonSchema,
  neverStricter = false,
): ObjectProperties {
  const result: ObjectProperties = {
    schemas: new Map(),
    required: new Set(),
    notes: [],
    rules: [],
    closed: false,
  };
  const parts = flattenAllOf(schema, root);
  for (const part of parts) addOwnProperties(result, part);
  for (const part of parts) {
    for (const union of getUnions(part)) {
      const branches = union
        .filter((branch) => allowsType('object', branch, root))
        .map((branch) => collectProperties(branch, root, neverStricter));
      if (branches.length === 0) continue;
      addUnionProperties(result, branches, neverStricter);
      addUnionRule(result, branches, !part.anyOf, root);
    }
    addObjectConstraints(result, part, root);
  }
  return result;
}
