const { spawnSync } = require('node:child_process');
const path = require('node:path');
const { transformSync } = require('@swc/core');
const { createProject, matchDiagnostic } = require('./temporary-project');

const PRELUDE = `
  import { Prompt, Resource, Tool } from 'express-mcp-endpoint/decorators';
  const createOptions = (name) => ({ name, description: 'Something.' });
  const convertToUpperCase = (method, _, descriptor) => {
    const wrap = (inner) => function () { return inner.call(this).toUpperCase(); };
    if (!descriptor) return wrap(method);
    descriptor.value = wrap(descriptor.value);
  };`;

describe.each([
  ['standard decorators', { decoratorVersion: '2022-03' }],
  ['experimentalDecorators', { legacyDecorator: true }],
])('with %s', (_, transform) => {
  function compileProject(body) {
    const { code } = transformSync(PRELUDE + body, {
      jsc: { parser: { syntax: 'typescript', decorators: true }, transform, target: 'es2022' },
      module: { type: 'commonjs' },
    });
    return createProject({ 'modules/m/mcp/class.js': code });
  }

  test.each([
    [
      'each kind, on one instance',
      `export class A {
        #calls = 0;
        @Tool(createOptions('t')) tool({ word }, call) { return word + call.name + ++this.#calls; }
        @Resource({ ...createOptions('r'), uri: 'docs://r' }) resource() { return ++this.#calls; }
        @Prompt(createOptions('p')) prompt() { return ++this.#calls; }
        get other() { throw new Error('It was read.'); }
      }`,
      ['tool t: ab1', 'resource r: 2', 'prompt p: 3'],
    ],
    [
      'static methods, without constructing the class',
      `export default class A {
        static word = 'static';
        constructor() { throw new Error('It was constructed.'); }
        @Tool(createOptions('t')) static tool() { return this.word; }
      }`,
      ['tool t: static'],
    ],
    [
      'inherited methods once, when the base is exported too',
      `export class A {
        @Tool(createOptions('s')) static shared() { return 'static'; }
        @Tool(createOptions('kept')) kept() { return 'base'; }
        @Tool(createOptions('overridden')) overridden() { return 'base'; }
        @Tool(createOptions('old')) replaced() { return 'base'; }
      }
      export class B extends A {
        overridden() { return 'sub'; }
        @Tool(createOptions('new')) replaced() { return 'sub'; }
      }`,
      ['tool s: static', 'tool kept: base', 'tool overridden: sub', 'tool new: sub'],
    ],
    [
      'nothing of a subclass through its base',
      `export class A { @Tool(createOptions('a')) a() { return 1; } }
      class B extends A { @Tool(createOptions('b')) b() { return 2; } }
      new B();`,
      ['tool a: 1'],
    ],
    [
      'an exported instance instead of its class',
      `export class A {
        constructor(db) { this.db = db; }
        @Tool(createOptions('t')) tool() { return this.db; }
      }
      export default new A('injected');`,
      ['tool t: injected'],
    ],
    [
      'stacked decorators',
      `export class A { @Tool(createOptions('a')) @Tool(createOptions('b')) both() { return 1; } }`,
      ['tool b: 1', 'tool a: 1'],
    ],
    [
      'methods that other decorators wrap',
      `export class A {
        @Tool(createOptions('above')) @convertToUpperCase above() { return 'a'; }
        @convertToUpperCase @Tool(createOptions('below')) below() { return 'b'; }
      }`,
      ['tool above: A', 'tool below: B'],
    ],
  ])('discovery finds %s', async (_, body, expected) => {
    const { definitions, diagnostics } = await compileProject(body).discover();

    expect(diagnostics).toEqual([]);
    expect(
      definitions.map(
        ({ kind, definition: { name, handler } }) =>
          `${kind} ${name}: ${handler({ word: 'a' }, { name: 'b' })}`,
      ),
    ).toEqual(expected);
  });

  test("an override's access rule replaces that of its base", async () => {
    const { definitions } = await compileProject(`
      export class A { @Tool(createOptions('t')) tool() {} }
      export class B extends A { @Tool({ ...createOptions('t'), scopes: ['admin'] }) tool() {} }
    `).discover();

    expect(definitions).toMatchObject([{ definition: { name: 't', scopes: ['admin'] } }]);
  });

  test.each([
    ['needs arguments', 'constructor(db) {}', /A takes constructor arguments, so export an inst/],
    ['throws', 'constructor() { throw new Error("No database."); }', /No database/],
  ])('a constructor that %s excludes only its class', async (_, constructor, message) => {
    const project = compileProject(`
      export class A { ${constructor} @Tool(createOptions('a')) a() {} }
      export class B { @Tool(createOptions('b')) b() {} }`);

    expect(await project.discover()).toMatchObject({
      names: ['b'],
      diagnostics: [matchDiagnostic('MCP_DISCOVER_FILE', message)],
    });
  });

  test.each([
    ['@Tool a() {}', /MCP_BAD_DECORATOR: @Tool needs options/],
    ['@Tool static a() {}', /MCP_BAD_DECORATOR: @Tool needs options/],
    ['@Prompt() a() {}', /MCP_BAD_DECORATOR: @Prompt needs options/],
    [`@Tool({ ...createOptions('a'), handler() {} }) a() {}`, /the method is the handler/],
    [`@Tool(createOptions('a')) a = () => {};`, /must be on a public method/],
    [`@Tool(createOptions('a')) get a() { return 1; }`, /must be on a public method/],
    [`@Tool({ ...createOptions('a'), scope: ['admin'] }) a() {}`, /no option "scope"/],
    [`@Resource(createOptions('a')) a() {}`, /"uri" must be/],
  ])('%s is rejected', async (member, message) => {
    const { diagnostics } = await compileProject(`export class A { ${member} }`).discover();

    expect(diagnostics).toEqual([matchDiagnostic('MCP_DISCOVER_FILE', message)]);
  });
});

test.each(['false', 'true'])('methods are typed with experimentalDecorators %s', (isEnabled) => {
  const tsc = path.join(__dirname, '../../node_modules/typescript/bin/tsc');
  const args = [tsc, '-p', path.join(__dirname, 'types'), '--experimentalDecorators', isEnabled];

  expect(spawnSync(process.execPath, args, { encoding: 'utf8' })).toMatchObject({
    stdout: '',
    status: 0,
  });
});
