const fs = require('node:fs');
const path = require('node:path');
const { createProject } = require('../temporary-project');

const ROUTES_SOURCE = `
  const app = express();
  app.use(mcpAuth(), mcpEndpoint({ routes, tools: [{ name: 'get_status', description: 'The status of the server.', handler: () => 1 }] }));
  app.use(express.json());
  const router = express.Router();
  router.get('/', (req, res) => res.json({ page: req.query.page, order: req.query["it's\\n"] }));
  router.post('/', ({ body: { title, price } }, res) => res.json({ title, price }));
  router.delete('/:id', (req, res) => res.sendStatus(204));
  router.get('/:id', mcpTool({ name: 'get_book', description: 'Fetch one book by id.' }), (req, res) => res.json({}));
  app.use('/api/books', router);
  app.get('/status', (req, res) => { throw new Error('A handler ran.'); });
  app.get('/about', (req, res) => res.render('about'));
  app.post('/contact', (req, res) => res.redirect('/thanks?name=' + req.body.name));`;

const createCommonJsApp = (packageName) => `
  const express = require('${packageName}');
  const { mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
  const routes = require('./routes.js');
  ${ROUTES_SOURCE}
  module.exports = app;`;

const ES_MODULE_APP = `
  import express from 'express';
  import { mcpAuth, mcpEndpoint, mcpTool } from 'express-mcp-endpoint';
  import routes from './routes.js';
  ${ROUTES_SOURCE}
  export default app;`;

describe.each([
  ['Express 4', 'commonjs', createCommonJsApp('express4'), 'module.exports = [];'],
  ['Express 5', 'module', ES_MODULE_APP, 'export default [];'],
])('scaffold on %s, with the package type %s', (_, type, source, emptyModule) => {
  const { dir, runCli } = createProject({
    'package.json': JSON.stringify({ name: 'shop', type }),
    'app.js': source,
    'routes.js': emptyModule,
  });
  let scaffolded;
  beforeAll(async () => {
    scaffolded = await runCli(['scaffold', 'app.js']);
    fs.writeFileSync(path.join(dir, 'routes.js'), scaffolded.stdout);
  });

  test('prints a module that exposes every other route, unchanged', async () => {
    expect(scaffolded).toMatchObject({ code: 0, stderr: '' });
    const { tools, withheld } = JSON.parse((await runCli(['list', 'app.js', '--json'])).stdout);
    expect(withheld).toEqual([]);
    expect(Object.fromEntries(tools.map(({ origin, access }) => [origin, access]))).toEqual({
      'GET /api/books': 'any caller',
      'POST /api/books': 'any caller',
      'DELETE /api/books/:id': 'scope delete',
      'GET /api/books/:id': 'any caller',
      'GET /status': 'any caller',
      'GET /about': 'any caller',
      'POST /contact': 'any caller',
      'mcpEndpoint()': 'any caller',
    });
    expect(scaffolded.stdout).toContain(
      "description: 'Delete books by id (DELETE /api/books/:id).'",
    );
    expect(scaffolded.stdout).toMatch(/path: '\/about',[^}]*html: true/);
    expect(scaffolded.stdout).toContain('// redirects:');
  });

  test('drafts arguments that reach the handler as sent', async () => {
    const [, name] = /path: '\/api\/books',\s+name: '(\w+)',\s+description: 'Create/.exec(
      scaffolded.stdout,
    );
    const callTool = (args) => runCli(['call', 'app.js', name, JSON.stringify(args)]);
    expect(JSON.parse((await callTool({ title: 'A', price: 5 })).stdout)).toEqual({
      title: 'A',
      price: 5,
    });
    const rejected = await callTool({ titel: 'A' });
    expect([rejected.code, rejected.stdout + rejected.stderr]).toEqual([
      1,
      expect.stringContaining('title'),
    ]);
  });

  test('prints an empty array once every route is exposed', async () => {
    expect((await runCli(['scaffold', 'app.js'])).stdout).toMatch(/\[\n\];\n$/);
  });
});
