const { CallContext, Catalog } = require('../../lib/catalog');
const { Log } = require('../../lib/logger');
const { Pipeline } = require('../../lib/pipeline');
const { createMemoryStore } = require('../../lib/store');
const { createPrincipal } = require('../../lib/principal');
const { resolveOptions } = require('../../lib/endpoint/options');
const { memoryLogger } = require('../support/logger');
const { getResultText, serve } = require('../support/mcp');

const QUESTION = {
  method: 'elicitation/create',
  params: { message: 'Continue?', requestedSchema: { type: 'object', properties: {} } },
};

test.each([0, 1, 2, 3])(
  "an earlier round that returns %i microtasks late does not replace a later round's result",
  async (delay) => {
    const shared = Promise.withResolvers();
    async function handler(args, call) {
      try {
        await call.ask({ question: QUESTION });
      } catch {
        await shared.promise;
        for (let tick = 0; tick < delay; tick++) await Promise.resolve();
        return 'first round';
      }
      shared.resolve();
      await shared.promise;
      return 'second round';
    }
    const tools = [{ name: 'ask', description: 'Asks once.', handler }];
    const { connect } = await serve({ tools, sessions: true });
    const client = await connect({
      client: '1.x',
      elicit: () => ({ action: 'accept', content: {} }),
    });
    expect(getResultText(await client.call('ask'))).toBe('second round');
  },
);

test('a cancelled call of an unknown tool is audited as unknown', async () => {
  const onCall = jest.fn();
  const settings = resolveOptions({ onCall });
  const log = new Log(memoryLogger());
  const pipeline = new Pipeline(new Catalog(settings, log), settings, createMemoryStore(), log);
  const auth = { principal: createPrincipal({ subject: 'reader' }), via: 'local' };
  const context = new CallContext({ kind: 'tool', name: 'x', args: {}, purpose: 'call' }, auth, {});
  await pipeline.authorizeCalls([context]);
  await expect(pipeline.runCall(context, { signal: AbortSignal.abort() })).rejects.toThrow(
    'Unknown',
  );
  expect(onCall.mock.calls).toEqual([[expect.objectContaining({ outcome: 'unknown' })]]);
});
