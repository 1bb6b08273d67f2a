import { bundleSchema } from '../json-schema/bundle';
import { collectProperties } from '../json-schema/properties';
import type { ObjectProperties } from '../json-schema/properties';
import { allowsType } from '../json-schema/structure';
import type { SchemaMode } from '../listing/client-schema';
import type { JsonSchema, ValidationResult } from '../types';
import { checkArguments } from '../validation/validate';
import { aliasQuotedNames, getAliases, type Aliases } from './aliases';

type Arguments = Record<string, unknown>;

/** Whether the request cannot represent `value`, which is `null` or `[]`, for the argument `name`. */
export type EmptyValueTest = (name: string, value: null | readonly never[]) => boolean;

/** The outcome of {@link checkToolArguments}. */
export interface CheckedArguments {
  readonly result: ValidationResult<Arguments>;
  /** The listed names of the arguments that were treated as absent. */
  readonly absentNames?: readonly string[];
}

const NO_ALIASES: Aliases = new Map();
const propertiesCache = new WeakMap<JsonSchema, ObjectProperties>();

const isEmptyValue = (value: unknown): value is null | never[] =>
  value === null || (Array.isArray(value) && value.length === 0);

/** Some clients require every listed argument, so a model sends `null` for those it does not use. */
function findAbsentNames(
  schema: JsonSchema,
  args: Arguments,
  isUnrepresentable?: EmptyValueTest,
): string[] {
  const root = bundleSchema(schema);
  const { schemas, required, closed } = propertiesCache.getOrInsertComputed(schema, () =>
    collectProperties(root, root),
  );
  return Object.keys(args).filter((name) => {
    const value = args[name];
    if (!isEmptyValue(value) || required.has(name) || (closed && !schemas.has(name))) return false;
    const isRejected = value === null && !allowsType('null', schemas.get(name) ?? {}, root);
    return isRejected || isUnrepresentable?.(name, value);
  });
}

/**
 * Validates the arguments that a client sent for a tool. Aliases become declared names first, and an
 * optional argument is dropped if it is a `null` or `[]` that cannot be delivered.
 *
 * @param mode - How the tool is listed. An exact schema has no aliases.
 */
export function checkToolArguments(
  { schema, sources }: { readonly schema: JsonSchema; readonly sources: readonly string[] },
  sentArgs: Arguments,
  mode?: SchemaMode,
  isUnrepresentable?: EmptyValueTest,
): CheckedArguments {
  const aliases = mode === 'exact' ? NO_ALIASES : getAliases(schema);
  if (aliases.size === 0 && !Object.values(sentArgs).some(isEmptyValue)) {
    return { result: checkArguments(schema, sentArgs, sources) };
  }

  const args = { ...sentArgs };
  for (const [name, alias] of aliases) {
    if (!Object.hasOwn(args, alias)) continue;
    if (Object.hasOwn(args, name)) {
      const problem = `"${alias}" and ${JSON.stringify(name)} are one argument: send only "${alias}".`;
      return { result: { ok: false, problems: [problem] } };
    }
    args[name] = args[alias];
    delete args[alias];
  }
  const absentNames = findAbsentNames(schema, args, isUnrepresentable);
  for (const name of absentNames) delete args[name];

  const result = checkArguments(schema, args, sources);
  if (result.ok)
    return { result, absentNames: absentNames.map((name) => aliases.get(name) ?? name) };
  const problems = result.problems.map((problem) => aliasQuotedNames(problem, aliases));
  return { result: { ok: false, problems } };
}
