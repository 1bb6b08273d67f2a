const { mcpTool } = require('express-mcp-endpoint');
const { getResultText, rpc, serve } = require('../support/mcp');

/** A JSON Schema for an object with `properties`. */
exports.createObjectSchema = (properties, keywords) => ({
  type: 'object',
  properties,
  ...keywords,
});

/**
 * Serves one route as the tool `t`, behind `express.json()` unless `middleware` is given. `requests`
 * collects the requests that reach its handler.
 */
exports.serveTool = async (express, route, options = {}, setup = {}) => {
  const { middleware = [express.json()], configure, ...endpointOptions } = setup;
  const [method, path] = route.split(' ');
  const { name = 't' } = options;
  const requests = [];
  const routes = (app) => {
    configure?.(app);
    const marker = mcpTool({ name, description: 'The tool under test.', ...options });
    app[method.toLowerCase()](path, marker, ...middleware, (req, res) => {
      const { params, query, body, headers, file } = req;
      requests.push({ params: { ...params }, query: { ...query }, body, headers, file });
      res.json({ ok: true });
    });
  };
  const server = await serve({ framework: express, routes, ...endpointOptions });
  const callTool = async (args, toolName = name) => {
    const result = await server.call(toolName, args);
    return { isError: result.isError ?? false, text: getResultText(result) };
  };
  const getListedTool = async () =>
    (await server.post(rpc('tools/list'))).body.result.tools.find((tool) => tool.name === name);
  return {
    ...server,
    requests,
    callTool,
    getListedTool,
    getListedNames: async () =>
      Object.keys((await getListedTool()).inputSchema.properties).filter(
        (key) => !['_fields', '_offset'].includes(key),
      ),
  };
};

/** Expects a call to succeed, and resolves to the request that the handler received. */
exports.expectDelivered = expectDelivered;
async function expectDelivered({ callTool, requests }, args, toolName) {
  expect(await callTool(args, toolName)).toMatchObject({ isError: false });
  return requests.at(-1);
}

/** Expects a call to fail with `message`, before the handler. */
exports.expectRefused = expectRefused;
async function expectRefused({ callTool, requests }, args, message, toolName) {
  const requestCount = requests.length;
  const expected = { isError: true, text: expect.stringContaining(message) };
  expect(await callTool(args, toolName)).toEqual(expected);
  expect(requests).toHaveLength(requestCount);
}
