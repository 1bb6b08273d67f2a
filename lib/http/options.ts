import type { Arguments, HookContext } from '../catalog';
import { isRecord } from '../json';
import { is, oneOf } from '../options';
import type { Rules } from '../options';
import { isSettableHeader } from '../schema';
import type { InputOptions } from '../schema';
import { isHeaderValue } from './request/headers';
import { RESPONSE_OPTION_RULES } from './response/options';
import type { ResponseOptions } from './response/options';

/** The options of every tool and resource that an HTTP route backs. */
export interface HttpOptions extends ResponseOptions, Pick<InputOptions, 'input' | 'headers'> {}

/** The options that only a tool has: those of its body, and those that shape its arguments. */
export interface RequestBodyOptions extends Omit<InputOptions, keyof HttpOptions> {
  /**
   * Returns the arguments to send, given the validated ones. It may set omitted arguments, and may be
   * async. It runs before a confirmation and again after it, so it must have no side effects.
   *
   * @example
   * mapArguments: (args, { user }) => ({ ...args, ownerId: user.id })
   */
  mapArguments?: (args: Arguments, context: HookContext) => Arguments | Promise<Arguments>;
}

const INPUT_LOCATIONS = new Set(['params', 'query', 'body', 'headers']);

const isConstantHeader = ([name, value]: [string, unknown]): boolean =>
  (isSettableHeader(name) || name.toLowerCase() === 'content-type') && isHeaderValue(value);

/** Validates {@link HttpOptions}. */
export const HTTP_OPTION_RULES: Rules<HttpOptions> = {
  ...RESPONSE_OPTION_RULES,
  input: {
    expected: 'an object with a schema under "params", "query", "body" or "headers"',
    test: (value) =>
      isRecord(value) &&
      Object.entries(value).every(
        ([location, schema]) =>
          INPUT_LOCATIONS.has(location) && (schema === undefined || is.schema.test(schema)),
      ),
  },
  headers: {
    expected:
      'an object of printable ASCII strings by header name, without Host, a method override or a ' +
      'framing header such as Content-Length',
    test: (value) => isRecord(value) && Object.entries(value).every(isConstantHeader),
  },
};

/** Validates {@link RequestBodyOptions}. */
export const REQUEST_BODY_OPTION_RULES: Rules<RequestBodyOptions> = {
  files: is.texts,
  encoding: oneOf('json', 'form', 'multipart', 'text', 'binary'),
  unknownArguments: oneOf('reject', 'allow'),
  pick: is.texts,
  omit: is.texts,
  mapArguments: is.function,
};
