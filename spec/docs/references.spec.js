const fs = require('node:fs');
const path = require('node:path');
const { parseSync } = require('@swc/core');
const library = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { HELP_TEXT } = require('../../lib/cli/command-line');
const { DOC_PAGES, ROOT, readProjectFile } = require('./pages');

const API_REFERENCE = readProjectFile('docs/reference/api.md');

const getAnchors = (file) =>
  [...readProjectFile(file).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the diagnostics page has a heading for each code, and no other', () => {
  const files = fs.readdirSync(path.join(ROOT, 'lib'), { recursive: true }).map(String);
  const source = files
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readProjectFile(`lib/${file}`));
  const codes = new Set(source.join('').match(/(?<=['`])MCP_[A-Z_]+(?=[':])/g));
  expect(
    readProjectFile('docs/reference/diagnostics.md')
      .match(/(?<=^### )MCP_\w+/gm)
      .sort(),
  ).toEqual([...codes].sort());
});

/** Returns the section of the API reference under `heading`, without its subsections. */
const getApiSection = (heading) =>
  API_REFERENCE.split(/^#+ /m).find((section) => section.startsWith(`${heading}\n`));

const UNKNOWN = { unknown: true };
const ROUTE_SECTIONS = ['Common options', 'mcpTool and mcpResource'];
const DEFINITION_SECTIONS = ['Common options', 'Definitions'];

test.each([
  ['mcpAuth()', ['mcpAuth'], () => library.mcpAuth(UNKNOWN)],
  ['oauth', ['oauth'], () => library.mcpAuth({ oauth: UNKNOWN })],
  ['signIn', ['signIn'], () => library.mcpAuth({ signIn: UNKNOWN })],
  ['mcpConsent()', ['mcpConsent'], () => library.mcpConsent(UNKNOWN)],
  ['mcpEndpoint()', ['mcpEndpoint'], () => library.mcpEndpoint(UNKNOWN)],
  ...['discover', 'rateLimit', 'sessions', 'tasks'].map((name) => [
    name,
    ['mcpEndpoint'],
    () => library.mcpEndpoint({ [name]: UNKNOWN }),
  ]),
  ['mcpTool()', ROUTE_SECTIONS, () => library.mcpTool(UNKNOWN)],
  ['mcpResource()', ROUTE_SECTIONS, () => library.mcpResource(UNKNOWN)],
  ...['defineTool', 'defineResource', 'definePrompt', 'defineProvider'].map((name) => [
    `${name}()`,
    DEFINITION_SECTIONS,
    () => library[name](UNKNOWN),
  ]),
  ['testClient()', ['Subpaths'], () => testClient({}, UNKNOWN)],
])('the API reference has every option of %s', async (_label, headings, passUnknownOption) => {
  const { message } = await Promise.try(passUnknownOption).catch((error) => error);
  const names = /It takes: (.+)\./.exec(message)[1].split(', ');
  const text = headings.map(getApiSection).join('');
  expect(names.filter((name) => !text.includes(`\`${name}\``))).toEqual([]);
});

/** Returns the values and types that the TypeScript module `file` exports. */
function listExports(file) {
  const { body } = parseSync(readProjectFile(file), { syntax: 'typescript' });
  return body.flatMap(({ type, source, specifiers, declaration }) => {
    if (type === 'ExportAllDeclaration') {
      return listExports(path.join(path.dirname(file), source.value, 'index.ts'));
    }
    if (type === 'ExportNamedDeclaration') {
      return specifiers.map(({ exported, orig }) => (exported ?? orig).value);
    }
    if (type !== 'ExportDeclaration') return [];
    return (declaration.declarations ?? [declaration]).map(
      ({ id, identifier }) => (id ?? identifier).value,
    );
  });
}

const ENTRY_POINTS = Object.values(require('../../package.json').exports)
  .filter(({ types }) => types)
  .map(({ types }) => types.replace(/^\.\/dist(.+)\.d\.ts$/, 'lib$1.ts'));

test.each(ENTRY_POINTS)('the API reference has every export of %s', (file) => {
  const names = listExports(file);
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !new RegExp(`\`(new )?${name}[\`(]`).test(API_REFERENCE))).toEqual(
    [],
  );
});

test('the lifecycle page lists the stages in their order', () => {
  const lists = readProjectFile('lib/pipeline/stages.ts').matchAll(/_STAGES\b.* = \[([^\]]+)\]/g);
  const stages = [...lists].flatMap(([, list]) => list.match(/\w+(?=\)?,)/g));
  const page = readProjectFile('docs/reference/lifecycle.md');
  expect(page.match(/(?<=^\d+\. +`)\w+/gm)).toEqual(stages);
});

test('the command line page has every command and option', () => {
  const page = readProjectFile('docs/reference/command-line.md');
  const names = HELP_TEXT.match(/--[a-z]+(?= +[<A-Z])|(?<=^ {2})[a-z]+(?= <file>)/gm);
  expect(names.filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

test('the README lists every page', () => {
  expect(DOC_PAGES.filter((page) => !readProjectFile('README.md').includes(`](${page})`))).toEqual(
    [],
  );
});

test.each(['README.md', ...DOC_PAGES])('the links of %s resolve', (page) => {
  const broken = [...readProjectFile(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, target, anchor]) => {
      const file = target ? path.join(path.dirname(page), target) : page;
      return (
        !fs.existsSync(path.join(ROOT, file)) || (anchor && !getAnchors(file).includes(anchor))
      );
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
