// Every access to zod's internals. Its own converter is missing from zod 3, is unreachable from a
// 4.0 schema, throws on dates, and drops the flags of a RegExp. So definitions are read directly,
// and those of zod 3 are translated to the structure of zod 4.
import { isConstantDefault } from '../values';
import { getOpenApiMetadata } from './openapi-metadata';

/** A schema of zod 3, zod 4 or zod/mini. */
export interface ZodSchema {
  /** zod 4. */
  readonly _zod?: { readonly def: ZodDefinition };
  /** zod 3. */
  readonly _def?: Record<string, unknown>;
  readonly description?: string;
  meta?(): Record<string, unknown> | undefined;
}

/** The properties of all kinds of check. `check` determines which are set. */
export interface ZodCheck {
  readonly check: string;
  readonly format?: string;
  readonly value?: unknown;
  readonly inclusive?: boolean;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly length?: number;
  readonly pattern?: RegExp;
  readonly prefix?: string;
  readonly suffix?: string;
  readonly includes?: string;
  /** zod 3. */
  readonly message?: string;
  /** zod 4. */
  readonly error?: unknown;
  readonly fn?: unknown;
  /** The function of an `overwrite` in zod 4. */
  readonly tx?: unknown;
}

/** The properties of all kinds of definition. `type` determines which are set. */
export interface ZodDefinition {
  readonly type: string;
  readonly checks?: readonly (ZodCheck | { readonly _zod: { readonly def: ZodCheck } })[];
  readonly coerce?: boolean;
  readonly innerType?: ZodSchema;
  readonly defaultValue?: unknown;
  readonly shape?: Readonly<Record<string, ZodSchema>>;
  readonly catchall?: ZodSchema;
  readonly element?: ZodSchema;
  readonly items?: readonly ZodSchema[];
  readonly rest?: ZodSchema | null;
  readonly keyType?: ZodSchema;
  readonly valueType?: ZodSchema;
  readonly mode?: string;
  readonly options?: readonly ZodSchema[];
  readonly left?: ZodSchema;
  readonly right?: ZodSchema;
  readonly in?: ZodSchema;
  readonly out?: ZodSchema;
  readonly entries?: Readonly<Record<string, unknown>>;
  readonly values?: readonly unknown[];
  readonly transform?: unknown;
  readonly getter?: () => ZodSchema;
}

// zod wraps a constant in a function that only reads a variable, which a bundler may have renamed.
// Any other function is the app's, and is not called.
const V4_MESSAGE_WRAPPER = /^\((?:[\w$]+, ?[\w$]+, ?[\w$]+)?\) ?=> ?[\w$]+(?:\.error)?$/;
const V4_TRIM_FUNCTION = /^\(?([\w$]+)\)? ?=> ?\1\.trim\(\)$/;

/** Whether `value` is a schema of any supported zod version. */
export function isZodSchema(value: unknown): value is ZodSchema {
  if (typeof value !== 'object' || value === null) return false;
  const { _zod, _def } = value as ZodSchema;
  return _zod ? 'def' in _zod : typeof _def?.typeName === 'string';
}

/** The definition of `schema`, in the structure of zod 4. */
export function getDefinition(schema: ZodSchema): ZodDefinition {
  return schema._zod?.def ?? translateV3Definition(schema._def ?? {});
}

/** The checks of `definition`. In zod 4, a format such as `z.email()` is its own first check. */
export function getChecks(definition: ZodDefinition): ZodCheck[] {
  const checks = (definition.checks ?? []).map((check) =>
    '_zod' in check ? check._zod.def : check,
  );
  return 'check' in definition ? [definition as unknown as ZodCheck, ...checks] : checks;
}

/** What `describe()`, `meta()`, the global registry or `openapi()` recorded for `schema`. */
export function getMetadata(schema: ZodSchema): Record<string, unknown> | undefined {
  const openApiMetadata = getOpenApiMetadata(schema);
  const metadata = getOwnMetadata(schema);
  return openApiMetadata ? { ...openApiMetadata, ...metadata } : metadata;
}

function getOwnMetadata(schema: ZodSchema): Record<string, unknown> | undefined {
  if (!schema._zod) return schema.description ? { description: schema.description } : undefined;
  // zod/mini has no `meta()`, and its registry is reachable only through this global.
  const { __zod_globalRegistry: registry } = globalThis as {
    __zod_globalRegistry?: { get(schema: object): Record<string, unknown> | undefined };
  };
  return schema.meta ? schema.meta() : registry?.get(schema);
}

/** Whether a check is `trim()`, which zod 4 records only as an `overwrite` with its own function. */
export function isTrimCheck({ check, format, tx }: ZodCheck): boolean {
  return check === 'overwrite' && (format === 'trim' || V4_TRIM_FUNCTION.test(String(tx)));
}

/** The app's error message for a check, unless a function computes it. */
export function getCheckMessage({ message, error }: ZodCheck): unknown {
  return typeof error === 'function' && V4_MESSAGE_WRAPPER.test(String(error)) ? error() : message;
}

/** The default of `definition`, if it is constant. In zod 4, one getter serves values and factories. */
export function getConstantDefault(definition: ZodDefinition): unknown {
  try {
    const value = definition.defaultValue;
    return isConstantDefault(value, () => definition.defaultValue) ? value : undefined;
  } catch {
    // The app's factory may depend on state that exists only during a request.
    return undefined;
  }
}

