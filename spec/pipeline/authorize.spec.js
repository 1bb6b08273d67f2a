const {
  definePrompt,
  defineResource,
  defineTool,
  getMcpCall,
  mcpTool,
} = require('express-mcp-endpoint');
const { rpc, serve, getResultText } = require('../support/mcp');

const principal = { subject: 'alice', scopes: ['a', 'b'], roles: ['editor'] };
const auth = { tokens: [{ token: 'alice', ...principal }] };

/** Resolves to the responses of every method, for a tool, resources and a prompt with `rule`. */
async function sendAllRequests(rule) {
  const commonOptions = { name: 'it', description: 'It.', handler: () => 'yes', ...rule };
  const completableOptions = { ...commonOptions, complete: { x: ['1'] } };
  const definitions = rule && {
    tools: [defineTool(commonOptions)],
    resources: [
      defineResource({ ...completableOptions, uri: 'it://{x}' }),
      defineResource({ ...commonOptions, uri: 'it://' }),
    ],
    prompts: [definePrompt(completableOptions)],
  };
  const { post } = await serve({ auth, timeoutMs: 50, ...definitions });
  const argument = { name: 'x', value: '' };
  const requests = [
    ['tools/list'],
    ['prompts/list'],
    ['resources/list'],
    ['resources/templates/list'],
    ['tools/call', { name: 'it' }],
    ['prompts/get', { name: 'it' }],
    ['resources/read', { uri: 'it://1' }],
    ['completion/complete', { ref: { type: 'ref/prompt', name: 'it' }, argument }],
    ['completion/complete', { ref: { type: 'ref/resource', uri: 'it://{x}' }, argument }],
  ].map(([method, params], id) => rpc(method, params, id));
  const { body } = await post(requests, { token: 'alice' });
  return body.sort((a, b) => a.id - b.id);
}

test.each([
  ['no rule', {}],
  ['no scopes', { scopes: [] }],
  ['all of its scopes', { scopes: ['a', 'b'] }],
  ['one of its roles', { roles: ['admin', 'editor'] }],
  ['an allow() that returns true', { allow: async ({ subject }) => subject === 'alice' }],
])('authorizes every method with %s', async (_name, rule) => {
  const responses = await sendAllRequests(rule);
  expect(responses.filter(({ error }) => error)).toEqual([]);
  expect(responses.slice(0, 4).map(({ result }) => Object.values(result)[0].length)).toEqual([
    1, 1, 1, 1,
  ]);
});

test.each([
  ['a missing scope', { scopes: ['a', 'c'] }],
  ['a scope in another letter case', { scopes: ['A'] }],
  ['none of its roles', { roles: ['admin'] }],
  ['an empty list of roles', { roles: [] }],
  ['matching scopes and a missing role', { scopes: ['a'], roles: ['admin'] }],
  ['an allow() that returns false', { allow: () => false }],
  ['an allow() that returns a truthy non-boolean', { allow: async () => 'yes' }],
  ['an allow() that rejects', { allow: () => Promise.reject(new Error('down')) }],
  ['an allow() that times out', { allow: () => new Promise(() => {}) }],
])('with %s, responds as if the operation did not exist', async (_name, rule) => {
  expect(await sendAllRequests(rule)).toEqual(await sendAllRequests(undefined));
});

test('evaluates allow() for each list request', async () => {
  let allowed = true;
  const tools = [
    defineTool({ name: 'it', description: 'It.', allow: () => allowed, handler() {} }),
  ];
  const { post } = await serve({ tools });
  const countTools = async () => (await post(rpc('tools/list'))).body.result.tools.length;
  expect(await countTools()).toBe(1);
  allowed = false;
  expect(await countTools()).toBe(0);
});

test('isolates the identities and tool lists of 500 concurrent callers', async () => {
  const sleepRandomly = () => new Promise((resolve) => setTimeout(resolve, Math.random() * 20));
  const { post, call } = await serve({
    auth: {
      authenticate: async (subject) => (
        await sleepRandomly(),
        { subject, scopes: [`group${subject % 50}`] }
      ),
    },
    actAs: async ({ subject }) => (await sleepRandomly(), { user: { id: subject } }),
    routes(app) {
      for (let group = 0; group < 50; group++) {
        const annotation = mcpTool({
          name: `me${group}`,
          description: 'Me.',
          scopes: [`group${group}`],
        });
        app.get(`/me${group}`, annotation, async (req, res) => {
          await sleepRandomly();
          res.send(`${req.user.id} ${getMcpCall(req).principal.subject}`);
        });
      }
    },
  });
  const callers = Array.from({ length: 500 }, (_, index) => String(index));
  const results = await Promise.all(
    callers.map(async (token) => {
      const callResult = await call(`me${token % 50}`, {}, { token });
      const listed = await post(rpc('tools/list'), { token });
      return [getResultText(callResult), listed.body.result.tools.map(({ name }) => name)];
    }),
  );
  expect(results).toEqual(callers.map((id) => [`${id} ${id}`, [`me${id % 50}`]]));
});
