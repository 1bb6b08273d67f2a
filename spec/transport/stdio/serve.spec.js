const fs = require('node:fs');
const path = require('node:path');
const { serveStdio } = require('express-mcp-endpoint');
const {
  APP_SOURCE,
  PING_REQUEST,
  createProject,
  REQUIRE_SOURCE,
} = require('../../cli/temporary-project');

const PONG = { id: 1, result: { structuredContent: { pong: true } } };
const OUTPUT_CHANNELS = ['console', 'stream', 'descriptor', 'pino', 'spawned', 'forked'];

const { dir, runNode } = createProject({
  'forked.js': 'console.log(process.argv[2], "forked")',
  'app.js': `${REQUIRE_SOURCE + APP_SOURCE.replace('app.get', "app.use(require('morgan')('tiny')); app.get")}
    const { execSync, fork } = require('node:child_process');
    const logger = require('pino')();
    const writeToAllChannels = (when) => {
      console.log(when, 'console');
      process.stdout.write(when + ' stream');
      require('node:fs').writeSync(1, when + ' descriptor');
      logger.info(when + ' pino');
      execSync('echo ' + when + ' spawned', { stdio: 'inherit' });
      fork('forked.js', [when]);
    };
    writeToAllChannels('loading');
    globalThis.onPing = () => writeToAllChannels('calling');
    setInterval(() => {}, 100);
    module.exports = app;`,
  'stdio.js': `${REQUIRE_SOURCE} serveStdio(import('./app.js'));`,
  'scoped.js': `${REQUIRE_SOURCE + APP_SOURCE.replace("name: 'ping'", "name: 'ping', scopes: ['a']")}
    serveStdio(app, { scopes: process.argv.slice(2) });`,
});

test("redirects the app's stdout to stderr, and exits when stdin closes", async () => {
  const { code, stdout, stderr } = await runNode(['stdio.js'], { input: PING_REQUEST });

  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject(PONG);
  expect(stderr).toContain('GET /ping 200');
  for (const channel of OUTPUT_CHANNELS) {
    expect(stderr).toContain(`loading ${channel}`);
    expect(stderr).toContain(`calling ${channel}`);
  }
});

test('writes only protocol messages when stdout is a file', async () => {
  const file = path.join(dir, 'out');
  const fd = fs.openSync(file, 'w');

  await runNode(['stdio.js'], { input: PING_REQUEST, stdio: ['pipe', fd, 'pipe'] });
  fs.closeSync(fd);

  expect(JSON.parse(fs.readFileSync(file, 'utf8'))).toMatchObject(PONG);
});

test.each([
  [['a'], PONG],
  [[], { error: { code: -32602 } }],
])('authorizes a principal with the scopes %j', async (scopes, expected) => {
  expect(
    JSON.parse((await runNode(['scoped.js', ...scopes], { input: PING_REQUEST })).stdout),
  ).toMatchObject(expected);
});

test('fails on an app with no endpoint', async () => {
  const result = await runNode(['-e', `${REQUIRE_SOURCE} serveStdio(express())`]);

  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('MCP_NO_ENDPOINT') });
});

test('rejects an unknown principal option', async () => {
  await expect(serveStdio({}, { scope: ['a'] })).rejects.toThrow(/no option "scope"/);
});
