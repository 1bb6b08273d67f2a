const { defineTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const fc = require('fast-check');
const { z } = require('zod');
const { applyAliases, getAliases } = require('../../lib/schema');
const { EXPRESS } = require('../support/express');
const { modern, serve, getResultText } = require('../support/mcp');
const { createObjectSchema, expectDelivered, expectRefused, serveTool } = require('./harness');

const STRING = { type: 'string' };
const STRINGS = { type: 'array', items: STRING };
const FILTERS = {
  query: createObjectSchema({ status: STRING, any: {}, tags: { ...STRINGS, minItems: 1 } }),
};

describe.each(EXPRESS)('on %s', (_, express) => {
  const setParser = (parser) => () => express().set('query parser', parser);

  test.each(['simple', 'extended'])(
    'a one-item array stays one with the %s parser',
    async (parser) => {
      const setup = { framework: setParser(parser) };
      const tool = await serveTool(express, 'GET /x', { input: FILTERS }, setup);
      const args = { tags: ['12'], status: 'open' };
      expect((await expectDelivered(tool, args)).query).toEqual(args);
    },
  );

  test.each([true, false])('form arrays are delivered with extended: %s', async (extended) => {
    const middleware = [express.urlencoded({ extended })];
    const tool = await serveTool(express, 'POST /x', {}, { middleware });
    const args = { one: ['12'], many: Array.from({ length: 150 }, (_, index) => String(index)) };
    expect({ ...(await expectDelivered(tool, args)).body }).toEqual(args);
  });

  test('null and [] are absent for optional query fields, without a note for a read', async () => {
    const tool = await serveTool(express, 'GET /x', { input: FILTERS });
    const result = await tool.callTool({ status: null, any: null, tags: [] });
    expect([result, tool.requests[0].query]).toEqual([{ isError: false, text: '{"ok":true}' }, {}]);
    await expectRefused(tool, { colour: null }, '"colour" is unknown');
  });

  test('a write delivers the nulls that it can, and names the others', async () => {
    const properties = {
      id: STRING,
      title: STRING,
      due: { type: ['string', 'null'] },
      tags: STRINGS,
    };
    const input = { body: createObjectSchema(properties, { required: ['id'] }) };
    const tool = await serveTool(express, 'PATCH /x', { input });
    const { text } = await tool.callTool({ id: '1', title: null, due: null, tags: [] });
    expect(text).toMatch(/Omitted.*: "title"\.$/);
    expect(tool.requests[0].body).toEqual({ id: '1', due: null, tags: [] });
    await expectRefused(tool, { id: null }, '"id" must be a string');
  });

  test('null is absent in a form, and [] is refused', async () => {
    const middleware = [express.urlencoded({ extended: true })];
    const tool = await serveTool(express, 'POST /x', {}, { middleware });
    expect((await tool.callTool({ a: 'b', due: null })).text).toContain('"due"');
    expect(tool.requests[0].body).toEqual({ a: 'b' });
    await expectRefused(tool, { tags: [] }, 'cannot hold');
  });

  test('a destructive tool refuses an empty filter', async () => {
    const input = { query: createObjectSchema({ ids: STRINGS }) };
    const tool = await serveTool(express, 'DELETE /x', { input, scopes: [] });
    await expectRefused(tool, { ids: [] }, 'cannot hold');
  });

  test('arguments: null means no arguments', async () => {
    const tool = await serveTool(express, 'GET /x', { input: FILTERS });
    await expectDelivered(tool, null);
    const { body, headers } = modern('tools/call', { name: 't', arguments: null });
    await tool.post(body, { headers });
    await (await testClient(tool.app)).callTool({ name: 't', arguments: null });
    expect(tool.requests).toHaveLength(3);
  });

  test('names that clients reject are listed as aliases, and both spellings work', async () => {
    const properties = { 'page[size]': { type: 'integer' }, $filter: STRING, 'ids[]': STRINGS };
    const input = { query: createObjectSchema(properties, { required: ['page[size]'] }) };
    const tool = await serveTool(
      express,
      'GET /x',
      { input },
      { framework: setParser('extended') },
    );
    expect(await tool.getListedNames()).toEqual(['page_size', 'filter', 'ids']);
    expect((await tool.getListedTool()).inputSchema.required).toEqual(['page_size']);
    const expected = { page: { size: '5' }, $filter: 'a', ids: ['7'] };
    for (const args of [
      { page_size: 5, filter: 'a', ids: ['7'] },
      { 'page[size]': 5, $filter: 'a', 'ids[]': ['7'] },
    ]) {
      expect((await expectDelivered(tool, args)).query).toEqual(expected);
    }
    await expectRefused(tool, { pageSize: 5 }, '(did you mean "page_size"?)');
    await expectRefused(tool, { page_size: 5, 'page[size]': 6 }, 'are one argument');
  });
});

test('a hand-written handler gets declared names, and no null that its schema rejects', async () => {
  const inputSchema = z.object({ $top: z.number(), note: z.string().optional() });
  const tools = [
    defineTool({ name: 't', description: 'Echo.', inputSchema, handler: (args) => args }),
  ];
  const client = await (await serve({ tools })).connect();
  const [{ inputSchema: listed }] = (await client.listTools()).tools;
  expect(Object.keys(listed.properties)).toEqual(['top', 'note']);
  const text = getResultText(await client.call('t', { top: 1, note: null }));
  expect(text).toMatch(/^{"\$top":1}\nOmitted.*"note"/);
});

test('listed names are valid, distinct and independent of their order', async () => {
  const name = fc.string({
    unit: fc.constantFrom(...'ab_[]$é名 '.split('')),
    maxLength: 70,
    size: 'max',
  });
  const shortName = fc.string({ unit: fc.constantFrom(...'a_[]$'.split('')), maxLength: 4 });
  const toSchema = (names) =>
    createObjectSchema(Object.fromEntries(names.map((key) => [key, STRING])));
  const property = fc.property(fc.uniqueArray(fc.oneof(name, shortName)), (names) => {
    const schema = toSchema(names);
    const listedNames = Object.keys(applyAliases(schema, getAliases(schema)).properties);
    expect(listedNames.filter((key) => /^[\w.-]{1,64}$/.test(key))).toHaveLength(names.length);
    expect(getAliases(toSchema(names.toReversed()))).toEqual(getAliases(schema));
  });
  await fc.assert(property, { seed: 12, numRuns: 200 });
});
