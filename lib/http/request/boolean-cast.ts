import { isRecord } from '../../json';
import { listBooleanCastArguments, replaceCastFalse } from '../../schema';
import type { RouteInput } from '../../schema';
import { isTextArgument } from './arguments';
import type { HttpRoute, RequestParts } from './types';
import { createArgumentError } from './values';

/**
 * Replaces `false` with an empty string in each text field of `parts` that the route's validator
 * converts with `Boolean()`. Throws for a path parameter, which cannot be empty.
 */
export function applyBooleanCasts(
  parts: RequestParts,
  input: RouteInput,
  route: HttpRoute,
): RequestParts {
  let result = parts;
  for (const argument of listBooleanCastArguments(input.schema)) {
    const field = input.fields.get(argument);
    if (!field || !isTextArgument(argument, input, route)) continue;
    const { location, name } = field;
    const fields = result[location];
    if (!isRecord(fields) || !Object.hasOwn(fields, name)) continue;
    const value = replaceCastFalse(input.schema, argument, fields[name]);
    if (location === 'params' && value === '' && fields[name] !== '') {
      const problem =
        'cannot be false, because the route converts every value in the path to true: ' +
        'send true, or skip the call';
      throw createArgumentError(argument, problem);
    }
    result = { ...result, [location]: { ...fields, [name]: value } };
  }
  return result;
}
