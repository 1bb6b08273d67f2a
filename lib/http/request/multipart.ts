import { randomUUID } from 'node:crypto';
import { isRecord } from '../../json';
import type { FieldEncoding } from '../../schema';
import type { EncodedBody } from './types';
import { createArgumentError, stringifyScalar, toFormEntries } from './values';
import type { FormValue } from './values';

interface BodyPart {
  /** The text of the part's headers after `Content-Disposition: form-data; `. */
  readonly headerSuffix: string;
  readonly content: Buffer;
}

// Parsers decode a name as Latin-1, treat brackets as nesting, and may undo a browser's escapes.
const UNSAFE_FIELD_NAME = /^$|[^ -~]|[[\]]|%(?:0A|0D|22)/i;
const UNSAFE_FILENAME = /^\.{0,2}$|[/\\]|%(?:0A|0D|22)/i;
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(?: *;[ -~]*)?$/;
/** The valid last digits of base64, indexed by the digit count modulo 4. */
const BASE64_LAST_DIGITS = [/^/, /^$/, /[AQgw]/, /[AEIMQUYcgkosw048]/];
const INVALID_FILE = 'must be { filename, mimeType, data }, with data in base64';

const toQuotedString = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

function validateFieldName(argument: string, name: string): string {
  if (!UNSAFE_FIELD_NAME.test(name)) return name;
  const problem = 'has a name that a form cannot carry: use ASCII, without brackets';
  throw createArgumentError(argument, problem);
}

function createFieldParts(argument: string, name: string, value: FormValue): BodyPart[] {
  if (typeof value === 'string') {
    return [{ headerSuffix: `name=${toQuotedString(name)}`, content: Buffer.from(value) }];
  }
  if (Array.isArray(value)) {
    const isFlat = name === argument && value.every((item) => typeof item === 'string');
    return value.flatMap((item, index) =>
      createFieldParts(argument, isFlat ? name : `${name}[${index}]`, item),
    );
  }
  return Object.entries(value).flatMap(([key, item]) => {
    if (/^\d+$/.test(key)) {
      throw createArgumentError(argument, 'has a numeric key, which a form cannot carry');
    }
    return createFieldParts(argument, `${name}[${validateFieldName(argument, key)}]`, item);
  });
}

/** Validates `data` first: `Buffer.from` skips invalid characters, which would corrupt the file. */
function decodeBase64(name: string, data: string): Buffer {
  const lines = data.replace(/^\s*data:[^,]{0,200};base64,/, '').split(/[\n\r]+/);
  const text = lines.map((line) => line.trim()).join('');
  const paddingLength = text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0;
  const digits = text.slice(0, text.length - paddingLength);
  // An encoder sets the pad bits to zero (RFC 4648, section 3.5). Plain text seldom has them so.
  const isCanonical = BASE64_LAST_DIGITS[digits.length % 4]!.test(digits.slice(-1));
  if (/[^\w+/-]/.test(digits) || !isCanonical || (paddingLength && text.length % 4 !== 0)) {
    throw createArgumentError(name, 'has "data" that is not valid base64: encode the whole file');
  }
  return Buffer.from(digits, 'base64');
}

function formatFilenameParameters(filename: string): string {
  const asciiFilename = filename.replace(/[^ !#-~]/gu, '_');
  if (asciiFilename === filename) return `filename="${filename}"`;
  // busboy, and so multer, decodes a filename outside Latin-1 only in the format of RFC 8187.
  const encodedFilename = encodeURIComponent(filename).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
  return `filename="${asciiFilename}"; filename*=UTF-8''${encodedFilename}`;
}

/** Decodes the `mimeType` and `data` of a file or a binary body. */
export function decodeContent(
  name: string,
  { mimeType, data }: { mimeType: unknown; data: string },
): { contentType: string; content: Buffer } {
  if (typeof mimeType !== 'string' || mimeType.length > 255 || !MEDIA_TYPE.test(mimeType)) {
    throw createArgumentError(name, 'needs a "mimeType" such as "image/png"');
  }
  return { contentType: mimeType, content: decodeBase64(name, data) };
}

/** A list or a range of media types is not a `Content-Type`, so the part then has none. */
function addContentType(part: BodyPart, contentType = ''): BodyPart {
  if (!MEDIA_TYPE.test(contentType)) return part;
  return { ...part, headerSuffix: `${part.headerSuffix}\r\nContent-Type: ${contentType}` };
}

function createFilePart(name: string, file: unknown): BodyPart {
  if (!isRecord(file) || typeof file.data !== 'string') {
    throw createArgumentError(name, INVALID_FILE);
  }
  const filename = stringifyScalar(name, file.filename);
  const mimeType = file.mimeType ?? 'application/octet-stream';
  if (filename === undefined) throw createArgumentError(name, INVALID_FILE);
  if (UNSAFE_FILENAME.test(filename) || filename.includes('\0') || filename.length > 255) {
    const problem = 'needs a plain "filename" of up to 255 characters, without directories';
    throw createArgumentError(name, problem);
  }
  const { contentType, content } = decodeContent(name, { mimeType, data: file.data });
  const headerSuffix = `name=${toQuotedString(name)}; ${formatFilenameParameters(filename)}`;
  return addContentType({ headerSuffix, content }, contentType);
}

/**
 * Encodes a `multipart/form-data` body (RFC 7578). Fields precede files, so that a file's callback
 * can read them.
 *
 * @param supportsIndices Whether the parser reads `tags[0]`, as multer does. A one-item array is
 * then sent that way, and stays an array.
 */
export function encodeMultipart(
  fields: Readonly<Record<string, unknown>>,
  files: Readonly<Record<string, unknown>> = {},
  supportsIndices = false,
  fieldEncodings?: ReadonlyMap<string, FieldEncoding>,
): EncodedBody {
  const parts = [
    ...toFormEntries(fields).flatMap(([name, value]) =>
      (supportsIndices && Array.isArray(value) && value.length === 1
        ? createFieldParts(name, `${validateFieldName(name, name)}[0]`, value[0]!)
        : createFieldParts(name, validateFieldName(name, name), value)
      ).map((part) => addContentType(part, fieldEncodings?.get(name)?.contentType)),
    ),
    ...Object.entries(files).flatMap(([name, value]) =>
      [value].flat().map((file) => createFilePart(name, file)),
    ),
  ];
  const boundary = `mcp-${randomUUID()}`;
  const chunks = parts.flatMap(({ headerSuffix, content }) => [
    Buffer.from(`--${boundary}\r\nContent-Disposition: form-data; ${headerSuffix}\r\n\r\n`),
    content,
    Buffer.from('\r\n'),
  ]);
  return {
    contentType: `multipart/form-data; boundary=${boundary}`,
    content: Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]),
  };
}
