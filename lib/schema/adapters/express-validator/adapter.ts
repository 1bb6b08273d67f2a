// Builds a tree of fields for each request location from a list of chains, and converts the trees.
// A chain describes fields of a request rather than one value, so this is not a `SchemaAdapter`.
import { getErrorMessage } from '../../../errors';
import { isReadMethod } from '../../../http-methods';
import type { Description, JsonSchema, ParameterLocation } from '../../types';
import { inferType, isCustomSanitizer } from './analyze-chain';
import { convertField, type FieldNode } from './field';
import {
  getGroupName,
  inspectChain,
  isChain,
  isChainOrGroup,
  recordFieldAccesses,
} from './internals';
import type { Chain, GroupMiddleware } from './internals';

/** Selects where to send a field that a chain accepts in any of `locations`. Undefined omits it. */
type LocationResolver = (
  locations: readonly string[],
  fieldName: string | undefined,
) => ParameterLocation | undefined;

/** Inside a group, `check()` is indistinguishable from `body()`, because it reads the body first. */
const BODY_OR_ANY_LOCATION = 'body or any';

// Field paths use lodash's syntax: `a.b`, `a[0]`, `a["b.c"]`.
const PATH_SEGMENT = /\[(["'])(.*?)\1\]|[^.[\]]+/g;

function splitFieldPath(path: string): string[] {
  if (!path.includes('[')) return path.split('.').filter(Boolean);
  return Array.from(path.matchAll(PATH_SEGMENT), (match) => match[2] ?? match[0]);
}

function createFieldNode(): FieldNode {
  return { chains: [], children: new Map(), followsCustomSanitizer: false };
}

/** Returns undefined for a path with `**`, below which the structure is unknown. */
function getOrInsertNode(root: FieldNode, segments: readonly string[]): FieldNode | undefined {
  let node = root;
  for (const segment of segments) {
    if (segment === '**') return undefined;
    const child = node.children.getOrInsertComputed(segment, createFieldNode);
    child.followsCustomSanitizer ||=
      node.followsCustomSanitizer || node.chains.some(({ steps }) => steps.some(isCustomSanitizer));
    node = child;
  }
  return node;
}

/** A placeholder for the chains inside a group, whose steps cannot be inspected. */
function createOpaqueChain(groupName: string): Chain {
  return {
    fields: [],
    locations: [],
    steps: [],
    optional: false,
    description: groupName === 'oneOf' ? 'Part of a set of alternatives' : undefined,
    validatesEveryItem: true,
  };
}

function buildFieldTrees(
  validators: readonly unknown[],
  resolveLocation: LocationResolver,
  warnings: string[],
): Map<ParameterLocation, FieldNode> {
  const roots = new Map<ParameterLocation, FieldNode>();
  const addChain = (chain: Chain, locations: readonly string[], segments: string[]): void => {
    const location = resolveLocation(locations, segments[0]);
    if (!location) return;
    const root = roots.getOrInsertComputed(location, createFieldNode);
    getOrInsertNode(root, segments)?.chains.push(chain);
  };
  for (const validator of validators) {
    if (isChain(validator)) {
      const chain = inspectChain(validator);
      if (chain.steps.some(({ stringifies, builtIn }) => stringifies && !builtIn)) {
        warnings.push(`a rule of "${chain.fields.join('", "')}" is not one of express-validator`);
      }
      for (const field of chain.fields) addChain(chain, chain.locations, splitFieldPath(field));
      continue;
    }
    const groupName = getGroupName(validator);
    if (groupName) {
      warnings.push(`the rules inside ${groupName}() cannot be read`);
      const chain = createOpaqueChain(groupName);
      for (const { location, field } of recordFieldAccesses(validator as GroupMiddleware)) {
        addChain(chain, [location === 'body' ? BODY_OR_ANY_LOCATION : location], [field]);
      }
    } else if (typeof validator !== 'function') {
      warnings.push('an entry in the array is not an express-validator chain');
    }
  }
  return roots;
}

function convertRoot(root: FieldNode): JsonSchema | undefined {
  const isArray = inferType(root.chains.flatMap(({ steps }) => steps)) === 'array';
  // `body('*').trim()` applies to every field, and does not imply that the body is an array.
  if (!isArray && root.children.get('*')?.children.size === 0) root.children.delete('*');
  return isArray || root.children.size > 0 ? convertField(root).schema : undefined;
}

function createLocationResolver(
  method: string,
  pathParameters: readonly string[],
): LocationResolver {
  const hasNoBody = isReadMethod(method);
  const preferenceOrder: ParameterLocation[] =
    hasNoBody || method === 'DELETE' ? ['query', 'body', 'params'] : ['body', 'query', 'params'];
  return (locations, fieldName) => {
    const candidates = locations.includes(BODY_OR_ANY_LOCATION)
      ? ['params', hasNoBody ? 'query' : 'body']
      : locations;
    if (candidates.includes('params') && pathParameters.includes(fieldName ?? '')) return 'params';
    return preferenceOrder.find((location) => candidates.includes(location));
  };
}

/** Flattens a chain, a group, or any array to a list. Returns undefined for other values. */
export function toChainList(value: unknown): unknown[] | undefined {
  if (Array.isArray(value)) return value.flat(Infinity);
  return isChainOrGroup(value) ? [value] : undefined;
}

/**
 * Converts the chains and groups of a route to one JSON Schema for each request location.
 *
 * @param source - Where `validators` came from, for diagnostics.
 * @param pathParameters - The names of the route's path parameters.
 */
export function describeChains(
  validators: readonly unknown[],
  source: string,
  method: string,
  pathParameters: readonly string[],
): Description {
  const resolveLocation = createLocationResolver(method, pathParameters);
  const warnings: string[] = [];
  const locationSchemas: Partial<Record<ParameterLocation, JsonSchema>> = {};
  try {
    for (const [location, root] of buildFieldTrees(validators, resolveLocation, warnings)) {
      const schema = convertRoot(root);
      if (schema) locationSchemas[location] = schema;
    }
  } catch (error) {
    warnings.push(`an express-validator chain cannot be read: ${getErrorMessage(error)}`);
  }
  return { source, ...locationSchemas, warnings: [...new Set(warnings)] };
}

/**
 * Converts chains to the schema of one value.
 *
 * @param warnings - Receives a message for each entry that cannot be converted.
 * @param location - Includes only the chains for this location. Default: body, query and params.
 */
export function convertChains(
  validators: readonly unknown[],
  warnings: string[],
  location?: ParameterLocation,
): JsonSchema {
  const includedLocations = location ? [location] : ['body', 'query', 'params'];
  // All included chains go into one tree, whose key is arbitrary.
  const resolveLocation: LocationResolver = (locations) =>
    locations.some((candidate) => includedLocations.includes(candidate)) ? 'body' : undefined;
  const root = buildFieldTrees(validators, resolveLocation, warnings).get('body');
  return (root && convertRoot(root)) ?? { type: 'object', properties: {} };
}
