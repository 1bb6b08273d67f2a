import type { StandardSchemaV1 } from '@standard-schema/spec';

/** A JSON Schema 2020-12 document. */
export type JsonSchema = Record<string, unknown>;

/**
 * Any supported schema: zod, Joi, yup, a class-validator class, a Standard JSON Schema, TypeBox,
 * plain JSON Schema, or an array of express-validator chains.
 */
export type Schema = object;

/** The type of the arguments that a handler receives, inferred from a Standard Schema, TypeBox or a class. */
export type Infer<S> = S extends StandardSchemaV1
  ? RecordIfUnknown<StandardSchemaV1.InferOutput<S>>
  : S extends { static: infer Static; params: unknown[] }
    ? RecordIfUnknown<Static>
    : S extends new () => infer Instance
      ? Instance
      : Record<string, unknown>;

/** A library without type inference, such as Joi, yields `any` or `unknown`. */
type RecordIfUnknown<Value> = unknown extends Value ? Record<string, unknown> : Value;

/** The part of a request that carries a value, named as on Express's `req`. */
export type ParameterLocation = 'params' | 'query' | 'body' | 'headers';

/** A schema for each part of a request. */
export type RequestSchemas = Partial<Record<ParameterLocation, Schema>>;

/** The request schemas derived from one source: a validator, `input` or an OpenAPI operation. */
export interface Description extends Partial<Record<ParameterLocation, JsonSchema>> {
  /** Display name: `input`, `withSchema`, `express-validator`, `celebrate` or `openapi`. */
  readonly source: string;
  /** One phrase for each construct that could not be converted. Any entry makes the schema partial. */
  readonly warnings: readonly string[];
  /** The first warning that reports an unusable schema, which its author can correct. */
  readonly error?: string;
}

/** A parameter in a route's path. */
export interface PathParameter {
  readonly name: string;
  readonly optional: boolean;
  /** Whether it may span several path segments. */
  readonly wildcard: boolean;
  /** The regular expression that the path requires of a value, as in `:id(\d+)`. */
  readonly pattern?: string;
}

/** How a request body is serialized. */
export type BodyEncoding = 'json' | 'form' | 'multipart' | 'text' | 'binary';

/** How one field of a form is serialized, as OpenAPI's Encoding Object states it. */
export interface FieldEncoding {
  /** The media type of a multipart part. With a JSON type, the value is sent as JSON text. */
  readonly contentType?: string;
  /** Joins an array's items, or an object's names and values, into one value. */
  readonly delimiter?: string;
  /** Sends each member of an object as a field of its own. */
  readonly explode?: boolean;
}

/** What is declared about the serialization of a request body. */
export interface BodyFormat {
  readonly encoding?: BodyEncoding;
  /** The `Content-Type`. For `'binary'`, a comma-separated list of accepted types or ranges. */
  readonly mediaType?: string;
  /** Whether the request has a body even if no argument supplies a field of it. */
  readonly bodyRequired?: boolean;
  /** By field name, for `'form'` and `'multipart'`. */
  readonly fieldEncodings?: ReadonlyMap<string, FieldEncoding>;
}

/** The options of a tool that determine its arguments. */
export interface InputOptions {
  /** Schemas for the parts of the request. Each field overrides that of the route's validators. */
  input?: RequestSchemas;
  /** Upload fields. Each is an argument `{ filename, mimeType, data }`, with `data` in base64. */
  files?: readonly string[];
  /** How the body is sent. Default: JSON, or a form if the route parses only forms. */
  encoding?: BodyEncoding;
  /** Constant request headers, such as an API version. */
  headers?: Readonly<Record<string, string>>;
  /** What to do with an argument that is not declared. Default: reject it if a schema is known. */
  unknownArguments?: 'reject' | 'allow';
  /** The only arguments that are listed and accepted. */
  pick?: readonly string[];
  /** Arguments that are neither listed nor accepted. */
  omit?: readonly string[];
}

/** Everything from which a route's input schema is derived. */
export interface RouteMetadata extends Readonly<InputOptions> {
  /** The HTTP method, in upper case. */
  readonly method: string;
  /** The full path as an OpenAPI template, with `{name}` for each parameter. */
  readonly template: string;
  readonly parameters: readonly PathParameter[];
  /** The middleware chain in execution order, ending with the handler. */
  readonly middleware: readonly unknown[];
  /** The tool's hook, which may supply omitted arguments. */
  readonly mapArguments?: unknown;
  /** The parsed OpenAPI document. */
  readonly openapi?: object;
}

/** The request field that one argument maps to. */
export interface Field {
  readonly location: ParameterLocation;
  /** The name in the request. It differs from the argument's name after a name collision. */
  readonly name: string;
  /** The item separator, if OpenAPI serializes this query array as one value. */
  readonly delimiter?: string;
  /** The argument is one `{ filename, mimeType, data }` or an array of them. */
  readonly file?: true;
}

/** A route's input as one flat object of arguments. */
export interface RouteInput extends BodyFormat {
  /** The exact schema, which arguments are validated against. */
  readonly schema: JsonSchema;
  /** By argument name, including the omitted ones. */
  readonly fields: ReadonlyMap<string, Field>;
  /** The arguments that only `mapArguments` may set. */
  readonly omittedNames: ReadonlySet<string>;
  /** The declared name for each alias, including those of omitted arguments. */
  readonly namesByAlias: ReadonlyMap<string, string>;
  /** Why `pick` or `omit` cannot be applied, which withholds the tool. */
  readonly selectionError?: string;
  /** The route's last function. */
  readonly handler: unknown;
  /** The body is not an object, so it is the single argument `body`, which `fields` omits. */
  readonly wholeBody: boolean;
  /** The {@link Description.source} of each source that contributed, highest priority first. */
  readonly sources: readonly string[];
  /** See {@link Description.warnings}. */
  readonly warnings: readonly string[];
  /** See {@link Description.error}. */
  readonly error?: string;
}

/** The valid value, or one message for each invalid value, naming it and what is expected. */
export type ValidationResult<Value> =
  | { readonly ok: true; readonly value: Value }
  | { readonly ok: false; readonly problems: readonly string[] };
