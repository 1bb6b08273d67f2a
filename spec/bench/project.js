const { execSync } = require('node:child_process');
const { existsSync, readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { dependencies: PEER_VERSIONS } = require('./package.json');

const ROOT = path.resolve(__dirname, '../..');

const createCheckoutRequire = (directory) => createRequire(path.resolve(directory, 'package.json'));

/**
 * Loads a module from the project's root. spec/bench/node_modules has its own Express and zod, and
 * every contender must run the same versions, whether or not the peers are installed.
 */
const requireFromProject = createCheckoutRequire(ROOT);

const CLI_PATH = path.join(ROOT, requireFromProject('./package.json').bin['express-mcp-endpoint']);

/** Loads the built library of the checkout in `directory`, through its own package name. */
const loadLibrary = (directory = ROOT) => createCheckoutRequire(directory)('express-mcp-endpoint');

function isInstalled([name, version]) {
  const manifest = path.join(__dirname, 'node_modules', name, 'package.json');
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
}

/** Installs the peers in spec/bench/node_modules, unless their pinned versions are installed. */
function installPeers() {
  if (Object.entries(PEER_VERSIONS).every(isInstalled)) return;
  console.error('Installing the peers in spec/bench/node_modules.');
  execSync('npm ci --no-audit --no-fund', { cwd: __dirname, stdio: ['ignore', 2, 2] });
}

module.exports = { CLI_PATH, ROOT, installPeers, loadLibrary, requireFromProject };
