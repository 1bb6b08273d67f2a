const assert = require('node:assert/strict');
const { runBinary, withTemporaryDirectory } = require('./packages');

const createCallArguments = (name, ...args) => [
  'tools/call',
  '--tool-name',
  name,
  '--tool-arg',
  ...args,
];

const CHECKS = [
  {
    name: 'lists the tools',
    args: ['tools/list', '--strict'],
    getActual: ({ tools }) =>
      tools.find(({ name }) => name === 'create_post')?.inputSchema.required,
    expected: ['title', 'body'],
  },
  {
    name: 'reads a post',
    args: createCallArguments('get_post', 'id=1'),
    getActual: ({ structuredContent }) => structuredContent.title,
    expected: 'Sowing tomatoes indoors',
  },
  {
    name: 'creates a post',
    args: createCallArguments('create_post', 'title=Mulch', 'body=Straw.', 'tags=["soil"]'),
    getActual: ({ structuredContent: { title, tags, author } }) => ({ title, tags, author }),
    expected: { title: 'Mulch', tags: ['soil'], author: 'editor' },
  },
];

async function runCheck({ args, getActual, expected }, target, homeDirectory) {
  // The Inspector keeps its settings in the home directory.
  const { error, stdout, stderr } = await runBinary(
    '@modelcontextprotocol/inspector',
    'mcp-inspector',
    ['--cli', ...target, '--method', ...args],
    { HOME: homeDirectory, USERPROFILE: homeDirectory },
  );
  if (error) return [stderr || stdout];
  try {
    assert.deepEqual(getActual(JSON.parse(stdout)), expected);
    return [];
  } catch ({ message }) {
    return [message];
  }
}

/** Lists and calls the demo's tools with the Inspector's CLI. Resolves to one result per check. */
exports.runInspector = (url, token) =>
  withTemporaryDirectory(async (homeDirectory) => {
    const results = [];
    for (const era of ['legacy', 'modern']) {
      const target = [url, '--header', `Authorization: Bearer ${token}`, '--protocol-era', era];
      for (const check of CHECKS) {
        results.push({
          name: `${check.name} (${era})`,
          failures: await runCheck(check, target, homeDirectory),
        });
      }
    }
    return results;
  });
