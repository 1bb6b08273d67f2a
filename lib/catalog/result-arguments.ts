import { createInvalidArgumentsError } from '../errors';
import type { RouteResultOptions } from '../result';
import { checkArguments } from '../schema';
import type { JsonSchema } from '../schema';
import type { Operation, ResultArguments } from './operation';
import type { Arguments } from './options';

type ResultArgumentName = keyof typeof LISTED_SCHEMAS;

// Every read tool lists these, so each word costs tokens in every conversation.
const LISTED_SCHEMAS = {
  _fields: { type: 'array', items: { type: 'string' }, description: 'Dotted paths to return' },
  _offset: { type: 'integer', description: 'Items to skip' },
};
const NAMES = Object.keys(LISTED_SCHEMAS) as ResultArgumentName[];

const EXACT_SCHEMA: JsonSchema = {
  type: 'object',
  properties: {
    _fields: {
      type: 'array',
      maxItems: 200,
      items: { type: 'string', minLength: 1, maxLength: 200 },
    },
    _offset: { type: 'integer', minimum: 0 },
  },
};

/** Models write `data[].id`, `data[*].id` and `$.data.id` for `data.id`. */
const PATH_DECORATION = /^(?:\$\.|\$?\[\*?\]\.)|\[\*?\]/g;

/** Whether calling `operation` may change data. */
export function isWrite({ kind, options }: Pick<Operation, 'kind' | 'options'>): boolean {
  return kind === 'tool' && options.annotations?.readOnlyHint !== true;
}

/** Whether `operation` takes the result argument `name`. A route that declares that name keeps it. */
export function acceptsResultArgument(
  operation: Operation,
  name: ResultArgumentName,
  defaults: RouteResultOptions,
): boolean {
  const { kind, method, options } = operation;
  if (kind !== 'tool' || method === undefined || options.outputSchema || isWrite(operation))
    return false;
  if ((options.resultArguments ?? defaults.resultArguments) === false) return false;
  return !Object.hasOwn(operation.getInput().schema.properties ?? {}, name);
}

/** Adds the result arguments that `tool` takes to its listed input schema. */
export function addResultArguments(
  schema: JsonSchema,
  tool: Operation,
  defaults: RouteResultOptions,
): JsonSchema {
  const names = NAMES.filter((name) => acceptsResultArgument(tool, name, defaults));
  if (names.length === 0) return schema;
  const added = Object.fromEntries(names.map((name) => [name, LISTED_SCHEMAS[name]]));
  return { ...schema, properties: { ...(schema.properties as object), ...added } };
}

/**
 * Separates the result arguments from those of the route. Returns `undefined` if there are none.
 *
 * @throws CallError if one is invalid.
 */
export function splitResultArguments(
  args: Arguments,
  tool: Operation,
  defaults: RouteResultOptions,
): { routeArgs: Arguments; resultArgs: ResultArguments } | undefined {
  if (args._fields === undefined && args._offset === undefined) return undefined;
  const routeArgs = { ...args };
  const values: Arguments = {};
  for (const name of NAMES.filter((candidate) =>
    acceptsResultArgument(tool, candidate, defaults),
  )) {
    const value = args[name];
    delete routeArgs[name];
    if (value == null || value === '') continue;
    const isCommaSeparated =
      name === '_fields' && typeof value === 'string' && !value.startsWith('[');
    values[name] = isCommaSeparated ? value.split(',').map((path) => path.trim()) : value;
  }
  const checked = checkArguments(EXACT_SCHEMA, values);
  if (!checked.ok) throw createInvalidArgumentsError(tool.options.name, checked.problems);
  const { _fields = [], _offset: offset = 0 } = checked.value as {
    _fields?: string[];
    _offset?: number;
  };
  const fields = _fields.map((path) => path.replace(PATH_DECORATION, '') || path);
  return { routeArgs, resultArgs: { fields, offset } };
}
