const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { BIN, DEMO, createProject, REQUIRE_SOURCE, startProcess } = require('../temporary-project');

const createAppProject = (body, files) =>
  createProject({
    'app.js': `${REQUIRE_SOURCE}
      const app = (module.exports = express());
      const sendOk = (req, res) => res.json({ ok: true });
      const annotateTool = (name, options) => mcpTool({ name, description: 'Does what its name says.', ...options });
      const textSchema = { type: 'object', properties: { text: { type: 'string' } } };
      ${body}`,
    ...files,
  });

const shop = createAppProject(`
  console.log('loading');
  app.use(mcpAuth(), mcpEndpoint({ maxResultBytes: 2e6, actAs: ({ subject }) => ({ user: subject }) }));
  app.use(express.json({ limit: '2mb' }));
  app.get('/items/:id', annotateTool('get_item'), (req, res) => res.status(404).json({ error: 'No such item' }));
  app.post('/echo', annotateTool('echo', { input: { body: textSchema } }), (req, res) => res.json(req.body));
  app.get('/me', annotateTool('who', { scopes: ['a', 'b'], roles: ['x', 'y'] }), (req, res) => res.send(req.user));
  app.post('/wipe', annotateTool('wipe', { confirm: true }), (req, res) => { console.log('wiped'); sendOk(req, res); });
  app.delete('/items/:id', annotateTool('drop'), sendOk);`);

const parseTable = (stdout) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => line.split(/ {2,}/));

describe('list', () => {
  test('lists every tool in a table', async () => {
    const { code, stdout } = await shop.runCli(['list', 'app.js']);

    expect(code).toBe(0);
    expect(parseTable(stdout)).toEqual([
      ['TOOL', 'ROUTE', 'ACCESS', 'SCHEMA'],
      ['get_item', 'GET /items/:id', 'any caller', 'path only'],
      ['echo', 'POST /echo', 'any caller', 'input'],
      ['who', 'GET /me', 'scope a + b, role x or y', 'none'],
      ['wipe', 'POST /wipe', 'any caller, confirm', 'none'],
      [''],
      ['1 item withheld. Run "check" for the fixes.'],
    ]);
  });

  test('prints only JSON, with a permitted flag for each tool', async () => {
    const { tools, withheld } = JSON.parse(
      (await shop.runCli(['list', 'app.js', '--json', '--scope', 'a'])).stdout,
    );

    expect(tools[1]).toMatchObject({ name: 'echo', origin: 'POST /echo', sources: ['input'] });
    expect(tools[1].inputSchema.properties).toEqual({ text: { type: 'string' } });
    expect(tools.map(({ permitted }) => permitted)).toEqual([true, true, false, true]);
    expect(withheld).toMatchObject([{ code: 'MCP_UNGUARDED' }]);
  });

  test("lists the demo's prompts too", async () => {
    expect((await shop.runCli(['list', DEMO])).stdout).toMatch(/^PROMPT.*\nreview_post/m);
  });
});

describe('call', () => {
  const runCall = (args, options) => shop.runCli(['call', 'app.js', ...args], options);

  test('calls as the principal of --scope, --role and --subject', async () => {
    const args = 'who --scope a --scope b --role y --subject ann'.split(' ');

    expect(await runCall(args)).toMatchObject({ code: 0, stdout: 'ann\n' });
  });

  test('prints the full result with --json', async () => {
    const { stdout } = await runCall(['echo', '{"text":"é"}', '--json']);

    expect(JSON.parse(stdout).structuredContent).toEqual({ text: 'é' });
  });

  test('reads large arguments from stdin, and prints a large result untruncated', async () => {
    const json = JSON.stringify({ text: 'x'.repeat(1e6) });

    expect((await runCall(['echo', '-'], { input: `\uFEFF${json}\r\n` })).stdout).toBe(`${json}\n`);
  });

  test('prints a failed result and exits 1', async () => {
    expect(await runCall(['get_item', '{"id":"1"}'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('No such item'),
    });
  });

  test.each([
    ['missing', /Unknown tool "missing".*list app.js/],
    ['who', /requires scope a \+ b, role x or y.*--scope/],
    ['drop', /MCP_UNGUARDED[^\n]*\n$/],
    ['wipe', /requires confirmation, and stdin is not a terminal/],
  ])('reports why %s cannot be called', async (name, message) => {
    const result = await runCall([name], { input: 'yes\n' });

    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toContain('wiped');
  });
});

// util-linux's script runs a command on a pseudo-terminal.
const hasScript = spawnSync('script', ['-qec', 'true', '/dev/null']).status === 0;
(hasScript ? describe : describe.skip)('call on a terminal', () => {
  test.each([
    ['y', 0],
    ['', 1],
  ])('prompts for confirmation, and the input %j exits with code %i', async (answer, code) => {
    const command = `"${process.execPath}" "${BIN}" call app.js wipe`;
    const { child, exited } = startProcess('script', ['-qec', command, '/dev/null'], {
      cwd: shop.dir,
    });
    child.stdout.on('data', (text) => text.includes('[y/N]') && child.stdin.write(`${answer}\n`));

    const result = await exited;

    expect(result.code).toBe(code);
    expect(result.stdout.includes('wiped')).toBe(code === 0);
  });
});

describe('check', () => {
  test('passes the demo', async () => {
    expect(await shop.runCli(['check', DEMO])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('0 errors'),
    });
  });

  test('exits 1 on an excluded route, and prints the fix', async () => {
    const stdout = expect.stringMatching(
      /^error MCP_UNGUARDED\n.*drop.*scopes: \[\][^]*4 tools, 1 error, 3 warnings/,
    );

    expect(await shop.runCli(['check', 'app.js'])).toMatchObject({ code: 1, stdout });
  });
});

describe('warmup', () => {
  test('writes the discovery cache', async () => {
    const { runCli } = createAppProject(
      `app.use(mcpAuth(), mcpEndpoint({ discover: { dirs: ['modules'] } }));`,
      {
        'modules/clock/mcp/now.js': `module.exports = require('express-mcp-endpoint')
        .defineTool({ name: 'now', description: 'Tell the time.', handler: Date.now });`,
      },
    );

    const { code, stdout } = await runCli(['warmup', 'app.js']);

    expect(code).toBe(0);
    expect(fs.readFileSync(/^Found 1 file, and wrote (.+)/.exec(stdout)[1], 'utf8')).toContain(
      'now.js',
    );
  });

  test('reports that discovery is not configured', async () => {
    expect(await shop.runCli(['warmup', 'app.js'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('no "discover"'),
    });
  });
});
