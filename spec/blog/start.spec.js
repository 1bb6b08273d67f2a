const { exec, spawn } = require('node:child_process');
const { once } = require('node:events');
const { text } = require('node:stream/consumers');
const { promisify } = require('node:util');
const { listen } = require('../support/listen');

const START_SCRIPT = require.resolve('../../fixtures/blog/start');

const spawnDemo = (PORT) =>
  spawn(process.execPath, [START_SCRIPT], { env: { ...process.env, PORT } });

async function runCurl(command) {
  const env = { ...process.env, no_proxy: '127.0.0.1' };
  return JSON.parse((await promisify(exec)(command, { env })).stdout).result;
}

describe('npm start', () => {
  test('prints curl commands that list the tools, read a post and create one', async () => {
    const child = spawnDemo('0');
    child.stderr.pipe(process.stderr);
    try {
      const output = String(await once(child.stdout, 'data'));
      const [origin] = /http:\/\/127\.0\.0\.1:\d+/.exec(output);
      const [list, read, create] = output.match(/^curl (?:.*\\\n)*.*/gm);

      expect((await runCurl(list)).tools.map(({ name }) => name)).toContain('create_post');
      expect((await runCurl(read)).structuredContent.title).toBe('Sowing tomatoes indoors');
      expect((await runCurl(create)).structuredContent).toMatchObject({ id: 5, author: 'editor' });
      expect(await (await fetch(origin)).text()).toContain('Hello from curl');
    } finally {
      child.kill();
    }
  });

  test('suggests another port on EADDRINUSE', async () => {
    const child = spawnDemo(new URL(await listen(() => {})).port);
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);

    expect(stderr).toMatch(/EADDRINUSE.*\n.*PORT=/);
    expect(code).toBe(1);
  });
});
