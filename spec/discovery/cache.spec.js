const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { crc32 } = require('node:zlib');
const { createProject, renderToolFile } = require('./temporary-project');

const FILES = { 'modules/m/mcp/a.js': renderToolFile('a'), 'modules/bare/index.js': '' };

const CACHED = { dirs: ['modules'], cache: true };

/** Creates a project and its cache, after the timestamp resolution of its directories has passed. */
async function createCachedProject(files) {
  const project = createProject({ ...FILES, ...files });
  await sleep(30);
  const { cacheFile: file } = await project.warmup();
  return { ...project, file, readCache: () => JSON.parse(fs.readFileSync(file, 'utf8')) };
}

/** Replaces the cached names of `directory`, with a valid fingerprint and checksum. */
function forgeListing(project, directory, names) {
  const { ino, mtimeMs, ctimeMs } = fs.statSync(project.resolvePath(directory));
  const content = project.readCache();
  const fingerprint = `${ino}:${mtimeMs}:${ctimeMs}`;
  content.listings[project.resolvePath(directory)] = { fingerprint, names };
  content.checksum = crc32(JSON.stringify(content.listings)).toString(16);
  project.writeFiles({ [project.file]: content });
}

describe('without the cache option', () => {
  test('discovery writes no file', async () => {
    const project = createProject(FILES);

    expect((await project.discover()).names).toEqual(['a']);
    expect(fs.readdirSync(project.root)).toEqual(['modules', 'package.json']);
  });

  test('discovery reads the cache that warmup wrote', async () => {
    const project = await createCachedProject({ 'modules/m/mcp/b.js': renderToolFile('b') });
    forgeListing(project, 'modules/m/mcp', ['b.js']);

    expect((await project.discover()).names).toEqual(['b']);
  });

  test('discovery detects a change after warmup, and does not update the cache', async () => {
    const project = await createCachedProject();
    const original = project.readCache();
    project.writeFiles({ 'modules/m/mcp/b.js': renderToolFile('b') });

    expect((await project.discover()).names).toEqual(['a', 'b']);
    expect(project.readCache()).toEqual(original);
  });
});