type RawDefinition = Record<string, unknown>;

interface V3Check {
  readonly kind: string;
  readonly value?: never;
  readonly inclusive?: boolean;
  readonly regex?: RegExp;
  readonly message?: string;
}

const V3_LENGTH_CHECKS: Record<string, (limit: number) => ZodCheck> = {
  min: (minimum) => ({ check: 'min_length', minimum }),
  max: (maximum) => ({ check: 'max_length', maximum }),
  length: (length) => ({ check: 'length_equals', length }),
};

const V3_NUMBER_CHECKS: Record<string, string> = {
  min: 'greater_than',
  max: 'less_than',
  multipleOf: 'multiple_of',
};

const createV4Schema = (def: ZodDefinition): ZodSchema => ({ _zod: { def } });
const OPAQUE_TRANSFORM = createV4Schema({ type: 'transform' });

function translateStringCheck({ kind, value, regex }: V3Check): ZodCheck {
  if (['trim', 'toLowerCase', 'toUpperCase'].includes(kind))
    return { check: 'overwrite', format: kind };
  return (
    V3_LENGTH_CHECKS[kind]?.(value ?? 0) ?? {
      check: 'string_format',
      format: kind.replace('With', '_with'),
      pattern: regex,
      prefix: value,
      suffix: value,
      includes: value,
    }
  );
}

function translateNumberCheck({ kind, value, inclusive = true }: V3Check): ZodCheck {
  const check = V3_NUMBER_CHECKS[kind];
  return check ? { check, value, inclusive } : { check: 'number_format', format: kind };
}

function translateDateCheck(check: V3Check): ZodCheck {
  return translateNumberCheck({ ...check, value: new Date(check.value ?? 0) as never });
}

function createScalarTranslator(type: string, translateCheck: (check: V3Check) => ZodCheck) {
  return ({ coerce, checks }: RawDefinition): RawDefinition => ({
    type,
    coerce,
    checks: (checks as V3Check[]).map((check) =>
      Object.assign(translateCheck(check), { message: check.message }),
    ),
  });
}

function translateArray(definition: RawDefinition): RawDefinition {
  const { type: element, minLength: min, maxLength: max, exactLength: length } = definition;
  const checks = Object.entries({ min, max, length }).flatMap(([kind, limit]) =>
    limit ? [V3_LENGTH_CHECKS[kind]?.((limit as { value: number }).value)] : [],
  );
  return { type: 'array', element, checks };
}

function translateCatchall({ catchall, unknownKeys }: RawDefinition): unknown {
  if ((catchall as ZodSchema)._def?.typeName !== 'ZodNever') return catchall;
  if (unknownKeys === 'strip') return undefined;
  return unknownKeys === 'strict' ? catchall : createV4Schema({ type: 'unknown' });
}

function translateEffects({ effect, schema }: RawDefinition): RawDefinition {
  const { type, transform } = effect as ZodDefinition;
  if (type === 'transform') {
    return { type: 'pipe', in: schema, out: createV4Schema({ type, transform }) };
  }
  if (type === 'preprocess') return { type: 'pipe', in: OPAQUE_TRANSFORM, out: schema };
  return { type: 'readonly', innerType: schema, checks: [{ check: 'custom' }] };
}

function translateDefault({ innerType, defaultValue }: RawDefinition): RawDefinition {
  // Closures of one function literal have the same source text, however it was compiled.
  const reference = (innerType as { default(value: null): ZodSchema }).default(null);
  const isConstant = String(defaultValue) === String(reference._def?.defaultValue);
  return {
    type: 'default',
    innerType,
    defaultValue: isConstant ? (defaultValue as () => unknown)() : undefined,
  };
}

/** A type that is missing here differs from its zod 4 equivalent only in name. */
const V3_TRANSLATORS: Record<string, (definition: RawDefinition) => RawDefinition> = {
  ZodString: createScalarTranslator('string', translateStringCheck),
  ZodNumber: createScalarTranslator('number', translateNumberCheck),
  ZodBigInt: createScalarTranslator('bigint', translateNumberCheck),
  ZodDate: createScalarTranslator('date', translateDateCheck),
  ZodArray: translateArray,
  ZodObject: (definition) => ({
    type: 'object',
    shape: (definition.shape as () => unknown)(),
    catchall: translateCatchall(definition),
  }),
  ZodDiscriminatedUnion: ({ options }) => ({ type: 'union', options }),
  ZodLiteral: ({ value }) => ({ type: 'literal', values: [value] }),
  ZodEnum: ({ values }) => ({ type: 'literal', values }),
  ZodNativeEnum: ({ values }) => ({ type: 'enum', entries: values }),
  ZodBranded: ({ type }) => ({ type: 'readonly', innerType: type }),
  ZodPipeline: (definition) => ({ ...definition, type: 'pipe' }),
  ZodEffects: translateEffects,
  ZodDefault: translateDefault,
};

function translateV3Definition(definition: RawDefinition): ZodDefinition {
  const typeName = String(definition.typeName);
  const translated =
    V3_TRANSLATORS[typeName]?.(definition) ??
    Object.assign({}, definition, { type: typeName.slice('Zod'.length).toLowerCase() });
  return translated as unknown as ZodDefinition;
}
