const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { promisify } = require('node:util');
const { transformFileSync } = require('@swc/core');
const {
  WORKSPACE,
  createProject,
  matchDiagnostic,
  renderCommonJs,
  renderEsModule,
  renderProvider,
  renderTool,
  renderToolFile,
} = require('./temporary-project');

const ROOT = path.join(__dirname, '../..');
const LIBRARY = path.join(WORKSPACE, 'node_modules/express-mcp-endpoint');
const TSX = ['--import', pathToFileURL(require.resolve('tsx')).href];
const TSX_CJS = ['--require', require.resolve('tsx/cjs')];

// Prints the discovery result. CAP_TIMERS limits each timer to 1000 ms, to shorten a timeout.
const ENTRY_SOURCE = `
  const { setTimeout: setRealTimeout } = globalThis;
  if (process.env.CAP_TIMERS) globalThis.setTimeout = (callback, ms) => setRealTimeout(callback, Math.min(ms, 1000));
  const [root, options] = JSON.parse(process.argv[2]);
  require('express-mcp-endpoint/discovery')
    .discover(options, { root, log: { warnOnce() {}, write() {} } })
    .then(({ definitions, diagnostics }) => console.log(JSON.stringify({
      names: definitions.map(({ definition }) => definition.name), diagnostics })));`;

// jest replaces the module system, so these tests run a compiled copy in a Node child process.
beforeAll(() => {
  const lib = path.join(ROOT, 'lib');
  const settings = {
    jsc: { target: 'esnext' },
    module: { type: 'commonjs', ignoreDynamic: true, exportInteropAnnotation: true },
  };
  for (const file of fs.readdirSync(lib, { recursive: true }).filter((f) => f.endsWith('.ts'))) {
    const outputFile = path.join(LIBRARY, file.replace(/ts$/, 'js'));
    fs.mkdirSync(path.dirname(outputFile), { recursive: true });
    fs.writeFileSync(outputFile, transformFileSync(path.join(lib, file), settings).code);
  }
  const exports = {
    '.': './catalog/definitions.js',
    './decorators': './discovery/decorators.js',
    './discovery': './discovery/index.js',
  };
  fs.writeFileSync(path.join(LIBRARY, 'package.json'), JSON.stringify({ exports }));
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(LIBRARY, 'node_modules'));
});

async function runDiscovery(project, runOptions = {}) {
  const {
    entry = 'app.cjs',
    flags = [],
    cwd = '.',
    options = { dirs: ['./modules'] },
  } = runOptions;
  if (!fs.existsSync(project.resolvePath(entry))) project.writeFiles({ [entry]: ENTRY_SOURCE });
  const args = [...flags, project.resolvePath(entry), JSON.stringify([project.root, options])];
  const settings = {
    cwd: project.resolvePath(cwd),
    env: { ...process.env, ...runOptions.env },
    timeout: 15_000,
  };
  return JSON.parse((await promisify(execFile)(process.execPath, args, settings)).stdout);
}

describe('in Node', () => {
  test('ES modules load beside CommonJS, in the order of their names', async () => {
    const project = createProject({
      'modules/50% #1/mcp/a.mjs':
        renderEsModule(`await new Promise((resolve) => setTimeout(resolve, 20));
        export default [${renderTool('awaits')}];`),
      'modules/50% #1/mcp/b.js': renderToolFile('commonjs'),
      'modules/50% #1/mcp/c.js': renderEsModule(
        `await 0; export const c = ${renderTool('untyped')};`,
      ),
      'modules/typed/package.json': { type: 'module' },
      'modules/typed/mcp/a.js': renderEsModule(
        `export const a = ${renderTool('typed')}; export default { a };`,
      ),
      'node_modules/shop/package.json': { type: 'module', mcp: { provider: 'mcp.js' } },
      'node_modules/shop/mcp.js': renderEsModule(`export default ${renderProvider('shop')};`),
    });

    expect(
      await runDiscovery(project, { options: { dirs: ['modules'], packages: ['shop'] } }),
    ).toEqual({
      names: ['awaits', 'commonjs', 'untyped', 'typed', 'shop'],
      diagnostics: [],
    });
  });

  test('an ES module that times out or rejects produces a diagnostic, and the others are served', async () => {
    const project = createProject({
      'modules/m/mcp/a.mjs': 'await new Promise(() => {});',
      'modules/m/mcp/b.mjs': 'await Promise.reject(new Error("No database."));',
      'modules/m/mcp/c.mjs': renderEsModule(`export default ${renderTool('c')};`),
    });

    expect(await runDiscovery(project, { env: { CAP_TIMERS: '1' } })).toEqual({
      names: ['c'],
      diagnostics: [
        matchDiagnostic(
          'MCP_DISCOVER_FILE',
          /a\.mjs .* timed out after 10000 ms\. Move its top-level await/,
        ),
        matchDiagnostic('MCP_DISCOVER_FILE', /b\.mjs .* No database/),
      ],
    });
  });

  test('definitions from a second copy of the library are recognized', async () => {
    const project = createProject({
      'modules/m/mcp/a.js': renderToolFile('a'),
      'modules/m/mcp/b.js': `const { Tool } = require('express-mcp-endpoint/decorators');
        const { prototype } = (module.exports = class { b() {} });
        Tool({ name: 'b', description: 'A tool.' })(prototype, 'b', { value: prototype.b });`,
    });
    fs.cpSync(LIBRARY, project.resolvePath('modules/m/node_modules/express-mcp-endpoint'), {
      recursive: true,
    });

    expect(await runDiscovery(project)).toEqual({ names: ['a', 'b'], diagnostics: [] });
  });

  test('concurrent processes write one complete cache file', async () => {
    const project = createProject({ 'modules/m/mcp/a.js': renderToolFile('a') });
    const options = { dirs: ['modules'], cache: 'var/scan.json' };

    const results = await Promise.all([1, 2, 3, 4].map(() => runDiscovery(project, { options })));

    expect(results).toEqual(Array(4).fill({ names: ['a'], diagnostics: [] }));
    expect(fs.readdirSync(project.resolvePath('var'))).toEqual(['scan.json']);
    expect(require(project.resolvePath('var/scan.json'))).toHaveProperty('listings');
  });
});

