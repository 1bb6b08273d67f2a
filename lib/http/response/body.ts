import { promisify } from 'node:util';
import { getErrorCode } from '../../errors';
import { lazy } from '../../lazy';
import { parseJson } from '../../result';
import type { JsonPayload } from '../../result';
import { Semaphore } from '../../semaphore';
import { createResponseTooLargeError, createServerError } from './errors';
import { OCTET_STREAM, parseContentType } from './headers';
import type { ContentType } from './headers';
import type { ResponseDecodeOptions } from './options';
import type { HttpResponse } from './types';

/** A response body in its actual format, which can differ from the declared `Content-Type`. */
export type ParsedBody =
  | JsonPayload
  | { readonly type: 'text'; readonly text: string; readonly mimeType: string }
  | { readonly type: 'bytes'; readonly bytes: Buffer; readonly mimeType: string }
  | { readonly type: 'malformed-json'; readonly text: string };

type Decompressor = (body: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>;

const TEXT_HTML = 'text/html';
const TEXT_PLAIN = 'text/plain';
const UTF8_BOM_FIRST_BYTE = 0xef;
const SNIFF_LENGTH = 1024;

// Any word in angle brackets is not enough: `Invited List<String>` is text.
const HTML_TAG =
  /<(?:!doctype\s|!--|\/[a-z][a-z\d-]*\s*>|[bh]r\s*\/?>|[a-z][a-z\d-]*\s+[\w-]+=[^<>]*>)|^\s*<(?:html|head|body|title|form|h[1-6]|p|div|pre|table|ul|script)[\s>]/i;
const HTML_DOCUMENT_START = /^\s*(?:<!--[^>]*>\s*)*<(?:!doctype\s+html|html|head|body)[\s>]/i;
const HTML_ROOT = /<(?:!doctype\s+)?html[\s>]/i;
const XML_DECLARATION = /^\s*<\?xml\s/;
const JSON_CONTAINER_START = /^\s*[[{]/;
// oxlint-disable-next-line no-control-regex -- https://mimesniff.spec.whatwg.org/#binary-data-byte
const BINARY_DATA_BYTE = /[\0-\x08\v\x0e-\x1a\x1c-\x1f]/;

// zlib interleaves its streams, so without a limit every pending body would grow at the same time.
const decompressions = new Semaphore(4);

const getDecompressors = lazy(() => {
  const zlib = require('node:zlib') as typeof import('node:zlib');
  return new Map<string, Decompressor>([
    ['gzip', promisify(zlib.gunzip)],
    // An alias of gzip (RFC 9110, section 8.4.1.3).
    ['x-gzip', promisify(zlib.gunzip)],
    ['deflate', promisify(zlib.inflate)],
    ['br', promisify(zlib.brotliDecompress)],
    ['zstd', promisify(zlib.zstdDecompress)],
  ]);
});

/** Returns whether `response` has a body that needs {@link decompressResponse}. */
export function isCompressed({ headers, body }: HttpResponse): boolean {
  return headers['content-encoding'] !== undefined && body.length > 0;
}

/**
 * Removes the content codings in reverse order of application (RFC 9110, section 8.4).
 *
 * @throws ToolError if a coding is unsupported, the data is invalid, or it exceeds `maxBytes`.
 */
export async function decompressResponse(
  response: HttpResponse,
  options: ResponseDecodeOptions,
): Promise<HttpResponse> {
  const { 'content-encoding': contentEncoding = '', ...headers } = response.headers;
  const codings = contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? [];
  let { body } = response;
  const { pending, release } = decompressions.acquire();
  try {
    await pending;
    for (const coding of codings.reverse()) {
      if (coding === 'identity') continue;
      body = await getDecompressor(coding)(body, { maxOutputLength: options.maxBytes });
    }
  } catch (cause) {
    throw getErrorCode(cause) === 'ERR_BUFFER_TOO_LARGE'
      ? createResponseTooLargeError(options)
      : createServerError('sent a compressed body that cannot be read', options, { cause });
  } finally {
    release();
  }
  headers['content-length'] = String(body.length);
  return { status: response.status, headers, body };
}

function getDecompressor(coding: string): Decompressor {
  const decompressor = getDecompressors().get(coding);
  if (decompressor) return decompressor;
  const supported = [...getDecompressors().keys()].join(', ');
  throw new RangeError(`Unsupported Content-Encoding "${coding}": expected one of ${supported}.`);
}

/** Parses a body that is neither empty nor compressed. {@link getHtml} identifies an HTML page. */
export function parseBody({ headers, body }: HttpResponse): ParsedBody {
  const contentType = parseContentType(headers);
  const { format, mimeType, charset } = contentType;
  const isBinary = format === 'bytes' && !isMislabelledHtml(body, contentType);
  const text = isBinary ? undefined : decodeText(body, charset);

  if (format === 'json' && text !== undefined) {
    const isExactUtf8 = charset === 'utf-8' && body[0] !== UTF8_BOM_FIRST_BYTE;
    const json = tryParseJson(text, isExactUtf8 ? body : undefined);
    if (json) return json;
  }
  if (text !== undefined && (format === 'html' || format === 'unknown')) {
    return sniffText(text, body, contentType);
  }
  const isHtml = format === 'html' || isMislabelledHtml(body, contentType, text);
  if (format === 'json' && !isHtml) return { type: 'malformed-json', text: text ?? '' };
  const actualType = isHtml ? TEXT_HTML : mimeType;
  return text === undefined
    ? { type: 'bytes', bytes: body, mimeType: actualType }
    : { type: 'text', text, mimeType: actualType };
}

/**
 * Returns the markup of `body` if it is an HTML page. The markup is for inspection only: it is lossy
 * if the page is invalid in its charset.
 */
export function getHtml(body: ParsedBody): string | undefined {
  if (!('mimeType' in body) || body.mimeType !== TEXT_HTML) return undefined;
  return body.type === 'text' ? body.text : body.bytes.toString();
}

/** Returns `undefined` if `charset` is unsupported, or `body` is invalid in it. */
function decodeText(body: Buffer, charset: string): string | undefined {
  try {
    return new TextDecoder(charset, { fatal: true }).decode(body);
  } catch {
    return undefined;
  }
}

/**
 * Returns whether a body with a JSON or generic type starts as an HTML document. A specific type is
 * trusted, because Markdown or a template's source can start the same way.
 */
function isMislabelledHtml(
  body: Buffer,
  { format, mimeType }: ContentType,
  text?: string,
): boolean {
  const isCandidate = format === 'json' || mimeType === TEXT_PLAIN || mimeType === OCTET_STREAM;
  if (!isCandidate) return false;
  const start = text?.slice(0, SNIFF_LENGTH) ?? body.toString('utf8', 0, SNIFF_LENGTH);
  return HTML_DOCUMENT_START.test(start);
}

/** `res.send()` declares every string as HTML and `res.end()` declares no type, so neither is used. */
function sniffText(text: string, bytes: Buffer, { format }: ContentType): ParsedBody {
  const json = JSON_CONTAINER_START.test(text) ? tryParseJson(text) : undefined;
  if (json) return json;
  if (format === 'unknown' && BINARY_DATA_BYTE.test(text)) {
    return { type: 'bytes', bytes, mimeType: OCTET_STREAM };
  }
  if (XML_DECLARATION.test(text) && !HTML_ROOT.test(text)) {
    return { type: 'text', text, mimeType: 'application/xml' };
  }
  return { type: 'text', text, mimeType: HTML_TAG.test(text) ? TEXT_HTML : TEXT_PLAIN };
}

function tryParseJson(text: string, utf8?: Buffer): JsonPayload | undefined {
  try {
    return parseJson(text, utf8);
  } catch {
    return undefined;
  }
}
