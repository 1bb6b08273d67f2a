const { once } = require('node:events');
const net = require('node:net');
const path = require('node:path');
const {
  APP_SOURCE,
  BIN,
  IMPORT_SOURCE,
  createProject,
  REQUIRE_SOURCE,
} = require('./temporary-project');

const CJS = REQUIRE_SOURCE + APP_SOURCE;
const ESM = IMPORT_SOURCE + APP_SOURCE;
const PONG = { code: 0, stdout: '{"pong":true}\n' };
const callPing = (file, source, ...args) =>
  createProject({ [file]: source }).runCli(['call', file, 'ping', ...args]);

test.each([
  ['module.exports', 'app.js', `${CJS} module.exports = app;`],
  ['exports.app', 'app.js', `${CJS} exports.app = app;`],
  ['a server', 'app.js', `${CJS} module.exports = require('node:http').createServer(app);`],
  [
    'a promise',
    'app.js',
    `${CJS} module.exports = new Promise((resolve) => setTimeout(resolve, 50, { app }));`,
  ],
  ['a default export after await', 'app.mjs', `${ESM} await null; export default app;`],
  ['a named export', 'app.mjs', `${ESM} export { app };`],
  ['module syntax in a .js file', 'app.js', `${ESM} export default app;`],
  ['listen', 'app.mjs', `${ESM} app.listen(0, '127.0.0.1');`],
  ['a delayed listen', 'app.js', `${CJS} setTimeout(() => app.listen(0, '127.0.0.1'), 200);`],
  [
    'listen in a main module',
    'app.js',
    `${CJS} if (require.main === module) app.listen(0, '127.0.0.1');`,
  ],
  [
    'an export that never listens',
    'app.js',
    `${CJS} if (!app) app.listen(0); module.exports = app;`,
  ],
  ['serveStdio', 'app.js', `${CJS} serveStdio(app);`],
  [
    'the second of two servers',
    'app.js',
    `${CJS} express().listen(0, '127.0.0.1'); setTimeout(() => app.listen(0, '127.0.0.1'), 100);`,
  ],
  [
    'a server whose listener is replaced',
    'app.js',
    `${CJS} require('node:http').createServer(app).removeAllListeners('request')
      .on('request', (req, res) => app(req, res)).listen(0, '127.0.0.1');`,
  ],
  ['Express 4', 'app.js', `${CJS.replace("'express'", "'express4'")} app.listen(0, '127.0.0.1');`],
])('finds the app through %s', async (_, file, source) => {
  const result = await createProject({ [file]: source }).runCli(['list', file]);

  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('GET /ping') });
});

test.each([
  [
    'listens before its module is evaluated',
    `app.listen(0, '127.0.0.1'); await sleep(100); ready = true;`,
  ],
  [
    'cleans up before exit',
    `ready = true; process.on('beforeExit', () => (ready = false)); app.listen(0, '127.0.0.1');`,
  ],
])('calls an app that %s while it is ready', async (_, startupSource) => {
  const source = `${ESM}
    import { setTimeout as sleep } from 'node:timers/promises';
    let ready = false;
    globalThis.onPing = () => { if (!ready) throw new Error('not ready'); };
    ${startupSource}`;

  expect(await callPing('app.mjs', source)).toMatchObject(PONG);
});

test('finds a Connect app', async () => {
  const source = `${REQUIRE_SOURCE}
    const app = require('connect')();
    const routes = [{ method: 'GET', path: '/ping', name: 'ping', description: 'Pong.' }];
    app.use(mcpAuth());
    app.use(mcpEndpoint({ app, routes }));
    app.use('/ping', (req, res) => res.setHeader('content-type', 'application/json').end('{"pong":true}'));
    app.listen(0, '127.0.0.1');`;

  expect(await callPing('app.js', source)).toMatchObject(PONG);
});

