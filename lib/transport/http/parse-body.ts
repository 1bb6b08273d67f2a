import type { IncomingMessage } from 'node:http';
import { isJsonContentType } from '@modelcontextprotocol/server';
import getRawBody from 'raw-body';
import { exceedsDepth } from '../../json';
import { DEPTH_ERROR, ERROR_CODES, MAX_MESSAGE_DEPTH, parseMessageText } from '../messages';
import { HttpError, JsonRpcError } from './error-handler';

const UTF8_DECODER = new TextDecoder('utf-8', { fatal: true });

/** The JSON body of `req`, whether or not a body parser has read it. Throws a `RequestError`. */
export async function parseBody(req: IncomingMessage, maxBytes: number): Promise<unknown> {
  const { 'content-type': contentType, 'content-length': contentLength } = req.headers;
  if (contentType !== 'application/json' && !isJsonContentType(contentType)) {
    throw new HttpError(415, 'Send the header "Content-Type: application/json".');
  }
  if (Number(contentLength) > maxBytes) throw createSizeError(maxBytes);

  // Express 4 sets `req.body` to {} without reading, so only the stream shows whether it was read.
  const body = req.readableEnded
    ? getConsumedBody(req, maxBytes)
    : parseJson(await readBody(req, maxBytes));
  if (exceedsDepth(body, MAX_MESSAGE_DEPTH)) throw new HttpError(400, DEPTH_ERROR.message);
  return body;
}

async function readBody(req: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const { 'content-encoding': encoding = 'identity' } = req.headers;
  if (encoding.toLowerCase() !== 'identity') {
    const headers = { 'accept-encoding': 'identity' };
    throw new HttpError(415, 'Send the body without a Content-Encoding.', headers);
  }
  try {
    return await getRawBody(req, { limit: maxBytes });
  } catch (error) {
    if ((error as getRawBody.RawBodyError).status === 413) throw createSizeError(maxBytes);
    throw new HttpError(400, 'The request body is incomplete.');
  }
}

/** The body that an earlier parser has left in `req.body`, as a value, a string or bytes. */
function getConsumedBody(req: IncomingMessage, maxBytes: number): unknown {
  const { body } = req as { body?: unknown };
  if (body === undefined) {
    throw new Error(
      'Earlier middleware read the body and did not set req.body: mount mcpEndpoint() first.',
    );
  }
  const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
  const isSizeChecked = req.headers['content-length'] && !req.headers['content-encoding'];
  // `JSON.stringify` could overflow the stack on a deep value, which `parseBody` rejects anyway.
  if (!isSizeChecked && (isRaw || !exceedsDepth(body, MAX_MESSAGE_DEPTH))) {
    const byteLength = Buffer.byteLength(isRaw ? body : JSON.stringify(body));
    if (byteLength > maxBytes) throw createSizeError(maxBytes);
  }
  return isRaw ? parseJson(Buffer.from(body)) : body;
}

function parseJson(bytes: Buffer): unknown {
  try {
    return parseMessageText(UTF8_DECODER.decode(bytes));
  } catch (error) {
    const cause =
      (error as Error).name === 'SyntaxError' ? 'Invalid JSON' : 'the body is not UTF-8';
    throw new JsonRpcError({ code: ERROR_CODES.parseError, message: `Parse error: ${cause}` });
  }
}

function createSizeError(maxBytes: number): HttpError {
  return new HttpError(413, `The body is over the limit of ${maxBytes} bytes. Send less.`);
}
