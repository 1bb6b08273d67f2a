import type { Arguments, RouteRequest } from '../../catalog';
import { isReadMethod, METHODS_WITH_BODY } from '../../http-methods';
import { cloneAsJson, isRecord } from '../../json';
import { isSettableHeader } from '../../schema';
import type { Field, ParameterLocation, RouteInput } from '../../schema';
import { isFormBody } from './body';
import type { HttpRoute, RequestParts } from './types';
import { createArgumentError, createUnknownArgumentError, joinItems } from './values';

type Fields = Record<string, unknown>;

/** Without a prototype, so that `__proto__` is an ordinary key. */
const createFields = (): Fields => Object.create(null) as Fields;

const acceptsFiles = ({ fields }: RouteInput): boolean => fields.values().some(({ file }) => file);

const isBracketedName = (name: string): boolean => name.endsWith(']');

/** `[]` is left for the encoder to refuse: as an empty string, it would read as no filter. */
const applyDelimiter = (
  argument: string,
  value: unknown,
  { delimiter }: Partial<Field> = {},
): unknown =>
  delimiter && Array.isArray(value) && value.length > 0
    ? joinItems(argument, value, delimiter)
    : value;

type FieldEntry = readonly [argument: string, field: Field];

const fieldIndexes = new WeakMap<RouteInput, Map<string, FieldEntry>>();

const toFieldKey = (location: ParameterLocation, name: string): string =>
  `${location} ${location === 'headers' ? name.toLowerCase() : name}`;

function createFieldIndex({ fields }: RouteInput): Map<string, FieldEntry> {
  return new Map(
    Array.from(fields, (entry) => [toFieldKey(entry[1].location, entry[1].name), entry]),
  );
}

/** The argument that `input` declares for the field `name` of `location`, and that field. */
function findField(
  input: RouteInput | undefined,
  location: ParameterLocation,
  name: string,
): FieldEntry | undefined {
  return (
    input &&
    fieldIndexes.getOrInsertComputed(input, createFieldIndex).get(toFieldKey(location, name))
  );
}

const mapValues = (fields: Fields, map: (name: string, value: unknown) => unknown): Fields =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, map(name, value)]));

const requiresBody = (method: string, input: RouteInput | undefined): boolean =>
  METHODS_WITH_BODY.has(method) || (input?.bodyRequired === true && !isReadMethod(method));

/** Where the argument `name` is sent; `undefined` for an undeclared one that has no location. */
export function getArgumentLocation(
  name: string,
  input: RouteInput,
  method: string,
): ParameterLocation | undefined {
  const location = input.wholeBody && name === 'body' ? 'body' : input.fields.get(name)?.location;
  if (location || isReadMethod(method)) return location ?? 'query';
  // A route would ignore a filter in the wrong location, and delete every record.
  return method === 'DELETE' || input.wholeBody ? undefined : 'body';
}

/** Whether the argument `name` is sent in a format without `null`: anything but a JSON body. */
export function isTextArgument(name: string, input: RouteInput, route: HttpRoute): boolean {
  const location = getArgumentLocation(name, input, route.method);
  if (location !== 'body') return location !== undefined;
  return acceptsFiles(input) || isFormBody(route, input);
}

/** Assigns each of an operation's flat arguments to its location in the request. */
export function partitionArguments(
  args: Arguments,
  input: RouteInput,
  method: string,
): RequestParts {
  const locations = { params: createFields(), query: createFields(), body: createFields() };
  let headers: Fields | undefined;
  const files = createFields();
  const bracketedNames: string[] = [];

  for (const [argument, value] of Object.entries(args)) {
    if (value === undefined || (input.wholeBody && argument === 'body')) continue;
    const field = input.fields.get(argument);
    if (field?.file) files[field.name] = value;
    else if (field) {
      const { location, name } = field;
      if (isBracketedName(name)) bracketedNames.push(name);
      const fields = location === 'headers' ? (headers ??= createFields()) : locations[location];
      fields[name] = applyDelimiter(argument, value, field);
    } else {
      const location = getArgumentLocation(argument, input, method);
      if (!location) throw createUnknownArgumentError(argument);
      locations[location === 'query' ? 'query' : 'body'][argument] = value;
    }
  }

  const hasBody = requiresBody(method, input) || Object.keys(locations.body).length > 0;
  return {
    params: locations.params,
    query: locations.query,
    headers,
    body: input.wholeBody ? args.body : hasBody ? locations.body : undefined,
    files: acceptsFiles(input) ? files : undefined,
    bracketedNames,
  };
}

