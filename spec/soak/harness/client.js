const assert = require('node:assert/strict');
const http = require('node:http');
const { TIMEOUT_MS } = require('./polling');
const {
  createSessionRequestFactory,
  createInitializeRequest,
  createApiKey,
  createToolCall,
} = require('./requests');

const HOST = '127.0.0.1';

function encodeRequest(token, { body = '', headers }) {
  const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body === '' ? '' : JSON.stringify(body));
  const defaultHeaders = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'content-length': bytes.length,
  };
  return { bytes, headers: { ...defaultHeaders, ...headers } };
}

/** Serializes `request` as HTTP/1.1, for callers that write to a raw socket. */
function serializeRequest(token, request) {
  const { bytes, headers } = encodeRequest(token, request);
  const lines = Object.entries({ host: HOST, ...headers }).map((pair) => pair.join(': '));
  return [`${request.method ?? 'POST'} /mcp HTTP/1.1`, ...lines, '', bytes].join('\r\n');
}

function parseMessages(text, type) {
  if (type !== 'text/event-stream') return text === '' ? [] : [JSON.parse(text)].flat();
  return [...text.matchAll(/^data: ([^\n]*)/gm)].map(([, data]) => JSON.parse(data));
}

/** Reads a response to its end. `result` and `error` are those of its last message. */
async function readResponse(response) {
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) text += chunk;
  const { statusCode: status, headers } = response;
  const messages = parseMessages(text, headers['content-type']);
  const { id, result, error } = messages.at(-1) ?? {};
  return { status, headers, text, messages, id, result, error };
}

/** One keep-alive connection to the endpoint. */
class Client {
  #port;
  #agent = new http.Agent({ keepAlive: true, maxSockets: 1 });

  constructor(port) {
    this.#port = port;
  }

  /** Sends the headers only. The caller writes `bytes` to `outgoing`, and reads `response`. */
  startRequest(token, request) {
    const { bytes, headers } = encodeRequest(token, request);
    const { method = 'POST' } = request;
    const target = { host: HOST, port: this.#port, path: '/mcp', agent: this.#agent };
    const outgoing = http.request({ ...target, method, headers });
    const response = new Promise((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject);
    });
    return { outgoing, bytes, response };
  }

  /** Resolves to the response, unread. */
  openResponse(token, request) {
    const { outgoing, bytes, response } = this.startRequest(token, request);
    outgoing.end(bytes);
    return response;
  }

  async send(token, request, read = readResponse) {
    const { outgoing, bytes, response } = this.startRequest(token, request);
    const { timeoutMs = TIMEOUT_MS } = request;
    const timer = setTimeout(
      () => outgoing.destroy(new Error(`The request timed out after ${timeoutMs} ms.`)),
      timeoutMs,
    );
    outgoing.end(bytes);
    try {
      return await read(await response);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Asserts that `request` succeeds, and resolves to its result. */
  async requestResult(token, request) {
    const { status, id, result, text } = await this.send(token, request);
    assert(status === 200 && id === request.body.id && result && !result.isError, text);
    return result;
  }

  /** Calls `get_item`, and asserts that the result has this call's id and `subject`. */
  async assertToolCallSucceeds(createRequest, subject, token = createApiKey(subject)) {
    const id = `item-${process.hrtime.bigint()}`;
    const { structuredContent } = await this.requestResult(
      token,
      createToolCall(createRequest, 'get_item', { id }),
    );
    assert.deepEqual(structuredContent, { id, user: subject });
  }

  /** Opens a session, and resolves to a factory for its requests. */
  async openSession(token) {
    const { headers, text } = await this.send(token, createInitializeRequest());
    assert(headers['mcp-session-id'], text);
    return createSessionRequestFactory(headers['mcp-session-id']);
  }

  async endSession(token, session) {
    const { status } = await this.send(token, { method: 'DELETE', headers: session().headers });
    assert.equal(status, 200);
  }

  close() {
    this.#agent.destroy();
  }
}

module.exports = { Client, HOST, readResponse, serializeRequest };