describe('the cache', () => {
  test('contains file names but no access rules', async () => {
    const project = createProject({
      'modules/m/mcp/a.js': renderToolFile('a').replace(
        'handler',
        "scopes: ['posts:write'], handler",
      ),
    });
    await project.discover(CACHED);

    const directory = project.resolvePath('node_modules/.cache/express-mcp-endpoint');
    const texts = fs
      .readdirSync(directory)
      .map((f) => fs.readFileSync(path.join(directory, f), 'utf8'));
    expect(texts).toEqual([expect.stringContaining('"a.js"')]);
    expect(texts[0]).not.toContain('posts:write');
  });

  test('is used for an unchanged directory, and is not rewritten', async () => {
    const project = await createCachedProject({ 'modules/m/mcp/b.js': renderToolFile('b') });
    forgeListing(project, 'modules/m/mcp', ['b.js']);
    const { ino } = fs.statSync(project.file);

    expect((await project.discover(CACHED)).names).toEqual(['b']);
    expect(fs.statSync(project.file).ino).toBe(ino);
  });

  test.each([
    [
      'a new file',
      (project) => project.writeFiles({ 'modules/m/mcp/b.js': renderToolFile('b') }),
      ['a', 'b', 'z'],
    ],
    [
      'a new module',
      (project) => project.writeFiles({ 'modules/n/mcp/b.js': renderToolFile('b') }),
      ['a', 'b', 'z'],
    ],
    [
      'a new mcp directory',
      (project) => project.writeFiles({ 'modules/bare/mcp/b.js': renderToolFile('b') }),
      ['b', 'a', 'z'],
    ],
    [
      'an edited file',
      (project) => project.writeFiles({ 'modules/m/mcp/a.js': renderToolFile('b') }),
      ['b', 'z'],
    ],
    ['a removed file', (project) => fs.rmSync(project.resolvePath('modules/m/mcp/a.js')), ['z']],
    [
      'a removed module',
      (project) => fs.rmSync(project.resolvePath('modules/m'), { recursive: true }),
      ['z'],
    ],
  ])('detects %s', async (_, change, names) => {
    const project = await createCachedProject({ 'modules/z/mcp/z.js': renderToolFile('z') });
    change(project);

    expect(await project.discover(CACHED)).toMatchObject({ names, diagnostics: [] });
  });

  test('detects a change in a build that sets a constant mtime', async () => {
    const project = createProject(FILES);
    const resetMtime = () => fs.utimesSync(project.resolvePath('modules/m/mcp'), 1, 1);
    resetMtime();
    await sleep(30);
    await project.warmup();
    project.writeFiles({ 'modules/m/mcp/b.js': renderToolFile('b') });
    resetMtime();

    expect((await project.discover(CACHED)).names).toEqual(['a', 'b']);
  });

  test.each([
    ['is empty', () => ''],
    ['is truncated', (text) => text.slice(0, 60)],
    ['is null', () => 'null'],
    ['has another shape', () => '{"files":["a.js"],"directories":7}'],
    ['has another format version', (text) => text.replace('"version":2', '"version":3')],
    ['has a corrupt name', (text) => text.replace('a.js', 'x.js')],
    ['has a name that is not a string', (text) => text.replace('"a.js"', '{}')],
  ])('is rebuilt when it %s', async (_, corruptText) => {
    const project = await createCachedProject();
    const original = project.readCache();
    project.writeFiles({ [project.file]: corruptText(JSON.stringify(original)) });

    expect(await project.discover(CACHED)).toMatchObject({ names: ['a'], diagnostics: [] });
    expect(project.readCache()).toEqual(original);
  });

  test.each([
    ['modules/m/mcp', 'x/../../../../mcp/outside.js'],
    ['modules', 'm/../..'],
    ['modules', '..'],
    ['.', 'mcp'],
  ])('cannot redirect the scan of %s to %s', async (directory, name) => {
    const project = await createCachedProject({ 'mcp/outside.js': renderToolFile('outside') });
    forgeListing(project, directory, [name]);

    expect(await project.discover(CACHED)).toMatchObject({ names: ['a'], diagnostics: [] });
  });

  test.each([
    ['var/scan.json', /var.scan\.json$/],
    ['var/cache', /var.cache.discovery-\w+\.json$/],
  ])('can be stored at %s', async (cache, expectedPath) => {
    const project = createProject(FILES);
    const { cacheFile: file } = await project.warmup({ cache });

    expect(file).toMatch(expectedPath);
    expect(fs.readdirSync(path.dirname(file))).toEqual([path.basename(file)]);
  });

  test('can be disabled', async () => {
    const project = createProject(FILES);

    expect((await project.discover({ dirs: ['modules'], cache: false })).names).toEqual(['a']);
    expect(await project.warmup({ cache: false })).toEqual({ cacheFile: undefined, fileCount: 1 });
    expect(fs.readdirSync(project.root)).toEqual(['modules', 'package.json']);
  });

  // A regular file as the parent directory fails the write for every user, including root.
  test.each([
    ['cannot be written', 'package.json/cache'],
    ['would replace a file of the app', 'package.json'],
  ])('that %s fails only a warmup', async (_, cache) => {
    const project = createProject(FILES);

    const result = await project.discover({ dirs: ['modules'], cache });

    expect(result).toMatchObject({ names: ['a'], diagnostics: [] });
    await expect(project.warmup({ cache })).rejects.toThrow(/not written to .*discover\.cache/);
    expect(fs.readFileSync(project.resolvePath('package.json'), 'utf8')).toBe('{"name":"app"}');
  });
});

test('a warmup counts files without loading them, and logs a missing directory', async () => {
  const project = createProject({
    'modules/m/mcp/a.js': 'require("node:fs").rmSync(__filename);',
    'node_modules/shop/package.json': { mcp: { provider: 'mcp.js' } },
    'node_modules/shop/mcp.js': '',
  });

  const { fileCount } = await project.warmup({ dirs: ['modules', 'missing'], packages: ['shop'] });

  expect(fileCount).toBe(2);
  expect(fs.existsSync(project.resolvePath('modules/m/mcp/a.js'))).toBe(true);
  expect(project.logger.lines).toEqual([expect.stringContaining('MCP_DISCOVER_FOLDER')]);
});
