const { defineResource, defineTool, mcpTool } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const { rpc, serve, getResultText, waitUntil } = require('../support/mcp');

describe('onCall', () => {
  test('is called for a request that the SDK rejects, and for a failed elicitation', async () => {
    const outcomes = [];
    const tools = [defineTool({ name: 'it', description: 'Asks.', confirm: true, handler() {} })];
    const onCall = ({ outcome }) => outcomes.push(outcome);
    const { app, call, connect } = await serve({ tools, onCall, sessions: true });
    await call('it', '{}');
    await expect((await testClient(app)).callTool({ name: 'it', arguments: 1234 })).rejects.toThrow(
      /Invalid/,
    );
    const elicit = () => Promise.reject(new Error('No screen.'));
    await (await connect({ client: '1.x', elicit })).call('it');
    await waitUntil(() => outcomes.length === 3);
    expect(outcomes).toEqual(['invalid', 'invalid', 'declined']);
  });

  test('is called once per call, without arguments or results', async () => {
    const events = [];
    const createTool = (name, handler, options) =>
      defineTool({ name, description: name, handler, ...options });
    const { call, post } = await serve({
      onCall: (event) => events.push(event),
      rateLimit: { limit: 9 },
      tools: [
        createTool('fails', () => Promise.reject(new Error('secret'))),
        createTool('guarded', () => 1, { scopes: ['admin'] }),
        createTool('slow', () => new Promise(() => {}), { timeoutMs: 10 }),
        createTool('asks', () => 1, { confirm: true }),
      ],
      resources: [
        defineResource({
          uri: 'doc://{id}',
          name: 'doc',
          description: 'A doc.',
          handler: () => 'secret',
        }),
      ],
      routes: (app) =>
        app.get('/echo', mcpTool({ name: 'echo', description: 'Echoes.' }), (req, res) =>
          res.json(req.query),
        ),
    });
    await call('echo', { q: 'secret' });
    await call('fails', { q: 'secret' });
    for (const name of ['fails', 'guarded', 'missing', 'slow', 'asks']) await call(name);
    for (const uri of ['doc://secret', 'none://secret']) await post(rpc('resources/read', { uri }));
    await call('echo');
    await post(rpc('tools/list'));

    expect(events.map(({ kind, name, outcome }) => `${kind} ${name} ${outcome}`)).toEqual([
      'tool echo success',
      'tool fails invalid',
      'tool fails error',
      'tool guarded denied',
      'tool missing unknown',
      'tool slow timeout',
      'tool asks declined',
      'resource doc success',
      'resource (unknown) unknown',
      'tool echo rate_limited',
    ]);
    expect(events[0]).toEqual({
      kind: 'tool',
      name: 'echo',
      outcome: 'success',
      principal: { subject: 'mcp:token', scopes: [], roles: [], claims: {} },
      durationMs: expect.any(Number),
    });
    expect(JSON.stringify(events)).not.toContain('secret');
  });

  test.each([
    [
      'throws',
      () => {
        throw new Error('full');
      },
    ],
    ['rejects', () => Promise.reject(new Error('full'))],
  ])('that %s is logged and does not fail the call', async (_name, onCall) => {
    const tools = [defineTool({ name: 'count', description: 'Counts.', handler: () => 1 })];
    const { call, logger } = await serve({ tools, onCall });
    expect(getResultText(await call('count'))).toBe('1');
    await waitUntil(() => logger.text().includes('"onCall" failed'));
  });
});
