const { rpc } = require('../../support/mcp');
const { REQUIRE_SOURCE, createProject } = require('../temporary-project');

const createAppSource = (search) => `${REQUIRE_SOURCE}
  const app = express();
  app.use(mcpAuth(), mcpEndpoint({ search: ${search} }));
  const orders = Array.from({ length: 1000 }, (_, id) => ({ id, note: 'a'.repeat(60) }));
  app.get('/orders', mcpTool({ name: 'list_orders', description: 'List the orders.' }), (req, res) =>
    res.json({ data: orders, nextCursor: 'page-2' }),
  );
  module.exports = app;`;

const { runCli } = createProject({
  'direct.js': createAppSource(false),
  'search.js': createAppSource(true),
});

const wrapInCallTool = (args) => ({
  name: 'call_read_tool',
  arguments: { name: 'list_orders', arguments: args },
});

test.each([
  ['the tool', 'direct.js', (args) => ({ name: 'list_orders', arguments: args })],
  ['call_read_tool', 'search.js', wrapInCallTool],
  ['call_read_tool with JSON text', 'search.js', (args) => wrapInCallTool(JSON.stringify(args))],
])(
  'serve applies _fields and _offset to a call of %s',
  async (_, entryFile, createParams) => {
    async function callTool(args) {
      const input = `${JSON.stringify(rpc('tools/call', createParams(args)))}\n`;
      const { content } = JSON.parse((await runCli(['serve', entryFile], { input })).stdout).result;
      return { page: JSON.parse(content[0].text), note: content[1]?.text };
    }

    const first = await callTool({});
    const nextOffset = Number(/_offset: (\d+)\./.exec(first.note)[1]);
    const last = await callTool({ _offset: nextOffset, _fields: ['data.id'] });

    expect(Object.keys(first.page)).toEqual(['data']);
    expect(first.page.data).toHaveLength(nextOffset);
    expect(last.page).toEqual({
      data: Array.from({ length: 1000 - nextOffset }, (_, index) => ({ id: nextOffset + index })),
      nextCursor: 'page-2',
    });
  },
  30_000,
);
