import { quoteText } from '../../text';
import { createAliases } from '../arguments/aliases';
import { findNearestName } from '../validation/nearest-name';
import type { RouteMetadata } from '../types';
import type { MergedField } from './merge-fields';

/** The outcome of a tool's `pick` and `omit`, and of a strict `input`. */
export interface ArgumentSelection {
  readonly omittedNames: ReadonlySet<string>;
  readonly namesByAlias: ReadonlyMap<string, string>;
  /** Why the tool must be withheld. */
  readonly selectionError?: string;
}

/** Finds the arguments that are neither listed nor accepted. `pick` and `omit` may use aliases. */
export function selectArguments(
  { pick, omit = [], mapArguments }: RouteMetadata,
  fieldsByArgument: ReadonlyMap<string, MergedField>,
  hasWholeBody: boolean,
): ArgumentSelection {
  const names = [...fieldsByArgument.keys(), ...(hasWholeBody ? ['body'] : [])];
  const aliases = createAliases(names);
  const isNamedIn = (list: readonly string[], name: string): boolean =>
    list.includes(name) || list.includes(aliases.get(name) ?? name);
  const omittedNames = new Set(
    names.filter(
      (name) =>
        fieldsByArgument.get(name)?.isExcluded ||
        isNamedIn(omit, name) ||
        (pick && !isNamedIn(pick, name)),
    ),
  );

  const namesByAlias = new Map(Array.from(aliases, ([name, alias]) => [alias, name]));
  const selection = { omittedNames, namesByAlias };
  const knownNames = new Set([...names, ...aliases.values()]);
  const unknownName = [...(pick ?? []), ...omit].find((name) => !knownNames.has(name));
  if (unknownName !== undefined) {
    const option = omit.includes(unknownName) ? 'omit' : 'pick';
    const nearestName = findNearestName(unknownName, names);
    const fix = nearestName ? `Did you mean "${nearestName}"? If not, declare` : 'Declare';
    const selectionError = `its "${option}" names ${quoteText(unknownName)}, which is not one of its arguments. ${fix} it in "input"`;
    return { ...selection, selectionError };
  }
  const missingName = omittedNames.values().find((name) => {
    const merged = fieldsByArgument.get(name);
    return merged?.field.location === 'params' && merged.required;
  });
  if (missingName === undefined || mapArguments) return selection;
  const selectionError = `it omits the path parameter "${missingName}". List it, or set it in "mapArguments"`;
  return { ...selection, selectionError };
}
