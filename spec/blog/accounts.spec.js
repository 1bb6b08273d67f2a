const request = require('supertest');
const { createApp } = require('../../fixtures/blog/app');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');

const TOKENS = { editorToken: 'the-token-of-the-editor', readerToken: 'the-token-of-the-reader' };
const READER_TOOLS = [
  'add_comment',
  'export_posts',
  'get_account',
  'get_cover',
  'get_post',
  'list_posts',
  'list_readings',
  'list_tags',
];
const EDITOR_TOOLS = [...READER_TOOLS, 'create_post', 'delete_post', 'set_cover', 'update_post'];
const COVER = { filename: 'cover.png', mimeType: 'image/png', data: 'AAAA' };

let origin;

beforeEach(async () => {
  origin = await listen(createApp({ ...TOKENS, logger: memoryLogger() }));
});

async function sendRequest(account, method, params) {
  const { body } = await request(origin)
    .post('/mcp')
    .auth(TOKENS[`${account}Token`], { type: 'bearer' })
    .send({ jsonrpc: '2.0', id: 1, method, params });
  return body;
}

const callTool = (account, name, args) =>
  sendRequest(account, 'tools/call', { name, arguments: args });
const collectNames = (items) => new Set(items.map(({ name }) => name));
const listAllPosts = async () => (await callTool('editor', 'list_posts')).result.structuredContent;

describe('scopes', () => {
  test.each([
    ['reader', READER_TOOLS, []],
    ['editor', EDITOR_TOOLS, ['review_post']],
  ])('determine the tools and prompts listed for the %s', async (account, tools, prompts) => {
    expect(collectNames((await sendRequest(account, 'tools/list')).result.tools)).toEqual(
      new Set(tools),
    );
    expect(collectNames((await sendRequest(account, 'prompts/list')).result.prompts)).toEqual(
      new Set(prompts),
    );
  });

  test.each([
    ['create_post', { title: 'Mine', body: 'Text' }],
    ['update_post', { id: 1, title: 'Mine' }],
    ['delete_post', { id: 1 }],
    ['set_cover', { id: 1, cover: COVER }],
  ])('make %s an unknown tool for the reader', async (name, args) => {
    const before = await listAllPosts();
    const { error } = await callTool('reader', name, args);

    expect(error).toMatchObject({ code: -32602, message: expect.stringMatching(/unknown/i) });
    expect(await listAllPosts()).toEqual(before);
  });
});

describe("the app's own checks", () => {
  test.each([
    ['reader', [3, 2, 1]],
    ['editor', [4, 3, 2, 1]],
  ])('return to the %s the posts %j', async (account, ids) => {
    const { posts } = (await callTool(account, 'list_posts')).result.structuredContent;

    expect(posts.map(({ id }) => id)).toEqual(ids);
  });

  test.each([
    ['reader', 'get_post', { id: 4 }, /404.*no such post/s],
    ['reader', 'add_comment', { id: 4, text: 'Early' }, /404.*no such post/s],
    ['editor', 'update_post', { id: 2, title: 'Mine' }, /403.*Only its author/s],
    ['editor', 'delete_post', { id: 2 }, /403.*Only its author/s],
    ['editor', 'set_cover', { id: 2, cover: COVER }, /403.*Only its author/s],
    ['editor', 'set_cover', { id: 1, cover: { ...COVER, mimeType: 'text/html' } }, /400.*PNG/s],
  ])('reject the %s calling %s with %j', async (account, name, args, message) => {
    const before = await listAllPosts();
    const { result } = await callTool(account, name, args);

    expect(result.isError).toBe(true);
    expect(result.content[0].text).toMatch(message);
    expect(await listAllPosts()).toEqual(before);
  });

  test('also hide a draft from the reader as a resource', async () => {
    const readDraft = (account) =>
      sendRequest(account, 'resources/read', { uri: 'blog://posts/4' });

    expect((await readDraft('editor')).result.contents[0].text).toContain('Saving seed');
    expect(await readDraft('reader')).toHaveProperty('error');
  });

  test.each(['reader', 'editor'])('attribute a comment to the %s', async (account) => {
    await callTool(account, 'add_comment', { id: 3, text: 'Useful.' });
    const { comments } = (await callTool(account, 'get_post', { id: 3 })).result.structuredContent;

    expect(comments).toMatchObject([{ author: account, text: 'Useful.' }]);
  });
});

describe('a token', () => {
  test('is required at the endpoint', async () => {
    await request(origin).post('/mcp').send({ jsonrpc: '2.0', id: 1, method: 'ping' }).expect(401);
  });

  test('grants access only to the endpoint', async () => {
    const editorAgent = request.agent(origin).auth(TOKENS.editorToken, { type: 'bearer' });

    await editorAgent.get('/api/posts/4').expect(404);
    await editorAgent.delete('/api/posts/1').expect(403);
  });
});
