// What `.openapi()` of @asteasolutions/zod-to-openapi has recorded for a schema.

interface OpenApiMetadata {
  readonly description?: unknown;
  readonly deprecated?: unknown;
  readonly example?: unknown;
  readonly examples?: unknown;
  readonly param?: { readonly description?: unknown };
}

interface ExtendedSchema {
  readonly _zod?: object;
  readonly _def?: { readonly openapi?: { readonly metadata?: OpenApiMetadata } };
  clone?(): ExtendedSchema;
  openapi?(metadata: object): { extend(): OpenApiMetadata };
}

/** Stands for an object schema, whose `extend()` the library replaces to pass the metadata on. */
class MockObjectSchema {
  readonly def = { type: 'object' };
  readonly _zod = {};

  meta(): undefined {}

  extend(): object {
    return { openapi: (metadata: OpenApiMetadata) => metadata };
  }
}

/**
 * With zod 4, the metadata is in a registry of the package, and loading the package could yield
 * another copy than the app's. `openapi()` copies it to a new instance of the schema's constructor,
 * so it is called on a clone, which inherits the metadata, with a mock constructor.
 */
function readMetadata(schema: ExtendedSchema): OpenApiMetadata | undefined {
  if (!schema._zod) return schema._def?.openapi?.metadata;
  if (!schema.openapi) return undefined;
  try {
    const clone = Object.defineProperties(schema.clone!(), {
      constructor: { value: MockObjectSchema },
      meta: { value: () => undefined },
    });
    return clone.openapi!({}).extend();
  } catch {
    // Another package has added a method of that name.
    return undefined;
  }
}

/** The description, examples and deprecation of `schema`, under the names that zod's `meta()` uses. */
export function getOpenApiMetadata(schema: object): Record<string, unknown> | undefined {
  const metadata = readMetadata(schema);
  if (!metadata) return undefined;
  const { description, deprecated, example, examples, param } = metadata;
  return {
    description: description ?? param?.description,
    deprecated,
    examples: examples ?? (example === undefined ? undefined : [example]),
  };
}
