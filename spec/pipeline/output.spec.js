const { defineTool, mcpResource, mcpTool } = require('express-mcp-endpoint');
const fc = require('fast-check');
const { z } = require('zod');
const { getResultText, serve } = require('../support/mcp');

const annotateTool = (name, options) => mcpTool({ name, description: 'A tool.', ...options });
const createOrders = (length, firstId = 0) =>
  Array.from({ length }, (_, index) => ({
    id: firstId + index,
    customer: { name: `Zoë ${firstId + index}`, city: 'Oslo' },
    lines: [{ sku: 'a', count: 1 }],
  }));
const getNextOffset = (result) => /_offset: (\d+)\./.exec(result.content[1]?.text)?.[1];

/** Serves `handler` as the read tool `read`, and resolves to a function that calls it. */
async function serveRead(handler, toolOptions, endpointOptions) {
  const routes = (app) => app.get('/data', annotateTool('read', toolOptions), handler);
  const { call } = await serve({ routes, rateLimit: false, ...endpointOptions });
  return (args) => call('read', args);
}
const serveJson = (value, ...options) =>
  serveRead(
    (req, res) => res.type('json').send(typeof value === 'string' ? value : JSON.stringify(value)),
    ...options,
  );

describe('the result arguments', () => {
  const sendQuery = (req, res) => res.json([{ query: req.query, other: 1 }]);
  function routes(app) {
    app.get(
      '/a',
      annotateTool('read', { input: { query: z.strictObject({ q: z.string() }) } }),
      sendQuery,
    );
    app.get(
      '/b',
      annotateTool('declares', { input: { query: z.object({ _fields: z.string() }) } }),
      sendQuery,
    );
    app.get('/c', annotateTool('typed', { outputSchema: z.array(z.any()) }), sendQuery);
    app.get('/d', annotateTool('disabled', { resultArguments: false }), sendQuery);
    app.get('/e', annotateTool('enabled', { resultArguments: true }), sendQuery);
    app.post('/f', annotateTool('write'), sendQuery);
  }
  async function listToolsWithOffset(options) {
    const { tools } = await (await (await serve({ routes, ...options })).connect()).listTools();
    return tools
      .filter(({ inputSchema }) => inputSchema.properties._offset)
      .map(({ name }) => name);
  }

  it('are listed for read-only route tools without an outputSchema', async () => {
    expect(await listToolsWithOffset()).toEqual(['read', 'declares', 'enabled']);
    expect(await listToolsWithOffset({ resultArguments: false })).toEqual(['enabled']);
  });

  it('are not an option of a hand-written tool', () => {
    const definition = { name: 'read', description: 'A tool.', handler: () => [] };

    expect(() => defineTool({ ...definition, resultArguments: true })).toThrow(/resultArguments/);
  });

  it('reach neither a strict schema nor the route, unless it declares the name', async () => {
    const { call } = await serve({ routes });
    const read = await call('read', { q: 'a', _fields: ['query'], _offset: 0 });
    const declares = await call('declares', { _fields: 'x', _offset: null });
    expect(read.structuredContent.result).toEqual([{ query: { q: 'a' } }]);
    expect(declares.structuredContent.result).toEqual([{ query: { _fields: 'x' }, other: 1 }]);
  });

  it("work through search's call tool", async () => {
    const { call } = await serve({ routes, search: true });
    const found = await call('search_tools', { query: 'enabled' });
    const result = await call('call_read_tool', {
      name: 'enabled',
      arguments: { _fields: ['other'] },
    });
    expect(found.structuredContent.tools[0].inputSchema.properties).toHaveProperty('_fields');
    expect(getResultText(result)).toBe('[{"other":1}]');
  });

  it.each([
    [{ _offset: -1 }, '_offset'],
    [{ _offset: 1.5 }, '_offset'],
    [{ _fields: [{}] }, '_fields'],
    [{ _offset: 4 }, 'only 3 items in "data"'],
    [
      { _fields: ['data.id', 'data.customer.nme'] },
      'matches "data.customer.nme". Available fields: data, data.id, data.customer, data.lines, data.customer.name',
    ],
    [{ _fields: ['id'] }, 'matches "id"'],
  ])('are refused for %j', async (args, message) => {
    const result = await (await serveJson({ data: createOrders(3) }))(args);
    expect(result.isError).toBe(true);
    expect(getResultText(result)).toContain(message);
  });
});

