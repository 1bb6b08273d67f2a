const { rpc, serve } = require('../support/mcp');

it('lets the event loop turn between the expensive calls of a batch', async () => {
  let turnCount = 0;
  const turnsAtAudit = [];
  const inputSchema = { type: 'object', properties: { text: { pattern: '^(a+)+$' } } };
  const { post } = await serve({
    tools: [{ name: 'save', description: 'Save text.', inputSchema, handler: () => 'saved' }],
    onCall: () => turnsAtAudit.push(turnCount),
  });
  const params = { name: 'save', arguments: { text: `${'a'.repeat(60)}!` } };
  const timer = setInterval(() => turnCount++, 1);
  const { body } = await post([1, 2, 3].map((id) => rpc('tools/call', params, id)));
  clearInterval(timer);
  expect(body.map(({ result }) => result.isError)).toEqual([true, true, true]);
  expect(new Set(turnsAtAudit).size).toBe(3);
});
