const express = require('express');
const { mcpTool } = require('express-mcp-endpoint');
const { getResultText, serve } = require('../support/mcp');

const createTool = (name, options) => mcpTool({ name, description: name, ...options });
const sendBody = (req, res) => res.json(req.body);

async function sendRequest(request) {
  const handler = async (args, call) => (await call.request(request)).json;
  const { call } = await serve({
    tools: [{ name: 'send', description: 'Sends a request.', handler }],
    routes(app) {
      const input = { body: { type: 'object', properties: { count: { type: 'integer' } } } };
      app.post(
        '/twice',
        createTool('open'),
        createTool('typed', { input }),
        express.json(),
        sendBody,
      );
      app.get('/admin/:id', createTool('admin', { scopes: ['admin'] }), sendBody);
    },
  });
  return getResultText(await call('send'));
}

test('call.request() sends the value that each tool of the route has validated', async () => {
  expect(await sendRequest({ method: 'POST', path: '/twice', body: { count: '5' } })).toBe(
    '{"count":5}',
  );
});

test('call.request() denies access before it checks any value', async () => {
  expect(await sendRequest({ path: '/admin/:id' })).toMatch(/^You may not use GET \/admin\/:id/);
});
