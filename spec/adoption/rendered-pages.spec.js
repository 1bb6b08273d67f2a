// A site of rendered pages: 302 when a form is saved, 200 when it is re-rendered, and validators in
// one array with their handler.
const ejs = require('ejs');
const express = require('express');
const { mcpTool } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { serve, getResultText } = require('../support/mcp');

const TEMPLATES = {
  form: '<form><% for (const { msg } of locals.errors ?? []) { %><li><%= msg %></li><% } %></form>',
  plant: '<h1><%= plant.name %></h1>',
  in_use: '<p>Dig it up first.</p>',
  error: '<h1><%= locals.message %></h1>',
};

class View {
  constructor(name) {
    this.path = name;
  }

  render(locals, done) {
    done(null, ejs.render(TEMPLATES[this.path], locals));
  }
}

const plants = new Map();
beforeEach(() => {
  plants.clear();
  plants.set('1', { name: 'Fern' }).set('2', { name: 'Oak', planted: true });
});

const annotateTool = (name, options) =>
  mcpTool({ name, description: 'Manage a plant.', ...options });
const SAVE_OPTIONS = { redirects: (location) => location.startsWith('/plants/') };
const REMOVE_OPTIONS = { scopes: [], redirects: (location) => location === '/plants' };

function removePlant(req, res) {
  if (plants.get(req.params.id)?.planted) return res.render('in_use', { error: 'Bed 7 of 9' });
  plants.delete(req.body.id);
  res.redirect('/plants');
}

const createRouteSource =
  ({ body, validationResult }) =>
  (app) => {
    const name = body('name', "A name can't be <3 letters").trim().isLength({ min: 3 }).escape();
    const createSaveHandlers = (
      onInvalid,
      onSaved = (res, id) => res.redirect(`/plants/${id}`),
    ) => [
      name,
      (req, res) => {
        const errors = validationResult(req).array();
        if ([...plants.values()].some((plant) => plant.name === req.body.name)) {
          errors.push({ msg: 'That one is listed' });
        }
        if (errors.length > 0) return onInvalid(res, errors);
        const id = String(plants.size + 1);
        plants.set(id, { name: req.body.name });
        onSaved(res, id);
      },
    ];
    const renderErrors = (res, errors) => res.render('form', { errors });
    const renderEmptyForm = (res) => res.render('form', { errors: [] });

    app.set('view', View).use(express.urlencoded({ extended: false }));
    app.post('/plants/new', annotateTool('add', SAVE_OPTIONS), createSaveHandlers(renderErrors));
    app.post(
      '/plants/quick',
      annotateTool('add_or_redirect_back', SAVE_OPTIONS),
      createSaveHandlers((res) => res.redirect('/plants/quick')),
    );
    app.post(
      '/plants/suggest',
      annotateTool('add_and_render', { html: true }),
      createSaveHandlers(renderErrors, renderEmptyForm),
    );
    app.post(
      '/plants/:id/remove',
      annotateTool('remove', { ...REMOVE_OPTIONS, input: { body: [body('id').isInt()] } }),
      removePlant,
    );
    app.post('/plants/:id/discard', annotateTool('discard', REMOVE_OPTIONS), removePlant);
    app.post(
      '/plants/:id/rename',
      annotateTool('rename', {
        redirects: async (location) => plants.has(location.split('/').at(-1)),
      }),
      name,
      (req, res) => {
        Object.assign(plants.get(req.params.id) ?? {}, req.body);
        res.redirect(`/plants/${req.params.id}`);
      },
    );
    app.get(
      '/plants/:id',
      annotateTool('get', { html: true, mapResponse: ({ view }) => view.locals.plant }),
      ({ params: { id } }, res, next) => {
        if (plants.has(id)) return res.render('plant', { plant: plants.get(id) });
        const isPublic = id !== 'rare';
        next(
          Object.assign(new Error(isPublic ? 'No such plant' : 'Kept in the vault'), { isPublic }),
        );
      },
    );
    app.use((error, req, res, _next) => {
      res.locals.message = error.isPublic ? error.message : 'Sorry';
      res.status(404).render('error');
    });
  };

describe.each(['express-validator', 'express-validator6'])('with %s', (library) => {
  let server;
  let client;
  beforeAll(async () => {
    server = await serve({ framework: express, routes: createRouteSource(require(library)) });
    client = await server.connect();
  });

  it('describes a field by its rules, and quotes its message', async () => {
    const [add] = (await client.listTools()).tools;
    const description = 'Error if invalid: "A name can\'t be <3 letters".';
    expect(add.inputSchema.properties).toEqual({
      name: { type: 'string', minLength: 3, description },
    });
  });

  it.each(['add', 'add_or_redirect_back', 'add_and_render'])('saves through %s', async (name) => {
    expect((await client.call(name, { name: 'Moss' })).isError).toBeFalsy();
    expect((await client.call('get', { id: 3 })).structuredContent).toEqual({ name: 'Moss' });
  });

  it.each([
    ['add', { name: ' a ' }, '"name": A name can\'t be <3 letters\n'],
    ['add', { name: 'Fern' }, 'did not accept the input: That one is listed'],
    [
      'add_or_redirect_back',
      { name: ' a ' },
      '302 Found, but did not accept the input: "name" is invalid',
    ],
    ['add_and_render', { name: ' a ' }, '"name": A name'],
    ['add_and_render', { name: 'Fern' }, 'That one is listed'],
    ['remove', { id: 2, body_id: 2 }, '(the view "in_use"), and not with the redirect'],
    ['remove', { id: 1 }, '"body_id" is required'],
    ['rename', { id: 9, name: 'Moss' }, 'does not indicate success'],
    ['get', { id: 9 }, '404 Not Found: No such plant'],
  ])('reports the cause when %s fails with %j', async (name, args, expectedMessage) => {
    const result = await client.call(name, args);
    expect([result.isError, getResultText(result)]).toEqual([
      true,
      expect.stringContaining(expectedMessage),
    ]);
    expect(getResultText(result) + server.logger.text()).not.toContain('html: true');
    expect([...plants.values()].map((plant) => plant.name)).toEqual(['Fern', 'Oak']);
  });

  it.each([
    ['get', { id: 'rare' }, 'vault'],
    ['remove', { id: 2, body_id: 2 }, 'Bed 7'],
  ])('omits a message that the page of %s does not render', async (name, args, hiddenText) => {
    const result = await client.call(name, args);
    expect([result.isError, getResultText(result).includes(hiddenText)]).toEqual([true, false]);
  });

  it('sends a declared hidden field, and reads no source text while serving', async () => {
    await client.listTools();
    expect(server.logger.text()).not.toContain('req.body.id');
    await client.call('remove', { id: 1, body_id: 1 });
    expect(plants.has('1')).toBe(false);
  });

  it('leaves browser requests unaffected', async () => {
    const post = (name) => supertest(server.origin).post('/plants/new').type('form').send({ name });
    await post('a').expect(200, /<li>A name/);
    await post('Moss').expect(302).expect('location', '/plants/3');
  });
});
