const { createReadStream } = require('node:fs');
const { mcpTool, ToolError } = require('express-mcp-endpoint');
const { z } = require('zod');
const { getResultText, serve } = require('../../support/mcp');

/** Calls a tool whose route is `handlers`, and resolves to its result, audit outcome and log. */
async function callTool(method, handlers, toolOptions = {}, { args, ...endpointOptions } = {}) {
  const onCall = jest.fn();
  const annotation = mcpTool({ name: 'tool', description: 'A tool.', ...toolOptions });
  const routes = (app) => app[method]('/route/:id', annotation, handlers);
  const { connect, logger } = await serve({ routes, onCall, ...endpointOptions });
  const client = await connect();
  await client.listTools();
  const result = await client.call('tool', { id: '7', ...args });
  const [[{ outcome }]] = onCall.mock.calls;
  return { result, text: getResultText(result), outcome, logText: logger.text() };
}

const createJsonHandler = (body) => (req, res) => res.json(body);

describe('a 2xx with a JSON body', () => {
  it.each([
    { success: false },
    { ok: false, error: 'channel_not_found' },
    { Success: false, Message: 'No', Data: [] },
    { error: 'Not allowed' },
    { error: { code: 7, message: 'No' }, request_id: 'a1' },
    { data: null, errors: [{ message: 'No' }] },
    { status: 'error', message: 'No' },
    { status: false, msg: 'No' },
    { statusCode: 404, message: 'No' },
  ])('is an error with the body as its message for %j', async (body) => {
    const { result, text, outcome } = await callTool('get', createJsonHandler(body));
    expect([result.isError, outcome]).toEqual([true, 'error']);
    expect(text).toBe(
      `The route responded with 200 OK, but reported a failure: ${JSON.stringify(body)}`,
    );
  });

  it.each(
    [
      { id: 7, status: 'error' },
      { success: true, error: 'Retried once' },
      { success: 3, error: 1 },
      { error: null, data: null },
      { error: '', message: 'Saved' },
      { errors: [] },
      { errors: [{ line: 3, message: 'Unused variable' }] },
      { data: { id: 1 }, errors: [{ message: 'Partial' }] },
      { code: 404 },
      {},
      [{ success: false }],
    ].map((body) => [body]),
  )('is data for a read of %j', async (body) => {
    const { result, outcome } = await callTool('get', createJsonHandler(body));
    expect([result.structuredContent, outcome]).toEqual([body, 'success']);
  });

  it("is an error for a write's lone errors list", async () => {
    const { result } = await callTool('post', createJsonHandler({ errors: ['Title is empty'] }));
    expect(result.isError).toBe(true);
  });

  it('is judged by isError alone, which gets the context', async () => {
    const isError = jest.fn(async ({ json }) => json.state === 'rejected');
    const accepted = await callTool('get', createJsonHandler({ status: 'failed' }), { isError });
    const rejected = await callTool('get', createJsonHandler({ state: 'rejected' }), { isError });
    expect([accepted.outcome, rejected.outcome]).toEqual(['success', 'error']);
    expect(rejected.text).toContain('{"state":"rejected"}');
    expect(isError.mock.calls[0][1]).toMatchObject({ args: { id: '7' }, principal: {} });
  });
});

