const { readFileSync } = require('node:fs');
const { createApp } = require('../../fixtures/blog/app');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { CLIENTS, TOKEN, connect, getResultText } = require('../support/mcp');

const PNG = readFileSync(require.resolve('../../fixtures/blog/cover.png')).toString('base64');

describe.each(CLIENTS)('the blog through client %s', (kind) => {
  let client;
  let logger;
  const callForData = async (name, args) => {
    const result = await client.call(name, args);
    if (result.isError) throw new Error(getResultText(result));
    return result.structuredContent;
  };

  beforeEach(async () => {
    logger = memoryLogger();
    const origin = await listen(createApp({ editorToken: TOKEN, logger }));
    client = await connect(`${origin}/mcp`, { client: kind });
  });

  test("lists every tool, with its route's validators as its schema", async () => {
    const { tools } = await client.listTools();
    const { inputSchema } = tools.find(({ name }) => name === 'create_post');

    expect(tools).toHaveLength(12);
    expect(inputSchema).toMatchObject({
      properties: {
        title: { type: 'string', minLength: 1 },
        body: { type: 'string', minLength: 1, maxLength: 20_000 },
        tags: { type: 'array', maxItems: 5, items: { type: 'string' } },
        status: { enum: ['draft', 'published'] },
      },
      required: ['title', 'body'],
    });
    expect(logger.lines).toEqual([]);
  });

  test('paginates posts and returns the total count', async () => {
    const result = await client.call('list_posts', { tag: 'spring', limit: 1, offset: 1 });

    expect(result.structuredContent.posts).toMatchObject([{ id: 1 }]);
    expect(getResultText(result)).toMatch(/X-Total-Count: 2/i);
  });

  test('gets an account without its password hash', async () => {
    const { password } = await callForData('get_account');

    expect(password).toEqual({ salt: '[REDACTED]', hash: '[REDACTED]' });
  });

  test('gets a long list in slices, or whole with fewer fields', async () => {
    const { readings } = await callForData('list_readings', { _fields: ['readings.date'] });

    expect(readings).toHaveLength(1000);
    expect(getResultText(await client.call('list_readings'))).toMatch(
      /of 1000 items.* _offset: \d+/,
    );
  });

  test('creates, updates and deletes a post, bypassing the CSRF check', async () => {
    const { id } = await callForData('create_post', {
      title: 'Mulch',
      body: 'Straw.',
      tags: ['soil'],
    });
    await callForData('update_post', { id, title: 'Mulching' });
    const post = await callForData('get_post', { id });
    await callForData('delete_post', { id });

    expect(post).toMatchObject({ title: 'Mulching', body: 'Straw.', tags: ['soil'] });
    await expect(callForData('get_post', { id })).rejects.toThrow('There is no such post.');
  });

  test('reports every invalid argument in one error', async () => {
    await expect(callForData('create_post', { body: 'Text', status: 'live' })).rejects.toThrow(
      /title.*status.*draft|status.*draft.*title/s,
    );
  });

  test('gets a rendered page as JSON', async () => {
    const result = await client.call('list_tags');
    const tags = [
      { name: 'seeds', count: 2 },
      { name: 'soil', count: 1 },
      { name: 'spring', count: 2 },
    ];

    expect(result.structuredContent).toEqual({ tags });
    expect(getResultText(result)).not.toContain('<');
  });

  test('submits a form that redirects', async () => {
    const text = 'Rain & frost = 50% loss + a café';

    expect(await callForData('add_comment', { id: 2, text })).toEqual({
      url: '/posts/2#comment-2',
    });
    expect((await callForData('get_post', { id: 2 })).comments).toMatchObject([{ id: 2, text }]);
  });

  test('uploads an image and downloads identical bytes', async () => {
    const cover = { filename: 'tomatoes.png', mimeType: 'image/png', data: PNG };
    await callForData('set_cover', { id: 3, cover });
    const { content } = await client.call('get_cover', { id: 3 });

    expect(content).toEqual([{ type: 'image', mimeType: 'image/png', data: PNG }]);
  });

  test('reads a post as a resource', async () => {
    const { resourceTemplates } = await client.listResourceTemplates();
    const { contents } = await client.readResource({ uri: 'blog://posts/2' });

    expect(resourceTemplates).toMatchObject([{ uriTemplate: 'blog://posts/{id}' }]);
    expect(contents).toMatchObject([
      { mimeType: 'text/markdown', text: expect.stringMatching(/^# Compost in a small yard\n/) },
    ]);
  });

  test('gets a prompt that quotes a draft', async () => {
    const { messages } = await client.getPrompt({ name: 'review_post', arguments: { id: '4' } });

    expect(messages[0].content.text).toContain('until they rattle');
  });
});
