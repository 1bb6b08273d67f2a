// class-validator, class-transformer and @nestjs/swagger keep what their decorators declare in
// private registries. This file reads them, without running a validator or a transform.
import { lazy } from '../../../lazy';

/** A class whose properties have decorators. */
export type DtoClass = new () => object;

/** The options of class-validator's `validate()` that decide which rules apply. */
export interface ValidatorOptions {
  readonly groups?: readonly string[];
  readonly always?: boolean;
  readonly strictGroups?: boolean;
  readonly whitelist?: boolean;
  readonly skipMissingProperties?: boolean;
  readonly skipNullProperties?: boolean;
  readonly skipUndefinedProperties?: boolean;
  /** The option of class-transformer that converts each property to its TypeScript type. */
  readonly enableImplicitConversion?: boolean;
}

/** One decorator of class-validator on one property. */
export interface ValidationRule {
  /** `customValidation` for most, or `isDefined`, `nestedValidation`, `conditionalValidation`. */
  readonly type: string;
  readonly name?: string;
  readonly propertyName: string;
  readonly constraints?: readonly unknown[];
  readonly constraintCls?: unknown;
  readonly each?: boolean;
  readonly groups?: readonly string[];
  readonly message?: unknown;
  readonly validateIf?: unknown;
}

/** The options of `@ApiProperty()`. */
export interface ApiProperty {
  readonly description?: string;
  readonly example?: unknown;
  readonly required?: boolean;
}

/** The option `discriminator` of `@Type()`. */
export interface Discriminator {
  readonly property: string;
  readonly subTypes: readonly { readonly name: string; readonly value: DtoClass }[];
}

/** Everything that is declared about one property. */
export interface DtoProperty {
  /** The name in the request, which `@Expose({ name })` may change. */
  readonly name: string;
  readonly rules: readonly ValidationRule[];
  /** The constructor that TypeScript recorded for the property's type. */
  readonly designType: unknown;
  /** The constructor that `@Type()` names, which for an array is that of its items. */
  readonly targetType: unknown;
  readonly discriminator: Discriminator | undefined;
  readonly isTransformed: boolean;
  /** Whether a transform can read the value as it was sent, before the conversion to its type. */
  readonly canReadSource: boolean;
  /** With `@Expose()`, a transform also runs for an absent property. */
  readonly isExposed: boolean;
  readonly apiProperty: ApiProperty | undefined;
  /** Evaluates the property's initializer. */
  readonly getInitialValue: () => unknown;
}

interface ValidatorStorage {
  getTargetValidationMetadatas(
    target: DtoClass,
    schemaName: undefined,
    always?: boolean,
    strictGroups?: boolean,
    groups?: readonly string[],
  ): ValidationRule[];
}

type FindMetadata<Metadata> = (target: DtoClass, property: string, direction?: number) => Metadata;

interface TransformerStorage {
  findTypeMetadata: FindMetadata<
    { typeFunction?: () => unknown; options?: { discriminator?: Discriminator } } | undefined
  >;
  findTransformMetadatas: FindMetadata<{ transformFn: unknown }[]>;
  findExposeMetadata: FindMetadata<{ options?: { name?: string } } | undefined>;
  getExcludedProperties(target: DtoClass, direction: number): string[];
  getStrategy(target: DtoClass): string;
}

const PLAIN_TO_CLASS = 0;

/** The source text of a function whose only parameter is `{ value }`. */
const VALUE_ONLY_TRANSFORM = /^[\w$ ]*\(\s*\{\s*value\s*(?::\s*[\w$]+\s*)?\}\s*\)/;

const loadTransformerStorage = lazy((): TransformerStorage | undefined => {
  try {
    type StorageModule = { defaultMetadataStorage: TransformerStorage };
    return (require('class-transformer/cjs/storage') as StorageModule).defaultMetadataStorage;
  } catch {
    // class-transformer is optional for class-validator too.
    return undefined;
  }
});

