const {
  THROW_ON_LOAD,
  createProject,
  matchDiagnostic,
  renderCommonJs,
  renderProvider,
  renderTool,
  renderToolFile,
} = require('./temporary-project');

describe('a module file', () => {
  test.each([
    ['a definition', `module.exports = ${renderTool('a')}`, ['a']],
    [
      'named definitions',
      `exports.b = ${renderTool('b')}; exports.a = ${renderTool('a')}`,
      ['b', 'a'],
    ],
    [
      'nested arrays',
      `module.exports = [${renderTool('a')}, [${renderTool('b')}], null]`,
      ['a', 'b'],
    ],
    ['a named array', `exports.tools = [${renderTool('a')}]`, ['a']],
    ['a default object', `exports.default = { a: ${renderTool('a')} }`, ['a']],
    ['one definition twice', `exports.a = exports.default = ${renderTool('a')}`, ['a']],
    [
      'an array that contains itself',
      `exports.a = [${renderTool('a')}]; exports.a.push(exports.a)`,
      ['a'],
    ],
    ['a "then"', `exports.then = () => {}; exports.a = ${renderTool('a')}`, ['a']],
    [
      'unrelated values too',
      `module.exports = { n: 1, none: null, f() {}, a: ${renderTool('a')},
         Plain: class { constructor() { ${THROW_ON_LOAD} } }, api: new Proxy({}, { get: () => () => {} }) }`,
      ['a'],
    ],
  ])('may export %s', async (_, body, names) => {
    const project = createProject({ 'modules/m/mcp/file.js': renderCommonJs(body) });

    expect(await project.discover()).toMatchObject({ names, diagnostics: [] });
  });

  test('yields each kind of definition, with the file as its origin', async () => {
    const project = createProject({
      'modules/m/mcp/all.cjs': renderCommonJs(`
        const common = { name: 'a', description: 'Something.', handler: () => 'text' };
        module.exports = [defineTool(common), defineResource({ ...common, uri: 'docs://a' }),
          definePrompt(common), ${renderProvider('p')}];`),
    });

    expect((await project.discover()).definitions).toMatchObject(
      ['tool', 'resource', 'prompt', 'provider'].map((kind) => ({
        kind,
        origin: 'modules/m/mcp/all.cjs',
      })),
    );
  });

  test.each([
    ['throws', '\nthrow new Error("No database.");', /No database \(line 2\)\. Fix it/],
    ['throws a number', 'throw 7;', /not an Error/],
    ['has a syntax error', 'const = 1;', /Fix it/],
    ['requires a missing module', 'require("./missing");', /Cannot find module/],
    [
      'defines an invalid tool',
      renderCommonJs('defineTool({ name: "a" });'),
      /"description" must be/,
    ],
    ['has a getter that throws', 'module.exports = { get a() { throw Error("No."); } };', /No/],
    ['omits defineTool', 'exports.a = { name: "a", handler() {} };', /"a" .* defineTool\(\)/],
  ])('that %s produces a diagnostic, and the others are served', async (_, text, message) => {
    const project = createProject({
      'modules/m/mcp/a.js': renderToolFile('first'),
      'modules/m/mcp/b.js': text,
      'modules/m/mcp/c.js': renderToolFile('last'),
    });

    const { names, diagnostics } = await project.discover();

    expect(names).toEqual(['first', 'last']);
    expect(diagnostics).toEqual([matchDiagnostic('MCP_DISCOVER_FILE', message)]);
    expect(diagnostics[0].message).toMatch(/^modules\/m\/mcp\/b\.js /);
  });

  test('that exports no definition logs a warning, without a diagnostic', async () => {
    const project = createProject({ 'modules/m/mcp/shared.js': 'exports.limit = 5;' });

    expect(await project.discover()).toMatchObject({ names: [], diagnostics: [] });
    expect(project.logger.text()).toMatch(/MCP_DISCOVER_NOTHING: modules\/m\/mcp\/shared\.js/);
  });
});
