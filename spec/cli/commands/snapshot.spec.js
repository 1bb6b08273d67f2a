const fs = require('node:fs');
const path = require('node:path');
const { REQUIRE_SOURCE, createProject } = require('../temporary-project');

const createSource = ({ minimum = 1, scopes = ['b', 'a'], extra = '' } = {}) => `${REQUIRE_SOURCE}
  const app = express();
  app.use(mcpAuth(), mcpEndpoint());
  const input = { params: { type: 'object', properties: { id: { type: 'integer', minimum: ${minimum} } } } };
  const options = { description: 'Fetch one post by its id.', input, tags: ['posts'], scopes: ${JSON.stringify(scopes)} };
  app.get('/posts/:id', mcpTool({ name: 'get_post', ...options }), (req, res) => res.json({}));
  app.put('/posts/:id', mcpTool({ name: 'put_post', ...options }), (req, res) => res.json({}));
  ${extra}
  module.exports = app;`;

describe('check --snapshot', () => {
  const { dir, runCli } = createProject({
    'app.js': createSource(),
    'reordered.js': createSource({ scopes: ['a', 'b'] }),
    'changed.js': createSource({
      minimum: 0,
      scopes: [],
      extra: `app.get('/x', mcpTool({ name: 'constructor', description: 'x' }), () => {});`,
    }),
    'broken.js': createSource({
      extra: `app.delete('/x', mcpTool({ name: 'x', description: 'x' }), () => {});`,
    }),
    'future.json': '{ "formatVersion": 2 }',
  });
  const runCheck = (app, file, ...flags) => runCli(['check', app, '--snapshot', file, ...flags]);
  const readFile = (file) => fs.readFileSync(path.join(dir, file), 'utf8');
  beforeAll(() => runCheck('app.js', 'api/mcp.json', '--update'));

  test('writes the same versioned bytes for the same contract', async () => {
    expect((await runCheck('reordered.js', 'second.json', '--update')).code).toBe(0);
    expect(readFile('second.json')).toBe(readFile('api/mcp.json'));
    expect(JSON.parse(readFile('second.json'))).toMatchObject({
      formatVersion: 1,
      tools: { get_post: { route: 'GET /posts/:id', access: { scopes: ['a', 'b'] } } },
    });
  });

  test('passes for a file saved with a BOM and CRLF', async () => {
    const text = `\ufeff${readFile('api/mcp.json').replaceAll('\n', '\r\n')}`;
    fs.writeFileSync(path.join(dir, 'windows.json'), text);
    expect((await runCheck('app.js', 'windows.json')).code).toBe(0);
  });

  test('fails with a diff of tools, schemas and access rules', async () => {
    const { code, stdout } = await runCheck('changed.js', 'api/mcp.json');
    expect(code).toBe(1);
    expect(stdout).toContain(`
  + tool constructor
  ~ tool get_post
      - access.scopes: ["a","b"]
      + access.scopes: []
      - inputSchema.properties.id.minimum: 1
      + inputSchema.properties.id.minimum: 0
`);
  });

  test.each([
    ['a missing file', ['app.js', 'missing.json'], /does not exist. Add --update/],
    ['another kind of file', ['app.js', 'package.json', '--update'], /is not a snapshot/],
    ['a file that is not JSON', ['app.js', 'app.js', '--update'], /cannot be read/],
    ['a newer format', ['app.js', 'future.json', '--update'], /has format version 2/],
    ['an app with an error', ['broken.js', 'api/mcp.json', '--update'], /Did not write/],
  ])('fails for %s, and writes nothing', async (_, args, message) => {
    const file = path.join(dir, args[1]);
    const readIfPresent = () => fs.existsSync(file) && fs.readFileSync(file, 'utf8');
    const before = readIfPresent();
    const { code, stdout, stderr } = await runCheck(...args);
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(readIfPresent()).toBe(before);
  });
});

describe('--tag and --readonly', () => {
  const extra = `for (let i = 0; i < 130; i++) app.get('/r' + i, mcpTool({ name: 'r' + i, description: 'x' }), () => {});`;
  const { runCli } = createProject({ 'app.js': createSource({ scopes: [], extra }) });
  const flags = ['--tag', 'Posts', '--readonly'];

  test('narrow list', async () => {
    const { stdout } = await runCli(['list', 'app.js', '--json', ...flags]);
    expect(JSON.parse(stdout).tools).toMatchObject([{ name: 'get_post', tags: ['posts'] }]);
  });

  test('narrow the lists and calls of serve', async () => {
    const input = [
      { jsonrpc: '2.0', id: 1, method: 'tools/list' },
      { jsonrpc: '2.0', id: 2, method: 'tools/call', params: { name: 'put_post' } },
    ]
      .map((message) => JSON.stringify(message))
      .join('\n');
    const { stdout } = await runCli(['serve', 'app.js', ...flags], { input });
    const responses = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(responses.toSorted((a, b) => a.id - b.id)).toMatchObject([
      { result: { tools: [{ name: 'get_post' }] } },
      { error: { message: expect.stringContaining('Unknown tool: put_post') } },
    ]);
  });

  test('reject an unknown tag as a usage error', async () => {
    expect(await runCli(['serve', 'app.js', '--tag', 'post'])).toMatchObject({
      code: 2,
      stderr: 'Unknown tag "post". The tags are: posts.\n',
    });
  });

  test('are suggested by check above 128 tools', async () => {
    expect((await runCli(['check', 'app.js'])).stdout).toMatch(
      /MCP_TOO_MANY_TOOLS\n.*132 tools.*tags/,
    );
  });
});
