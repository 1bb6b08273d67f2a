const express = require('express');
const { mcpTool } = require('express-mcp-endpoint');
const { Catalog } = require('../../lib/catalog');
const { resolveOptions } = require('../../lib/endpoint/options');
const { createRouteSource } = require('../../lib/express');
const { Log } = require('../../lib/logger');
const { memoryLogger } = require('../support/logger');

test('announces a route that is added later, and not the first scan', async () => {
  const app = express();
  const addRoute = (name) => app.get(`/${name}`, mcpTool({ name, description: name }), () => {});
  const settings = resolveOptions({});
  const log = new Log(memoryLogger());
  const catalog = new Catalog(settings, log);
  catalog.routes = createRouteSource({ ...settings, app, log });
  const listener = jest.fn();
  catalog.subscribe(listener);

  for (const name of ['first', 'second']) {
    addRoute(name);
    catalog.getSnapshot();
    await Promise.resolve();
  }
  expect(listener.mock.calls).toEqual([[{ kind: 'tools_list_changed' }]]);
});
