const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { devDependencies, exports: entryPoints } = require('../../package.json');
const { ROOT, createConsumer, packSnapshot, runCommand, createSnapshot } = require('./workspace');

jest.setTimeout(10 * 60_000);

const COMPILERS = [
  ['typescript', '--module nodenext types.cts types.mts'],
  ['typescript5', '--module nodenext types.cts types.mts'],
  ['typescript5', '--module commonjs --esModuleInterop --experimentalDecorators types.ts'],
];

const getDevVersions = (...names) =>
  Object.fromEntries(names.map((name) => [name, devDependencies[name]]));
const callTool = (consumer, file) =>
  JSON.parse(consumer.node('call-tool.mjs', file)).result?.structuredContent;

let repository;
let tarball;

beforeAll(() => {
  repository = createSnapshot();
  tarball = packSnapshot(repository);
});

describe('the tarball', () => {
  test.each([
    ['publint', ['run', '--strict'], /All good/],
    ['attw', [], /No problems found/],
  ])('satisfies %s', (tool, args, expectedOutput) => {
    expect(runCommand(ROOT, `node_modules/.bin/${tool}`, ...args, tarball)).toMatch(expectedOutput);
  });

  test('contains only the build and the documentation', () => {
    const expected = /^package\/(dist\/.+\.(js|d\.ts)|docs\/.+|\w+\.md|LICENSE|package\.json)$/;
    const files = runCommand(ROOT, 'tar', '-tzf', tarball).trim().split('\n');

    expect(files.filter((file) => !expected.test(file))).toEqual([]);
  });
});

describe.each([
  ['the tarball', () => tarball, COMPILERS],
  // Both contain the same declarations, and TypeScript 5 is slow to check them.
  ['a git URL', () => `git+${pathToFileURL(repository).href}`, COMPILERS.slice(0, 1)],
])('the package installed from %s', (_, source, compilers) => {
  let consumer;

  beforeAll(() => {
    consumer = createConsumer({
      ...getDevVersions('express', 'express-validator', 'zod'),
      ...getDevVersions('typescript', '@types/express', '@types/node'),
      typescript5: 'npm:typescript@5',
    });
    consumer.npm('install', source());
    for (const extension of ['cts', 'mts']) {
      fs.cpSync(
        path.join(consumer.directory, 'types.ts'),
        path.join(consumer.directory, `types.${extension}`),
      );
    }
  });

  test.each([
    ['require', './app.cjs'],
    ['import', './app.mjs'],
  ])('serves a tool through %s', (_, file) => {
    expect(callTool(consumer, file)).toEqual({ id: '7' });
  });

  // The Nest entry needs its peers, so nest.spec.js imports it.
  test.each(Object.keys(entryPoints).filter((entry) => !/\.json$|nestjs$/.test(entry)))(
    'exposes every export of "%s" as a named import',
    (entry) => {
      const name = path.posix.join('express-mcp-endpoint', entry);
      const { required, imported } = JSON.parse(consumer.node('exports.mjs', name));

      expect(required).not.toEqual([]);
      expect(imported).toEqual(expect.arrayContaining(required));
    },
  );

  test('installs a binary that calls a tool', () => {
    const bin = 'node_modules/.bin/express-mcp-endpoint';

    expect(runCommand(consumer.directory, bin, 'call', 'app.cjs', 'get_post', '{"id":7}')).toMatch(
      /"id": ?"7"/,
    );
  });

  test.each(compilers)('type-checks with %s %s', (compiler, args) => {
    const strict = '--noEmit --strict --skipLibCheck false --target esnext --types node';

    expect(
      consumer.node(`node_modules/${compiler}/bin/tsc`, ...`${strict} ${args}`.split(' ')),
    ).toBe('');
  });
});

// One project for each major version, so that neither resolves the other's packages.
test.each(['29', '30'])('the package runs under jest %s with default settings', (major) => {
  const consumer = createConsumer({
    jest: major,
    ...getDevVersions('express', 'express-validator', 'supertest'),
  });
  consumer.npm('install', tarball);
  const runJest = (...args) => consumer.node('node_modules/jest/bin/jest.js', ...args);

  expect(runJest('--version').split('.')[0]).toBe(major);
  expect(JSON.parse(runJest('--json'))).toMatchObject({ success: true, numPassedTests: 5 });
});

describe('an existing app', () => {
  test('on Express 4 installs the package and serves a tool', () => {
    const consumer = createConsumer({ express: '4', ...getDevVersions('express-validator') });
    consumer.npm('install', tarball);

    expect(callTool(consumer, './app.cjs')).toEqual({ id: '7' });
  });

  test('on Express 5 whose lock file has router 2.2 is upgraded to router 2.3', () => {
    const consumer = createConsumer({
      express: '5.1.0',
      router: '2.2.0',
      ...getDevVersions('express-validator'),
    });
    const getRouterVersion = () =>
      consumer.node(
        '-p',
        "module.constructor.createRequire(require.resolve('express'))('router/package.json').version",
      );
    consumer.npm('install');
    consumer.npm('uninstall', 'router');
    expect(getRouterVersion()).toMatch(/^2\.2\./);

    consumer.npm('install', tarball);

    expect(getRouterVersion()).toMatch(/^2\.([3-9]|\d\d)\./);
    expect(callTool(consumer, './app.cjs')).toEqual({ id: '7' });
  });
});
