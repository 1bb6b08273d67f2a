// Converts all the chains of one field, and those of its descendants, to one schema.
import { intersectSchemas } from '../../json-schema/intersect';
import { PREFERRED_TYPE } from '../../json-schema/keywords';
import { getDeclaredTypes } from '../../json-schema/structure';
import type { JsonSchema } from '../../types';
import { createObjectSchema, markOptional, type ConvertedSchema } from '../adapter';
import { markTrimmed } from '../constraints';
import {
  AFTER_CONVERSION_PREFIX,
  appendErrorMessages,
  appendSentence,
  loosenSchema,
} from '../descriptions';
import { addAllowedValues, addDefault } from '../values';
import { evaluateChains, inferType, isCustomSanitizer, type InferredType } from './analyze-chain';
import type { Chain, ChainStep } from './internals';
import { convertValidator } from './rules';

/** A node in the tree of the fields of one request location. */
export interface FieldNode {
  /** The chains that select this field, in execution order. */
  readonly chains: Chain[];
  /** By property name, array index, or `*`. */
  readonly children: Map<string, FieldNode>;
  /** A custom sanitizer replaces an ancestor's value before this field's chains run. */
  followsCustomSanitizer: boolean;
}

interface PartitionedSteps {
  /** These always run, on the value as sent. */
  readonly unconditional: ChainStep[];
  /** These follow an `if()`. */
  readonly conditional: ChainStep[];
  /** These follow a custom sanitizer or `toDate()`. */
  readonly postConversion: ChainStep[];
}

const MAX_PREFIX_ITEMS = 20;
const FALSY_VALUES: Record<string, unknown> = { string: '', integer: 0, number: 0, boolean: false };

function partitionSteps(chains: readonly Chain[]): PartitionedSteps {
  const steps: PartitionedSteps = { unconditional: [], conditional: [], postConversion: [] };
  let isConverted = false;
  for (const chain of chains) {
    let isConditional = false;
    for (const step of chain.steps) {
      if (step.kind === 'condition') isConditional = true;
      else if (isConditional) steps.conditional.push(step);
      else steps[isConverted ? 'postConversion' : 'unconditional'].push(step);
      isConverted ||= isCustomSanitizer(step) || step.name === 'toDate';
    }
  }
  return steps;
}

function intersectValidators(
  steps: readonly ChainStep[],
  type: InferredType | undefined,
): JsonSchema {
  let schema: JsonSchema = {};
  if (type === 'numeric') schema = { type: ['number', 'string'] };
  else if (type && type !== 'enum') schema = { type };
  let isTrimmed = false;
  for (const step of steps) {
    isTrimmed ||= step.name === 'trim' && step.options[0] === undefined;
    if (step.kind !== 'validator') continue;
    const constraints = convertValidator(step, type);
    schema = intersectSchemas(schema, isTrimmed ? markTrimmed(constraints) : constraints);
  }
  return schema;
}

/** For an array, the library applies stringifying steps to the items, and the others to the array. */
function convertSteps(
  steps: readonly ChainStep[],
  validatesEveryItem: boolean,
  type = inferType(steps),
): JsonSchema {
  if (type !== 'array') return intersectValidators(steps, type);
  const arraySteps = steps.filter((step) => !step.stringifies);
  const itemSteps = steps.filter((step) => step.stringifies);
  const arraySchema = intersectValidators(arraySteps, type);
  const items = intersectValidators(itemSteps, inferType(itemSteps));
  if (Object.keys(items).length === 0) return arraySchema;
  if (!validatesEveryItem) {
    return intersectSchemas(arraySchema, loosenSchema(items, 'The first item'));
  }
  // Any item can be stringified, so `isArray().isLength()` does not imply an array of strings.
  if (itemSteps.every(({ name }) => name === 'isLength' || name === 'isEmpty')) delete items.type;
  return intersectSchemas(arraySchema, { items });
}

/** The result is `required` if a named child is. */
function convertChildren({ children }: FieldNode, type: InferredType | undefined): ConvertedSchema {
  const fields = [...children].map(([name, child]) => [name, convertField(child)] as const);
  const wildcardSchema = fields.find(([name]) => name === '*')?.[1].schema;
  const namedFields = fields.filter(([name]) => name !== '*');
  const required = namedFields.some(([, field]) => field.required);
  const hasOnlyIndexes = namedFields.every(([name]) => /^\d+$/.test(name));
  if (type === 'object' || (!hasOnlyIndexes && type !== 'array')) {
    const schema = createObjectSchema(namedFields);
    if (wildcardSchema && namedFields.length === 0) schema.additionalProperties = wildcardSchema;
    return { schema, required };
  }
  // `*` selects the properties of an object as well as the items of an array.
  const schema: JsonSchema =
    type === 'array' ? { type } : { type: ['array', 'object'], [PREFERRED_TYPE]: 'array' };
  if (wildcardSchema) schema.items = wildcardSchema;
  const itemsByIndex = new Map(namedFields.filter(([name]) => Number(name) < MAX_PREFIX_ITEMS));
  if (itemsByIndex.size > 0) {
    const length = Math.max(...itemsByIndex.keys().map(Number)) + 1;
    schema.prefixItems = Array.from(
      { length },
      (_, index) => itemsByIndex.get(`${index}`)?.schema ?? {},
    );
  }
  return { schema, required };
}

