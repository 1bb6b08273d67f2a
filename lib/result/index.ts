export { toResourceResult, toToolResult } from './convert';
export { normalizeName } from './member-names';
export * from './options';
export { measureOutput, omitBody, parseJson, rawResult } from './output';
export type { JsonPayload, Payload, RawResult, RouteAnswer, ToolOutput } from './output';
export {
  admitIncompleteResult,
  admitRedaction,
  admitsIncompleteResult,
  makeDefaultsOptional,
} from './output-schema';
export { findPlaceholder, Redactor } from './redaction/redactor';
export { REDACTED } from './redaction/rules';
export { selectPaths } from './select';
export { toJsonSafeCopy, toToolOutput } from './serialize';
export { BUDGET_EXHAUSTED_MESSAGE, limitOutput } from './truncate';
export { assertOutputMatches, assertRedactedOutputMatches } from './validate';