test.each(['commonjs', 'module'])(
  'loads TypeScript with an enum only through a loader, in a %s package',
  async (type) => {
    const { runNode, runCli } = createProject({
      'package.json': JSON.stringify({ type }),
      'app.ts': `${ESM} enum Port { Any } export default app as unknown;`,
    });
    const args = ['call', 'app.ts', 'ping'];

    expect(await runNode(['--import', 'tsx', BIN, ...args])).toMatchObject(PONG);
    expect(
      await runCli(args, { env: { ...process.env, NODE_OPTIONS: '--import tsx' } }),
    ).toMatchObject(PONG);
    expect(await runCli(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--import tsx'),
    });
  },
);

test('loads TypeScript with erasable syntax without a loader', async () => {
  expect(await callPing('app.mts', `${ESM} export default app as unknown;`)).toMatchObject(PONG);
});

test('waits for an exported app to finish starting', async () => {
  const source = `${CJS}
    globalThis.onPing = () => { throw new Error('not connected'); };
    setTimeout(() => app.listen(0, '127.0.0.1', () => delete globalThis.onPing), 300);
    module.exports = app;`;

  expect(await callPing('app.js', source)).toMatchObject(PONG);
});

test('opens no port, and simulates the listening state', async () => {
  const conflictingServer = net.createServer().listen(0, '127.0.0.1');
  await once(conflictingServer, 'listening');
  const { port } = conflictingServer.address();
  const source = `#!/usr/bin/env node\n${CJS}
    const server = require('node:http').createServer(app);
    server.listen('${port}', '127.0.0.1', () => console.log('called back', server.listening));
    server.on('listening', () => console.log('port', server.address().port));`;

  const result = await callPing('bin/www', source).finally(() => conflictingServer.close());

  expect(result).toMatchObject({ ...PONG, stderr: `called back true\nport ${port}\n` });
});

test('runs the app in --cwd, with no arguments and its own package', async () => {
  const { dir } = createProject({
    'app.mjs': `${ESM} console.log(JSON.stringify([process.cwd(), ...process.argv.slice(1)])); export default app;`,
  });

  const { stdout, stderr } = await createProject().runCli([
    'list',
    'app.mjs',
    '--json',
    '--cwd',
    dir,
  ]);

  expect(JSON.parse(stderr)).toEqual([dir, path.join(dir, 'app.mjs')]);
  expect(JSON.parse(stdout).name).toBe('shop');
});

test.each([
  ['throws', 'app.js', 'throw new Error("no database")', /MCP_ENTRY_FAILED.*no database/s],
  [
    'throws as a module',
    'app.mjs',
    'throw new Error("no database")',
    /^(?=.*MCP_ENTRY_FAILED).*no database/s,
  ],
  [
    'rejects later',
    'app.js',
    'Promise.reject(new Error("no database"))',
    /^(?=.*MCP_ENTRY_FAILED).*no database/s,
  ],
  ['exits', 'app.js', 'process.exit(0)', /MCP_ENTRY_FAILED: app.js ended the process/],
  [
    'mounts no endpoint',
    'app.js',
    `${REQUIRE_SOURCE} express().listen(0, '127.0.0.1')`,
    /MCP_NO_ENDPOINT.*app\.use/,
  ],
  [
    'exports a factory',
    'app.js',
    `${CJS} module.exports = () => app`,
    /MCP_NO_ENDPOINT.*not a function/,
  ],
  [
    'never settles its top-level await',
    'app.mjs',
    'await new Promise(() => {})',
    /MCP_NO_ENDPOINT/,
  ],
])('reports an entry file that %s', async (_, file, source, message) => {
  expect(await callPing(file, source)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test('times out on an app that never starts', async () => {
  const result = await callPing('app.js', 'setInterval(() => {}, 100)', '--wait', '0.2');

  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/0.2 s.*--wait/) });
});

test('reports a missing file', async () => {
  const stderr = expect.stringMatching(/^MCP_ENTRY_NOT_FOUND.*missing\.js[^\n]*\n$/);

  expect(await createProject().runCli(['list', 'missing.js'])).toMatchObject({ code: 1, stderr });
});