describe('_fields', () => {
  const page = {
    data: createOrders(1),
    meta: { total: 9, nextCursor: 'c2' },
    has_more: true,
    note: 'x',
  };
  const expected =
    '{"data":[{"id":0,"lines":[{"sku":"a"}]}],"meta":{"nextCursor":"c2"},"has_more":true}';

  it.each([
    [['data.id', 'data.lines.sku']],
    ['data.id, data.lines.sku'],
    [['$.data[*].id', 'data[].lines[].sku']],
  ])('passes through arrays and keeps continuation members, for %j', async (_fields) => {
    expect(getResultText(await (await serveJson(page))({ _fields }))).toBe(expected);
  });

  it.each([
    [
      '{ "id": 9007199254740993, "price": 1.10, "x": 1 }',
      ['id', 'price'],
      '{"id":9007199254740993,"price":1.10}',
    ],
    [
      '{"@odata.count":2,"__proto__":1,"x":1}',
      ['@odata.count', '__proto__'],
      '{"@odata.count":2,"__proto__":1}',
    ],
    ['{"data":[],"x":1}', ['data.id'], '{"data":[]}'],
    ['[{"owner":null,"x":1}]', ['owner.name'], '[{"owner":null}]'],
    ['[{"a":1},{"b":2}]', ['b'], '[{},{"b":2}]'],
    ['[[{"id":1,"next":2}],{"next":"c2","x":1}]', ['id'], '[[{"id":1}],{"next":"c2"}]'],
    ['{"a":{"b":1,"c":2},"x":1}', ['a', 'a.b'], '{"a":{"b":1,"c":2}}'],
  ])('selects from %s by %j', async (json, _fields, text) => {
    expect(getResultText(await (await serveJson(json))({ _fields }))).toBe(text);
  });

  it('is an error for a text result', async () => {
    const read = await serveRead((req, res) => res.send('text'));
    expect(getResultText(await read({ _fields: ['id'] }))).toContain('not JSON');
  });
});

