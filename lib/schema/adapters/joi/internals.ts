// The structure of Joi's internals, which is the same in versions 17 and 18. The public
// `describe()` validates its own output and takes about a millisecond for each schema, so the
// adapter reads these properties directly, and no others.
import { isRecord } from '../../../json';

/** The result of `Joi.ref()` or `Joi.expression()`. */
export interface JoiReference {
  readonly key: string | null;
  readonly type: string;
  readonly ancestor?: number | 'root';
  readonly path: readonly string[];
}

interface MessageTemplate {
  readonly source?: string;
}

/** One rule, such as `min(2)`. */
export interface JoiRule {
  readonly name: string;
  readonly args?: Readonly<Record<string, unknown>>;
  /** A violation produces a warning instead of an error. */
  readonly warn?: boolean;
  readonly message?: MessageTemplate;
}

/** The arguments of `valid()`, `allow()` or `invalid()`. */
export interface JoiValueSet {
  readonly _values: ReadonlySet<unknown>;
  readonly _refs: ReadonlySet<JoiReference>;
}

/** A `when()` condition, or one entry of `alternatives()`. */
export interface JoiBranch {
  readonly schema?: JoiSchema;
  readonly ref?: JoiReference;
  readonly is?: JoiSchema;
  readonly then?: JoiSchema;
  readonly otherwise?: JoiSchema;
  readonly switch?: readonly JoiBranch[];
}

/** The options of `prefs()`, which descendants inherit. */
export interface JoiPreferences {
  readonly presence?: string;
  readonly allowUnknown?: boolean;
  readonly messages?: Readonly<Record<string, MessageTemplate>>;
}

/** A rule between the keys of an object, such as `xor()` or `with()`. */
export interface JoiDependency {
  readonly rel: string;
  readonly key: JoiReference | null;
  readonly paths: readonly string[];
}

type Term<Item> = readonly Item[] | null;

/** A schema of any Joi type. */
export interface JoiSchema {
  readonly type: string;
  readonly _flags: {
    readonly presence?: string;
    readonly only?: boolean;
    readonly insensitive?: boolean;
    readonly unknown?: boolean;
    readonly truncate?: boolean;
    readonly empty?: JoiSchema;
    readonly default?: unknown;
    readonly failover?: unknown;
    readonly description?: string;
    readonly format?: unknown;
    readonly result?: string;
    readonly id?: string;
    readonly _endedSwitch?: boolean;
  };
  readonly _rules: readonly JoiRule[];
  readonly _valids: JoiValueSet | null;
  readonly _invalids: JoiValueSet | null;
  readonly _preferences: JoiPreferences | null;
  readonly $_terms: {
    readonly keys?: Term<{ key: string; schema: JoiSchema }>;
    readonly patterns?: Term<{ rule: JoiSchema }>;
    readonly renames?: Term<{ from: unknown; to: unknown }>;
    readonly dependencies?: Term<JoiDependency>;
    readonly items?: Term<JoiSchema>;
    readonly ordered?: Term<JoiSchema>;
    readonly matches?: Term<JoiBranch>;
    readonly whens?: Term<JoiBranch>;
    readonly link?: Term<{ ref: JoiReference }>;
    readonly shared?: Term<JoiSchema>;
    readonly examples?: Term<unknown>;
    readonly externals?: Term<unknown>;
  };
  readonly $_root: { compile(shape: object): JoiSchema };
  concat(other: JoiSchema): JoiSchema;
  validateAsync(value: unknown, options: object): Promise<unknown>;
}

/** The error with which `validateAsync()` rejects an invalid value. */
export interface JoiValidationError {
  readonly details: readonly {
    readonly path: readonly PropertyKey[];
    readonly message: string;
    /** `error` is what a `custom()` rule threw. */
    readonly context?: { readonly error?: Error };
  }[];
}

const SCHEMA_BRAND = Symbol.for('@hapi/joi/schema');
const compiledShapes = new WeakMap<object, JoiSchema | undefined>();

/** Whether `value` is a schema from any copy of Joi. */
export function isJoiSchema(value: unknown): value is JoiSchema {
  return typeof value === 'object' && value !== null && SCHEMA_BRAND in value;
}

/** Whether `error` reports invalid input. */
export function isJoiValidationError(error: unknown): error is JoiValidationError {
  return isRecord(error) && error.isJoi === true;
}

/** Whether `value` is a reference or expression, which Joi resolves during validation. */
export function isReference(value: unknown): value is JoiReference {
  return isRecord(value) && typeof value.resolve === 'function';
}

/** Compiles `shape` with the copy of Joi that created its fields. Undefined if it has no Joi field. */
export function compileJoiShape(shape: Record<string, unknown>): JoiSchema | undefined {
  return compiledShapes.getOrInsertComputed(shape, () =>
    Object.values(shape).flat().find(isJoiSchema)?.$_root.compile(shape),
  );
}

/** The members of `valueSet`, except references. */
export function getLiterals(valueSet: JoiValueSet | null): unknown[] {
  return [...(valueSet?._values ?? [])];
}

/** The app's error messages for a schema, except those with template variables. */
export function getCustomMessages({ type, _rules, _preferences }: JoiSchema): unknown[] {
  // A message that is set on an object may apply to any of its fields.
  const schemaMessages = type === 'object' ? [] : Object.values(_preferences?.messages ?? {});
  return [..._rules.map(({ message }) => message), ...schemaMessages]
    .map((template) => template?.source)
    .filter((text) => typeof text === 'string' && !text.includes('{'));
}

/** The schemas that `branch` can select. */
export function getBranchSchemas(branch: JoiBranch): JoiSchema[] {
  if (branch.switch) return branch.switch.flatMap(getBranchSchemas);
  return [branch.schema, branch.then, branch.otherwise].filter((schema) => schema !== undefined);
}

/** Every schema that a `when()` can turn `schema` into. Undefined for multiple or nested conditions. */
export function expandCondition(schema: JoiSchema): JoiSchema[] | undefined {
  const [condition, ...otherConditions] = schema.$_terms.whens ?? [];
  if (!condition || otherConditions.length > 0) return undefined;
  const branches = getBranchSchemas(condition);
  if (branches.length === 0 || branches.some(({ $_terms }) => $_terms.whens)) return undefined;
  const cases = condition.switch ?? [condition];
  const isExhaustive = cases.every(({ then }) => then) && cases.at(-1)?.otherwise;
  return [...branches.map((branch) => schema.concat(branch)), ...(isExhaustive ? [] : [schema])];
}

/** The target of a `Joi.link()` to an id or to the root. `ancestors` starts with the root. */
export function resolveLink(
  link: JoiSchema,
  ancestors: readonly JoiSchema[],
): JoiSchema | undefined {
  const ref = link.$_terms.link?.[0]?.ref;
  if (ref?.type === 'local' && ref.path.length === 1) {
    return ancestors
      .flatMap((ancestor) => [ancestor, ...(ancestor.$_terms.shared ?? [])])
      .findLast(({ _flags }) => _flags.id === ref.key);
  }
  return ref?.ancestor === 'root' && ref.path.length === 0 ? ancestors[0] : undefined;
}
