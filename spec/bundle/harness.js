const { spawn } = require('node:child_process');
const { mkdirSync, mkdtempSync, rmSync, symlinkSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { buildSync } = require('esbuild');

/** The `format` and `minify` options of esbuild, for `describe.each`. */
const BUILDS = [
  ['cjs', false],
  ['cjs', true],
  ['esm', false],
  ['esm', true],
];

const DEFINE_REQUIRE =
  "const require = process.getBuiltinModule('module').createRequire(import.meta.url);";

// It is outside the project, so a package that is missing from a bundle cannot be loaded.
const outputDirectory = mkdtempSync(path.join(tmpdir(), 'mcp-bundle-'));
// Express loads a view engine by a computed name, which no bundler follows.
mkdirSync(path.join(outputDirectory, 'node_modules'));
symlinkSync(
  path.join(__dirname, '../../node_modules/ejs'),
  path.join(outputDirectory, 'node_modules/ejs'),
);

const children = [];
afterAll(() => {
  for (const child of children) child.kill();
  rmSync(outputDirectory, { recursive: true });
});

/** Bundles `entryFile` with this library and all dependencies, and returns the path of the bundle. */
function buildBundle(entryFile, format, minify) {
  const extension = format === 'esm' ? 'mjs' : 'cjs';
  const outfile = path.join(
    outputDirectory,
    `${path.parse(entryFile).name}-${minify}.${extension}`,
  );
  buildSync({
    entryPoints: [entryFile],
    define: { __dirname: JSON.stringify(path.dirname(entryFile)) },
    banner: { js: format === 'esm' ? DEFINE_REQUIRE : '' },
    bundle: true,
    platform: 'node',
    logLevel: 'error',
    format,
    minify,
    outfile,
  });
  return outfile;
}

/** Runs `file` until the test file ends. Resolves to the match of `readyPattern` in its stdout. */
function startServer(file, readyPattern) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const child = spawn(process.execPath, [file], { env: { ...process.env, PORT: '0' } });
  children.push(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      const match = readyPattern.exec(output);
      if (match) resolve(match);
    });
  }
  child.on('close', (exitCode) => reject(new Error(`${file} exited with ${exitCode}: ${output}`)));
  return promise;
}

module.exports = { BUILDS, buildBundle, startServer };
