const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROOT = path.join(__dirname, '../..');
const WORKSPACE = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-package-')));

afterAll(() => fs.rmSync(WORKSPACE, { recursive: true, force: true }));

/** Returns the stdout of `command`. Throws with its stdout and stderr if it fails. */
function runCommand(cwd, command, ...args) {
  const options = { cwd, encoding: 'utf8', timeout: 10 * 60_000 };
  const { status, stdout, stderr, error } = spawnSync(command, args, options);
  if (status === 0) return stdout;
  throw new Error(`${command} ${args.join(' ')} failed:\n${error ?? ''}${stdout}${stderr}`);
}

/** Commits the working tree to a new repository, so that no build touches the checkout's dist/. */
function createSnapshot() {
  const repository = path.join(WORKSPACE, 'repository');
  const files = runCommand(
    ROOT,
    'git',
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  );
  for (const file of files.split('\0')) {
    const source = path.join(ROOT, file);
    if (file && fs.existsSync(source)) fs.cpSync(source, path.join(repository, file));
  }
  const gitConfig = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  const git = (...args) =>
    runCommand(repository, 'git', ...gitConfig.flatMap((entry) => ['-c', entry]), ...args);
  git('init');
  git('add', '.');
  git('commit', '-m', 'Snapshot');
  return repository;
}

/** Builds and packs a snapshot with the checkout's tools, and returns the tarball's path. */
function packSnapshot(repository) {
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(repository, 'node_modules'));
  return path.join(repository, runCommand(repository, 'npm', 'pack').trim().split('\n').at(-1));
}

/** Creates a project outside the checkout, with `dependencies` and fixtures/consumers. */
function createConsumer(dependencies) {
  const directory = fs.mkdtempSync(path.join(WORKSPACE, 'consumer-'));
  fs.cpSync(path.join(ROOT, 'fixtures/consumers'), directory, { recursive: true });
  const manifest = { name: 'consumer', version: '1.0.0', private: true, dependencies };
  fs.writeFileSync(path.join(directory, 'package.json'), JSON.stringify(manifest));
  return {
    directory,
    npm: (...args) =>
      runCommand(directory, 'npm', ...args, '--prefer-offline', '--no-audit', '--no-fund'),
    node: (...args) => runCommand(directory, process.execPath, ...args),
  };
}

module.exports = { ROOT, createConsumer, packSnapshot, runCommand, createSnapshot };