describe('TypeScript', () => {
  const DECORATED = `import { Tool } from 'express-mcp-endpoint/decorators';
    export class Clock { @Tool({ name: 'now', description: 'A tool.' }) now(): void {} }`;

  test.each([
    ['tsx', TSX, 'commonjs', false],
    ['tsx', TSX, 'module', true],
    ['tsx/cjs', TSX_CJS, 'commonjs', true],
  ])('loads under %s (%#)', async (_, flags, type, experimentalDecorators) => {
    const project = createProject({
      'package.json': { type },
      'tsconfig.json': { compilerOptions: { target: 'es2022', experimentalDecorators } },
      'modules/m/mcp/clock.ts': DECORATED,
    });

    expect(await runDiscovery(project, { flags })).toEqual({ names: ['now'], diagnostics: [] });
  });

  test('shares the state of the modules that the app has imported', async () => {
    const project = createProject({
      'package.json': { type: 'module' },
      'report.cjs': ENTRY_SOURCE,
      'state.ts': 'export const state = { name: "copy" };',
      'app.ts': `import { state } from './state.js';
        state.name = 'shared';
        await import('./report.cjs');`,
      'modules/m/mcp/a.ts': renderEsModule(`import { state } from '../../../state.js';
        export default defineTool({ name: state.name, description: 'A tool.', handler() {} });`),
    });

    expect((await runDiscovery(project, { flags: TSX, entry: 'app.ts' })).names).toEqual([
      'shared',
    ]);
  });

  test.each([
    ['app.ts', TSX, 'source'],
    ['app.js', [], 'compiled'],
  ])('beside its compiled file loads once, in the language of %s', async (entry, flags, name) => {
    const project = createProject({
      'modules/m/mcp/a.ts': renderToolFile('source'),
      'modules/m/mcp/a.js': renderToolFile('compiled'),
    });

    expect(await runDiscovery(project, { entry, flags })).toEqual({
      names: [name],
      diagnostics: [],
    });
  });

  test.each(['commonjs', 'module', undefined])(
    'with erasable syntax loads without a loader, in a package of type %s',
    async (type) => {
      const project = createProject({
        'package.json': { type },
        'modules/m/mcp/a.cts': renderCommonJs(`module.exports = ${renderTool('a')} as object;`),
        'modules/m/mcp/b.mts': renderEsModule(`export const b: object = ${renderTool('b')};`),
        'modules/m/mcp/c.ts':
          type === 'commonjs'
            ? renderCommonJs(`exports.c = ${renderTool('c')} as object;`)
            : renderEsModule(`export const c: object = ${renderTool('c')};`),
      });

      expect(await runDiscovery(project)).toEqual({ names: ['a', 'b', 'c'], diagnostics: [] });
    },
  );

  test('with decorators and no loader produces a diagnostic with the fix', async () => {
    const project = createProject({
      'modules/m/mcp/a.ts': DECORATED,
      'modules/m/mcp/b.mts': DECORATED,
    });

    expect((await runDiscovery(project)).diagnostics).toEqual(
      Array(2).fill(
        matchDiagnostic('MCP_DISCOVER_FILE', /compiled files, or .* a TypeScript loader/),
      ),
    );
  });
});

describe('a relative directory', () => {
  const createApp = () =>
    createProject({
      'modules/m/mcp/a.js': renderToolFile('root'),
      'dist/modules/m/mcp/a.js': renderToolFile('dist'),
      'bin/modules/unrelated/index.js': '',
      'node_modules/runner/modules/m/mcp/a.js': renderToolFile('runner'),
      '../elsewhere/modules/m/mcp/a.js': renderToolFile('untrusted'),
      '../elsewhere/plugins/m/mcp/a.js': renderToolFile('untrusted'),
    });

  test.each([
    ['./modules', 'app.js', '../elsewhere', ['root']],
    ['./modules', 'dist/app.js', '../elsewhere', ['dist']],
    ['./modules', 'bin/www', '../elsewhere', ['root']],
    ['./modules', 'node_modules/runner/cli.js', '.', ['root']],
    ['dist/modules', 'dist/app.js', '../elsewhere', ['dist']],
    ['my app/modules', 'app.js', '..', ['root']],
    ['./plugins', 'app.js', '../elsewhere', []],
  ])('%s, for %s started in %s, yields %j', async (dir, entry, cwd, names) => {
    const result = await runDiscovery(createApp(), { entry, cwd, options: { dirs: [dir] } });

    expect(result.names).toEqual(names);
  });
});
