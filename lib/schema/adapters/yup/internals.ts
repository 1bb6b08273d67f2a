// yup's `describe()` calls default functions, drops repeated tests and omits transforms and
// conditions, so the adapter reads these properties of yup 1 directly.
import { isRecord } from '../../../json';

/** The options that one test, such as `min()`, was created with. */
export interface YupTest {
  readonly name?: string;
  readonly params?: Readonly<Record<string, unknown>>;
  readonly message?: unknown;
  /** Set on yup's own tests. */
  readonly skipAbsent?: boolean;
  readonly test: (value: unknown) => unknown;
}

/** The result of `yup.ref()`. */
export interface YupReference {
  readonly key: string;
}

/** The result of `yup.lazy()`. */
export interface YupLazy {
  readonly type: 'lazy';
  readonly spec: { readonly optional: boolean };
  readonly builder: (...args: unknown[]) => YupSchema;
  validate(value: unknown, options: object): Promise<unknown>;
}

/** Any yup schema except a lazy one. */
export interface YupNode {
  readonly type: string;
  readonly spec: {
    readonly optional: boolean;
    readonly nullable: boolean;
    readonly strip: boolean;
    readonly default?: unknown;
    readonly label?: string;
    readonly meta?: Readonly<Record<string, unknown>>;
    /** A tuple's item schemas. */
    readonly types?: unknown;
  };
  readonly tests: readonly { readonly OPTIONS: YupTest }[];
  readonly transforms: readonly unknown[];
  readonly conditions: readonly { readonly refs: readonly YupReference[] }[];
  readonly internalTests: { readonly whiteList?: unknown };
  readonly _whitelist: Iterable<unknown>;
  readonly _blacklist: Iterable<unknown>;
  readonly fields?: Readonly<Record<string, YupSchema | YupReference>>;
  readonly innerType?: YupSchema;
  validate(value: unknown, options: object): Promise<unknown>;
}

/** Any yup schema. */
export type YupSchema = YupNode | YupLazy;

/** These types are constructed with one transform, which casts the value. */
const CASTING_TYPES = new Set(['string', 'number', 'boolean', 'date']);

/** Whether `value` is a yup schema. */
export function isYupSchema(value: unknown): value is YupSchema {
  return isRecord(value) && value.__isYupSchema__ === true;
}

/** Whether `schema` was created by `yup.lazy()`. */
export function isLazy(schema: YupSchema): schema is YupLazy {
  return schema.type === 'lazy';
}

/** Whether `value` was created by `yup.ref()`. */
export function isYupReference(value: unknown): value is YupReference {
  return isRecord(value) && value.__isYupRef === true;
}

/** The tests of `node`, in order. */
export function getTests(node: YupNode): YupTest[] {
  return node.tests.map(({ OPTIONS }) => OPTIONS);
}

/** The number of transforms that were added to `node`, as by `trim()` or `transform()`. */
export function countAddedTransforms(node: YupNode): number {
  return node.transforms.length - (CASTING_TYPES.has(node.type) ? 1 : 0);
}

/** The arguments of `oneOf()`; `undefined` if it was not called. */
export function getAllowedValues(node: YupNode): unknown[] | undefined {
  return node.internalTests.whiteList ? [...node._whitelist] : undefined;
}

/** Whether a test of `matches()` accepts `''`. Its option `excludeEmptyString` is in a closure. */
export function acceptsEmptyString({ test, skipAbsent }: YupTest): boolean {
  return !skipAbsent || test('') === true;
}
