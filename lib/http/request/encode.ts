import { maxHeaderSize } from 'node:http';
import { ToolError } from '../../errors';
import { isRecord } from '../../json';
import type { BodyFormat } from '../../schema';
import { encodeBody } from './body';
import { encodeHeaders } from './headers';
import { encodePath } from './path';
import { encodeQueryString } from './query-string';
import type { EncodedRequest, HttpRoute, RequestParts } from './types';
import { createArgumentError, findSingleItemArrays } from './values';

// `maxHeaderSize` limits the request line and the headers together.
const MAX_URL_LENGTH = maxHeaderSize - 1024;

const hasMethodOverride = (part: unknown): boolean => isRecord(part) && part._method !== undefined;

/** Builds the request. Throws a `ToolError` unless `route` would receive exactly `parts`. */
export async function encodeRequest(
  route: HttpRoute,
  parts: RequestParts,
  bodyFormat: BodyFormat,
  constantHeaders: EncodedRequest['constantHeaders'],
): Promise<EncodedRequest> {
  // The method-override middleware would send the request to another route.
  if (hasMethodOverride(parts.query) || hasMethodOverride(parts.body)) {
    const problem = 'is not allowed: use the tool for the method that you mean';
    throw createArgumentError('_method', problem);
  }
  const { path, pathValues } = encodePath(route, parts.params);
  const query = encodeQueryString(parts.query, route.getQueryParser(), parts.bracketedNames);
  const url = query ? `${path}?${query}` : path;
  if (url.length > MAX_URL_LENGTH) {
    throw new ToolError(
      `The arguments make a URL of ${url.length} characters, and the limit is ${MAX_URL_LENGTH}: ` +
        'send shorter values. Nothing was sent.',
    );
  }
  const argumentHeaders = parts.headers && encodeHeaders(parts.headers);
  if (argumentHeaders && url.length + JSON.stringify(argumentHeaders).length > MAX_URL_LENGTH) {
    throw new ToolError(
      `The URL and the headers exceed ${MAX_URL_LENGTH} characters: send shorter values. ` +
        'Nothing was sent.',
    );
  }
  const hasBody = parts.body !== undefined || parts.files !== undefined;
  const body = hasBody ? await encodeBody(route, parts, bodyFormat) : undefined;
  const singleItemArrays = findSingleItemArrays(parts.query);
  return { path, pathValues, url, singleItemArrays, argumentHeaders, constantHeaders, body };
}
