const { spawnSync } = require('node:child_process');
const path = require('node:path');
const { connect } = require('../support/mcp');
const { BUILDS, buildBundle, startServer } = require('./harness');

const ENTRY_FILE = path.join(__dirname, 'validators-app.js');
const CLI_FILE = path.join(__dirname, '../../dist/cli/main.js');
const TIMEOUT_MS = 60_000;

/** Records what a client gets from the app in `file`, and what `check` reports for it. */
async function recordSession(file) {
  const [, url] = await startServer(file, /Listening on (\S+\/mcp)\./);
  const client = await connect(url);
  const { tools } = await client.listTools();
  const results = {};
  for (const { name } of tools.filter((tool) => !tool.name.startsWith('methods'))) {
    const valid = await client.call(name, {
      count: 2,
      name: 'Tom',
      ...(name.startsWith('zod') && { email: ' a@example.com ' }),
    });
    const invalid = await client.call(name, { count: 0 });
    results[name] = [valid.content, invalid.content];
  }
  const check = spawnSync(process.execPath, [CLI_FILE, 'check', file], { encoding: 'utf8' });
  return { tools, results, check: check.stdout };
}

describe('an app with express-validator, zod, Joi and celebrate', () => {
  let expected;
  beforeAll(async () => {
    expected = await recordSession(ENTRY_FILE);
  }, TIMEOUT_MS);

  it.each(['chains_v6', 'chains_v7', 'zod3', 'zod4', 'joi', 'celebrate'])(
    'derives the schema of %s',
    (toolName) => {
      expect(expected.tools.find(({ name }) => name === toolName).inputSchema).toMatchObject({
        properties: { count: { type: 'integer', minimum: 1 }, kind: { default: 'cat' } },
        required: ['count', 'name'],
      });
      expect(JSON.parse(expected.results[toolName][0][0].text)).toMatchObject({ count: 2 });
    },
  );

  it('has findings for its groups', () => {
    expect(expected.check).toMatch(/oneOf\(\)[^]*checkExact\(\)|checkExact\(\)[^]*oneOf\(\)/);
  });

  it.each(BUILDS)(
    'has the same tools, results and findings when bundled as %s with minify %s',
    async (format, minify) => {
      expect(await recordSession(buildBundle(ENTRY_FILE, format, minify))).toEqual(expected);
    },
    TIMEOUT_MS,
  );
});