/** The value that a decorator stored through reflect-metadata, if that polyfill is loaded. */
export function getMetadata(key: string, target: object, property?: string): unknown {
  const reflect = Reflect as { getMetadata?: (...args: unknown[]) => unknown };
  return reflect.getMetadata?.(key, target, property);
}

function getRules(dtoClass: DtoClass, options: ValidatorOptions = {}): ValidationRule[] {
  const { classValidatorMetadataStorage: storage } = globalThis as {
    classValidatorMetadataStorage?: ValidatorStorage;
  };
  const { always, strictGroups, groups } = options;
  return (
    storage?.getTargetValidationMetadatas(dtoClass, undefined, always, strictGroups, groups) ?? []
  );
}

/** The properties that `@ApiProperty()` or the compiler plugin of @nestjs/swagger documents. */
function getApiProperties(dtoClass: DtoClass): Map<string, ApiProperty> {
  const prototype = dtoClass.prototype as object;
  const { _OPENAPI_METADATA_FACTORY: getPluginMetadata } = dtoClass as {
    _OPENAPI_METADATA_FACTORY?: () => Record<string, ApiProperty>;
  };
  const properties = new Map(Object.entries(getPluginMetadata?.() ?? {}));
  const keys = (getMetadata('swagger/apiModelPropertiesArray', prototype) ?? []) as string[];
  for (const name of keys.map((key) => key.slice(':'.length))) {
    const declared = getMetadata('swagger/apiModelProperties', prototype, name) as ApiProperty;
    properties.set(name, { ...properties.get(name), ...declared });
  }
  return properties;
}

/** Whether `value` is a class with a decorator of class-validator, or with `@ApiProperty()`. */
export function isDtoClass(value: unknown): value is DtoClass {
  if (typeof value !== 'function' || !value.prototype) return false;
  return getRules(value as DtoClass).length > 0 || getApiProperties(value as DtoClass).size > 0;
}

function createInstance(dtoClass: DtoClass): Record<string, unknown> {
  try {
    return new dtoClass() as Record<string, unknown>;
  } catch {
    // The constructor requires arguments, so the class has no defaults that can be read.
    return {};
  }
}

/** The declared properties of `dtoClass` that a request can set, inherited ones included. */
export function listProperties(dtoClass: DtoClass, options: ValidatorOptions): DtoProperty[] {
  const rulesByName = Map.groupBy(getRules(dtoClass, options), (rule) => rule.propertyName);
  const apiProperties = getApiProperties(dtoClass);
  const transformer = loadTransformerStorage();
  const excludedNames = transformer?.getExcludedProperties(dtoClass, PLAIN_TO_CLASS) ?? [];
  const excludesAll = transformer?.getStrategy(dtoClass) === 'excludeAll';
  // `whitelist` removes every property that has no rule.
  const names = new Set([
    ...rulesByName.keys(),
    ...(options.whitelist ? [] : apiProperties.keys()),
  ]);

  return [...names].flatMap((name): DtoProperty[] => {
    const exposed = transformer?.findExposeMetadata(dtoClass, name);
    if (excludedNames.includes(name) || (excludesAll && !exposed)) return [];
    const declaredType = transformer?.findTypeMetadata(dtoClass, name);
    const transforms = transformer?.findTransformMetadatas(dtoClass, name, PLAIN_TO_CLASS) ?? [];
    const property = {
      name: exposed?.options?.name ?? name,
      rules: rulesByName.get(name) ?? [],
      designType: getMetadata('design:type', dtoClass.prototype as object, name),
      // A function with a parameter chooses the class by the value.
      targetType: declaredType?.typeFunction?.length ? undefined : declaredType?.typeFunction?.(),
      discriminator: declaredType?.options?.discriminator,
      isTransformed: transforms.length > 0,
      canReadSource: transforms.some(
        ({ transformFn }) => !VALUE_ONLY_TRANSFORM.test(String(transformFn)),
      ),
      isExposed: exposed !== undefined,
      apiProperty: apiProperties.get(name),
      getInitialValue: () => createInstance(dtoClass)[name],
    };
    return [property];
  });
}