describe('a result over maxResultBytes', () => {
  const LINK = '</data?page=2>; rel="next"';

  it('names the next _offset and the fields, and has the cursor and Link only in its last slice', async () => {
    const read = await serveRead((req, res) =>
      res.set({ Link: LINK, 'X-Total-Count': 5000 }).json({ data: createOrders(1000), next: 'c2' }),
    );
    const first = await read();
    const last = await read({ _offset: Number(getNextOffset(first)) });
    expect(Buffer.byteLength(getResultText(first))).toBeLessThanOrEqual(48_000);
    expect(first.content[1].text).toMatch(
      /^X-Total-Count: 5000\nTruncated: (\d+) of 1000 items in "data", .* _offset: \1\. .*_fields.* data\.customer\.name/,
    );
    expect(JSON.parse(first.content[0].text)).toEqual({
      data: createOrders(Number(getNextOffset(first))),
    });
    expect(last.structuredContent.next).toBe('c2');
    expect(last.content[1].text).toContain(`Link: ${LINK}\nX-Total-Count: 5000\nLast slice`);
  });

  it('says how to skip an item that exceeds the limit alone', async () => {
    const read = await serveJson([{ id: 1, text: 'x'.repeat(3000) }, { id: 2 }], {
      maxResultBytes: 2000,
    });
    expect(getResultText(await read())).toMatch(
      /only item 0 .* _offset: 1\. .*_fields to some of: id, text/,
    );
    expect((await read({ _offset: 1 })).content[0].text).toBe('[{"id":2}]');
  });

  it('withholds the cursor while a second array is truncated', async () => {
    const read = await serveJson({
      data: createOrders(900),
      included: createOrders(1000),
      next: 'c2',
    });
    const last = await read({ _offset: 999 });
    expect(last.content[0].text).not.toContain('c2');
    expect(last.content[1].text).toMatch(/Also omitted: the last \d+ of 900 items in "data"/);
  });

  it('is paged by characters if it is text, without splitting one', async () => {
    const text = 'a😀é\n'.repeat(1000);
    const read = await serveRead((req, res) => res.type('text').send(text), {
      maxResultBytes: 1501,
    });
    const slices = [];
    for (let _offset = '0'; _offset !== undefined;) {
      const result = await read({ _offset });
      slices.push(result.content[0].text);
      _offset = getNextOffset(result);
    }
    expect(slices.length).toBeGreaterThan(5);
    expect(slices.join('')).toBe(text);
  });

  it("yields every item exactly once, by _offset and then the route's cursor", async () => {
    const shapes = [
      { wrap: (items) => items, unwrap: (body) => [body], fields: ['id'] },
      {
        wrap: (data, next) => ({ next, data, tags: ['a'] }),
        unwrap: (body) => [body.data, body.next],
        fields: ['data.id'],
      },
      {
        wrap: (edges, endCursor) => ({ data: { list: { edges, pageInfo: { endCursor } } } }),
        unwrap: ({ data: { list } }) => [list.edges, list.pageInfo?.endCursor],
        fields: ['data.list.edges.id', 'data.list.edges.text'],
      },
      {
        wrap: (items, next_cursor) => [items, { next_cursor }],
        unwrap: (body) => [body[0], body[1].next_cursor],
        fields: ['id', 'text'],
      },
    ];
    let scenario;
    const read = await serveRead(
      (req, res) => {
        const { items, pageSize, shape, indent } = scenario;
        const start = Number(req.query.cursor ?? 0);
        const next = start + pageSize < items.length ? String(start + pageSize) : undefined;
        if (next && shape === shapes[0]) res.links({ next: `/data?cursor=${next}` });
        res
          .type('json')
          .send(
            JSON.stringify(shape.wrap(items.slice(start, start + pageSize), next), null, indent),
          );
      },
      { maxResultBytes: 2000 },
    );
    const item = fc.record({
      text: fc.string({ unit: 'binary', maxLength: 40 }),
      next: fc.jsonValue({ maxDepth: 1 }),
    });
    const scenarios = fc.record({
      items: fc
        .array(item, { maxLength: 150, size: 'max' })
        .map((items) => items.map((rest, id) => ({ id, ...rest }))),
      pageSize: fc.integer({ min: 10, max: 150 }),
      shape: fc.constantFrom(...shapes),
      indent: fc.nat(2),
      selectsFields: fc.boolean(),
    });
    let truncatedCount = 0;
    const property = fc.asyncProperty(scenarios, async (generated) => {
      const { items, shape, selectsFields } = (scenario = generated);
      const ids = [];
      for (let position = {}; position;) {
        const result = await read({
          ...position,
          _fields: selectsFields ? shape.fields : undefined,
        });
        expect(result.isError && getResultText(result)).toBeUndefined();
        expect(Buffer.byteLength(getResultText(result))).toBeLessThanOrEqual(2100);
        const [slice, cursor = /cursor=(\d+)>/.exec(result.content[1]?.text)?.[1]] = shape.unwrap(
          JSON.parse(result.content[0].text),
        );
        ids.push(...slice.map(({ id }) => id));
        const _offset = getNextOffset(result);
        if (_offset) truncatedCount++;
        // A model follows a cursor whenever it sees one.
        position = cursor ? { cursor } : _offset && { ...position, _offset: Number(_offset) };
      }
      expect(ids).toEqual(items.map(({ id }) => id));
    });
    await fc.assert(property, { seed: 13, numRuns: 60 });
    expect(truncatedCount).toBeGreaterThan(100);
  });
});

describe('bytes', () => {
  it.each([
    ['image/png', 'image'],
    ['image/webp', 'image'],
    ['image/tiff', 'resource'],
    ['image/bmp', 'resource'],
    ['image/avif', 'resource'],
  ])('of type %s are %s content', async (mimeType, type) => {
    const read = await serveRead((req, res) => res.type(mimeType).send(Buffer.from([1])));
    expect((await read()).content).toMatchObject([{ type }]);
  });

  it('are limited by maxBinaryBytes, which a tool can override', async () => {
    const sendImage = (req, res) => res.type('png').send(Buffer.alloc(11));
    const limited = await serveRead(sendImage, {}, { maxBinaryBytes: 10 });
    const overridden = await serveRead(sendImage, { maxBinaryBytes: 11 }, { maxBinaryBytes: 10 });
    expect(getResultText(await limited())).toContain(
      '11 bytes of binary data, over the limit of 10',
    );
    expect((await overridden()).content).toMatchObject([{ type: 'image' }]);
  });
});

test('a resource is limited by maxResponseBytes only', async () => {
  const text = `<!doctype html><p>${'x'.repeat(300_000)}</p>`;
  const annotation = mcpResource({
    uri: 'ui://app',
    name: 'app',
    description: 'An app.',
    mimeType: 'text/html',
  });
  const { connect } = await serve({
    routes: (app) => app.get('/app', annotation, (req, res) => res.send(text)),
  });
  expect((await (await connect()).readResource({ uri: 'ui://app' })).contents[0].text).toBe(text);
});
