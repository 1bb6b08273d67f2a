const express = require('express');
const { mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { memoryLogger } = require('../../support/logger');
const { getResultText, TOKEN } = require('../../support/mcp');

async function connectRoute({ method = 'get', path = '/flags', location, schema, parser }) {
  const app = express().set('query parser', 'extended');
  app.use(mcpAuth({ token: TOKEN }), mcpEndpoint({ logger: memoryLogger() }));
  if (parser) app.use(parser);
  const received = [];
  const tool = mcpTool({
    name: 'flags',
    description: 'Echoes the flags.',
    input: { [location]: schema },
  });
  app[method](path, tool, (req, res) => {
    received.push({ ...req[location] });
    res.json(schema.parse(req[location]));
  });
  const client = await testClient(app);
  return {
    client,
    received,
    callTool: (args) => client.callTool({ name: 'flags', arguments: args }),
  };
}

describe.each(['zod', 'zod3'])('z.coerce.boolean() of %s', (packageName) => {
  const { z } = require(packageName);
  const flag = z.coerce.boolean();
  const schema = z.object({
    on: flag,
    defaulted: flag.default(true),
    nullable: flag.nullable(),
    caught: flag.catch(true),
    list: z.array(flag),
    nested: z.object({ on: flag }),
    preprocessed: z.preprocess((value) => String(value) !== 'false', flag),
  });
  const createArguments = (on) => ({
    on,
    defaulted: on,
    nullable: on,
    caught: on,
    list: [on, !on],
    nested: { on },
    preprocessed: on,
  });

  test.each([
    ['a query', { location: 'query' }],
    [
      'a form',
      { method: 'post', location: 'body', parser: express.urlencoded({ extended: true }) },
    ],
  ])('receives true and false in %s', async (_, options) => {
    const { client, callTool } = await connectRoute({ ...options, schema });

    for (const args of [true, false].map(createArguments)) {
      expect((await callTool(args)).structuredContent).toEqual(args);
    }
    expect(JSON.stringify(await client.listTools())).not.toContain('boolean-cast');
  });

  test('receives false for the string "false"', async () => {
    const { callTool } = await connectRoute({ location: 'query', schema });

    expect((await callTool(createArguments('false'))).structuredContent).toEqual({
      ...createArguments(false),
      list: [false, false],
    });
  });

  test('receives a JSON body unchanged', async () => {
    const { callTool, received } = await connectRoute({
      method: 'post',
      location: 'body',
      parser: express.json(),
      schema,
    });

    await callTool(createArguments(false));

    expect(received).toEqual([createArguments(false)]);
  });

  test('refuses false in the path before dispatch', async () => {
    const { callTool, received } = await connectRoute({
      path: '/flags/:on',
      location: 'params',
      schema: z.object({ on: flag }),
    });

    expect(getResultText(await callTool({ on: false }))).toMatch(/"on" cannot be false.*send true/);
    expect(received).toEqual([]);
    expect((await callTool({ on: true })).structuredContent).toEqual({ on: true });
  });
});
