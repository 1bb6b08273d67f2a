// A JSON API on Express 5: one zod 3 schema for the whole request, inside an async closure.
const express = require('express');
const { mcpTool, withSchema } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { z } = require('zod3');
const { CLIENTS, serve, getResultText } = require('../support/mcp');

const parcels = new Map();
beforeEach(() => {
  parcels.clear();
  parcels.set(1, { code: 'AB1', grams: 200 });
});

const sendEnvelope = (res, status, data) => res.status(status).json({ ok: status < 400, data });

const createValidator = (schema) => async (req, res, next) => {
  const { params, query, body } = req;
  const { error } = await schema.safeParseAsync({ params, query, body });
  return error ? sendEnvelope(res, 400, error.issues[0].message) : next();
};
// The only integration code besides the annotations and the two middlewares.
const validate = (schema) => withSchema(createValidator(schema), schema);

const id = z
  .string()
  .transform(Number)
  .refine((number) => number > 0, 'Ids start at 1');
const parcel = z.object({ code: z.string().length(3), grams: z.number().int().positive() });

function routes(app) {
  const annotateTool = (name) => mcpTool({ name, description: 'Track a parcel.' });
  const router = express.Router();
  router.get(
    '/:id',
    annotateTool('get_parcel'),
    validate(z.object({ params: z.object({ id }) })),
    (req, res) => {
      const found = parcels.get(Number(req.params.id));
      sendEnvelope(res, found ? 200 : 404, found ?? 'No such parcel');
    },
  );
  router.post('/', annotateTool('add_parcel'), validate(z.object({ body: parcel })), (req, res) => {
    const { code, grams } = req.body;
    if ([...parcels.values()].some((stored) => stored.code === code))
      return sendEnvelope(res, 409, 'Known code');
    parcels.set(parcels.size + 1, { code, grams });
    sendEnvelope(res, 201, parcels.size);
  });
  app.use(express.json()).use('/parcels', router);
}

let server;
beforeAll(async () => {
  server = await serve({ routes });
});

describe.each(CLIENTS)('with the client %s', (kind) => {
  let client;
  beforeAll(async () => {
    client = await server.connect({ client: kind });
  });

  it('describes every field, and documents the numeric transform of id', async () => {
    const [get, add] = (await client.listTools()).tools;
    expect(get.inputSchema.properties.id.description).toContain('Then read as: a number.');
    expect(add.inputSchema).toMatchObject({
      properties: { code: { minLength: 3, maxLength: 3 }, grams: { type: 'integer' } },
      required: ['code', 'grams'],
    });
  });

  it('coerces a numeric string and a numeric id', async () => {
    await client.call('add_parcel', { code: 'CD2', grams: '50' });
    const { structuredContent } = await client.call('get_parcel', { id: 2 });
    expect(structuredContent.data).toEqual({ code: 'CD2', grams: 50 });
  });

  it.each([
    ['add_parcel', { code: 'AB1', grams: 1 }, 'Known code'],
    ['add_parcel', { code: 'CD2' }, '"grams" is required'],
    ['get_parcel', { id: 'first' }, 'Ids start at 1'],
    ['get_parcel', { id: 9 }, 'No such parcel'],
  ])('reports the cause when %s fails with %j', async (name, args, expectedMessage) => {
    const result = await client.call(name, args);
    expect([result.isError, getResultText(result)]).toEqual([
      true,
      expect.stringContaining(expectedMessage),
    ]);
    expect(parcels.size).toBe(1);
  });
});

test('non-MCP requests are unaffected', async () => {
  await supertest(server.origin)
    .get('/parcels/0')
    .expect(400, { ok: false, data: 'Ids start at 1' });
  await supertest(server.origin).post('/parcels').send({ code: 'CD2', grams: 5 }).expect(201);
});
