import { isRecord } from '../json';
import { either, is, oneOf } from '../options';
import type { Rule, Rules } from '../options';

/** The result options that an endpoint sets for all of its tools, and that one tool can override. */
export interface ResultOptions {
  /** The size limit of the text in a tool result. Default: 48,000. */
  maxResultBytes?: number;
  /** The size limit of images, audio and other bytes in a tool result. Default: 3,750,000. */
  maxBinaryBytes?: number;
}

/** The result options that only route tools have. */
export interface RouteResultOptions {
  /** Adds `_fields` and `_offset` to read-only tools without an `outputSchema`. Default: `true`. */
  resultArguments?: boolean;
}

/** The result options of an endpoint. */
export interface EndpointResultOptions extends ResultOptions, RouteResultOptions {
  /** Replaces credentials with `[REDACTED]`. `keys` adds member names. Default: `true`. */
  redact?: boolean | { readonly keys?: readonly string[] };
  /** How many calls run at one time. Further calls wait, within their timeout. Default: 256. */
  maxConcurrentCalls?: number;
}

/** The member names that an operation returns on purpose, or `true` for all. */
export type Reveal = true | readonly string[];

/** The defaults of {@link EndpointResultOptions}. */
export const RESULT_DEFAULTS: Required<EndpointResultOptions> = {
  // Under 25,000 tokens of typical JSON, which is the limit of Claude Code.
  maxResultBytes: 48_000,
  // 5 MB in base64, which is the limit of Claude's API for an image.
  maxBinaryBytes: 3_750_000,
  resultArguments: true,
  redact: true,
  maxConcurrentCalls: 256,
};

const MEMBER_NAMES: Rule = {
  expected: 'an array of member names',
  test: (value) =>
    is.texts.test(value) && (value as string[]).every((name) => /[\p{L}\p{N}]/u.test(name)),
};

/** Validates {@link Reveal}. */
export const REVEAL_RULE: Rule = either(MEMBER_NAMES, oneOf(true));

/** Validates {@link ResultOptions}. */
export const RESULT_OPTION_RULES: Rules<ResultOptions> = {
  maxResultBytes: is.count,
  maxBinaryBytes: is.count,
};

/** Validates {@link RouteResultOptions}. */
export const ROUTE_RESULT_OPTION_RULES: Rules<RouteResultOptions> = {
  resultArguments: is.boolean,
};

/** Validates {@link EndpointResultOptions}. */
export const ENDPOINT_RESULT_OPTION_RULES: Rules<EndpointResultOptions> = {
  ...RESULT_OPTION_RULES,
  ...ROUTE_RESULT_OPTION_RULES,
  redact: either(is.boolean, {
    expected: `{ keys } with ${MEMBER_NAMES.expected}`,
    test: (value) =>
      isRecord(value) &&
      Object.entries(value).every(
        ([name, keys]) => keys === undefined || (name === 'keys' && MEMBER_NAMES.test(keys)),
      ),
  }),
  maxConcurrentCalls: is.count,
};
