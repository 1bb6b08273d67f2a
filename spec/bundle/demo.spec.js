const { readFileSync } = require('node:fs');
const path = require('node:path');
const { connect } = require('../support/mcp');
const { BUILDS, buildBundle, startServer } = require('./harness');

const ENTRY_FILE = path.join(__dirname, '../../fixtures/blog/start.js');
const TIMEOUT_MS = 60_000;

const data = readFileSync(path.join(ENTRY_FILE, '../cover.png'), 'base64');
const CALLS = [
  ['list_posts', { limit: 2, offset: 1 }],
  ['list_tags', {}],
  ['list_readings', { _fields: ['readings.date'], _offset: 990 }],
  ['get_account', {}],
  ['export_posts', {}],
  ['create_post', { title: ' Bundled ', body: 'Text', tags: ['a', 'b'], status: 'draft' }],
  ['update_post', { id: 5, tags: ['c'] }],
  ['set_cover', { id: 5, cover: { filename: 'a.png', mimeType: 'image/png', data } }],
  ['get_cover', { id: 5 }],
  ['add_comment', { id: 1, text: 'A form' }],
  ['get_post', { id: 1 }],
  ['get_account', {}],
  ['list_readings', { _offset: 5 }],
  ['export_posts', {}],
  ['delete_post', { id: 5 }],
];
const INVALID_CALLS = [
  ['get_post', { id: 5 }],
  ['get_post', { id: 0 }],
  ['create_post', { body: 'No title', tags: {} }],
];

/** Starts the demo from `file`, and records what a client gets from it. */
async function recordSession(file) {
  const [, origin, token] = await startServer(file, /(http:[\d/.:]+)\/mcp[^]*?Bearer (\w+)'/);
  const client = await connect(`${origin}/mcp`, { token });
  const results = [];
  for (const [name, args] of [...CALLS, ...INVALID_CALLS]) {
    const { content, isError = false } = await client.call(name, args);
    // The date may change between two sessions.
    const text = JSON.stringify(content).replaceAll(/\d{4}-\d\d-\d\d/g, 'DATE');
    results.push({ text, isError });
  }
  const resourceMetadata = await fetch(`${origin}/.well-known/oauth-protected-resource/mcp`);
  const { pathname } = new URL((await resourceMetadata.json()).authorization_servers[0]);
  const metadata = await fetch(`${origin}/.well-known/oauth-authorization-server${pathname}`);
  return {
    tools: (await client.listTools()).tools,
    results,
    resource: (await client.readResource({ uri: 'blog://posts/1' })).contents,
    prompt: (await client.getPrompt({ name: 'review_post', arguments: { id: '1' } })).messages,
    signInMetadata: [metadata.status, (await metadata.text()).replaceAll(origin, '')],
  };
}

describe('the demo', () => {
  let expected;
  beforeAll(async () => {
    expected = await recordSession(ENTRY_FILE);
  }, TIMEOUT_MS);

  it('is tested with a successful call of every tool', () => {
    const toolNames = expected.tools.map(({ name }) => name);
    expect(new Set(CALLS.map(([name]) => name))).toEqual(new Set(toolNames));
    expect(expected.results.map(({ isError }) => isError)).toEqual([
      ...CALLS.map(() => false),
      ...INVALID_CALLS.map(() => true),
    ]);
    expect(expected.signInMetadata[0]).toBe(200);
  });

  it.each(BUILDS)(
    'has the same tools and results when bundled as %s with minify %s',
    async (format, minify) => {
      expect(await recordSession(buildBundle(ENTRY_FILE, format, minify))).toEqual(expected);
    },
    TIMEOUT_MS,
  );
});
