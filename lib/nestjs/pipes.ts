// Reads the options of Nest's built-in pipes, which keep them in protected properties.
import {
  DefaultValuePipe,
  ParseArrayPipe,
  ParseBoolPipe,
  ParseDatePipe,
  ParseEnumPipe,
  ParseFilePipe,
  ParseFloatPipe,
  ParseIntPipe,
  ParseUUIDPipe,
  StandardSchemaValidationPipe,
  ValidationPipe,
} from '@nestjs/common';
import type { Type } from '@nestjs/common';
import {
  addDefault,
  convertBuiltInType,
  convertDtoClass,
  convertEnumObject,
  isDtoClass,
} from '../schema';
import type { ConvertedSchema, JsonSchema, ValidatorOptions } from '../schema';
import { abortCheckPipe } from './interceptor';

/** A pipe that is given as a class has none of these, which means its defaults. */
interface PipeState {
  readonly options?: ValidatorOptions & { optional?: boolean; default?: unknown; items?: unknown };
  readonly enumType?: object;
  readonly defaultValue?: unknown;
  readonly validatorOptions?: ValidatorOptions;
  readonly transformOptions?: Pick<ValidatorOptions, 'enableImplicitConversion'>;
  readonly expectedType?: unknown;
  readonly fileIsRequired?: boolean;
}

/** Whether `pipe` is `pipeClass`, a subclass of it, or an instance of either. */
function isPipe(pipe: unknown, pipeClass: Type): pipe is PipeState {
  const instance: unknown = typeof pipe === 'function' ? pipe.prototype : pipe;
  return pipe === pipeClass || instance instanceof pipeClass;
}

function convertArrayPipe({ options = {} }: PipeState): JsonSchema {
  const { items: itemType } = options;
  const { $defs, ...items } = isDtoClass(itemType)
    ? convertDtoClass(itemType, options).schema
    : (convertBuiltInType(itemType) ?? {});
  return { type: 'array', items, ...($defs !== undefined && { $defs }) };
}

const PARSE_PIPES: readonly (readonly [Type, (pipe: PipeState) => JsonSchema])[] = [
  [ParseIntPipe, () => ({ type: 'integer' })],
  [ParseFloatPipe, () => ({ type: 'number' })],
  [ParseBoolPipe, () => ({ type: 'boolean' })],
  [ParseUUIDPipe, () => ({ type: 'string', format: 'uuid' })],
  [ParseDatePipe, () => ({ type: 'string', format: 'date-time' })],
  [ParseEnumPipe, ({ enumType }) => (enumType ? convertEnumObject(enumType) : {})],
  [ParseArrayPipe, convertArrayPipe],
];

/** These pipes leave the description of a value to its type or its `schema`. */
const TRANSPARENT_PIPES = [DefaultValuePipe, ValidationPipe, StandardSchemaValidationPipe];

/** The first of `pipes` that converts the value. Later pipes see its result, not the request. */
function findConvertingPipe(pipes: readonly unknown[]): unknown {
  return pipes.find(
    (pipe) =>
      pipe !== abortCheckPipe && !TRANSPARENT_PIPES.some((pipeClass) => isPipe(pipe, pipeClass)),
  );
}

/** Whether one of `pipes` converts the value, so that its declared type is not that of the request. */
export function hasConvertingPipe(pipes: readonly unknown[]): boolean {
  return findConvertingPipe(pipes) !== undefined;
}

/** The schema that a `Parse*` pipe enforces, if one receives the value as it was sent. */
export function convertParsePipe(pipes: readonly unknown[]): ConvertedSchema | undefined {
  const pipe = findConvertingPipe(pipes) as PipeState;
  const convert = PARSE_PIPES.find(([pipeClass]) => isPipe(pipe, pipeClass))?.[1];
  if (!convert) return undefined;
  return { schema: convert(pipe), required: !pipe.options?.optional && !pipe.options?.default };
}

/** Adds the value of a `DefaultValuePipe`, unless an earlier pipe rejects an absent value. */
export function applyDefaultPipe(
  value: ConvertedSchema,
  pipes: readonly unknown[],
): ConvertedSchema {
  const index = pipes.findIndex((pipe) => isPipe(pipe, DefaultValuePipe));
  if (index === -1 || convertParsePipe(pipes.slice(0, index))?.required) return value;
  const { defaultValue } = pipes[index] as PipeState;
  return { schema: addDefault(value.schema, defaultValue), required: false };
}

/** The schema of the class that the last `ValidationPipe` of `pipes` validates, if it has rules. */
export function convertValidatedClass(
  declaredType: unknown,
  pipes: readonly unknown[],
): ConvertedSchema | undefined {
  const pipe = pipes.findLast((candidate) => isPipe(candidate, ValidationPipe));
  const dtoClass = pipe?.expectedType ?? declaredType;
  if (!isDtoClass(dtoClass)) return undefined;
  const enableImplicitConversion = pipes.some(
    (candidate) =>
      isPipe(candidate, ValidationPipe) && candidate.transformOptions?.enableImplicitConversion,
  );
  return convertDtoClass(dtoClass, { ...pipe?.validatorOptions, enableImplicitConversion });
}

/** Whether a `ParseFilePipe` among `pipes` rejects a request without a file. */
export function requiresFile(pipes: readonly unknown[]): boolean {
  return pipes.some((pipe) => isPipe(pipe, ParseFilePipe) && pipe.fileIsRequired !== false);
}
