const { defineTool, mcpTool, ToolError } = require('express-mcp-endpoint');
const { EXPRESS } = require('../support/express');
const { modern, serve } = require('../support/mcp');
const { createObjectSchema, expectDelivered, expectRefused, serveTool } = require('./harness');

const STRING = { type: 'string' };
const input = {
  body: createObjectSchema({ title: STRING, ownerId: STRING }, { required: ['ownerId'] }),
};
const actAs = () => ({ user: { id: 'u1' } });
const setOwner = async (args, { user }) => Object.assign(args, { ownerId: user.id });

/** A hand-written tool that passes its argument `request` to `call.request()`. */
const relay = defineTool({
  name: 'relay',
  description: 'Send a request.',
  inputSchema: createObjectSchema({ request: {} }),
  handler: async ({ request }, call) => (await call.request(request)).json,
});

describe.each(EXPRESS)('on %s', (_, express) => {
  test.each([
    { pick: ['title'] },
    { omit: ['ownerId'] },
    { omit: ['ownerId'], unknownArguments: 'allow' },
  ])('%j neither lists nor accepts the other argument', async (options) => {
    const tool = await serveTool(express, 'POST /x', { input, ...options }, { tools: [relay] });
    expect(await tool.getListedNames()).toEqual(['title']);
    await expectRefused(tool, { ownerId: 'u2' }, '"ownerId"');
    const request = { method: 'POST', path: '/x', body: { ownerId: 'u2' } };
    await expectRefused(tool, { request }, '"ownerId"', 'relay');
    expect((await expectDelivered(tool, { title: 'a' })).body).toEqual({ title: 'a' });
  });

  test('an omitted bracketed name cannot be sent as an object', async () => {
    const query = createObjectSchema({ 'filter[owner]': STRING }, { additionalProperties: true });
    const configure = (app) => app.set('query parser', 'extended');
    const options = { input: { query }, omit: ['filter_owner'] };
    const tool = await serveTool(express, 'GET /x', options, { configure });
    await expectRefused(tool, { filter: { owner: 'u2' } }, '"filter" is not an argument');
  });

  test.each([
    [
      { omit: ['ownerID'] },
      '"omit" names "ownerID", which is not one of its arguments. Did you mean "ownerId"?',
    ],
    [{ pick: ['id', 'colour'] }, '"pick" names "colour"'],
    [{ pick: ['title'] }, 'omits the path parameter "id"'],
  ])('%j withholds the tool', async (options, message) => {
    const tool = await serveTool(express, 'POST /x/:id', { input, ...options });
    expect(await tool.getListedTool()).toBeUndefined();
    expect(tool.logger.text()).toContain(message);
  });

  test('mapArguments sets omitted arguments, and every hook gets one context', async () => {
    const contexts = [];
    const record = (value) => (_, context) => (contexts.push(context), value);
    const countedActAs = jest.fn(actAs);
    const marker = mcpTool({
      name: 't',
      description: 'Create a post.',
      input,
      omit: ['ownerId', 'team'],
      mapArguments: (args, context) =>
        record(setOwner(Object.assign(args, { team: 'a' }), context))(args, context),
      redirects: record(true),
      mapResponse: (response, context) => record(response.headers.location)(response, context),
    });
    const routes = (app) =>
      app.post('/:team/posts', marker, express.json(), ({ params, body }, res) =>
        res.redirect(`/${params.team}/${body.ownerId}/${body.title}`),
      );
    const server = await serve({ framework: express, routes, actAs: countedActAs });
    expect((await server.call('t', { title: 'b' })).content[0].text).toBe('/a/u1/b');
    const principal = expect.objectContaining({ subject: expect.any(String) });
    expect(contexts).toEqual(
      Array(3).fill({ args: { title: 'b' }, principal, user: { id: 'u1' } }),
    );
    expect(countedActAs).toHaveBeenCalledTimes(1);
  });

  test.each([
    ['throws a ToolError', () => Promise.reject(new ToolError('No such team.')), 'No such team.'],
    ['throws another error', () => Promise.reject(new Error('secret')), 'reference'],
    ['returns nothing', () => {}, 'reference'],
    ['returns NaN', () => ({ title: NaN }), 'reference'],
  ])('nothing is sent if mapArguments %s', async (_, mapArguments, message) => {
    const tool = await serveTool(express, 'POST /x', { mapArguments });
    await expectRefused(tool, {}, message);
  });

  test('the confirmation shows the arguments as they were sent', async () => {
    const options = { input, omit: ['ownerId'], mapArguments: setOwner, confirm: true };
    const { post } = await serveTool(express, 'POST /x', options, { actAs });
    const params = { name: 't', arguments: { title: 'a' } };
    const { body, headers } = modern('tools/call', params, { elicitation: {} });
    const { inputRequests } = (await post(body, { headers })).body.result;
    expect(inputRequests.confirm.params.message).toBe('Run t?\n"title": "a"');
  });

  test('call.request() runs mapArguments', async () => {
    const options = { omit: ['ownerId'], mapArguments: setOwner };
    const tool = await serveTool(express, 'POST /:ownerId', options, { actAs, tools: [relay] });
    const request = { method: 'POST', path: '/:ownerId', body: { title: 'a' } };
    expect(await expectDelivered(tool, { request }, 'relay')).toMatchObject({
      params: { ownerId: 'u1' },
      body: { title: 'a' },
    });
    const expectRequestRefused = (parts, message) =>
      expectRefused(tool, { request: { ...request, ...parts } }, message, 'relay');
    await expectRequestRefused({ params: { ownerId: 'u2' } }, '"ownerId" is not an argument');
    await expectRequestRefused(
      { query: { dryRun: true } },
      '"dryRun" is not declared in the query',
    );
  });

  test('call.request() fails if several tools expose the route and one has mapArguments', async () => {
    const middleware = [mcpTool({ name: 'other', description: 'Other.', mapArguments: setOwner })];
    const tool = await serveTool(express, 'GET /x', {}, { actAs, middleware, tools: [relay] });
    await expectRefused(tool, { request: { path: '/x' } }, 'reference', 'relay');
    expect(tool.logger.text()).toContain('is exposed more than once');
  });

  test.each([
    ['delete_user', 'POST /x'],
    ['purgeCache', 'GET /x'],
    ['REMOVE_ALL', 'PUT /x'],
    ['Destroy-session', 'GET /x'],
  ])('%s on %s needs an access rule, and is not read-only', async (name, route) => {
    const unguarded = await serveTool(express, route, { name });
    expect(await unguarded.getListedTool()).toBeUndefined();
    expect(unguarded.logger.text()).toContain('MCP_UNGUARDED');
    const listed = await (await serveTool(express, route, { name, scopes: [] })).getListedTool();
    expect([listed.name, listed.annotations?.readOnlyHint]).toEqual([name, undefined]);
  });

  test.each([
    { name: 'deleted_users' },
    { name: 'DELETED' },
    { name: 'list_remove_requests' },
    { name: 'remove_preview', annotations: { destructiveHint: false } },
  ])('%j is not destructive', async (options) => {
    const tool = await serveTool(express, 'GET /x', options);
    expect((await tool.getListedTool()).annotations.readOnlyHint).toBe(true);
  });

  describe('a confirmation question', () => {
    async function getQuestion(confirm, args) {
      const { post } = await serveTool(express, 'POST /x', { confirm });
      const params = { name: 't', arguments: args };
      const { body, headers } = modern('tools/call', params, { elicitation: {} });
      return (await post(body, { headers })).body.result.inputRequests.confirm.params.message;
    }

    test.each([true, ({ to }) => `Pay\n${to}?`])('is escaped with confirm: %s', async (confirm) => {
      const question = await getQuestion(confirm, { to: 'a\r\x1b[2Kb\u202ec\u009b' });
      expect(question).toMatch(/^[ -~]+\n[ -~]+$/);
      expect(question).toContain('\\u001b[2Kb\\u202ec\\u009b');
    });

    test('shows every value, except the base64 of a file', async () => {
      const to = Array.from({ length: 11 }, (_, index) => `recipient-${index}@example.com`);
      const file = { mimeType: 'image/png', data: 'A'.repeat(400) };
      expect(await getQuestion(true, { to, file })).toBe(
        `Run t?\n"to": ${JSON.stringify(to)}\n"file": {"mimeType":"image/png","data":"(400 characters of base64)"}`,
      );
    });
  });
});
