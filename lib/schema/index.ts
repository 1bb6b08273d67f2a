export type { ConvertedSchema } from './adapters/adapter';
export { convertBuiltInType, convertDtoClass } from './adapters/class-validator/adapter';
export { isDtoClass, type ValidatorOptions } from './adapters/class-validator/internals';
export { convertEnumObject } from './adapters/class-validator/rules';
export { toJsonSchema } from './adapters/convert';
export { getValidationErrors, type ValidationError } from './adapters/express-validator/internals';
export { parseWith } from './adapters/parse';
export { addDefault } from './adapters/values';
export { withSchema } from './adapters/with-schema';
export { mapSubschemas } from './json-schema/keywords';
export { applyAliases, getAliases } from './arguments/aliases';
export { listBooleanCastArguments, replaceCastFalse } from './arguments/boolean-cast';
export { checkToolArguments, type EmptyValueTest } from './arguments/normalize';
export { joinSentences } from './json-schema/describe-schema';
export {
  findHeaderProblems,
  getHeaderArguments,
  toClientOutputSchema,
  toClientSchema,
  toFlatSchema,
  type SchemaMode,
} from './listing/client-schema';
export { findUnsupportedKeywords } from './listing/unsupported-keywords';
export { toObjectSchema } from './object-schema';
export { OPENAPI_RULE, OpenApiLoader, type OpenApiOption } from './openapi/loader';
export { getOperationIndex, type OpenApiOperation, type OperationIndex } from './openapi/paths';
export { describeRoute } from './route/describe-route';
export { analyzeHandler, findUndeclaredReads, type HandlerAnalysis } from './route/handler-reads';
export { isHeaderName, isSettableHeader } from './route/header-names';
export type * from './types';
export { findUnsafeValues } from './validation/unsafe-values';
export { checkArguments, checkOutput, findSchemaError } from './validation/validate';
