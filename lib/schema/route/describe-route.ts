import { assembleBundle } from '../json-schema/definitions';
import { appendDescription } from '../json-schema/describe-schema';
import type { BodyFormat, Field, JsonSchema, RouteInput, RouteMetadata } from '../types';
import { addAnnotations, hasOnlyAnnotations } from './annotations';
import {
  mergeBodyFields,
  mergeHeaderFields,
  mergePathFields,
  mergeQueryFields,
  type MergedField,
} from './merge-fields';
import { selectArguments } from './select-arguments';
import { collectSources, type RouteSources, type SourceSchema } from './sources';
import { rejectsUnknownArguments } from './unknown-arguments';
import { createWholeBodySchema } from './whole-body';

const LOCATION_LABELS = { params: 'path', body: 'body', query: 'query', headers: 'headers' };

/** Maps argument names to fields. On a collision, the later field gets its location as a prefix. */
function assignArgumentNames(
  mergedFields: MergedField[],
  reservedNames: string[],
): Map<string, MergedField> {
  const fieldsByArgument = new Map<string, MergedField>();
  const isNameUsed = (alias: string): boolean =>
    fieldsByArgument.has(alias) || mergedFields.some(({ field }) => field.name === alias);
  const excludedLast = mergedFields.toSorted(
    (left, right) => Number(left.isExcluded ?? false) - Number(right.isExcluded ?? false),
  );
  for (const merged of excludedLast) {
    const { name, location } = merged.field;
    if (!fieldsByArgument.has(name) && !reservedNames.includes(name)) {
      fieldsByArgument.set(name, merged);
      continue;
    }
    let alias = `${location}_${name}`;
    while (isNameUsed(alias)) alias = `${location}_${alias}`;
    const note = `Sent as "${name}" in the ${LOCATION_LABELS[location]}.`;
    fieldsByArgument.set(alias, { ...merged, schema: appendDescription(merged.schema, note) });
  }
  return fieldsByArgument;
}

/** Warns of each property of `input.params` that is not a parameter of the path. */
function checkInputParams({ parameters }: RouteMetadata, { schemas }: RouteSources): string[] {
  const inputParams = schemas.find(
    ({ source, location }) => source === 'input' && location === 'params',
  );
  return [...(inputParams?.properties?.schemas.keys() ?? [])]
    .filter((name) => !parameters.some((parameter) => parameter.name === name))
    .map((name) => `input.params describes "${name}", which is not in the path`);
}

/** A constraint such as "at least 1 field" applies to one location, so its note names those arguments. */
function getScopedNotes(
  { location, properties }: SourceSchema,
  fields: ReadonlyMap<string, Field>,
): string[] {
  if (!properties?.notes.length) return [];
  const quotedNames = [...fields]
    .filter(([, field]) => field.location === location)
    .map(([name]) => `"${name}"`);
  if (quotedNames.length === fields.size) return properties.notes;
  const nameList = quotedNames.length > 0 ? ` (${quotedNames.join(', ')})` : '';
  return [`For the ${LOCATION_LABELS[location]}${nameList}: ${properties.notes.join(' ')}`];
}

/** The tool's own `encoding` and `Content-Type` override those of its OpenAPI operation. */
function getBodyFormat(route: RouteMetadata, { operation }: RouteSources): BodyFormat {
  const encoding = route.files?.length ? 'multipart' : (route.encoding ?? operation?.encoding);
  const declared = encoding === operation?.encoding ? operation : undefined;
  const [, mediaType = declared?.mediaType] =
    Object.entries(route.headers ?? {}).find(([name]) => /^content-type$/i.test(name)) ?? [];
  const { bodyRequired } = operation ?? {};
  return { encoding, mediaType, bodyRequired, fieldEncodings: declared?.fieldEncodings };
}

/** Adds the other body fields, so that a member of an exploded object cannot supply one of them. */
function completeFieldEncodings(
  { fieldEncodings }: BodyFormat,
  fields: ReadonlyMap<string, Field>,
): BodyFormat['fieldEncodings'] {
  if (!fieldEncodings?.size) return fieldEncodings;
  const completed = new Map(fieldEncodings);
  for (const { location, name } of fields.values()) {
    if (location === 'body') completed.getOrInsert(name, {});
  }
  return completed;
}

/** The body schema of the highest priority. An `input.body` of annotations adds to the next one. */
function selectBodySchema({ schemas }: RouteSources): SourceSchema | undefined {
  const [first, second] = schemas.filter(({ location }) => location === 'body');
  if (!second || first?.source !== 'input' || !hasOnlyAnnotations(first.root)) return first;
  return { ...second, root: addAnnotations(second.root, first.root) };
}

/**
 * Derives a route's arguments, as one flat object, from its path, `input`, validation middleware and
 * OpenAPI operation. It never throws and compiles no validator.
 */
export function describeRoute(route: RouteMetadata): RouteInput {
  const sources = collectSources(route);
  const body = selectBodySchema(sources);
  const bodyFormat = getBodyFormat(route, sources);
  const bodySchema = route.files?.length ? undefined : createWholeBodySchema(body, bodyFormat);
  const wholeBody = bodySchema !== undefined;
  const fieldsByArgument = assignArgumentNames(
    [
      ...mergePathFields(route, sources),
      ...(wholeBody ? [] : mergeBodyFields(route, sources)),
      ...mergeQueryFields(sources),
      ...mergeHeaderFields(route, sources),
    ],
    wholeBody ? ['body', '__proto__'] : ['__proto__'],
  );

  const selection = selectArguments(route, fieldsByArgument, wholeBody);
  const fields = new Map<string, Field>();
  const listedFields = new Map<string, Field>();
  const properties: Record<string, JsonSchema> = {};
  const required: string[] = [];
  for (const [name, merged] of fieldsByArgument) {
    fields.set(name, merged.field);
    if (selection.omittedNames.has(name)) continue;
    listedFields.set(name, merged.field);
    properties[name] = merged.schema;
    if (merged.required) required.push(name);
  }
  if (wholeBody && !selection.omittedNames.has('body')) {
    properties.body = bodySchema;
    if (body?.source !== 'openapi' || bodyFormat.bodyRequired) required.push('body');
  }

  const schema: JsonSchema = { type: 'object', properties };
  const notes = new Set(sources.schemas.flatMap((source) => getScopedNotes(source, listedFields)));
  if (notes.size > 0) schema.description = [...notes].join(' ');
  if (required.length > 0) schema.required = required;
  schema.additionalProperties =
    !wholeBody && !rejectsUnknownArguments(route, sources, [...fields.values()]);
  const roots = sources.schemas.map(({ root }) => root);
  return {
    schema: assembleBundle(schema, roots),
    fields,
    ...selection,
    handler: route.middleware.at(-1),
    wholeBody,
    ...bodyFormat,
    fieldEncodings: completeFieldEncodings(bodyFormat, fields),
    sources: [...new Set(sources.schemas.map(({ source }) => source))],
    warnings: [...sources.warnings, ...checkInputParams(route, sources)],
    error: sources.error,
  };
}