describe('a completed write', () => {
  const LONG_TEXT = 'word '.repeat(24_000);
  const createHandler = (send) => (req, res) => send(res.status(201).location('/posts/7'));
  const sendLongPost = createHandler((res) => res.json({ post: { body: LONG_TEXT, id: 7 } }));
  const throwError = () => {
    throw new Error('secret');
  };

  it.each([
    ['JSON over maxResultBytes', sendLongPost, {}, '{"post":{"id":7}}'],
    ['text over maxResultBytes', createHandler((res) => res.send(LONG_TEXT)), {}, 'word word'],
    [
      'bytes over maxBinaryBytes',
      createHandler((res) => res.send(Buffer.alloc(11))),
      { maxBinaryBytes: 10 },
      'limit of 10',
    ],
    ['malformed JSON', createHandler((res) => res.type('json').send('{"id":')), {}, 'malformed'],
    [
      'invalid gzip',
      createHandler((res) => res.set('content-encoding', 'gzip').send('no')),
      {},
      'decompressed',
    ],
    ['an HTML page', createHandler((res) => res.send('<p>secret</p>')), {}, 'HTML page'],
    ['a mapResponse that throws', sendLongPost, { mapResponse: throwError }, 'reference'],
  ])('is a success with the status and Location for %s', async (_, handler, options, expected) => {
    const { result, text, outcome } = await callTool('post', handler, options);
    expect([result.isError, outcome]).toEqual([undefined, 'success']);
    for (const part of ['201', 'Location: /posts/7', expected]) expect(text).toContain(part);
    expect(text).not.toContain('secret');
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(48_001);
  });

  it.each([
    ['with a Content-Length', sendLongPost],
    [
      'that is streamed',
      createHandler((res) => createReadStream(__filename, { highWaterMark: 600 }).pipe(res)),
    ],
  ])('is a success for a body over maxResponseBytes %s', async (_, handler) => {
    const mapResponse = jest.fn();
    const { text, outcome } = await callTool(
      'post',
      handler,
      { mapResponse },
      { maxResponseBytes: 1000 },
    );
    expect(outcome).toBe('success');
    expect(text).toMatch(/status 201.* over the limit of 1000 bytes.*\nLocation: \/posts\/7$/);
    expect(mapResponse).not.toHaveBeenCalled();
  });

  it('is not assumed for a 4xx whose body is over maxResponseBytes', async () => {
    const handler = (req, res) => res.status(409).send(LONG_TEXT);
    const { text } = await callTool('post', handler, {}, { maxResponseBytes: 1000 });
    expect(text).toBe('The route responded with 409 Conflict.');
  });

  it.each(['Invited List<String>', 'Invited <ann@example.com>', 'Saved Map<Key, Value>'])(
    'is a success for the text %j',
    async (body) => {
      expect((await callTool('post', (req, res) => res.send(body))).text).toBe(body);
    },
  );

  it('is stated in the error that a mismatch of the outputSchema requires', async () => {
    const outputSchema = z.object({ id: z.number() });
    const { result, text } = await callTool(
      'post',
      createHandler((res) => res.json({})),
      { outputSchema },
    );
    expect(result.isError).toBe(true);
    expect(text).toMatch(
      /completed with status 201\. Do not repeat the call\.\nLocation: \/posts\/7$/,
    );
  });

  it('is not claimed when mapResponse throws a ToolError', async () => {
    const mapResponse = () => Promise.reject(new ToolError('The title is taken.'));
    const { text, outcome } = await callTool('post', sendLongPost, { mapResponse });
    expect(outcome).toBe('error');
    expect(text).not.toContain('completed');
  });

  it('is confirmed when mapResponse returns undefined', async () => {
    const { text } = await callTool('post', sendLongPost, { mapResponse: () => {} });
    expect(text).toBe('Done.\nLocation: /posts/7');
  });
});

describe('a write that a guard redirects', () => {
  it('is reported as refused, with no advice for the developer', async () => {
    const requireLogin = (req, res) => res.redirect('/login');
    const { text } = await callTool('post', [requireLogin, jest.fn()]);
    expect(text).toMatch(/^The app refused the call.*"requireLogin".* a redirect to \/login\.$/);
  });

  it('differs from one that a middleware sends 200 for, whose advice is logged', async () => {
    const { text, logText } = await callTool('post', [createJsonHandler({ id: 1 }), jest.fn()]);
    expect(text).toContain('may have taken effect');
    expect(text).not.toContain('answeredBy');
    expect(logText).toMatch(/MCP_UNEXPECTED_RESPONDER: .*answeredBy: 'earlier'/);
  });
});
