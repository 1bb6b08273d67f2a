import type { IncomingHttpHeaders } from 'node:http';
import { MIMEType } from 'node:util';
import { truncateText } from '../../text';
import type { HttpResponse } from './types';

/** A parsed `Content-Type` header. */
export interface ContentType {
  /** The declared format. It is `unknown` if the header is absent or invalid. */
  readonly format: 'json' | 'html' | 'text' | 'bytes' | 'unknown';
  /** In lower case, without parameters. */
  readonly mimeType: string;
  /** In lower case. `utf-8` if the header declares none. */
  readonly charset: string;
}

/** The media type of bytes whose format is unknown (RFC 9110, section 8.3). */
export const OCTET_STREAM = 'application/octet-stream';

const JSON_TYPE = /^(?:application|text)\/(?:x-)?json$|\+json$/;
const HTML_TYPE = /^(?:text\/html|application\/xhtml\+xml)$/;
// Includes SVG: a model can read its source, and model APIs reject it as an image.
const TEXT_TYPE =
  /^text\/|\+(?:xml|yaml|json-seq)$|^application\/(?:x-)?(?:xml|yaml|toml|csv|sql|sh|graphql|(?:java|ecma|type)script|ndjson|json(?:l|lines|5|-seq)|www-form-urlencoded)$/;

const UTF8_JSON: ContentType = { format: 'json', mimeType: 'application/json', charset: 'utf-8' };
const UNKNOWN_TYPE: ContentType = { format: 'unknown', mimeType: OCTET_STREAM, charset: 'utf-8' };

const DEFAULT_EXPOSED_HEADERS = ['Location', 'Retry-After', 'Link', 'X-Total-Count'];
const MAX_NOTE_VALUE_LENGTH = 4096;
const MAX_REDIRECT_TARGET_LENGTH = 200;

/** Parses the `Content-Type` header. */
export function parseContentType({ 'content-type': header }: IncomingHttpHeaders): ContentType {
  // The fast path, for the header that `res.json()` sets.
  if (header === 'application/json; charset=utf-8') return UTF8_JSON;
  const parsed = header && parseMimeType(header);
  if (!parsed) return UNKNOWN_TYPE;
  const charset = parsed.params.get('charset')?.toLowerCase() || 'utf-8';
  return { format: getFormat(parsed.essence), mimeType: parsed.essence, charset };
}

function parseMimeType(header: string): MIMEType | undefined {
  try {
    return new MIMEType(header);
  } catch {
    return undefined;
  }
}

function getFormat(mimeType: string): ContentType['format'] {
  if (JSON_TYPE.test(mimeType)) return 'json';
  if (HTML_TYPE.test(mimeType)) return 'html';
  return TEXT_TYPE.test(mimeType) ? 'text' : 'bytes';
}

/** Returns the file name in `Content-Disposition`, without directories (RFC 6266). */
export function getFilename(headers: IncomingHttpHeaders): string | undefined {
  const header = headers['content-disposition'];
  if (header === undefined) return undefined;
  // The parameters have the grammar of a media type's, so only the disposition type is replaced.
  const { params } = new MIMEType(header.replace(/^[^;]*/, OCTET_STREAM));
  const path = decodeExtendedValue(params.get('filename*') ?? '') ?? params.get('filename') ?? '';
  const basename = path
    .split(/[\\/]/)
    .at(-1)!
    .replace(/\p{Cc}/gu, '');
  return /^\.*$/.test(basename) ? undefined : basename;
}

// RFC 8187, section 3.2.
function decodeExtendedValue(value: string): string | undefined {
  const encoded = /^utf-8'[^']*'(.+)$/i.exec(value)?.[1];
  try {
    return encoded && decodeURIComponent(encoded);
  } catch {
    return undefined;
  }
}

/**
 * Returns whether a 206 response holds only some bytes of the representation. A range in another
 * unit, such as `items`, is pagination: that body is complete.
 */
export function isPartialContent({ status, headers }: HttpResponse): boolean {
  if (status !== 206) return false;
  const range = headers['content-range'];
  if (range === undefined) return true;
  if (!/^bytes\b/i.test(range)) return false;
  const [, lastIndex, totalLength] = /^bytes 0-(\d+)\/(\d+)$/i.exec(range) ?? [];
  return Number(lastIndex) + 1 !== Number(totalLength);
}

/**
 * Formats `location` for an error message, without the components that can hold a credential: user
 * information, query, fragment and path parameters such as `;jsessionid`.
 */
export function formatRedirectTarget(location: string): string {
  const target = removeUserInfo(location).split(/[?#;]/, 1)[0]!;
  return truncateText(target, MAX_REDIRECT_TARGET_LENGTH) || 'the same page';
}

function removeUserInfo(url: string): string {
  return url.replace(/^((?:[a-z][a-z\d+.-]*:)?\/\/)[^/?#]*@/i, '$1');
}

/** Returns a `Name: value` note for each default header and each of `exposeHeaders` that is set. */
export function createHeaderNotes(
  { status, headers }: HttpResponse,
  exposeHeaders: readonly string[] = [],
): string[] {
  const rangeHeaders = status === 206 ? ['Content-Range'] : [];
  const notes = new Map<string, string>();
  for (const name of [...DEFAULT_EXPOSED_HEADERS, ...rangeHeaders, ...exposeHeaders]) {
    const key = name.toLowerCase();
    const value = headers[key];
    // This also excludes Set-Cookie, the only header whose value is an array.
    if (typeof value !== 'string' || notes.has(key)) continue;
    const text = key === 'location' ? removeUserInfo(value) : value;
    // A truncated URL or cursor would look valid, so a long value is omitted.
    notes.set(key, `${name}: ${text.length > MAX_NOTE_VALUE_LENGTH ? '(too long to show)' : text}`);
  }
  return [...notes.values()];
}
