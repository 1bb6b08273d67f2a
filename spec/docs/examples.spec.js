const { spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const { connect } = require('../support/mcp');
const EXAMPLES = require('./examples');
const { CODE_BLOCKS, ROOT, getCodeBlock } = require('./pages');
const { runExample } = require('./run-example');

/** The blocks that run in other processes, in the tests below. */
const PROCESS_BLOCKS = {
  readmeApp: 'README.md: express-mcp-endpoint (js)',
  readmeCommands: 'README.md: express-mcp-endpoint (sh)',
  readmeOutput: 'README.md: express-mcp-endpoint (text)',
  tutorialApp: 'docs/getting-started.md: Write the app (js)',
  tutorialCommands: 'docs/getting-started.md: Check and call it (sh)',
  tutorialOutput: 'docs/getting-started.md: Check and call it (text)',
  httpConfig: 'docs/guides/clients.md: HTTP (json)',
  stdioConfig: 'docs/guides/clients.md: stdio (json)',
  snapshotCommands: 'docs/reference/command-line.md: Snapshots (sh)',
  stdioEntry: 'docs/reference/command-line.md: stdio (js)',
};
const getCode = (name) => getCodeBlock(PROCESS_BLOCKS[name]).code;

test('every code block of the manual has a test', () => {
  // These build and measure this repository. spec/package installs the packed tarball.
  const isDevelopmentBlock = ({ id, language }) =>
    id === 'README.md: Install, run and test (sh)' ||
    (/^docs\/(benchmarks|contributing)\.md/.test(id) && ['sh', 'text'].includes(language));
  const ids = CODE_BLOCKS.filter((block) => !isDevelopmentBlock(block)).map(({ id }) => id);
  expect(ids.sort()).toEqual([...Object.keys(EXAMPLES), ...Object.values(PROCESS_BLOCKS)].sort());
});

/** Calls the tool, prompt or resource `target`, and resolves to its structured content or text. */
async function requestContent(client, target, args, promptNames) {
  if (target.includes('://')) return (await client.readResource({ uri: target })).contents[0].text;
  if (promptNames.includes(target)) {
    return (await client.getPrompt({ name: target, arguments: args })).messages[0].content.text;
  }
  const { isError, content, structuredContent } = await client.call(target, args);
  return isError ? { error: content[0].text } : (structuredContent ?? content[0].text);
}

const createMatcher = (expected) =>
  expected instanceof RegExp ? { error: expect.stringMatching(expected) } : expected;

afterEach(() => jest.restoreAllMocks());

test.each(Object.entries(EXAMPLES))(
  '%s returns the expected results',
  async (id, entry) => {
    const example = await runExample(id, entry);
    const origin = (await entry.setUp?.(example)) ?? example.origin;
    const token = await entry.getToken?.(example);
    const client = await connect(`${origin}/mcp`, { token, elicit: entry.elicit });

    const promptNames = (await client.listPrompts()).prompts.map(({ name }) => name);
    const calledNames = entry.calls.map(([target]) => target).filter((name) => !name.includes(':'));
    expect(new Set([...(await client.toolNames()), ...promptNames])).toEqual(new Set(calledNames));
    for (const [target, args, expected] of entry.calls) {
      expect(await requestContent(client, target, args, promptNames)).toEqual(
        createMatcher(expected),
      );
    }
    await entry.verify?.(example);
    expect(example.logger.lines).toEqual([]);
  },
  60_000,
);

describe("in a user's project", () => {
  const CLI = path.join(ROOT, 'dist/cli/main.js');
  const TOKEN = 'the-token-of-the-tutorial';
  let directory;

  beforeEach(() => {
    directory = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-project-'));
    const modules = path.join(directory, 'node_modules');
    fs.mkdirSync(modules);
    fs.symlinkSync(ROOT, path.join(modules, 'express-mcp-endpoint'));
    for (const name of [
      '@nestjs',
      '@types',
      'class-validator',
      'express',
      'express-validator',
      'zod',
    ]) {
      fs.symlinkSync(path.join(ROOT, 'node_modules', name), path.join(modules, name));
    }
    writeFile('package.json', '{ "name": "notes" }');
    writeFile('app.js', getCode('tutorialApp'));
  });
  afterEach(() => fs.rmSync(directory, { recursive: true }));

  const writeFile = (name, text) => fs.writeFileSync(path.join(directory, name), text);

  function runProcess(command, args, { env, input } = {}) {
    const PATH = `${path.dirname(process.execPath)}:${process.env.PATH}`;
    const { status, stdout, stderr } = spawnSync(command, args, {
      cwd: directory,
      env: { ...process.env, PATH, CLI, ANN_TOKEN: TOKEN, no_proxy: '127.0.0.1', ...env },
      input,
      encoding: 'utf8',
      timeout: 50_000,
    });
    expect({ status, stderr, failureOutput: status === 0 ? '' : stdout }).toEqual({
      status: 0,
      stderr: '',
      failureOutput: '',
    });
    return stdout;
  }

  /** Runs `script` with an `npx` that starts this checkout's command line. */
  const runShell = (script, env) =>
    runProcess('sh', ['-ec', `npx() { shift; node "$CLI" "$@"; }\n${script}`], { env });

  async function findFreePort() {
    const server = net.createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await once(server.close(), 'close');
    return port;
  }

  function expectStdioCall(command, args, author) {
    const params = { name: 'add_note', arguments: { text: 'Hello' } };
    const input = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
    const { result } = JSON.parse(runProcess(command, args, { input }));
    expect(result.structuredContent).toEqual({ id: 2, text: 'Hello', author });
  }

  test("the README's commands get the documented response", async () => {
    const PORT = await findFreePort();
    writeFile('app.js', getCode('readmeApp'));
    const script = getCode('readmeCommands').replace(':3000', `:${PORT}`);
    expect(runShell(`trap 'kill $!' EXIT\n${script}`, { PORT })).toBe(
      getCode('readmeOutput').trim(),
    );
  }, 60_000);

  test("the tutorial's commands print the documented output", () => {
    const stdout = runShell(getCode('tutorialCommands'));
    expect(stdout).toContain(getCode('tutorialOutput'));
    expect(stdout).not.toContain('MCP_');
  }, 60_000);

  test("the HTTP client configuration reaches the tutorial's app", async () => {
    const port = await findFreePort();
    const { url, headers } = JSON.parse(getCode('httpConfig')).mcpServers.notes;
    writeFile('app.js', getCode('tutorialApp').replace('3000', port));
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'list_notes' } };
    const stdout = runShell(`trap 'kill $!' EXIT
      node app.js &
      curl -s --retry 5 --retry-connrefused ${url.replace('3000', port)} \
        -H "Authorization: ${headers.Authorization}" --json '${JSON.stringify(body)}'`);
    const notes = [{ id: 1, text: 'Buy milk', author: 'bob' }];
    expect(JSON.parse(stdout).result.structuredContent).toEqual({ notes });
  }, 60_000);

  test("the stdio client configuration serves the tutorial's app", () => {
    const config = JSON.parse(getCode('stdioConfig').replaceAll('/srv/notes', directory));
    expectStdioCall(config.mcpServers.notes.command, config.mcpServers.notes.args, 'mcp:local');
  }, 60_000);

  test("the serveStdio() example serves the tutorial's app", () => {
    writeFile('stdio.js', getCode('stdioEntry'));
    expectStdioCall('node', ['stdio.js'], 'ann');
  }, 60_000);

  test('the snapshot commands write a snapshot that matches', () => {
    runShell(getCode('snapshotCommands'));
    const snapshot = fs.readFileSync(path.join(directory, 'mcp.snapshot.json'), 'utf8');
    expect(snapshot).toContain('add_note');
  }, 60_000);

  test('the TypeScript examples compile in strict mode', () => {
    const blocks = CODE_BLOCKS.filter(({ language }) => language === 'ts');
    for (const [index, { code }] of blocks.entries()) writeFile(`example-${index}.mts`, code);
    const compilerOptions = {
      module: 'nodenext',
      types: ['node'],
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
    };
    writeFile('tsconfig.json', JSON.stringify({ compilerOptions }));
    expect(runProcess(path.join(ROOT, 'node_modules/.bin/tsc'), [])).toBe('');
  }, 60_000);
});
