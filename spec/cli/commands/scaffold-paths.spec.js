const { runInNewContext } = require('node:vm');
const express = require('express');
const { mcpEndpoint } = require('express-mcp-endpoint');
const { runScaffold } = require('../../../lib/cli/commands/scaffold');
const { findEndpoint } = require('../../../lib/endpoint');
const { memoryLogger } = require('../../support/logger');

function createEndpoint(path, routes) {
  const app = express().use(mcpEndpoint({ logger: memoryLogger(), routes }));
  return findEndpoint(app.get(path, (req, res) => res.json(req.params)));
}

test.each([
  ['/jobs/:id\\:status', ['id']],
  ['/users/:"user-id"/posts', ['user-id']],
  ['/items\\(:key\\)', ['key']],
])('the scaffold of %s runs unchanged', async (path, parameterNames) => {
  const { text } = await runScaffold({ endpoint: createEndpoint(path) }, { entryFile: __filename });
  const module = {};
  runInNewContext(text, { module });

  const { tools, diagnostics } = await createEndpoint(path, module.exports).inspect();

  expect(diagnostics).toEqual([]);
  expect(tools[0].listed.inputSchema.required).toEqual(parameterNames);
});
