const { REQUIRE_SOURCE, createProject } = require('../temporary-project');

const createBodyOperation = (mediaType, schema) => ({
  requestBody: { required: true, content: { [mediaType]: { schema } } },
});

const { runCli } = createProject({
  'openapi.json': JSON.stringify({
    openapi: '3.1.0',
    paths: {
      '/status': { get: {} },
      '/note': { put: createBodyOperation('text/plain', { type: 'string' }) },
      '/photo': { put: createBodyOperation('image/png', { type: 'string', format: 'binary' }) },
    },
  }),
  'app.js': `${REQUIRE_SOURCE}
    const app = express();
    app.use(mcpAuth({ token: 'a-token-for-tests' }), mcpEndpoint({ openapi: './openapi.json' }));
    const annotateTool = (name) => mcpTool({ name, description: 'An operation of the OpenAPI document.', scopes: [] });
    const sendOk = (req, res) => res.json({ ok: true });
    app.get('/status', annotateTool('get_status'), sendOk);
    app.get('/undocumented', annotateTool('get_undocumented'), sendOk);
    app.put('/note', annotateTool('put_note'), express.text(), sendOk);
    app.put('/photo', annotateTool('put_photo'), express.raw({ type: 'image/png' }), sendOk);
    module.exports = app;`,
});

test('has no finding for an operation without parameters, or with a text or binary body', async () => {
  const { code, stdout } = await runCli(['check', 'app.js']);

  expect(code).toBe(0);
  expect(stdout).toMatch(/MCP_EMPTY_SCHEMA[^]*\/undocumented/);
  expect(stdout).not.toMatch(/\/(?:status|note|photo)/);
}, 30_000);
