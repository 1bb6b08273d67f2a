const { runInNewContext } = require('node:vm');
const { createProject } = require('../temporary-project');

const { runCli } = createProject({
  'app.js': `
    const express = require('express');
    const { mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
    const wrap = (handler) => async (req, res, next) => { try { await handler(req, res); } catch (error) { next(error); } };
    const getPage = (req) => Number(req.query.page);
    const addVote = wrap((req, res) => res.json(votes.save(req.body)));
    const app = express();
    app.use(mcpAuth(), mcpEndpoint(), express.json());
    app.get('/notes', wrap((req, res) => res.render('notes', { page: getPage(req) })));
    app.post('/notes', wrap(({ body: { title } }, res) => res.redirect('/notes?title=' + title)));
    app.get('/votes', addVote);
    app.post('/votes', addVote);
    module.exports = app;`,
});

let stdout;
beforeAll(async () => ({ stdout } = await runCli(['scaffold', 'app.js'])));

const getComments = (name) =>
  stdout
    .split(/^ {2}\{$/m)
    .find((entry) => entry.includes(`name: '${name}'`))
    .match(/\/\/.*/g)
    ?.join('\n');

test('drafts the options of a handler that is inside a wrapper', () => {
  const [listNotes, createNote] = runInNewContext(stdout, { module: {} });
  expect(listNotes).toMatchObject({ html: true, input: { query: { properties: { page: {} } } } });
  expect(Object.keys(createNote.input.body.properties)).toEqual(['title']);
  expect(getComments('get_notes')).toBeUndefined();
  expect(getComments('post_notes')).toMatch(/^\/\/ The handler redirects/);
});

test('comments on a body whose fields the handler does not name', () => {
  expect(getComments('post_votes')).toContain('List its fields in input.body');
});

test('comments on a read that shares its handler with a write', () => {
  expect(getComments('get_votes')).toContain('also serves a POST route');
});
