const { Readable } = require('node:stream');
const { setTimeout: sleep } = require('node:timers/promises');
const express = require('express');
const { defineTool, mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { findEndpoint } = require('../../../lib/endpoint');
const { memoryLogger } = require('../../support/logger');

const createTool = (name, handler, options) =>
  defineTool({
    name,
    description: name,
    inputSchema: { type: 'object', additionalProperties: true },
    handler,
    ...options,
  });
const mutableMeta = {};
const tools = [
  createTool('echo', (args) => args),
  createTool('slow', ({ ms = 30 }) => sleep(ms, 'done')),
  createTool('hang', () => new Promise(() => {})),
  createTool('wipe', () => 'wiped', { confirm: true, _meta: mutableMeta }),
];
const logger = memoryLogger();
const app = express().use(
  mcpAuth({ logger }),
  mcpEndpoint({ tools, maxBodyBytes: 1000, rateLimit: false, logger }),
);

const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'spec', version: '1' },
  'io.modelcontextprotocol/clientCapabilities': {},
};

const serializeMessage = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const serializeCall = (id, name, args, _meta) =>
  serializeMessage({ id, method: 'tools/call', params: { name, arguments: args, _meta } });

/** Writes `chunks` to the input, and resolves to all messages sent until the connection ends. */
async function exchangeMessages(...chunks) {
  const responses = [];
  const write = (text, onFlush) => (text ? responses.push(JSON.parse(text)) : onFlush());
  await findEndpoint(app).serveStreams(Readable.from(chunks), { write, on() {} });
  return responses;
}

test.each([
  ['2025', undefined],
  ['2026', MODERN],
])('completes %s calls that are in flight when the input ends', async (_, meta) => {
  const responses = await exchangeMessages(
    serializeCall(1, 'slow', {}, meta),
    serializeCall(2, 'echo', {}, meta),
  );

  expect(responses).toMatchObject([{ id: 2 }, { id: 1, result: { content: [{ text: 'done' }] } }]);
});

test.each([
  ['2025', undefined, -32002],
  ['2026', MODERN, -32602],
])('sends the %s error code for an unknown resource', async (_, _meta, code) => {
  const request = { id: 1, method: 'resources/read', params: { uri: 'docs://missing', _meta } };
  expect(await exchangeMessages(serializeMessage(request))).toMatchObject([{ error: { code } }]);
});

test('responds to each of two calls with the same id', async () => {
  expect(
    await exchangeMessages(
      serializeCall(1, 'slow', { ms: 1 }),
      serializeCall(1, 'slow', { ms: 40 }),
    ),
  ).toHaveLength(2);
});

test.each([
  ['a byte order mark', `\uFEFF${serializeCall(1, 'echo')}`],
  ['CRLF', serializeCall(1, 'echo').replace('\n', '\r\n')],
  ['no trailing newline', serializeCall(1, 'echo').trim()],
  ['blank lines', `\n \r\n${serializeCall(1, 'echo')}\n\n`],
])('reads input with %s', async (_, input) => {
  expect(await exchangeMessages(input)).toMatchObject([{ id: 1, result: {} }]);
});

const oversizedParams = {
  name: 'echo',
  arguments: { id: 3, text: 'x'.repeat(5000), last: { id: 4 } },
};

test.each([
  ['malformed JSON', '{"jsonrpc":\n', null, -32700],
  ['invalid UTF-8', Buffer.from(serializeCall(7, 'echo', { text: 'é' }), 'latin1'), null, -32700],
  ['a JSON scalar', '5\n', null, -32600],
  ['a batch', `[${serializeCall(7, 'echo').trim()}]\n`, null, -32600],
  ['a request with no version', '{"id":7,"method":"ping"}\n', 7, -32600],
  [
    'a request with invalid params',
    serializeMessage({ id: 'a', method: 'ping', params: 5 }),
    'a',
    -32600,
  ],
  ['a fractional id', serializeMessage({ id: 1.5, method: 'ping' }), 1.5, -32600],
  [
    'an oversized line, id first',
    serializeMessage({ id: 7, method: 'tools/call', params: oversizedParams }),
    7,
    -32600,
  ],
  [
    'an oversized line, id last',
    serializeMessage({ method: 'tools/call', params: oversizedParams, id: 'z' }),
    'z',
    -32600,
  ],
  [
    'an oversized line with no id',
    serializeMessage({ method: 'tools/call', params: oversizedParams }),
    null,
    -32600,
  ],
])('rejects %s and continues reading', async (_, invalidInput, id, code) => {
  expect(await exchangeMessages(invalidInput, serializeCall(1, 'echo'))).toMatchObject([
    { id, error: { code } },
    { id: 1, result: {} },
  ]);
});

test('rejects a message over the depth limit, and closes at the end of input', async () => {
  const deep = JSON.parse(`${'['.repeat(100)}${']'.repeat(100)}`);

  expect(await exchangeMessages(serializeCall(1, 'echo', { deep }))).toMatchObject([
    { id: 1, error: {} },
  ]);
});

test('responds with an internal error when the result is not serializable', async () => {
  const listTools = () => exchangeMessages(serializeMessage({ id: 1, method: 'tools/list' }));
  expect(await listTools()).toMatchObject([{ id: 1, result: {} }]);

  mutableMeta.size = 1n;
  const responses = await listTools();
  delete mutableMeta.size;

  expect(responses).toMatchObject([{ id: 1, error: { code: -32603 } }]);
});

test('does not wait for a cancelled call', async () => {
  const cancel = serializeMessage({ method: 'notifications/cancelled', params: { requestId: 1 } });

  expect(await exchangeMessages(serializeCall(1, 'hang'), cancel)).toEqual([]);
});

test('does not wait for a subscription', async () => {
  const params = { notifications: { toolsListChanged: true }, _meta: MODERN };

  const responses = await exchangeMessages(
    serializeMessage({ id: 1, method: 'subscriptions/listen', params }),
    serializeCall(2, 'echo', {}, MODERN),
  );

  expect(responses).toContainEqual(expect.objectContaining({ id: 2 }));
});

test('fails a call whose elicitation is pending when the input ends', async () => {
  const params = {
    protocolVersion: '2025-11-25',
    capabilities: { elicitation: {} },
    clientInfo: { name: 'spec', version: '1' },
  };

  const responses = await exchangeMessages(
    serializeMessage({ id: 'a', method: 'initialize', params }),
    serializeCall('b', 'wipe'),
  );

  expect(responses.at(-1)).toMatchObject({ id: 'b', result: { isError: true } });
});

test('parses the same messages for any chunk size', async () => {
  const texts = fc.array(fc.string({ unit: 'binary', maxLength: 20 }), {
    minLength: 1,
    maxLength: 4,
  });
  await fc.assert(
    fc.asyncProperty(texts, fc.integer({ min: 1, max: 300 }), async (sent, size) => {
      const oversized = serializeMessage({
        method: 'tools/call',
        params: oversizedParams,
        id: 'big',
      });
      const bytes = Buffer.from(
        oversized + sent.map((text, id) => serializeCall(id, 'echo', { text })).join(''),
      );
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
        bytes.subarray(index * size, (index + 1) * size),
      );

      const [errorResponse, ...responses] = await exchangeMessages(...chunks);

      expect(errorResponse.id).toBe('big');
      expect(
        responses.sort((a, b) => a.id - b.id).map(({ result }) => result.structuredContent.text),
      ).toEqual(sent);
    }),
    { seed: 1, numRuns: 40 },
  );
});
