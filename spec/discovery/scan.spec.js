const {
  THROW_ON_LOAD,
  createProject,
  matchDiagnostic,
  renderCommonJs,
  renderProvider,
  renderProviderFile,
  renderTool,
  renderToolFile,
} = require('./temporary-project');

const PROVIDER_MANIFEST = { mcp: { provider: './mcp.js' } };

const createPackageFiles = (directory, name = 'shop', manifest = PROVIDER_MANIFEST) => ({
  [`${directory}/package.json`]: manifest,
  [`${directory}/index.js`]: THROW_ON_LOAD,
  [`${directory}/mcp.js`]: renderProviderFile(name),
});

describe('a directory scan', () => {
  test('sorts by the order of dirs, then by module and file name', async () => {
    const project = createProject({
      'apps/x/mcp/a.js': renderToolFile('fifth'),
      'modules/b/mcp/b.js': renderToolFile('fourth'),
      'modules/b/mcp/a.js': renderToolFile('third'),
      'modules/a/mcp/z.js': renderToolFile('second'),
      'modules/Z/mcp/z.js': renderToolFile('first'),
    });

    const { names } = await project.discover({ dirs: ['modules', 'apps'] });

    expect(names).toEqual(['first', 'second', 'third', 'fourth', 'fifth']);
  });

  test.each([
    'a.d.ts',
    'a.d.mts',
    'a.js.map',
    'a.test.js',
    'a.spec.ts',
    'a.e2e-spec.ts',
    'test.js',
    '.hidden.js',
    'a.js~',
    'notes.md',
    'data.json',
    'shared/a.js',
    '../index.js',
    '../../index.js',
    '../../.old/mcp/a.js',
    '../../node_modules/mcp/a.js',
    '../../n/mcp',
  ])('ignores %s', async (file) => {
    const project = createProject({
      'modules/m/mcp/speed-test.js': renderToolFile('a'),
      [`modules/m/mcp/${file}`]: THROW_ON_LOAD,
    });

    expect(await project.discover()).toMatchObject({ names: ['a'], diagnostics: [] });
  });

  test('deduplicates a definition that is reachable through several paths', async () => {
    const project = createProject({
      'modules/m/mcp/a.js': renderToolFile('a'),
      'modules/m/mcp/index.js': 'exports.a = require("./a");',
    });
    project.createSymlink('modules/same', 'modules/m');
    project.createSymlink('modules/dangling', 'missing');

    const result = await project.discover({
      dirs: ['modules', './modules/', project.resolvePath('modules')],
    });

    expect(result).toMatchObject({ names: ['a'], diagnostics: [] });
  });

  test.each([
    ['is missing', 'moduels', /no directory at .*moduels\. Specify an absolute path/],
    ['is a glob pattern', 'modules/*', /patterns are not expanded/],
    [
      'is one module',
      'modules/m',
      /no script matches .* Specify the parent directory of the modules/,
    ],
    ['is a file', 'package.json', /Specify the parent directory/],
    ['cannot be read', 'loop', /loop cannot be read \(ELOOP/],
  ])('reports a directory that %s, and serves the others', async (_, dir, message) => {
    const project = createProject({ 'modules/m/mcp/a.js': renderToolFile('a') });
    project.createSymlink('loop', 'loop');

    expect(await project.discover({ dirs: [dir, 'modules'] })).toMatchObject({
      names: ['a'],
      diagnostics: [matchDiagnostic('MCP_DISCOVER_FOLDER', message)],
    });
  });
});

describe('a named package', () => {
  test.each([
    ['is installed in the app', 'shop', createPackageFiles('node_modules/shop')],
    ['is hoisted', 'shop', createPackageFiles('../node_modules/shop')],
    ['is scoped', '@acme/shop', createPackageFiles('node_modules/@acme/shop')],
    ['has the name of a built-in', 'events', createPackageFiles('node_modules/events')],
    [
      'is installed twice',
      'shop',
      {
        ...createPackageFiles('node_modules/shop'),
        ...createPackageFiles('../node_modules/shop', 'hoisted'),
      },
    ],
    [
      'omits its files from "exports"',
      'shop',
      createPackageFiles('node_modules/shop', 'shop', {
        ...PROVIDER_MANIFEST,
        exports: './index.js',
      }),
    ],
    [
      'has a byte order mark in its package.json',
      'shop',
      createPackageFiles(
        'node_modules/shop',
        'shop',
        `\uFEFF${JSON.stringify(PROVIDER_MANIFEST)}\r\n`,
      ),
    ],
  ])('yields its provider when it %s', async (_, name, files) => {
    expect(await createProject(files).discover({ packages: [name, name] })).toMatchObject({
      definitions: [{ kind: 'provider', origin: `package ${name}`, definition: { name: 'shop' } }],
      diagnostics: [],
    });
  });

  test('may be a symbolic link', async () => {
    const project = createProject(createPackageFiles('../checkout'));
    project.createSymlink('node_modules/shop', '../checkout');

    expect((await project.discover({ packages: ['shop'] })).names).toEqual(['shop']);
  });

  test('yields only providers', async () => {
    const project = createProject({
      ...createPackageFiles('node_modules/shop'),
      'node_modules/shop/mcp.js': renderCommonJs(
        `module.exports = [${renderTool('open')}, ${renderProvider('shop')}];`,
      ),
    });

    expect((await project.discover({ packages: ['shop'] })).names).toEqual(['shop']);
  });

  const declareProvider = (file) => ({ 'package.json': { mcp: { provider: file } } });

  test.each([
    ['declares nothing', { 'package.json': {} }, /declares no provider/],
    ['has a malformed package.json', { 'package.json': '{' }, /cannot be used/],
    ['declares a non-string provider', declareProvider(true), /not a path/],
    ['does not ship its provider', declareProvider('./dist/mcp.js'), /not a file/],
    ['declares a directory', declareProvider('.'), /not a file/],
    [
      'declares a path with traversal',
      declareProvider('../shop-extra/mcp.js'),
      /outside the package/,
    ],
    ['declares an absolute path', declareProvider(__filename), /outside the package/],
    [
      'declares a symbolic link to another package',
      declareProvider('./link.js'),
      /outside the package/,
    ],
    ['exports only a tool', { 'mcp.js': renderToolFile('open') }, /exports no provider/],
    ['throws', { 'mcp.js': THROW_ON_LOAD }, /is not served: It was loaded/],
  ])('that %s produces a diagnostic, and the others are served', async (_, files, message) => {
    const project = createProject({
      ...createPackageFiles('node_modules/shop'),
      ...createPackageFiles('node_modules/shop-extra', 'outside'),
      ...createPackageFiles('node_modules/good', 'good'),
    });
    project.createSymlink('node_modules/shop/link.js', 'node_modules/shop-extra/mcp.js');
    for (const [file, text] of Object.entries(files)) {
      project.writeFiles({ [`node_modules/shop/${file}`]: text });
    }

    const { names, diagnostics } = await project.discover({ packages: ['shop', 'good'] });

    expect(names).toEqual(['good']);
    expect(diagnostics).toEqual([
      matchDiagnostic(expect.stringMatching(/^MCP_DISCOVER_/), message),
    ]);
    expect(diagnostics[0].message).toContain('package shop ');
  });

  test('that is not installed produces a diagnostic', async () => {
    expect((await createProject().discover({ packages: ['shop'] })).diagnostics).toEqual([
      matchDiagnostic('MCP_DISCOVER_PACKAGE', /shop is not installed/),
    ]);
  });
});

describe('the dependencies of the app', () => {
  const createApp = () =>
    createProject({
      'package.json': {
        dependencies: { zoo: '1', shop: '1', plain: '1', other: '1' },
        optionalDependencies: { extra: '1', absent: '1' },
        devDependencies: { dev: '1' },
      },
      ...Object.assign(
        ...['zoo', 'shop', 'extra', 'dev', 'indirect'].map((name) =>
          createPackageFiles(`node_modules/${name}`, name),
        ),
      ),
      ...createPackageFiles('node_modules/plain', 'plain', {}),
      ...createPackageFiles('node_modules/other', 'other', { mcp: { command: 'serve' } }),
    });

  test.each([
    [{ packages: true }, ['extra', 'shop', 'zoo']],
    [{ packages: ['zoo', 'dev'] }, ['zoo', 'dev']],
    [{ packages: false }, []],
    [{ dirs: [] }, []],
  ])('with %j yield %j', async (options, names) => {
    expect(await createApp().discover(options)).toMatchObject({ names, diagnostics: [] });
  });

  test('may include an optional one with a malformed package.json', async () => {
    const project = createApp();
    project.writeFiles({ 'node_modules/extra/package.json': '{' });

    expect(await project.discover({ packages: true })).toMatchObject({
      names: ['shop', 'zoo'],
      diagnostics: [matchDiagnostic('MCP_DISCOVER_PACKAGE', /package extra cannot be used/)],
    });
  });

  test.each([
    ['one is not installed', { dependencies: { shop: '1' } }, /shop is not installed/],
    ['its package.json is malformed', '[]', /list the packages by name/],
  ])('produce a diagnostic when %s', async (_, manifest, message) => {
    const project = createProject({ 'package.json': manifest });

    expect((await project.discover({ packages: true })).diagnostics).toEqual([
      matchDiagnostic('MCP_DISCOVER_PACKAGE', message),
    ]);
  });
});
