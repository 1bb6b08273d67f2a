const express = require('express');
const { defineTool, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');

const createTool = (name, handler, options) =>
  defineTool({ name, description: name, handler, ...options });

test('a pending allow() blocks no other call, and a call cancelled during it never runs', async () => {
  let resolveAllow;
  const handler = jest.fn();
  const allow = () => new Promise((resolve) => (resolveAllow = resolve));
  const tools = [createTool('slow', handler, { allow }), createTool('quick', () => 'done')];
  const client = await testClient(express().use(mcpEndpoint({ tools })));

  const controller = new AbortController();
  const slowCall = client.callTool({ name: 'slow' }, { signal: controller.signal });
  expect((await client.callTool({ name: 'quick' })).content[0].text).toBe('done');
  controller.abort();
  await expect(slowCall).rejects.toThrow(/abort/);
  await client.callTool({ name: 'quick' });
  resolveAllow(true);
  await client.callTool({ name: 'quick' });
  expect(handler).not.toHaveBeenCalled();
});

test("dispatches through the root app's middleware when connected to a sub-app", async () => {
  const subApp = express().use(mcpEndpoint());
  subApp.get('/secret', mcpTool({ name: 'secret', description: 'Secret.' }), (_req, res) =>
    res.json(1),
  );
  express().use('/inner', (_req, res) => res.sendStatus(403), subApp);
  expect(await (await testClient(subApp)).callTool({ name: 'secret' })).toMatchObject({
    isError: true,
  });
});

test("the endpoint's close() rejects pending and subsequent calls", async () => {
  const endpoint = mcpEndpoint({ tools: [createTool('hang', () => new Promise(() => {}))] });
  const client = await testClient(express().use(endpoint));
  const pendingCall = client.callTool({ name: 'hang' }).catch(String);
  await endpoint.close();
  expect(await pendingCall).toMatch(/closed/);
  await expect(client.listTools()).rejects.toThrow(/closed/);
});
