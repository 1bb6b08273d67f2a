const { defineTool } = require('express-mcp-endpoint');
const { CLIENTS, serve, getResultText } = require('../support/mcp');

const inputSchema = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };
const READ_ONLY = { annotations: { readOnlyHint: true } };
const createTool = (name, description, options) =>
  defineTool({
    name,
    description,
    inputSchema,
    handler: ({ id }) => `${name} ${String(id)}`,
    ...options,
  });

const tools = [
  ...Array.from({ length: 300 }, (_, index) =>
    createTool(`report_${index}`, `Report ${index} on an order.`, READ_ONLY),
  ),
  createTool('getOrder', 'Fetch one order.', READ_ONLY),
  createTool('cancel_order', 'Cancel an order and refund it.', { confirm: true }),
  createTool('cancel_payroll', 'Cancel the payroll.', { scopes: ['admin'] }),
];

describe.each(CLIENTS)('through the %s client', (kind) => {
  const events = [];
  const questions = [];
  let client;
  beforeAll(async () => {
    const server = await serve({
      tools,
      search: true,
      sessions: true,
      onCall: (it) => events.push(it),
    });
    const elicit = ({ message }) => (questions.push(message), { action: 'accept', content: {} });
    client = await server.connect({ client: kind, elicit });
  });
  const search = async (query, limit) =>
    (await client.call('search_tools', { query, limit })).structuredContent;

  test('lists only the search tool and the two call tools', async () => {
    const listed = (await client.listTools()).tools;
    expect(listed.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual([
      ['search_tools', true],
      ['call_read_tool', true],
      ['call_write_tool', false],
    ]);
  });

  test.each([
    ['cancel orders', 'cancel_order', 'call_write_tool'],
    ['REFUND', 'cancel_order', 'call_write_tool'],
    ['cancell', 'cancel_order', 'call_write_tool'],
    ['get order', 'getOrder', 'call_read_tool'],
  ])('for the query "%s", ranks %s first', async (query, name, callWith) => {
    expect((await search(query)).tools[0]).toMatchObject({ name, callWith, inputSchema });
  });

  test('limits the results, and omits unauthorized tools', async () => {
    expect(await search('report', 2)).toMatchObject({ tools: { length: 2 }, total: 300 });
    expect(await search('payroll')).toEqual({ tools: [], total: 0 });
  });

  test("applies the target tool's validation, confirmation and audit event", async () => {
    events.length = 0;
    expect(
      getResultText(
        await client.call('call_read_tool', { name: 'getOrder', arguments: '{"id":"4"}' }),
      ),
    ).toBe('getOrder 4');
    expect(getResultText(await client.call('call_read_tool', { name: 'getOrder' }))).toMatch(
      /\bid\b/,
    );
    const cancel = { name: 'cancel_order', arguments: { id: 4 } };
    expect(getResultText(await client.call('call_write_tool', cancel))).toBe('cancel_order 4');
    expect(questions).toEqual([expect.stringContaining('cancel_order')]);
    expect(events.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
      'getOrder success',
      'getOrder invalid',
      'cancel_order success',
    ]);
  });

  test.each([
    ['call_read_tool', 'cancel_order', /call it with call_write_tool/],
    ['call_write_tool', 'getOrder', /call it with call_read_tool/],
    ['call_write_tool', 'cancel_payroll', /^Unknown tool: cancel_payroll\. Find/],
    ['call_read_tool', 'cancel_payroll', /^Unknown tool: cancel_payroll\. Find/],
    ['call_write_tool', 'call_write_tool', /^Unknown tool: call_write_tool\. Find/],
  ])('%s rejects %s', async (callerTool, name, message) => {
    const result = await client.call(callerTool, { name, arguments: { id: 1 } });
    expect([result.isError, getResultText(result)]).toEqual([true, expect.stringMatching(message)]);
  });
});

test('counts a call through a call tool once against the rate limit', async () => {
  const { call } = await serve({ tools, search: true, rateLimit: { limit: 1 } });
  const callGetOrder = () => call('call_read_tool', { name: 'getOrder', arguments: { id: 1 } });
  expect([getResultText(await callGetOrder()), await callGetOrder()]).toEqual([
    'getOrder 1',
    undefined,
  ]);
});
