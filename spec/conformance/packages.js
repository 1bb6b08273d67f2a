const { execFile, execSync } = require('node:child_process');
const { existsSync, readFileSync } = require('node:fs');
const { mkdtempDisposable } = require('node:fs/promises');
const os = require('node:os');
const path = require('node:path');
const { devDependencies } = require('./package.json');

const TIMEOUT_MS = 300_000;

const resolvePackageFile = (name, ...parts) => path.join(__dirname, 'node_modules', name, ...parts);
const readManifest = (name) =>
  JSON.parse(readFileSync(resolvePackageFile(name, 'package.json'), 'utf8'));

const isInstalled = ([name, version]) =>
  existsSync(resolvePackageFile(name, 'package.json')) && readManifest(name).version === version;

/** Installs the packages of ./package.json, unless their pinned versions are installed. */
function installPackages() {
  if (Object.entries(devDependencies).every(isInstalled)) return;
  console.log('Installing the conformance suite and the MCP Inspector...');
  execSync('npm ci --include=dev --ignore-scripts', { cwd: __dirname, stdio: 'inherit' });
}

/** Runs `command` of package `name`. Resolves to `{ error, stdout, stderr }`; never rejects. */
function runBinary(name, command, args, env) {
  const script = resolvePackageFile(name, readManifest(name).bin[command]);
  const options = { env: { ...process.env, ...env }, timeout: TIMEOUT_MS, maxBuffer: Infinity };
  return new Promise((resolve) => {
    execFile(process.execPath, [script, ...args], options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
  });
}

/** Calls `callback` with the path of a new directory, which is removed afterwards. */
async function withTemporaryDirectory(callback) {
  const directory = await mkdtempDisposable(path.join(os.tmpdir(), 'mcp-conformance-'));
  return callback(directory.path).finally(directory.remove);
}

module.exports = { resolvePackageFile, installPackages, runBinary, withTemporaryDirectory };
