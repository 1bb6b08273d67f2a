import { isRecord } from '../../json';
import type { JsonSchema } from '../types';
import { getProperties, getRequiredNames, toSchemaList, toSchemaObject } from './keywords';
import { allowsType, flattenAllOf, getAllowedValues, JSON_TYPES } from './structure';

/** The branches of an `anyOf` or `oneOf`, indexed by the constants that tell them apart. */
export interface Union {
  readonly branches: readonly JsonSchema[];
  /** The property that holds the constants. If `undefined`, they constrain the value itself. */
  readonly discriminator: string | undefined;
  /** For each constant, the branches that name it, and `unindexedBranches`, in the union's order. */
  readonly branchesByConstant: ReadonlyMap<unknown, readonly JsonSchema[]>;
  /** The branches that do not restrict the discriminator to constants. */
  readonly unindexedBranches: readonly JsonSchema[];
}

const unionCache = new WeakMap<object, Union>();

/** The values that `schema` is restricted to, provided that they are primitives. */
function getConstants(schema: JsonSchema, root: JsonSchema): unknown[] | undefined {
  const values = flattenAllOf(schema, root).map(getAllowedValues).find(Boolean);
  return values?.every((value) => Object(value) !== value) ? values : undefined;
}

/** The constants of `branch` by property name, and its own under `undefined`. */
function collectConstants(
  branch: JsonSchema,
  root: JsonSchema,
): Map<string | undefined, unknown[]> {
  const constantsByName = new Map<string | undefined, unknown[]>();
  const addConstants = (name: string | undefined, schema: unknown): void => {
    const constants = getConstants(toSchemaObject(schema), root);
    // A subtype narrows the `enum` of its base to one value.
    if (constants && constants.length < (constantsByName.get(name)?.length ?? Infinity)) {
      constantsByName.set(name, constants);
    }
  };
  addConstants(undefined, branch);
  for (const part of flattenAllOf(branch, root)) {
    for (const [name, schema] of Object.entries(getProperties(part))) addConstants(name, schema);
  }
  return constantsByName;
}

function createUnion(branches: JsonSchema[], root: JsonSchema): Union {
  const constantsByBranch = branches.map((branch) => collectConstants(branch, root));
  // Each distinct list of constants is one group of branches that the name can tell apart.
  const groupsByName = new Map<string | undefined, Set<string>>();
  for (const [name, constants] of constantsByBranch.flatMap((byName) => [...byName])) {
    groupsByName.getOrInsertComputed(name, () => new Set()).add(JSON.stringify(constants));
  }
  const [discriminator] = [...groupsByName].sort(([, a], [, b]) => b.size - a.size)[0] ?? [];
  const branchesByConstant = new Map<unknown, JsonSchema[]>();
  const unindexedBranches: JsonSchema[] = [];
  for (const [index, branch] of branches.entries()) {
    const constants = constantsByBranch[index]!.get(discriminator);
    const lists = constants
      ? Array.from(new Set(constants), (constant) =>
          branchesByConstant.getOrInsertComputed(constant, () => [...unindexedBranches]),
        )
      : [unindexedBranches, ...branchesByConstant.values()];
    for (const list of lists) list.push(branch);
  }
  return { branches, discriminator, branchesByConstant, unindexedBranches };
}

/** Indexes `branches`, the value of an `anyOf` or `oneOf`. Cached by identity. */
export function indexUnion(branches: unknown, root: JsonSchema): Union {
  return (
    unionCache.get(branches as object) ??
    unionCache.getOrInsert(branches as object, createUnion(toSchemaList(branches), root))
  );
}

/** The branches of `union` that `value` may satisfy. Its discriminator rules out all the others. */
export function selectBranches(union: Union, value: unknown): readonly JsonSchema[] {
  const { discriminator } = union;
  let constant = value;
  if (discriminator !== undefined) {
    if (!isRecord(value) || !Object.hasOwn(value, discriminator)) return union.branches;
    constant = value[discriminator];
    if (constant === undefined) return union.branches;
  }
  return union.branchesByConstant.get(constant) ?? union.unindexedBranches;
}

/** Whether their types or their discriminator show that no value satisfies two branches of `union`. */
export function hasDisjointBranches(union: Union, root: JsonSchema): boolean {
  const { discriminator, branchesByConstant, unindexedBranches } = union;
  return JSON_TYPES.every((type) => {
    const branches = union.branches.filter((branch) => allowsType(type, branch, root));
    if (branches.length < 2) return true;
    const isDiscriminated = (branch: JsonSchema): boolean =>
      !unindexedBranches.includes(branch) &&
      (discriminator === undefined ||
        (type === 'object' &&
          flattenAllOf(branch, root).flatMap(getRequiredNames).includes(discriminator)));
    return (
      branches.every(isDiscriminated) &&
      branchesByConstant.values().every(({ length }) => length === unindexedBranches.length + 1)
    );
  });
}
