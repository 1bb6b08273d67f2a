const PEERS = [
  '@nestjs/common',
  '@nestjs/core',
  'rxjs',
  'class-validator',
  'class-transformer',
  'class-transformer/cjs/storage',
  'yup',
];

test('the main and testing entry points load neither Nest nor a validator library', async () => {
  const loadedNames = [];
  for (const name of PEERS) jest.doMock(name, () => loadedNames.push(name));
  const express = require('express');
  const { mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
  const { testClient } = require('express-mcp-endpoint/testing');
  const input = { query: { type: 'object', properties: { text: { type: 'string' } } } };
  const marker = mcpTool({ name: 'echo', description: 'Return the query.', input });
  const app = express()
    .use(mcpEndpoint())
    .get('/echo', marker, (req, res) => res.json(req.query));

  const result = await (await testClient(app)).callTool({ name: 'echo', arguments: { text: 'a' } });

  expect(result.structuredContent).toEqual({ text: 'a' });
  expect(loadedNames).toEqual([]);
});
