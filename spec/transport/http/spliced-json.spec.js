// The transport writes the source text of a large result, and the cached JSON of a list, into the
// response without serializing them again.
const { defineTool, mcpTool } = require('express-mcp-endpoint');
const { modern, rpc, serve } = require('../../support/mcp');

// JSON.stringify writes neither `1.10` nor `\u00e9`, so only a spliced response contains this text.
const ROW_SOURCE = String.raw`{"price":1.10,"label":"\u00e9 é 😀 \"0}}\" $& \n"}`;
const ARRAY_SOURCE = `[${Array(400).fill(ROW_SOURCE).join()}]`;
const OBJECT_SOURCE = `{"total":400,"rows":${ARRAY_SOURCE}}`;
const ROWS = JSON.parse(ARRAY_SOURCE);
const PAGE = JSON.parse(OBJECT_SOURCE);
const LONG_STRING = 'é'.repeat(20_000);
const PAGE_SCHEMA = { type: 'object', properties: { rows: { type: 'array' } }, required: ['rows'] };

const createLegacyRequest = (method, params) => ({ body: rpc(method, params) });

/** Serves the JSON text `source` as the route tool `read`. */
function serveSource(source, toolOptions) {
  const annotation = mcpTool({ name: 'read', description: 'Reads JSON.', ...toolOptions });
  return serve({
    routes: (app) => app.get('/read', annotation, (_req, res) => res.type('json').send(source)),
  });
}

/** Posts a request, verifies the response's framing, and resolves to its `result` and raw `text`. */
async function postRequest(server, { body, headers }) {
  const response = await server.post(body, { headers }).expect(200);
  const { text } = response;
  expect(Number(response.headers['content-length'])).toBe(Buffer.byteLength(text));
  expect(JSON.parse(text)).toEqual({ jsonrpc: '2.0', id: body.id, result: expect.any(Object) });
  return { text, result: JSON.parse(text).result };
}

describe.each([
  ['2025', createLegacyRequest],
  ['2026', modern],
])('in the %s era', (era, createRequest) => {
  const wrapsNonObjectRoot = era === '2025';
  const toStructuredContent = (value) => (wrapsNonObjectRoot ? { result: value } : value);
  const callTool = (server) => postRequest(server, createRequest('tools/call', { name: 'read' }));
  const listTools = async (server) =>
    (await postRequest(server, createRequest('tools/list'))).result.tools;

  test.each([
    ['without an outputSchema', {}],
    ['with an outputSchema', { outputSchema: PAGE_SCHEMA }],
  ])('splices the source text of an object root %s', async (_, toolOptions) => {
    const { text, result } = await callTool(await serveSource(OBJECT_SOURCE, toolOptions));

    expect(result.content).toEqual([{ type: 'text', text: OBJECT_SOURCE }]);
    expect(result.structuredContent).toEqual(PAGE);
    expect(text).toContain(`"structuredContent":${OBJECT_SOURCE}`);
    expect(text.match(/"structuredContent":/g)).toHaveLength(1);
  });

  test('omits the BOM of the source text', async () => {
    const { text, result } = await callTool(await serveSource(`\uFEFF${OBJECT_SOURCE}`));

    expect(result.structuredContent).toEqual(PAGE);
    expect(text).not.toContain('\uFEFF');
  });

  test.each([
    ['without an outputSchema', {}],
    ['with an outputSchema', { outputSchema: { type: 'array' } }],
  ])('sends an array root %s in the form that the era requires', async (_, toolOptions) => {
    const { text, result } = await callTool(await serveSource(ARRAY_SOURCE, toolOptions));

    expect(result.content).toEqual([{ type: 'text', text: ARRAY_SOURCE }]);
    expect(result.structuredContent).toEqual(toStructuredContent(ROWS));
    expect(wrapsNonObjectRoot || text.includes(`"structuredContent":${ARRAY_SOURCE}`)).toBe(true);
  });

  test('sends a string root in the form that the era requires', async () => {
    const { result } = await callTool(await serveSource(JSON.stringify(LONG_STRING)));

    expect(result.structuredContent).toEqual(toStructuredContent(LONG_STRING));
  });

  test('preserves the wrapper of an object root whose outputSchema allows other types', async () => {
    const outputSchema = { anyOf: [PAGE_SCHEMA, { type: 'array' }] };
    const source = `{"result":1,"rows":${ARRAY_SOURCE}}`;
    const { result } = await callTool(await serveSource(source, { outputSchema }));

    expect(result.structuredContent).toEqual(toStructuredContent({ result: 1, rows: ROWS }));
  });

  test.each([
    ['replaces a member', ({ json }) => ({ ...json, total: 1 }), { ...PAGE, total: 1 }],
    ['adds a member', ({ json }) => ({ ...json, next: 2 }), { ...PAGE, next: 2 }],
    ['removes a member', ({ json }) => ({ rows: json.rows }), { rows: ROWS }],
    ['mutates the root', ({ json }) => Object.assign(json, { total: 1 }), { ...PAGE, total: 1 }],
    [
      'mutates a nested value',
      ({ json }) => {
        json.rows[0].price = 2;
        return json;
      },
      { ...PAGE, rows: ROWS.with(0, { ...ROWS[0], price: 2 }) },
    ],
  ])('sends the new value when mapResponse %s', async (_, mapResponse, expected) => {
    const { result } = await callTool(await serveSource(OBJECT_SOURCE, { mapResponse }));

    expect(result.content).toEqual([{ type: 'text', text: JSON.stringify(expected) }]);
    expect(result.structuredContent).toEqual(expected);
  });

  test('sends the current tool list for the principal, before and after a change', async () => {
    const description = 'é 😀 "0}}" $&';
    const createTool = (name, options) =>
      defineTool({ name, description, handler: () => 1, ...options });
    const names = Array.from({ length: 200 }, (_, index) => `tool_${index}`);
    const restrictedTool = createTool('restricted', { scopes: ['admin'] });
    const server = await serve({ tools: [restrictedTool, ...names.map((it) => createTool(it))] });
    const expectedTools = names.map((name) => ({ name, description }));

    const tools = await listTools(server);
    expect(tools).toMatchObject(expectedTools);
    expect(await listTools(server)).toEqual(tools);
    server.endpoint.catalog.addTool(createTool('added'));
    expect(await listTools(server)).toMatchObject([...expectedTools, { name: 'added' }]);
  });

  test('lists an array outputSchema in the form that the era requires', async () => {
    const server = await serveSource(ARRAY_SOURCE, { outputSchema: { type: 'array' } });
    const wrappedSchema = { type: 'object', properties: { result: { type: 'array' } } };

    expect(await listTools(server)).toMatchObject([
      { outputSchema: wrapsNonObjectRoot ? wrappedSchema : { type: 'array' } },
    ]);
  });
});

test('sends each result of a batch with its own id', async () => {
  const server = await serveSource(OBJECT_SOURCE);
  const batch = [rpc('tools/call', { name: 'read' }, 1), rpc('tools/list', {}, 2)];
  const { body } = await server.post(batch).expect(200);

  expect(body.toSorted((first, second) => first.id - second.id)).toMatchObject([
    { id: 1, result: { structuredContent: PAGE } },
    { id: 2, result: { tools: [{ name: 'read' }] } },
  ]);
});
