import { parse as parseFlatQuery } from 'node:querystring';
import { isRecord } from '../../json';
import type { BodyEncoding, BodyFormat } from '../../schema';
import { applyFieldEncodings } from './field-encoding';
import { decodeContent, encodeMultipart } from './multipart';
import { encodeQueryString, parseExtendedForm } from './query-string';
import type { BodyAssertion, BodyParsers, EncodedBody, HttpRoute, RequestParts } from './types';
import { createArgumentError, findSingleItemArrays, stringifyScalar } from './values';

const CHARSET_PARAMETER = /\s*;\s*charset=[^;]*/i;

const hasOnlyStrings = (value: unknown): boolean =>
  typeof value === 'object' && value !== null
    ? Object.values(value).every(hasOnlyStrings)
    : typeof value === 'string';

const isUnread: BodyAssertion['hasFailed'] = (req) => !req.readableDidRead;
// body-parser defines `req.body` even when it does not read the stream.
const hasPassedParser: BodyAssertion['hasFailed'] = (req) => 'body' in req;

/** Adds the assertion that the request stream has been read by `checkpoint`, unless `body` is empty. */
function withReadAssertion(
  body: EncodedBody,
  { label }: HttpRoute,
  checkpoint: BodyAssertion['checkpoint'],
  hasFailed: BodyAssertion['hasFailed'] = isUnread,
): EncodedBody {
  if (body.content.length === 0 || body.content === '{}') return body;
  const message = `No parser of ${label} read the body, which was ${body.contentType}`;
  const advice =
    'Add that to the parser\'s "type", give a route that takes text input: { body: { type: "string" } }, or state "encoding".';
  return { ...body, assertion: { checkpoint, hasFailed, message, advice } };
}

/** Adds the assertion that no undetected parser, which might read JSON, precedes the known ones. */
function withParserAssertion(body: EncodedBody, { label }: HttpRoute): EncodedBody {
  const assertion: BodyAssertion = {
    checkpoint: 'first-parser',
    hasFailed: hasPassedParser,
    message: `${label} has a parser inside another middleware, and a form would turn these values into text`,
    advice: "Set encoding: 'json' if that parser reads JSON, or else 'form'.",
  };
  return { ...body, assertion };
}

function inferEncoding({ json, form, multipart }: BodyParsers): BodyEncoding {
  if (json) return 'json';
  if (form) return 'form';
  return multipart ? 'multipart' : 'json';
}

/** Whether the fields of a body for `route` are sent as a URL-encoded or multipart form. */
export function isFormBody(route: HttpRoute, format: BodyFormat): boolean {
  const encoding = format.encoding ?? inferEncoding(route.getBodyParsers());
  return encoding === 'form' || encoding === 'multipart';
}

async function serializeBody(
  encoding: BodyEncoding,
  { json, form, multipart }: BodyParsers,
  { body, files, bracketedNames }: RequestParts,
  { mediaType, fieldEncodings }: BodyFormat,
): Promise<EncodedBody> {
  if (encoding === 'json') {
    const contentType = mediaType ?? json?.mediaType ?? 'application/json';
    return { contentType, content: JSON.stringify(body) };
  }
  const record = body ?? {};
  if (!isRecord(record)) {
    throw createArgumentError('body', 'is sent as a form, and must be an object');
  }
  const fields = applyFieldEncodings(record, fieldEncodings);
  if (encoding === 'multipart') {
    return encodeMultipart(fields, files, Boolean(multipart), fieldEncodings);
  }
  const parseForm = (await form?.isExtended()) ? parseExtendedForm : parseFlatQuery;
  return {
    contentType: mediaType ?? 'application/x-www-form-urlencoded',
    content: encodeQueryString(fields, parseForm, bracketedNames),
    singleItemArrays: findSingleItemArrays(fields),
  };
}

function serializeText(body: unknown, mediaType = 'text/plain'): EncodedBody {
  if (typeof body !== 'string') {
    throw createArgumentError('body', 'is sent as text, and must be a string');
  }
  const contentType = `${mediaType.replace(CHARSET_PARAMETER, '')}; charset=utf-8`;
  return { contentType, content: stringifyScalar('body', body)! };
}

function serializeBinary(body: unknown): EncodedBody {
  if (!isRecord(body) || typeof body.data !== 'string') {
    throw createArgumentError('body', 'must be { mimeType, data }, with data in base64');
  }
  return decodeContent('body', { mimeType: body.mimeType, data: body.data });
}

/** Encodes the body as `format` declares, or else in a format that the route's parsers read. */
export async function encodeBody(
  route: HttpRoute,
  parts: RequestParts,
  format: BodyFormat,
): Promise<EncodedBody> {
  const parsers = route.getBodyParsers();
  if (parts.files) return serializeBody('multipart', parsers, parts, format);

  const { json, form, multipart, text, raw } = parsers;
  const isText = typeof parts.body === 'string' && (text ?? raw);
  const encoding = format.encoding ?? (isText ? 'text' : inferEncoding(parsers));
  if (encoding === 'text' || encoding === 'binary') {
    const body =
      encoding === 'text'
        ? serializeText(parts.body, format.mediaType ?? text?.mediaType ?? raw?.mediaType)
        : serializeBinary(parts.body);
    // Without a parser for it, the handler itself must read the stream.
    const parser = encoding === 'text' ? (text ?? raw) : raw;
    return withReadAssertion(body, route, parser ? 'handler' : 'response');
  }

  const body = await serializeBody(encoding, parsers, parts, format);
  const hasAnyParser = Boolean(json ?? form ?? multipart ?? text ?? raw);
  const hasMatchingParser = { json: json?.mediaType, form: form?.mediaType, multipart }[encoding];
  if (hasAnyParser && !hasMatchingParser) {
    // With an explicit encoding, the handler itself may read the stream.
    return withReadAssertion(body, route, format.encoding ? 'response' : 'handler');
  }
  // The parser may not accept the declared media type.
  if (hasMatchingParser && format.mediaType) return withReadAssertion(body, route, 'handler');
  if (!hasAnyParser && !format.encoding) {
    // JSON is a guess here, which a parser inside another middleware may skip.
    return withReadAssertion(
      body,
      route,
      'handler',
      (req) => hasPassedParser(req) && isUnread(req),
    );
  }
  if (format.encoding || encoding === 'json' || hasOnlyStrings(parts.body)) return body;
  return withParserAssertion(body, route);
}