/** The `headers` of a `call.request()` that have a value. Each must be an argument of all `inputs`. */
function selectHeaders(headers: Fields, route: HttpRoute, inputs: readonly RouteInput[]): Fields {
  const entries = Object.entries(headers).filter(([, value]) => value !== undefined);
  for (const [name] of entries) {
    if (!isSettableHeader(name) || !inputs.every((input) => findField(input, 'headers', name))) {
      throw createArgumentError(name, `is not a header that a call of ${route.label} may set`);
    }
  }
  return Object.fromEntries(entries);
}

/** Converts the parameter of `call.request()`. The first of `inputs` determines the encoding. */
export function partitionSubrequest(
  request: RouteRequest,
  route: HttpRoute,
  inputs: readonly RouteInput[],
): RequestParts {
  const { params = {} } = request;
  const [input] = inputs;
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined && !route.parameters.some((parameter) => parameter.name === name)) {
      throw createArgumentError(name, `is not a parameter of ${route.label}`);
    }
  }
  const query = mapValues(request.query ?? {}, (name, value) =>
    applyDelimiter(name, value, findField(input, 'query', name)?.[1]),
  );
  const headers = request.headers && selectHeaders(request.headers, route, inputs);
  const needsBody = request.body === undefined && requiresBody(route.method, input);
  const body = needsBody ? {} : request.body;
  const bracketedNames = inputs
    .flatMap(({ fields }) => Array.from(fields.values(), ({ name }) => name))
    .filter(isBracketedName);
  if (!input || !acceptsFiles(input) || !isRecord(body)) {
    return { params, query, headers, body, files: undefined, bracketedNames };
  }

  const fields = createFields();
  const files = createFields();
  for (const [name, value] of Object.entries(body)) {
    const isFile = findField(input, 'body', name)?.[1].file;
    if (value !== undefined) (isFile ? files : fields)[name] = value;
  }
  return { params, query, headers, body: fields, files, bracketedNames };
}

/** An undeclared field gets a distinct name if an argument for another location has its own. */
function getArgumentName(input: RouteInput, location: ParameterLocation, name: string): string {
  const [argument] = findField(input, location, name) ?? [];
  if (argument !== undefined) return argument;
  const hasConflict = input.fields.has(name) || (input.wholeBody && name === 'body');
  return hasConflict ? `${name} (in the ${location})` : name;
}

const getBodyFields = ({ body }: RouteRequest, input: RouteInput): Fields | undefined =>
  !input.wholeBody && isRecord(body) ? body : undefined;

/** Throws unless {@link partitionArguments} would return each value to its location in `request`. */
export function assertDeclaredLocations(
  request: RouteRequest,
  route: HttpRoute,
  input: RouteInput,
): void {
  const { params, query, headers, body } = request;
  const bodyFields = getBodyFields(request, input);
  if (body !== undefined && !bodyFields && !input.wholeBody) {
    throw createArgumentError('body', 'must be an object');
  }
  const fieldsByLocation = [
    ['params', params],
    ['query', query],
    ['headers', headers],
    ['body', bodyFields],
  ] as const;
  for (const [location, fields = {}] of fieldsByLocation) {
    for (const [name, value] of Object.entries(fields)) {
      const argument = getArgumentName(input, location, name);
      const isDelivered =
        (argument === name || input.fields.has(argument)) &&
        getArgumentLocation(argument, input, route.method) === location;
      if (value === undefined || isDelivered) continue;
      throw createArgumentError(name, `is not declared in the ${location} of ${route.label}`);
    }
  }
}

/** Converts the parameter of `call.request()` to arguments for `input`, to be validated. */
export function toArguments(request: RouteRequest, params: Fields, input: RouteInput): Arguments {
  const { query = {}, headers = {}, body } = request;
  const bodyFields = getBodyFields(request, input);
  const renameFields = (location: ParameterLocation, fields: Fields): Fields =>
    Object.fromEntries(
      Object.entries(fields).map(([name, value]) => [
        getArgumentName(input, location, name),
        value,
      ]),
    );
  const args = {
    ...renameFields('headers', headers),
    ...renameFields('query', query),
    ...(bodyFields ? renameFields('body', bodyFields) : { body }),
    ...params,
  };
  // Validate the serialized values, in which a date is a string and `undefined` is absent.
  return cloneAsJson(args) as Arguments;
}

/** The inverse of {@link toArguments}: `request` with the values that validation has converted. */
export function applyArguments(
  request: RouteRequest,
  args: Arguments,
  input: RouteInput,
): RouteRequest {
  const { query = {}, headers, body } = request;
  const bodyFields = getBodyFields(request, input);
  const replaceValues = (location: ParameterLocation, fields: Fields): Fields =>
    mapValues(fields, (name, value) => {
      const [argument] = findField(input, location, name) ?? [];
      return argument === undefined ? value : args[argument];
    });
  return {
    ...request,
    query: replaceValues('query', query),
    headers: headers && replaceValues('headers', headers),
    body: bodyFields ? replaceValues('body', bodyFields) : input.wholeBody ? args.body : body,
  };
}