/** Combines the `steps` of an object or array field with the schemas of its children. */
function convertContainer(
  node: FieldNode,
  steps: readonly ChainStep[],
  validatesEveryItem: boolean,
): ConvertedSchema {
  const type = inferType(steps);
  const children = convertChildren(node, type);
  if (node.children.values().some((child) => child.followsCustomSanitizer)) {
    const loosened = loosenSchema(children.schema, AFTER_CONVERSION_PREFIX);
    return markOptional(intersectSchemas(convertSteps(steps, validatesEveryItem), loosened));
  }
  const applicableSteps = type === 'array' ? steps : steps.filter((step) => !step.stringifies);
  if (applicableSteps.length === 0) return children;
  const containerType = children.schema.properties ? 'object' : 'array';
  const constraints = convertSteps(applicableSteps, validatesEveryItem, containerType);
  delete constraints.type;
  return { schema: intersectSchemas(children.schema, constraints), required: children.required };
}

/** The empty values that `optional()` exempts from validation. */
function getExemptValues(chains: readonly Chain[], schema: JsonSchema): unknown[] {
  const modes = chains.map(({ optional }) => optional);
  if (!modes.includes('falsy') && !modes.includes('null')) return [];
  const candidates: unknown[] = [null];
  if (modes.includes('falsy')) {
    const types = getDeclaredTypes(schema);
    candidates.push(...(types.length > 0 ? types.map((type) => FALSY_VALUES[type]) : ['']));
  }
  return candidates.filter((value) => value !== undefined && evaluateChains(chains, value).valid);
}

/** If the exempt values need a branch of their own, it is not listed: omitting the field does the same. */
function addExemptValues(chains: readonly Chain[], schema: JsonSchema): JsonSchema {
  const widened = addAllowedValues(schema, getExemptValues(chains, schema));
  const [type] = getDeclaredTypes(schema);
  return widened.anyOf && !schema.anyOf && type ? { ...widened, [PREFERRED_TYPE]: type } : widened;
}

const isNotEmpty = ({ name, negated }: ChainStep): boolean => name === 'isEmpty' && negated;

function collectMessages(chains: readonly Chain[]): unknown[] {
  return chains.flatMap((chain) => [chain.message, ...chain.steps.map((step) => step.message)]);
}

/** Converts `node` and its descendants. Only the steps that always apply become keywords. */
export function convertField(node: FieldNode): ConvertedSchema {
  const { chains, children } = node;
  const { unconditional, conditional, postConversion } = partitionSteps(chains);
  const validatesEveryItem = chains.every((chain) => chain.validatesEveryItem);
  const container =
    children.size > 0 ? convertContainer(node, unconditional, validatesEveryItem) : undefined;
  const hasRequiredChild = container?.required ?? false;

  let schema = container?.schema ?? convertSteps(unconditional, validatesEveryItem);
  if (conditional.length > 0) {
    const type = inferType([...unconditional, ...conditional]);
    const constraints = convertSteps(conditional, validatesEveryItem, type);
    schema = intersectSchemas(schema, loosenSchema(constraints, 'Under a condition'));
  }
  if (postConversion.length > 0) {
    const constraints = convertSteps(postConversion, validatesEveryItem);
    schema = intersectSchemas(schema, loosenSchema(constraints, AFTER_CONVERSION_PREFIX));
  }
  if (!hasRequiredChild) schema = addExemptValues(chains, schema);
  // `notEmpty()` accepts any type, but is used for text, and some clients need a type.
  if (
    !container &&
    !schema.type &&
    !schema.anyOf &&
    !schema.enum &&
    unconditional.some(isNotEmpty)
  ) {
    schema = { ...schema, [PREFERRED_TYPE]: 'string' };
  }
  for (const { description } of chains)
    if (description) schema = appendSentence(schema, description);

  const resultIfAbsent = evaluateChains(chains, undefined);
  const hasDefault = unconditional.some(({ name }) => name === 'default');
  if (hasDefault) schema = addDefault(schema, resultIfAbsent.value);
  return {
    schema: appendErrorMessages(schema, collectMessages(chains)),
    required: !resultIfAbsent.valid || (hasRequiredChild && !hasDefault),
  };
}
