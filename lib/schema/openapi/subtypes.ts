import { isRecord } from '../../json';
import { lazy } from '../../lazy';
import type { RefResolver } from '../json-schema/references';
import type { JsonSchema } from '../types';
import { flattenUnbundled, toObject, toObjectList, type OpenApiObject } from './document';

const COMPONENT_PREFIX = '#/components/schemas/';

/** A schema that a discriminator selects. */
interface Subtype {
  /** The value of the discriminating property. */
  readonly value: string;
  readonly $ref: string;
  readonly schema: OpenApiObject;
}

/** Rewrites inheritance through `discriminator` and `allOf` as unions without reference cycles. */
export class SubtypeResolver {
  readonly #document: OpenApiObject;
  readonly #resolver: RefResolver;

  constructor(document: OpenApiObject, resolver: RefResolver) {
    this.#document = document;
    this.#resolver = resolver;
  }

  /** `schema` with a union of the subtypes that only its discriminator selects. */
  addSubtypeUnion(schema: JsonSchema): JsonSchema {
    const subtypes = this.#findSubtypes(schema);
    if (subtypes.length === 0) return schema;
    const keyword = schema.anyOf === undefined ? 'oneOf' : 'anyOf';
    const listedBranches = toObjectList(schema[keyword]);
    const listedSchemas = new Set(listedBranches.map((branch) => this.#followRefs(branch)));
    const propertyName = String(toObject(schema.discriminator).propertyName);
    const branches = subtypes
      .filter((subtype) => !listedSchemas.has(subtype.schema))
      .map(({ value, $ref, schema: subtypeSchema }) => ({
        // A discriminator may select the parent itself.
        ...(subtypeSchema !== schema && { allOf: [{ $ref }] }),
        properties: { [propertyName]: { type: 'string', enum: [value] } },
      }));
    return { ...schema, [keyword]: [...listedBranches, ...branches] };
  }

  /**
   * A subtype may extend, through `allOf`, a parent whose union includes that subtype. That is a
   * reference cycle, so the `member` of `allOf` becomes the parent without its union.
   */
  breakCycle(subtype: JsonSchema, member: unknown): unknown {
    const parent = this.#followRefs(member);
    const { oneOf, anyOf, discriminator: _, ...commonSchema } = parent;
    const branches = [
      ...toObjectList(oneOf),
      ...toObjectList(anyOf),
      ...this.#findSubtypes(parent).map(({ schema }) => schema),
    ];
    const includesSubtype = branches.some((branch) =>
      flattenUnbundled(this.#resolver, branch).includes(subtype),
    );
    return includesSubtype ? commonSchema : member;
  }

  /** The entries of `mapping` and, without a union, the components that extend `parent`. */
  #findSubtypes(parent: OpenApiObject): Subtype[] {
    const { discriminator } = parent;
    if (!isRecord(discriminator) || typeof discriminator.propertyName !== 'string') return [];
    const mapped = Object.entries(toObject(discriminator.mapping)).flatMap(([value, target]) => {
      const $ref = /^[\w.-]+$/.test(String(target)) ? COMPONENT_PREFIX + String(target) : target;
      if (typeof $ref !== 'string' || !this.#resolver.find($ref)) return [];
      return { value, $ref, schema: this.#followRefs({ $ref }) };
    });
    if (parent.oneOf ?? parent.anyOf) return mapped;
    // Without a mapping, the name of a component is its value. That includes the parent's name.
    const named = (this.#getComponentsByParent().get(parent) ?? []).filter(({ schema }) =>
      schema === parent ? mapped.length === 0 : !mapped.some((other) => other.schema === schema),
    );
    const subtypes = [...mapped, ...named];
    return subtypes.some(({ schema }) => schema !== parent) ? subtypes : [];
  }

  readonly #getComponentsByParent = lazy(() => {
    const componentsByParent = new Map<OpenApiObject, Subtype[]>();
    const components = toObject(toObject(this.#document.components).schemas);
    for (const [value, schema] of Object.entries(components)) {
      if (!isRecord(schema) || schema.$ref !== undefined) continue;
      const subtype = { value, $ref: COMPONENT_PREFIX + value, schema };
      for (const parent of flattenUnbundled(this.#resolver, schema)) {
        if (parent.discriminator) componentsByParent.getOrInsert(parent, []).push(subtype);
      }
    }
    return componentsByParent;
  });

  /** The schema at the end of a chain of references. */
  #followRefs(value: unknown): OpenApiObject {
    const chain = new Set([toObject(value)]);
    for (const { $ref } of chain) {
      if (typeof $ref === 'string') chain.add(toObject(this.#resolver.find($ref)?.target));
    }
    return [...chain].at(-1)!;
  }
}
