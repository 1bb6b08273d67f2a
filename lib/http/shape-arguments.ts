import type { Arguments, HookContext } from '../catalog';
import { isRecord } from '../json';
import { findUnsafeValues } from '../schema';
import type { Field, RouteInput } from '../schema';
import type { RequestBodyOptions } from './options';
import { createArgumentError, createUnknownArgumentError } from './request/values';

/** Parsers and databases read `filter[owner]` and `filter.owner` as nesting, and some ignore case. */
const toMemberPath = (name: string): string[] =>
  name
    .toLowerCase()
    .split(/[[\].]/)
    .filter(Boolean);

function hasMember(value: unknown, [name, ...rest]: readonly string[]): boolean {
  if (name === undefined) return true;
  const entries = isRecord(value) ? Object.entries(value) : [];
  return entries.some(([key, item]) => key.toLowerCase() === name && hasMember(item, rest));
}

/** Whether `value`, sent as `field`, holds the member that `omitted` names in the same location. */
function containsField(field: Field, value: unknown, omitted: Field): boolean {
  if (!isRecord(value) || field.location !== omitted.location) return false;
  const path = toMemberPath(field.name);
  const omittedPath = toMemberPath(omitted.name);
  return (
    path.length < omittedPath.length &&
    path.every((name, index) => name === omittedPath[index]) &&
    hasMember(value, omittedPath.slice(path.length))
  );
}

const getRootName = (name: string): string | undefined => toMemberPath(name)[0];

const omittedFieldIndexes = new WeakMap<RouteInput, Map<string | undefined, Field[]>>();

/** The omitted fields by the root of their name. */
function groupOmittedFields({
  omittedNames,
  fields,
}: RouteInput): Map<string | undefined, Field[]> {
  // Only a whole body is an argument without a field.
  const omitted = Array.from(
    omittedNames,
    (name): Field => fields.get(name) ?? { location: 'body', name },
  );
  return Map.groupBy(omitted, ({ name }) => getRootName(name));
}

/** Throws if `args` would set an omitted argument, which an open schema does not prevent. */
export function assertNotOmitted(args: Arguments, input: RouteInput): void {
  const { omittedNames, fields, namesByAlias } = input;
  if (omittedNames.size === 0) return;
  const omittedFieldsByRoot = omittedFieldIndexes.getOrInsertComputed(input, groupOmittedFields);
  for (const [name, value] of Object.entries(args)) {
    const field = fields.get(name);
    const related = omittedFieldsByRoot.get(
      getRootName(field?.name ?? namesByAlias.get(name) ?? name),
    );
    if (field ? omittedNames.has(name) : related) throw createUnknownArgumentError(name);
    const member = field && related?.find((omitted) => containsField(field, value, omitted));
    if (member) {
      const problem = `holds "${member.name}", which this tool does not take: leave that member out`;
      throw createArgumentError(name, problem);
    }
  }
}

/**
 * Calls `mapArguments` with a copy, so that a confirmation and later hooks see what was sent. Like
 * `pick` and `omit` it may use an alias, which overrides the caller's value under the declared name.
 */
export async function callMapArguments(
  mapArguments: NonNullable<RequestBodyOptions['mapArguments']>,
  context: HookContext,
  { namesByAlias, omittedNames }: RouteInput,
): Promise<Arguments> {
  // An alias that is left at this point was not listed, so its value has not been validated.
  const unlistedAlias = namesByAlias.keys().find((alias) => Object.hasOwn(context.args, alias));
  if (unlistedAlias !== undefined) throw createUnknownArgumentError(unlistedAlias);

  const mapped: unknown = await mapArguments(structuredClone(context.args), context);
  if (!isRecord(mapped)) throw new TypeError('"mapArguments" must return an object of arguments.');
  // JSON would turn NaN into null.
  const problems = findUnsafeValues(mapped);
  if (problems.length > 0) {
    throw new TypeError(
      `"mapArguments" returned values that cannot be sent: ${problems.join(' ')}`,
    );
  }
  const args = { ...mapped };
  for (const [alias, name] of namesByAlias) {
    if (!Object.hasOwn(args, alias)) continue;
    args[name] = args[alias];
    delete args[alias];
  }
  // A misspelled property of `user` must not remove the filter that confines the call.
  const undefinedName = Object.keys(args).find(
    (name) => args[name] === undefined && omittedNames.has(name),
  );
  if (undefinedName === undefined) return args;
  throw new TypeError(
    `"mapArguments" returned undefined for the omitted argument "${undefinedName}". To send none, leave out the key.`,
  );
}
