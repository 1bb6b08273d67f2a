const { Readable } = require('node:stream');
const { mcpResource, mcpTool } = require('express-mcp-endpoint');
const { getResultText, rpc, serve, waitUntil } = require('../support/mcp');

const annotateTool = (name, options) => mcpTool({ name, description: 'A tool.', ...options });
const defineTool = (name, handler, options) => ({
  name,
  description: 'A tool.',
  handler,
  ...options,
});

describe('maxConcurrentCalls', () => {
  it('makes further calls wait, and starts them in order', async () => {
    const events = [];
    const handler = async ({ id }) => {
      events.push(`start ${id}`);
      await new Promise(setImmediate);
      events.push(`end ${id}`);
    };
    const inputSchema = { type: 'object', properties: { id: { type: 'integer' } } };
    const { post } = await serve({
      tools: [defineTool('work', handler, { inputSchema })],
      maxConcurrentCalls: 1,
    });
    await post([1, 2, 3].map((id) => rpc('tools/call', { name: 'work', arguments: { id } }, id)));
    expect(events).toEqual(['start 1', 'end 1', 'start 2', 'end 2', 'start 3', 'end 3']);
  });

  it('never starts a call that timed out while it waited, and loses no slot', async () => {
    const blocker = Promise.withResolvers();
    const block = jest.fn(() => blocker.promise);
    const write = jest.fn();
    const tools = [
      defineTool('block', block),
      defineTool('write', write, { timeoutMs: 20 }),
      defineTool('read', () => 'ok'),
    ];
    const { call } = await serve({ tools, maxConcurrentCalls: 1 });
    const blocked = call('block');
    await waitUntil(() => block.mock.calls.length > 0);
    expect(getResultText(await call('write'))).toContain('timed out');
    blocker.resolve();
    await blocked;
    expect(getResultText(await call('read'))).toBe('ok');
    expect(write).not.toHaveBeenCalled();
  });

  it('frees the slot of a handler that never returns, and takes none for call.request()', async () => {
    const { call } = await serve({
      maxConcurrentCalls: 1,
      routes: (app) => app.get('/a', (req, res) => res.send('ok')),
      tools: [
        defineTool('hang', () => new Promise(() => {}), { timeoutMs: 20 }),
        defineTool('read', async (args, { request }) => (await request({ path: '/a' })).body),
      ],
    });
    await call('hang');
    expect(getResultText(await call('read'))).toBe('ok');
  });
});

describe('the byte budget', () => {
  const FILE = Buffer.alloc(8_000_000);
  const sendFile = (req, res) => res.type('pdf').send(FILE);

  it('fails the reads of a batch that exceed it, reports its writes, and is released afterwards', async () => {
    const { post } = await serve({
      routes(app) {
        app.get(
          '/file',
          mcpResource({ uri: 'app://file', name: 'file', description: 'A file.' }),
          sendFile,
        );
        app.post('/file', annotateTool('write', { maxBinaryBytes: 9e6 }), (req, res) =>
          sendFile(req, res.status(201)),
        );
      },
    });
    const reads = [1, 2, 3, 4, 5, 6].map((id) => rpc('resources/read', { uri: 'app://file' }, id));
    const { body } = await post([...reads, rpc('tools/call', { name: 'write' }, 7)]);
    const errors = body.flatMap(({ error }) => error?.message ?? []);
    expect(errors).toEqual(Array(2).fill(expect.stringContaining('Retry in a moment')));
    expect(getResultText(body.find(({ id }) => id === 7).result)).toMatch(
      /completed with status 201.*busy/,
    );
    expect((await post(reads[0])).body).toHaveProperty('result');
  });

  it('lets some of the streamed responses of a batch complete, and fails the others', async () => {
    const chunks = Array(80).fill(Buffer.alloc(100_000, 'a'));
    const streamText = (req, res) => Readable.from(chunks).pipe(res.type('text'));
    const { post } = await serve({
      routes: (app) => app.get('/text', annotateTool('read'), streamText),
    });
    const { body } = await post(
      Array.from({ length: 12 }, (_, id) => rpc('tools/call', { name: 'read' }, id)),
    );
    const outcomes = body.map(({ result }) => /Retry|_offset/.exec(getResultText(result))?.[0]);
    expect(outcomes).toHaveLength(12);
    expect(new Set(outcomes)).toEqual(new Set(['Retry', '_offset']));
  });

  it.each([
    ['with a Content-Length', (res, chunk) => res.set('Content-Length', 500_000).write(chunk)],
    ['in chunks', (res, chunk) => res.write(chunk)],
  ])('admits 256 concurrent reads of 500 kB %s', async (_, writeFirstChunk) => {
    const body = Buffer.alloc(500_000, 'a');
    const allBuffered = Promise.withResolvers();
    let startedCount = 0;
    const sendText = async (req, res) => {
      writeFirstChunk(res.type('text'), body.subarray(0, 400_000));
      res.write(body.subarray(400_000, -1));
      if (++startedCount === 256) setImmediate(() => allBuffered.resolve());
      await allBuffered.promise;
      res.end(body.subarray(-1));
    };
    const { post } = await serve({
      routes: (app) => app.get('/text', annotateTool('read', { maxResultBytes: 1000 }), sendText),
    });
    const batch = Array.from({ length: 64 }, (_, id) => rpc('tools/call', { name: 'read' }, id));
    const responses = await Promise.all([1, 2, 3, 4].map(() => post(batch)));
    const failures = responses.flatMap(({ body }) => body.map(({ result }) => !!result.isError));
    expect(failures).toEqual(Array(256).fill(false));
  });

  it('does not accumulate the responses of call.request()', async () => {
    const handler = async (args, { request }) => {
      for (let count = 0; count < 6; count++) await request({ path: '/file' });
      return 'ok';
    };
    const { call } = await serve({
      routes: (app) => app.get('/file', sendFile),
      tools: [defineTool('read', handler)],
    });
    expect(getResultText(await call('read'))).toBe('ok');
  });
});

test('the error for an unknown resource quotes only the start of its URI', async () => {
  const { post } = await serve({ resources: [defineTool('a', () => 'a', { uri: 'app://a' })] });
  const { text } = await post(rpc('resources/read', { uri: `app://${'x'.repeat(4_000_000)}` }));
  expect(text).toContain('app://xxx');
  expect(text.length).toBeLessThan(2000);
});

test('a destructive GET whose response is too large is reported as a completed write', async () => {
  const options = { annotations: { destructiveHint: true }, allow: () => true };
  const { call } = await serve({
    routes: (app) =>
      app.get('/purge', annotateTool('purge', options), (req, res) =>
        res.type('text').send('a'.repeat(9e6)),
      ),
  });
  const result = await call('purge');
  expect(getResultText(result)).toContain('completed with status 200');
  expect(result.isError).toBeUndefined();
});
