const { celebrate, Joi } = require('celebrate15');
const { mcpResource, withSchema } = require('express-mcp-endpoint');
const { body, query } = require('express-validator');
const multer = require('multer');
const { z } = require('zod');
const { EXPRESS } = require('../support/express');
const { rpc, serve } = require('../support/mcp');
const { createObjectSchema, expectDelivered, expectRefused, serveTool } = require('./harness');

const STRING = { type: 'string' };
const NAME_BODY = { body: createObjectSchema({ name: STRING }) };
const label = (schemas) => withSchema((req, res, next) => next(), schemas);

describe.each(EXPRESS)('on %s', (_, express) => {
  const servePost = (options, validators = [], setup) =>
    serveTool(express, 'POST /x', options, {
      middleware: [express.json(), ...validators],
      ...setup,
    });

  test('a misspelled argument is refused, and the suggested names succeed', async () => {
    const schema = z.object({ customerId: z.number().optional(), dryRun: z.boolean().optional() });
    const tool = await servePost({ input: { body: schema } });
    const { text } = await tool.callTool({ customer_id: 7, dry_run: true });
    expect(text).toContain('"customer_id" is unknown (did you mean "customerId"?)');
    expect(text).toContain('"dry_run" is unknown (did you mean "dryRun"?)');
    expect(tool.requests).toEqual([]);
    expect((await tool.getListedTool()).inputSchema.additionalProperties).toBe(false);
    const args = { customerId: 7, dryRun: true };
    expect((await expectDelivered(tool, args)).body).toEqual(args);
  });

  const openapi = {
    openapi: '3.1.0',
    info: { title: 'x', version: '1' },
    paths: { '/x': { post: { responses: {} } } },
  };
  test.each([
    ['z.strictObject()', { input: { body: z.strictObject({ name: z.string() }) } }],
    ['a label with z.strictObject()', {}, [label({ body: z.strictObject({ name: z.string() }) })]],
    [
      'Joi unknown(false)',
      {},
      [celebrate({ body: Joi.object({ name: Joi.string() }).unknown(false) })],
    ],
    ['express-validator', {}, [body('name').isString()]],
    ['a query field only', {}, [query('name').isString()]],
    ['an OpenAPI operation without fields', {}, [], { openapi }],
    ['input: {}', { input: {} }],
    ["'reject' on the tool", { unknownArguments: 'reject' }, [], { unknownArguments: 'allow' }],
    ["'reject' on the endpoint", {}, [], { unknownArguments: 'reject' }],
    [
      "a strict input despite 'allow'",
      { input: { body: z.strictObject({}) }, unknownArguments: 'allow' },
    ],
  ])('an unknown argument is refused with %s', async (_, options, validators = [], setup = {}) => {
    const tool = await servePost(options, validators, setup);
    await expectRefused(tool, { name: 'a', role: 'admin' }, '"role" is unknown');
  });

  test.each([
    ['no schema', {}],
    ['z.looseObject()', { input: { body: z.looseObject({ name: z.string() }) } }],
    [
      'Joi unknown(true)',
      {},
      [celebrate({ body: Joi.object({ name: Joi.string() }).unknown(true) })],
    ],
    [
      'additionalProperties: true',
      { input: { body: { ...NAME_BODY.body, additionalProperties: true } } },
    ],
    [
      'a free-form body',
      { input: { body: { type: 'object' }, query: createObjectSchema({ q: STRING }) } },
    ],
    ['a partial schema', { input: NAME_BODY }, [label({ query: 5 })]],
    [
      "'allow' on the tool",
      { input: NAME_BODY, unknownArguments: 'allow' },
      [],
      { unknownArguments: 'reject' },
    ],
    ["'allow' on the endpoint", { input: NAME_BODY }, [], { unknownArguments: 'allow' }],
  ])('an unknown argument passes with %s', async (_, options, validators = [], setup = {}) => {
    const tool = await servePost(options, validators, setup);
    expect((await expectDelivered(tool, { name: 'a', role: 'b' })).body.role).toBe('b');
  });

  test('an unknown argument passes when only files are declared', async () => {
    const middleware = [multer().single('photo')];
    const tool = await serveTool(express, 'POST /x', { files: ['photo'] }, { middleware });
    expect((await expectDelivered(tool, { caption: 'a' })).body.caption).toBe('a');
  });

  test("DELETE refuses an unknown argument despite 'allow'", async () => {
    const tool = await serveTool(express, 'DELETE /x', { scopes: [], unknownArguments: 'allow' });
    await expectRefused(tool, { level: 'debug' }, '"level" is unknown');
  });

  test("a resource's URI variable needs no declaration", async () => {
    const resource = mcpResource({ uri: 'x://posts/{page}', name: 'posts', description: 'Posts.' });
    const routes = (app) =>
      app.get('/x', resource, query('sort').optional().isString(), (req, res) =>
        res.json(req.query),
      );
    const { post } = await serve({ framework: express, routes, unknownArguments: 'reject' });
    const { result } = (await post(rpc('resources/read', { uri: 'x://posts/2' }))).body;
    expect(result.contents[0].text).toBe('{"page":"2"}');
  });

  test('a strict input.body neither lists nor accepts a field that the route validates', async () => {
    const validators = [body('name').isString(), body('balance').optional().isInt()];
    const tool = await servePost(
      { input: { body: z.strictObject({ name: z.string() }) } },
      validators,
    );
    expect(await tool.getListedNames()).toEqual(['name']);
    await expectRefused(tool, { name: 'a', balance: 5 }, '"balance" is unknown');
    expect((await expectDelivered(tool, { name: 'a' })).body).toEqual({ name: 'a' });
  });

  test('input: {} leaves only the path parameters', async () => {
    const middleware = [query('all').optional().isBoolean()];
    const tool = await serveTool(express, 'GET /x/:id', { input: {} }, { middleware });
    expect(await tool.getListedNames()).toEqual(['id']);
  });

  test.each([
    ['JSON Schema', createObjectSchema({ kind: { description: 'The species.' } })],
    ['zod', z.object({ kind: z.unknown().describe('The species.').optional() })],
  ])('a description in %s adds to the derived field', async (_, schema) => {
    const validators = [body('kind').isString().isIn(['cat', 'dog'])];
    const tool = await servePost({ input: { body: schema } }, validators);
    expect((await tool.getListedTool()).inputSchema).toMatchObject({
      properties: { kind: { type: 'string', enum: ['cat', 'dog'], description: 'The species.' } },
      required: ['kind'],
    });
    await expectRefused(tool, { kind: 'fox' }, '"kind" must be');
  });

  test('a description of input.body adds to a derived body that is not an object', async () => {
    const validators = [label({ body: z.array(z.string()) })];
    const tool = await servePost({ input: { body: { description: 'The ids.' } } }, validators);
    expect((await tool.getListedTool()).inputSchema.properties.body).toMatchObject({
      type: 'array',
      description: 'The ids.',
    });
  });
});
