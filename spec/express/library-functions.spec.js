const { execFileSync } = require('node:child_process');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const { buildSync } = require('esbuild');
const { EXPRESS } = require('../support/express');
const { echo, expose, tool } = require('./harness');

describe.each(EXPRESS)("the app's own functions on %s", (_, express) => {
  it.each(['jsonParser', 'multerMiddleware', 'textParser', 'mounted_app', 'query'])(
    'are neither called nor interpreted when one is named %s',
    async (name) => {
      const spy = jest.fn();
      const sendJson = (_req, res) => res.json({ login: true });
      const { [name]: guard } = {
        [name]: (req, res, next) => (spy() ? sendJson(req, res, next) : next()),
      };
      const app = express().use(guard, express.urlencoded({ extended: false }));
      app.post('/x', tool('t'), (req, res) => res.json([req.is('urlencoded'), req.body]));
      expect(await expose(app).call('t', { a: 'b' })).toEqual(['urlencoded', { a: 'b' }]);
      expect(spy).toHaveBeenCalledTimes(1);
    },
  );

  describe('that call a JSON parser after a form parser', () => {
    const parseJson = express.json();
    const parseForm = express.urlencoded({ extended: false });

    it.each([
      ['at once', (req, res, next) => parseJson(req, res, next)],
      ['later', (req, res, next) => setImmediate(() => parseJson(req, res, next))],
      ['by type', (req, res, next) => (req.is('json') ? parseJson(req, res, next) : next())],
    ])('%s do not receive numbers as text', async (_title, wrapper) => {
      const handler = jest.fn(echo);
      const app = express().use(parseForm, wrapper);
      app.post('/x', tool('t'), handler).post('/y', tool('json', { encoding: 'json' }), echo);
      const mcp = expose(app);
      const args = { count: 1, isPaid: false };
      await expect(mcp.call('t', args)).rejects.toThrow('a form would turn these values');
      expect(mcp.logger.text()).toContain("encoding: 'json'");
      expect(handler).not.toHaveBeenCalled();
      expect((await mcp.call('json', args)).body).toEqual(args);
      expect((await mcp.call('t', { a: 'b' })).body).toEqual({ a: 'b' });
    });

    it('are not confused with a mounted parser, or a middleware that copies the request', async () => {
      const copyRequest = (req, _res, next) => next({ ...req }.missing);
      const app = express().use(parseForm, express.text(), copyRequest, express.raw());
      app.post('/x', tool('t'), echo);
      expect((await expose(app).call('t', { count: 1 })).body).toEqual({ count: '1' });
    });
  });

  it('cannot hide a form parser so that the handler runs without the body', async () => {
    const parseForm = express.urlencoded({ extended: false });
    const handler = jest.fn(echo);
    const app = express().use((req, res, next) => parseForm(req, res, next));
    app.post('/x', tool('t'), handler).post('/y', tool('form', { encoding: 'form' }), echo);
    const mcp = expose(app);
    await expect(mcp.call('t', { a: 'b' })).rejects.toThrow('No parser of');
    expect(handler).not.toHaveBeenCalled();
    expect((await mcp.call('form', { a: 'b' })).body).toEqual({ a: 'b' });
  });
});

const APP_SOURCE = `
  const express = require('express');
  const multer = require('multer');
  const { mcpAuth, mcpEndpoint, mcpTool, unlessMcp } = require('../../dist');
  const { testClient } = require('../../dist/testing');

  const tool = (name, options) => mcpTool({ name, description: name, ...options });
  const echo = (req, res) => res.json([req.is(['json', 'urlencoded', 'multipart', 'text']), req.body, req.query]);
  const routes = [{ name: 'mounted', description: 'mounted', method: 'GET', path: '/vendor/stats' }];
  const app = express().set('query parser', 'extended').use(mcpAuth({ token: 'a-token-for-tests' }), mcpEndpoint({ routes }));
  app.post('/json', tool('json'), express.json(), echo);
  app.post('/form', tool('form'), unlessMcp(express.json()), express.urlencoded({ extended: true }), echo);
  app.post('/multipart', tool('multipart'), multer().none(), echo);
  app.post('/text', tool('text', { input: { body: { type: 'string' } } }), express.text(), echo);
  app.use('/sub', express().use('/inner', express().set('query parser', 'extended').get('/', tool('nested'), echo)));
  app.use('/vendor', echo).use(function notFound(req, res) { res.sendStatus(404); });

  (async () => {
    const client = await testClient(app);
    const results = {};
    for (const name of ['json', 'form', 'multipart', 'text', 'nested', 'mounted']) {
      const result = await client.callTool({ name, arguments: name === 'text' ? { body: 'b' } : { a: { b: 'c' } } });
      results[name] = JSON.parse(result.content[0].text);
    }
    console.log(JSON.stringify(results));
    await client.close();
  })();
`;

describe.each(['express4', 'express'])('an esbuild bundle with %s', (expressPackage) => {
  const outputDirectory = mkdtempSync(path.join(tmpdir(), 'mcp-bundle-'));
  afterAll(() => rmSync(outputDirectory, { recursive: true }));

  it.each([
    ['cjs', false],
    ['cjs', true],
    ['esm', true],
  ])('finds its parsers and sub-apps, as %s with minify %s', (format, minify) => {
    const outfile = path.join(outputDirectory, format === 'esm' ? 'app.mjs' : 'app.cjs');
    const defineRequire =
      "const require = process.getBuiltinModule('module').createRequire(import.meta.url);";
    buildSync({
      stdin: { contents: APP_SOURCE, resolveDir: __dirname },
      alias: { express: expressPackage },
      banner: { js: format === 'esm' ? defineRequire : '' },
      bundle: true,
      platform: 'node',
      logLevel: 'error',
      format,
      minify,
      outfile,
    });
    const value = { a: { b: 'c' } };
    const results = JSON.parse(execFileSync(process.execPath, [outfile], { encoding: 'utf8' }));
    expect(results).toEqual({
      json: ['json', value, {}],
      form: ['urlencoded', value, {}],
      multipart: ['multipart', value, {}],
      text: ['text', 'b', {}],
      nested: [null, null, value],
      mounted: [null, null, value],
    });
  });
});
