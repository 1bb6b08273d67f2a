const { defineTool, getMcpCall, mcpResource } = require('express-mcp-endpoint');
const { param } = require('express-validator');
const multer = require('multer');
const { EXPRESS } = require('../support/express');
const { serve, getResultText } = require('../support/mcp');
const { echo, tool } = require('./harness');

const relayTool = defineTool({
  name: 'relay',
  description: 'Calls a route.',
  inputSchema: { type: 'object', properties: { path: { type: 'string' } } },
  handler: async ({ path }, call) => (await call.request({ path })).json,
});

describe.each(EXPRESS)('route tools through the endpoint on %s', (_, express) => {
  const postResource = mcpResource({
    uri: 'blog://posts/{id}',
    name: 'post',
    description: 'A post.',
  });
  const routes = (app) => {
    app.set('env', 'test').use(express.json());
    app.get('/posts/:id', tool('get_post'), postResource, param('id').isInt({ min: 1 }), echo);
    app.get('/me', tool('me'), (req, res) => res.json([req.user, req.ip, getMcpCall(req).name]));
    app.get('/secret', tool('secret', { scopes: ['admin'] }), echo);
    app.post('/crash', tool('crash'), (_req, res) => res.sendStatus(500));
    app.delete('/posts/:id', tool('unguarded'), echo);
    app.post('/avatar', tool('upload', { files: ['file'] }), multer().single('file'), (req, res) =>
      res.json({ text: String(req.file.buffer), ...req.body }),
    );
  };
  let server;
  let client;
  beforeAll(async () => {
    const actAs = ({ subject }) => ({ user: subject });
    server = await serve({ framework: express, routes, actAs, tools: [relayTool] });
    client = await server.connect();
  });

  it('lists the authorized tools, and logs the excluded ones', async () => {
    const names = await client.toolNames();
    expect(names.sort()).toEqual(['crash', 'get_post', 'me', 'relay', 'upload']);
    expect(server.logger.lines).toEqual([expect.stringContaining('MCP_UNGUARDED')]);
  });

  it.each([
    ['get_post', { id: '5' }, false, '"url":"/posts/5"'],
    ['get_post', { id: 0 }, true, 'id'],
    ['me', {}, false, '["mcp:token","127.0.0.1","me"]'],
    ['crash', {}, true, 'may have taken effect'],
    ['upload', { file: { filename: 'a', mimeType: 'a/b', data: 'aGk=' }, n: 1 }, false, '"hi"'],
    ['relay', { path: '/posts/2' }, false, '/posts/2'],
    ['relay', { path: '/secret' }, true, 'may not use'],
  ])('returns the expected result for %s(%j)', async (name, args, isError, text) => {
    const result = await client.call(name, args);
    expect([Boolean(result.isError), getResultText(result)]).toEqual([
      isError,
      expect.stringContaining(text),
    ]);
  });

  it('reads a route as a resource', async () => {
    const { contents } = await client.readResource({ uri: 'blog://posts/7' });
    expect(JSON.parse(contents[0].text).params).toEqual({ id: '7' });
  });

  it('serves a route that is added after the first request', async () => {
    server.app.get('/late', tool('late'), echo);
    expect(getResultText(await client.call('late'))).toContain('/late');
  });
});
