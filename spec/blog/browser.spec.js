const request = require('supertest');
const { createApp } = require('../../fixtures/blog/app');
const { listen } = require('../support/listen');

/** Creates an agent that stores cookies and submits a form with its page's CSRF token. */
async function openBrowser() {
  const agent = request.agent(await listen(createApp())).accept('html');
  const submitForm = async (page, action, fields) => {
    const [, _csrf] = /name="_csrf" value="(\w+)"/.exec((await agent.get(page)).text);
    return agent
      .post(action)
      .type('form')
      .send({ ...fields, _csrf });
  };
  const logIn = (username, password = 'demo') =>
    submitForm('/login', '/login', { username, password });
  return { agent, submitForm, logIn };
}

describe('the blog in a browser', () => {
  test.each([
    ['/', 200, 'Sowing tomatoes indoors'],
    ['/posts/1', 200, 'Is a windowsill bright enough?'],
    ['/tags', 200, '<h2>spring</h2>'],
    ['/login', 200, 'type="password"'],
    ['/style.css', 200, 'color-scheme'],
    ['/posts/4', 404, 'There is no such post.'],
    ['/posts/first', 400, 'id: Invalid value'],
    ['/apps', 401, 'Log in first.'],
    ['/nowhere', 404, 'There is nothing at this address.'],
  ])('responds to an anonymous GET %s with %i', async (url, status, text) => {
    const { agent } = await openBrowser();

    expect(await agent.get(url)).toMatchObject({ status, text: expect.stringContaining(text) });
  });

  test('shows the editor its draft from login until logout', async () => {
    const { agent, submitForm, logIn } = await openBrowser();

    expect((await logIn('editor')).headers.location).toBe('/');
    expect((await agent.get('/')).text).toContain('Saving seed from beans');
    await submitForm('/', '/logout');
    expect((await agent.get('/')).text).not.toContain('Saving seed from beans');
  });

  test.each([
    ['/posts/1', '/posts/1'],
    ['//example.com', '/'],
    ['/\\example.com', '/'],
    ['https://example.com', '/'],
  ])('redirects a login with next=%s to %s', async (next, expected) => {
    const { submitForm } = await openBrowser();
    const action = `/login?next=${encodeURIComponent(next)}`;

    const { headers } = await submitForm('/login', action, {
      username: 'editor',
      password: 'demo',
    });

    expect(headers.location).toBe(expected);
  });

  test.each([
    ['editor', 'wrong'],
    ['nobody', 'demo'],
  ])('rejects %s with the password "%s"', async (username, password) => {
    const { agent, logIn } = await openBrowser();

    expect((await logIn(username, password)).status).toBe(401);
    await agent.get('/posts/4').expect(404);
  });

  test('saves a comment and renders it escaped', async () => {
    const { agent, submitForm, logIn } = await openBrowser();
    await logIn('reader');
    const { headers } = await submitForm('/posts/1', '/posts/1/comments', {
      text: '<b>Thanks</b>',
    });

    expect(headers.location).toBe('/posts/1#comment-2');
    expect((await agent.get('/posts/1')).text).toContain('&lt;b&gt;Thanks&lt;/b&gt;');
  });

  test('rejects an anonymous comment', async () => {
    const { submitForm } = await openBrowser();

    expect((await submitForm('/login', '/posts/1/comments', { text: 'Hello' })).status).toBe(401);
  });

  test.each(['/posts/1/comments', '/api/posts'])(
    'requires a CSRF token for POST %s',
    async (url) => {
      const { agent, logIn } = await openBrowser();
      await logIn('editor');
      const response = await agent
        .post(url)
        .type('form')
        .send({ text: 'a', title: 'b', body: 'c' });

      expect(response).toMatchObject({ status: 403, text: expect.stringContaining('csrf') });
    },
  );

  test("rejects a reader's post through the app's own authorization", async () => {
    const { submitForm, logIn } = await openBrowser();
    await logIn('reader');
    const response = await submitForm('/', '/api/posts', { title: 'Mine', body: 'Text' });

    expect(response).toMatchObject({ status: 403, text: expect.stringContaining('Only writers') });
  });
});
