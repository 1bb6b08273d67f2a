export { decodeResponse } from './response/decode';
export {
  createOverBudgetError,
  createResponseTooLargeError,
  createServerError,
} from './response/errors';
export { isWriteRoute, RESPONSE_OPTION_RULES } from './response/options';
export type { ResponseDecodeOptions } from './response/options';
export type { HttpResponse, RenderCall } from './response/types';
export type { HttpSender, TracedResponse } from './operation';
export { createHttpOperation, resolveSubrequest, SUBREQUEST_RULES } from './operation';
export { HTTP_OPTION_RULES, REQUEST_BODY_OPTION_RULES } from './options';
export type { HttpOptions, RequestBodyOptions } from './options';
export * from './request/path-pattern';
export type * from './request/types';
