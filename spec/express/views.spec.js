const supertest = require('supertest');
const { EXPRESS } = require('../support/express');
const { expose, tool, toolError } = require('./harness');

class View {
  constructor(name) {
    this.path = name;
  }

  render({ text, error }, done) {
    setImmediate(() => done(null, `<p class="${this.path}">${error ?? text}</p>\n`));
  }
}

const pageLocals = { text: 'Check your inbox' };
const emailLocals = { text: 'Reset', token: 'secret' };
const noop = () => {};
const render = (res, name, locals) =>
  new Promise((resolve) => res.render(name, { ...locals }, (_error, html) => resolve(html)));

describe.each(EXPRESS)('rendered views on %s', (_, express) => {
  let app;
  let mcp;
  const addRoute = (method, handler) =>
    app[method](
      '/x',
      tool('t', { html: true, mapResponse: ({ view }) => view ?? null }),
      (_, res) => handler(res),
    );

  beforeEach(() => {
    app = express().set('env', 'test').set('view', View);
    mcp = expose(app);
  });

  it("does not leak a previous request's res.locals through a shared locals object", async () => {
    const sharedLocals = { text: 'About' };
    addRoute('get', (res) => {
      res.locals.user = res.req.get('x-user');
      res.render('page', sharedLocals);
    });
    await supertest(app).get('/x').set('x-user', 'reader').expect(200);

    expect(await mcp.call('t')).toEqual({ name: 'page', locals: { text: 'About' } });
  });

  it("omits res.locals when it is also passed as the view's locals", async () => {
    addRoute('get', (res) => res.render('page', Object.assign(res.locals, { csrf: 'secret' })));

    expect(await mcp.call('t')).toEqual({ name: 'page', locals: {} });
  });

  const RENDER_SEQUENCES = [
    [
      'an email is rendered after it',
      (res, locals) => {
        res.render('page', { ...locals });
        res.render('mail', { ...emailLocals }, noop);
      },
    ],
    [
      'an email is rendered before it',
      (res, locals) =>
        res.render('mail', { ...emailLocals }, () => res.render('page', { ...locals })),
    ],
    [
      'both are rendered with callbacks',
      async (res, locals) => {
        const html = await render(res, 'page', locals);
        await render(res, 'mail', emailLocals);
        res.send(`<main>${html}</main>`);
      },
    ],
  ];

  it.each(RENDER_SEQUENCES)('reports the page as the view when %s', async (_, respond) => {
    addRoute('post', (res) => respond(res, pageLocals));

    expect(await mcp.call('t')).toEqual({ name: 'page', locals: pageLocals });
  });

  it.each([
    ...RENDER_SEQUENCES,
    [
      'it is wrapped in a layout',
      async (res, locals) => res.render('layout', { text: await render(res, 'page', locals) }),
    ],
    [
      'it is minified',
      async (res, locals) => res.send((await render(res, 'page', locals)).replaceAll('"', '')),
    ],
  ])('fails on a page with an error local when %s', async (_, respond) => {
    addRoute('post', (res) => respond(res, { error: 'Title is taken' }));

    await expect(mcp.call('t')).rejects.toMatchObject(toolError(/Title is taken/));
  });

  it.each([
    ['JSON', (res) => res.json({ sent: true })],
    ['HTML from res.send()', (res) => res.send('<p>Sent</p>')],
  ])(
    'does not report an email template as the view when the response is %s',
    async (_, respond) => {
      addRoute('post', (res) => res.render('mail', { ...emailLocals }, () => respond(res)));

      expect(await mcp.call('t')).toBeNull();
    },
  );
});
