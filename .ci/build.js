// Builds dist/. Node takes longer to find and load 300 small files than to run them, so the shared
// code is one file, dist/library.js. Each entry point is a small file that loads its modules from
// there, so that all entry points share one copy of the library's state.
const { execSync } = require('node:child_process');
const { rmSync } = require('node:fs');
const path = require('node:path');
const { build } = require('esbuild');
const manifest = require('../package.json');

const ROOT = path.join(__dirname, '..');
const LIB = path.join(ROOT, 'lib');
const DIST = path.join(ROOT, 'dist');

/** Only their own entry points import these directories, and `nestjs` imports optional peers. */
const UNSHARED_DIRECTORIES = new Set(['cli', 'nestjs', 'testing']);

const ENTRY_POINTS = [
  ...Object.values(manifest.exports).flatMap((entry) => entry.default ?? []),
  ...Object.values(manifest.bin),
  'dist/cli/child.js',
].map((file) => path.relative(DIST, path.join(ROOT, file)).replace(/\.js$/, ''));

const COMMON_OPTIONS = {
  absWorkingDir: ROOT,
  bundle: true,
  packages: 'external',
  platform: 'node',
  target: 'node26',
  // tsc checks the types, and no option of tsconfig.json changes what is emitted.
  tsconfigRaw: { compilerOptions: { strict: true } },
  logLevel: 'warning',
};

/** The ids of the modules that an entry point loads from library.js, such as `catalog/filter`. */
const sharedModuleIds = new Set();

const toModuleId = (file) => path.relative(LIB, file).replaceAll(path.sep, '/');
const isUnshared = (moduleId) => UNSHARED_DIRECTORIES.has(moduleId.split('/')[0]);

/** Builds an entry point as its unshared modules, with each shared one imported from library.js. */
async function buildEntryPoint(entryId) {
  const libraryPath = `${'../'.repeat(entryId.split('/').length - 1) || './'}library.js`;
  const entryFile = path.join(LIB, `${entryId}.ts`);
  const plugin = {
    name: 'shared-modules',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^\./ }, ({ path: specifier, resolveDir }) => {
        if (/(?:library\.js|package\.json)$/.test(specifier)) return { external: true };
        const moduleId = toModuleId(path.join(resolveDir, specifier));
        return isUnshared(moduleId) ? undefined : { path: moduleId, namespace: 'shared' };
      });
      onLoad({ filter: /./, namespace: 'shared' }, ({ path: moduleId }) => {
        sharedModuleIds.add(moduleId);
        return { contents: `module.exports = require('${libraryPath}')['${moduleId}']();` };
      });
    },
  };
  const outfile = path.join(DIST, `${entryId}.js`);
  await build({ ...COMMON_OPTIONS, entryPoints: [entryFile], outfile, plugins: [plugin] });
}

async function buildLibrary() {
  const contents = [...sharedModuleIds]
    .sort((a, b) => (a < b ? -1 : 1))
    .map((moduleId) => `exports['${moduleId}'] = () => require('./${moduleId}');`)
    .join('\n');
  const outfile = path.join(DIST, 'library.js');
  await build({ ...COMMON_OPTIONS, stdin: { contents, resolveDir: LIB }, outfile });
}

async function main() {
  rmSync(DIST, { recursive: true, force: true });
  execSync('tsc --emitDeclarationOnly', { cwd: ROOT, stdio: 'inherit' });
  await Promise.all(ENTRY_POINTS.map(buildEntryPoint));
  await buildLibrary();
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
