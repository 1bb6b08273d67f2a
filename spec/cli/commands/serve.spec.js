const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const v2 = require('@modelcontextprotocol/client');
const v2Stdio = require('@modelcontextprotocol/client/stdio');
const v1 = require('@modelcontextprotocol/sdk/client/index.js');
const v1Stdio = require('@modelcontextprotocol/sdk/client/stdio.js');
const {
  APP_SOURCE,
  BIN,
  DEMO,
  PING_REQUEST,
  createProject,
  REQUIRE_SOURCE,
} = require('../temporary-project');

const CLIENT_INFO = { name: 'spec', version: '1' };
const PONG = { id: 1, result: { structuredContent: { pong: true } } };
const createAppProject = (source) =>
  createProject({ 'app.js': `${REQUIRE_SOURCE + APP_SOURCE} ${source}; module.exports = app;` });

test.each([
  ['1.x', () => new v1.Client(CLIENT_INFO), v1Stdio, undefined],
  ['2.x on 2025', () => new v2.Client(CLIENT_INFO), v2Stdio, '2025-11-25'],
  [
    '2.x on 2026',
    () => new v2.Client(CLIENT_INFO, { versionNegotiation: { mode: 'auto' } }),
    v2Stdio,
    '2026-07-28',
  ],
])(
  'the official client %s lists and calls tools of the demo',
  async (_, createClient, stdio, revision) => {
    const client = createClient();
    const errors = [];
    client.onerror = (error) => errors.push(error);
    const args = [BIN, 'serve', DEMO, '--scope', 'posts:write'];
    await client.connect(new stdio.StdioClientTransport({ command: process.execPath, args }));
    try {
      const post = { title: 'Over stdio', body: 'Written by a subprocess.' };
      const { tools } = await client.listTools();
      const created = await client.callTool({ name: 'create_post', arguments: post });
      const read = await client.callTool({
        name: 'get_post',
        arguments: { id: created.structuredContent.id },
      });

      expect(client.getNegotiatedProtocolVersion?.()).toBe(revision);
      expect(tools.map(({ name }) => name)).toContain('create_post');
      expect(read.structuredContent).toMatchObject(post);
      expect(errors).toEqual([]);
    } finally {
      await client.close();
    }
  },
);

test('redirects all output of the app to stderr', async () => {
  const { runCli } = createAppProject(`
    const pino = require('pino');
    const transport = pino.transport({ target: 'pino/file', options: { destination: 1 }, sync: true });
    const printEverywhere = (phase) => {
      console.log(phase, 'console');
      require('node:fs').writeSync(1, phase + ' descriptor\\n');
      pino().info(phase + ' pino');
      pino(transport).info(phase + ' worker');
      require('node:child_process').execSync('echo ' + phase + ' child', { stdio: 'inherit' });
    };
    printEverywhere('loading');
    globalThis.onPing = () => printEverywhere('calling')`);

  const { code, stdout, stderr } = await runCli(['serve', 'app.js'], { input: PING_REQUEST });

  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject(PONG);
  for (const channel of ['console', 'descriptor', 'pino', 'worker', 'child']) {
    expect(stderr).toContain(`loading ${channel}`);
    expect(stderr).toContain(`calling ${channel}`);
  }
});

test('exits when its input closes, even if the app has an active timer', async () => {
  const result = await createAppProject('setInterval(() => {}, 100)').runCli(['serve', 'app.js']);

  expect(result).toMatchObject({ code: 0, stdout: '', stderr: '' });
});

test('responds once to each of 200 pipelined requests', async () => {
  const ids = Array.from({ length: 200 }, (_, id) => id);
  const input = ids
    .map((id) => `${JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/list' })}\n`)
    .join('');

  const { stdout } = await createAppProject('').runCli(['serve', 'app.js'], { input });

  const responseIds = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).id);
  expect(responseIds.sort((a, b) => a - b)).toEqual(ids);
});

test('reads from and writes to files', async () => {
  const { dir, runCli } = createAppProject('');
  const [input, output] = ['in', 'out'].map((name) => path.join(dir, name));
  fs.writeFileSync(input, PING_REQUEST);
  const files = [fs.openSync(input), fs.openSync(output, 'w')];

  await runCli(['serve', 'app.js'], { stdio: [...files, 'pipe'] });
  files.forEach((fd) => fs.closeSync(fd));

  expect(JSON.parse(fs.readFileSync(output, 'utf8'))).toMatchObject(PONG);
});

async function startServer(source) {
  const started = createAppProject(source).startNode([BIN, 'serve', 'app.js']);
  started.child.stdin.write(PING_REQUEST);
  await once(started.child.stdout, 'data');
  return started;
}

test('exits when its stdout is closed', async () => {
  const { child, exited } = await startServer('');
  child.stdout.destroy();
  child.stdin.write(PING_REQUEST);

  expect(await exited).toMatchObject({ code: 0, stderr: '' });
});

// `exited` waits for the pipes to close, which they do only once the app's process has exited too.
test.each([
  ['SIGTERM', '', { signal: 'SIGTERM' }],
  ['SIGINT', 'process.on("SIGINT", () => process.exit(7))', { code: 7 }],
])('forwards %s, and exits with the status of the app', async (signal, source, exitStatus) => {
  const { child, exited } = await startServer(source);
  child.kill(signal);

  expect(await exited).toMatchObject(exitStatus);
});

test('leaves no orphan process when it is killed', async () => {
  const { child, exited } = await startServer(
    'process.on("exit", (code) => console.log("ended", code))',
  );
  child.kill('SIGKILL');

  expect(await exited).toMatchObject({
    signal: 'SIGKILL',
    stderr: expect.stringContaining('ended'),
  });
});
