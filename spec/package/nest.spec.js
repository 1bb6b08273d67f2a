const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { createInterface } = require('node:readline');
const { Client } = require('@modelcontextprotocol/client');
const { StdioClientTransport } = require('@modelcontextprotocol/client/stdio');
const { devDependencies } = require('../../package.json');
const { TOKEN, connect, getResultText } = require('../support/mcp');
const { ROOT, createConsumer, createSnapshot, packSnapshot, runCommand } = require('./workspace');

jest.setTimeout(10 * 60_000);

const NPM_OPTIONS = ['--prefer-offline', '--no-audit', '--no-fund'];
const NEST_MAJOR = /\d+/.exec(devDependencies['@nestjs/core'])[0];
const CAT = { id: 1, name: 'Tom' };
const createCat = (client, name) => client.callTool({ name: 'create_cat', arguments: { name } });

const SOURCES = {
  'src/http.ts': `
    import { NestFactory } from '@nestjs/core';
    import { McpModule } from 'express-mcp-endpoint/nestjs';
    import { CatsController } from './cats.controller.js';

    const auth = { tokens: [{ token: '${TOKEN}', subject: 'ada', roles: ['admin'] }] };
    const mcp = McpModule.forRoot({ auth, endpoint: { actAs: (user) => ({ user }) } });
    const root = { module: class Root {}, imports: [mcp], controllers: [CatsController] };
    void NestFactory.create(root, { logger: false }).then(async (app) => {
      await app.listen(0, '127.0.0.1');
      console.log(await app.getUrl());
    });`,
  'src/stdio.ts': `
    import { NestFactory } from '@nestjs/core';
    import { serveStdio } from 'express-mcp-endpoint';
    import { AppModule } from './app.module.js';

    void serveStdio(NestFactory.create(AppModule), { roles: ['admin'] });`,
  'src/exported.ts': `
    import { NestFactory } from '@nestjs/core';
    import { AppModule } from './app.module.js';

    export const app = NestFactory.create(AppModule);`,
  'test/mcp.e2e-spec.ts': `
    import { Test } from '@nestjs/testing';
    import { testClient } from 'express-mcp-endpoint/testing';
    import { AppModule } from '../src/app.module';

    it('creates a valid cat for an admin only', async () => {
      const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
      const app = module.createNestApplication();
      const [admin, visitor] = [await testClient(app, { roles: ['admin'] }), await testClient(app)];
      const call = (name: string) => ({ name: 'create_cat', arguments: { name } });

      expect((await visitor.callTool(call('Tom'))).isError).toBe(true);
      expect((await admin.callTool(call(''))).isError).toBe(true);
      expect((await admin.callTool(call('Tom'))).structuredContent).toEqual({ id: 1, name: 'Tom' });
      await app.close();
    });`,
};

let generator;
let tarball;

beforeAll(() => {
  tarball = packSnapshot(createSnapshot());
  generator = createConsumer({ '@nestjs/cli': NEST_MAJOR });
  generator.npm('install');
});

/** Generates a project with `nest new`, and adds the module of fixtures/nest to it. */
function createProject(type) {
  const directory = path.join(path.dirname(generator.directory), `nest-${type}`);
  const flags = '--skip-git --skip-install --skip-skills --no-observe --no-interactive -p npm';
  const nest = path.join(generator.directory, 'node_modules/.bin/nest');
  runCommand(
    path.dirname(directory),
    nest,
    'new',
    `nest-${type}`,
    '--type',
    type,
    ...flags.split(' '),
  );

  const appModule = fs.readFileSync(path.join(directory, 'src/app.module.ts'), 'utf8');
  const files = {
    ...SOURCES,
    'src/app.module.ts': `import { CatsModule } from './cats.module.js';\n${appModule.replace('imports: []', 'imports: [CatsModule]')}`,
  };
  for (const file of fs.globSync('*.*.ts', { cwd: path.join(ROOT, 'fixtures/nest') })) {
    files[`src/${file}`] = fs.readFileSync(path.join(ROOT, 'fixtures/nest', file), 'utf8');
  }
  for (const [file, source] of Object.entries(files)) {
    // The jest configuration of a CommonJS project resolves only imports without an extension.
    const content = type === 'cjs' ? source.replaceAll(".js';", "';") : source;
    fs.writeFileSync(path.join(directory, file), content);
  }
  runCommand(
    directory,
    'npm',
    'install',
    tarball,
    'class-validator',
    'class-transformer',
    ...NPM_OPTIONS,
  );
  runCommand(directory, 'npm', 'run', 'build');
  return directory;
}

describe.each(['esm', 'cjs'])('a new Nest project of type %s', (type) => {
  let directory;

  beforeAll(() => {
    directory = createProject(type);
  });

  test('passes its default tests, and one that uses testClient', () => {
    const runTests = (script) => {
      const reporter = type === 'esm' ? '--reporter=json' : '--json';
      runCommand(directory, 'npm', 'run', script, '--', reporter, '--outputFile=report.json');
      return JSON.parse(fs.readFileSync(path.join(directory, 'report.json'), 'utf8'));
    };

    expect(runTests('test')).toMatchObject({ success: true, numPassedTests: 1 });
    expect(runTests('test:e2e')).toMatchObject({ success: true, numPassedTests: 2 });
  });

  test('has every export of the entry point as a named import', () => {
    fs.cpSync(
      path.join(ROOT, 'fixtures/consumers/exports.mjs'),
      path.join(directory, 'exports.mjs'),
    );

    const { required, imported } = JSON.parse(
      runCommand(directory, process.execPath, 'exports.mjs', 'express-mcp-endpoint/nestjs'),
    );

    expect(required).toContain('McpModule');
    expect(imported).toEqual(expect.arrayContaining(required));
  });

  test('serves the write over HTTP', async () => {
    const child = spawn(process.execPath, ['dist/http.js'], {
      cwd: directory,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    try {
      const [origin] = await Promise.race([
        once(createInterface(child.stdout), 'line'),
        once(child, 'exit'),
      ]);
      expect(origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
      const client = await connect(`${origin}/mcp`);

      expect(getResultText(await createCat(client, ''))).toMatch(/Invalid arguments/);
      expect((await createCat(client, 'Tom')).structuredContent).toEqual(CAT);
      await client.close();
    } finally {
      child.kill();
    }
  });

  test("serves the write over stdio, without Nest's log on stdout", async () => {
    const client = new Client({ name: 'spec', version: '1.0.0' });
    const errors = [];
    client.onerror = (error) => errors.push(error);
    const options = { command: process.execPath, args: ['dist/stdio.js'], cwd: directory };
    await client.connect(new StdioClientTransport({ ...options, stderr: 'ignore' }));

    const result = await createCat(client, 'Tom');
    await client.close();

    expect(result.structuredContent).toEqual(CAT);
    expect(errors).toEqual([]);
  });

  test.each(['dist/main.js', 'dist/exported.js'])('runs the command line on %s', (file) => {
    const runCli = (...args) =>
      runCommand(directory, 'node_modules/.bin/express-mcp-endpoint', ...args);

    expect(runCli('call', file, 'create_cat', '{"name":"Tom"}', '--role', 'admin')).toMatch(
      /"id": ?1/,
    );
    expect(runCli('check', file)).not.toMatch(/MCP_/);
  });
});
