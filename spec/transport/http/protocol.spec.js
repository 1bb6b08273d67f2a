const http = require('node:http');
const { once } = require('node:events');
const { gzipSync } = require('node:zlib');
const { defineTool, mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { EXPRESS } = require('../../support/express');
const { listen } = require('../../support/listen');
const { CLIENTS, TOKEN, modern, rpc, serve, getResultText } = require('../../support/mcp');

const openSchema = { type: 'object', additionalProperties: true };
const tools = [
  defineTool({
    name: 'echo',
    description: 'Echoes.',
    inputSchema: openSchema,
    handler: (args) => args,
  }),
  defineTool({
    name: 'report_progress',
    description: 'Reports.',
    handler(_args, call) {
      call.log('info', 'working');
      call.progress(1, 2);
      return 'done';
    },
  }),
  defineTool({
    name: 'regional',
    description: 'Mirrors an argument.',
    inputSchema: {
      type: 'object',
      properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
    },
    handler: ({ region }) => region ?? 'none',
  }),
];
const createEchoCall = (args, id) => rpc('tools/call', { name: 'echo', arguments: args }, id);
const createNestedObject = (depth) => (depth === 0 ? 1 : { a: createNestedObject(depth - 1) });

async function postChunks(url, chunks, headers) {
  const requestHeaders = {
    authorization: `Bearer ${TOKEN}`,
    'content-type': 'application/json',
    ...headers,
  };
  const request = http.request(url, { method: 'POST', headers: requestHeaders });
  for (const chunk of chunks) request.write(chunk);
  const [response] = await once(request.end(), 'response');
  const body = JSON.parse(Buffer.concat(await response.toArray()));
  return { status: response.statusCode, type: response.headers['content-type'], body };
}

describe.each(EXPRESS)('on %s', (_name, express) => {
  describe.each([
    ['no parser', (_req, _res, next) => next()],
    ['a JSON parser', express.json({ limit: '1mb' })],
    ['a form parser', express.urlencoded({ extended: false })],
    ['a raw parser', express.raw({ type: '*/*' })],
    ['a text parser', express.text({ type: '*/*' })],
  ])('mounted after %s', (_parser, parser) => {
    let url;
    beforeAll(async () => {
      const endpoint = mcpEndpoint({ tools, maxBodyBytes: 2000 });
      url = `${await listen(express().use(parser, mcpAuth({ token: TOKEN }), endpoint))}/mcp`;
    });

    test('parses a body with a BOM and a character split between chunks', async () => {
      const bytes = Buffer.from(`\uFEFF${JSON.stringify(createEchoCall({ a: 'é' }))}\r\n`);
      const splitIndex = bytes.indexOf('é') + 1;
      const { body } = await postChunks(url, [
        bytes.subarray(0, splitIndex),
        bytes.subarray(splitIndex),
      ]);
      expect(body.result.structuredContent).toEqual({ a: 'é' });
    });

    test('responds 413 to a body over maxBodyBytes, with or without Content-Length', async () => {
      const text = JSON.stringify(createEchoCall({ a: 'x'.repeat(2000) }));
      const problem = { status: 413, type: 'application/problem+json' };
      expect(await postChunks(url, [text])).toMatchObject(problem);
      expect(await postChunks(url, [text], { 'content-length': text.length })).toMatchObject(
        problem,
      );
    });

    test('accepts a nesting depth of 64, and rejects 65', async () => {
      expect(
        (await postChunks(url, [JSON.stringify(createEchoCall(createNestedObject(62)))])).status,
      ).toBe(200);
      const { status, body } = await postChunks(url, [
        JSON.stringify(createEchoCall(createNestedObject(63))),
      ]);
      expect([status, body.detail]).toEqual([400, expect.stringContaining('64 levels')]);
    });
  });
});

test.each(CLIENTS)(
  'delivers a large pretty-printed JSON result with a BOM to the %s client',
  async (kind) => {
    const rows = Array.from({ length: 300 }, (_, id) => ({ id, text: 'é "😀"\n\u2028' }));
    const routes = (app) =>
      app.get('/rows', mcpTool({ name: 'rows', description: 'Rows.' }), ({ query }, res) =>
        res.type('json').send(`\uFEFF${JSON.stringify(query.bare ? rows : { rows }, null, 2)}\r\n`),
      );
    const client = await (await serve({ routes })).connect({ client: kind });
    const wrapped = await client.call('rows');
    expect([wrapped.structuredContent, JSON.parse(getResultText(wrapped))]).toEqual([
      { rows },
      { rows },
    ]);
    const { structuredContent } = await client.call('rows', { bare: 1 });
    expect(structuredContent).toEqual(kind === '2.x in 2026' ? rows : { result: rows });
  },
);

test.each([
  ['utf-8', 'utf8', ''],
  ['utf-8', 'utf8', '\uFEFF'],
  ['iso-8859-1', 'latin1', ''],
  ['utf-16le', 'utf16le', ''],
  ['utf-16le', 'utf16le', '\uFEFF'],
])(
  'decodes large JSON with charset %s that is encoded in %s (%#)',
  async (charset, encoding, bom) => {
    const value = { text: 'é'.repeat(5000) };
    const routes = (app) =>
      app.get('/text', mcpTool({ name: 'text', description: 'Text.' }), (_req, res) => {
        res.setHeader('content-type', `application/json; charset=${charset}`);
        res.end(Buffer.from(bom + JSON.stringify(value), encoding));
      });
    const result = await (await (await serve({ routes })).connect()).call('text');
    expect([result.structuredContent, JSON.parse(getResultText(result))]).toEqual([value, value]);
  },
);

test('omits structuredContent for JSON with a root "__proto__" member', async () => {
  const text = '{"__proto__":{"a":1},"b":2}';
  const routes = (app) =>
    app.get('/odd', mcpTool({ name: 'odd', description: 'Odd.' }), (_req, res) =>
      res.type('json').send(text),
    );
  const { body } = await (await serve({ routes })).post(rpc('tools/call', { name: 'odd' }));
  expect(body.result).toEqual({ content: [{ type: 'text', text }] });
});

describe('the HTTP protocol', () => {
  let server;
  beforeAll(async () => {
    server = await serve({ tools });
  });

  test.each(['*/*', 'application/*', 'Application/JSON', 'application/json; charset=utf-8', ''])(
    'responds with JSON to Accept "%s"',
    async (accept) => {
      const call = rpc('tools/call', { name: 'report_progress' });
      const { body } = await server
        .post(call, { headers: { accept } })
        .expect('content-type', /json/);
      expect(getResultText(body.result)).toBe('done');
    },
  );

  test.each(['text/html', 'application/json;q=0'])(
    'responds 406 to Accept "%s"',
    async (accept) => {
      await server.post(rpc('ping'), { headers: { accept } }).expect(406);
    },
  );

  test('streams progress if the request has a progressToken and accepts SSE', async () => {
    const call = rpc('tools/call', { name: 'report_progress', _meta: { progressToken: 'p' } });
    const { text } = await server.post(call).expect('content-type', 'text/event-stream');
    expect(text).toMatch(/notifications\/progress[^]*"done"/);
    await server
      .post(call, { headers: { accept: 'application/json' } })
      .expect('content-type', /json/);
  });

  test.each([
    [
      'a form body',
      ['a=1'],
      { 'content-type': 'application/x-www-form-urlencoded' },
      415,
      /Content-Type/,
    ],
    ['gzip', [gzipSync('{}')], { 'content-encoding': 'gzip' }, 415, /Content-Encoding/],
    ['deeply nested arrays', ['['.repeat(1e6), ']'.repeat(1e6)], {}, 400, /nested/],
  ])('responds to %s with problem details', async (_name, chunks, headers, status, detail) => {
    expect(await postChunks(server.url, chunks, headers)).toMatchObject({
      type: 'application/problem+json',
      body: { status, detail: expect.stringMatching(detail) },
    });
  });

  test('rejects invalid UTF-8 instead of replacing it', async () => {
    const { body } = await postChunks(server.url, [
      Buffer.from(JSON.stringify(createEchoCall({ a: 'é' })), 'latin1'),
    ]);
    expect(body.error).toEqual({ code: -32700, message: expect.stringContaining('UTF-8') });
  });

  test.each(['get', 'delete', 'put'])('responds 405 to %s', async (method) => {
    const request = supertest(server.origin)[method]('/mcp').auth(TOKEN, { type: 'bearer' });
    await request
      .expect(405)
      .expect('allow', 'POST')
      .expect('content-type', /problem/);
  });

  test.each(['{"__proto__":{"admin":true}}', '{"a":[{"__proto__":1}]}'])(
    'rejects the arguments %s',
    async (args) => {
      const { body } = await server.post(
        JSON.stringify(createEchoCall('ARGS')).replace('"ARGS"', args),
      );
      expect(body.result.isError).toBe(true);
      expect(getResultText(body.result)).toContain('__proto__');
    },
  );

  test('responds to a batch with an array, including a batch of one', async () => {
    const { body } = await server.post([
      createEchoCall({ n: 1 }, 1),
      createEchoCall({ n: 2 }, '1'),
    ]);
    expect(body.map(({ id, result }) => [id, result.structuredContent.n])).toEqual([
      [1, 1],
      ['1', 2],
    ]);
    expect((await server.post([rpc('ping')])).body).toHaveLength(1);
  });

  test('rejects a batch with a duplicate id', async () => {
    const { body } = await server
      .post([createEchoCall({ n: 1 }), createEchoCall({ n: 2 })])
      .expect(400);
    expect(body.error.code).toBe(-32600);
  });

  test.each([
    [{ region: 'eu' }, 'eu', 200],
    [{ region: 'é' }, '=?base64?w6k=?=', 200],
    [{}, undefined, 200],
    [{ region: 'eu' }, 'us', 400],
    [{ region: 'eu' }, undefined, 400],
    [{ region: 5 }, '6', 400],
    [{ region: 'é' }, '=?base64?w6k?=', 400],
  ])(
    'responds to the arguments %j and Mcp-Param-Region %s with %i',
    async (args, region, status) => {
      const { body, headers } = modern('tools/call', { name: 'regional', arguments: args });
      if (region) headers['mcp-param-region'] = region;
      await server.post(body, { headers }).expect(status);
    },
  );

  test('accepts the Mcp-Param header that the official client sends', async () => {
    const client = await server.connect();
    await client.listTools();
    expect(getResultText(await client.call('regional', { region: 'süd' }))).toBe('süd');
  });
});
