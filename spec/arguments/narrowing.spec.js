const { defineTool } = require('express-mcp-endpoint');
const multer = require('multer');
const { body: validateBody } = require('express-validator');
const { z } = require('zod');
const { EXPRESS } = require('../support/express');
const { createObjectSchema, expectDelivered, expectRefused, serveTool } = require('./harness');

const STRING = { type: 'string' };
const STRINGS = { type: 'array', items: STRING };
const OPEN = { additionalProperties: true };
const actAs = () => ({ user: { id: 'ada' } });

/** Sends its arguments as the parameter of `call.request()`. */
const tools = [
  defineTool({
    name: 'send',
    description: 'Sends a request.',
    inputSchema: { type: 'object', ...OPEN },
    handler: async (request, call) => (await call.request(request)).json,
  }),
];

const createDocument = (method, operation) => ({
  openapi: '3.1.0',
  info: { title: 'Orders', version: '1' },
  paths: { '/orders': { [method]: operation } },
});

describe.each(EXPRESS)('on %s', (_, express) => {
  describe('an omitted argument', () => {
    it('is refused under any spelling that an open schema admits', async () => {
      const body = createObjectSchema({ role: STRING, 'page[size]': STRING }, OPEN);
      const options = { input: { body }, omit: ['role', 'page[size]'] };
      const server = await serveTool(express, 'POST /users', options);
      for (const name of ['ROLE', 'role.name', '[role]', 'role[]', 'page_size', 'page']) {
        await expectRefused(server, { [name]: 'admin' }, 'is not an argument');
      }
      expect((await expectDelivered(server, { roles: 'a' })).body).toEqual({ roles: 'a' });
    });

    it('is refused as a member of a declared object', async () => {
      const query = createObjectSchema({ filter: { type: 'object' }, 'filter[owner]': STRING });
      const options = { input: { query }, omit: ['filter[owner]'] };
      const configure = (app) => app.set('query parser', 'extended');
      const server = await serveTool(express, 'GET /orders', options, { configure, tools });
      const filter = { owner: 'bob' };
      await expectRefused(server, { filter }, 'holds "filter[owner]"');
      await expectRefused(server, { path: '/orders', query: { filter } }, 'holds', 'send');
      const args = { filter: { status: 'open' } };
      expect((await expectDelivered(server, args)).query).toEqual(args);
    });

    it('is refused as a member of an exploded form field, as is any declared field', async () => {
      const schema = createObjectSchema({ role: STRING, age: STRING, meta: { type: 'object' } });
      const media = { schema, encoding: { meta: { explode: true } } };
      const content = { 'application/x-www-form-urlencoded': media };
      const openapi = createDocument('post', { requestBody: { content } });
      const setup = { openapi, middleware: [express.urlencoded({ extended: false })] };
      const server = await serveTool(express, 'POST /orders', { omit: ['role'] }, setup);
      await expectRefused(server, { meta: { role: 'admin' } }, 'another form field');
      await expectRefused(server, { meta: { age: '7' } }, 'another form field');
      const { body } = await expectDelivered(server, { age: '7', meta: { color: 'red' } });
      expect({ ...body }).toEqual({ age: '7', color: 'red' });
    });
  });

  describe('mapArguments', () => {
    const input = { body: createObjectSchema({ 'filter[owner]': STRING }, OPEN) };

    it.each([[['filter_owner']], [undefined]])('may set an alias, with omit: %j', async (omit) => {
      const mapArguments = (args, { user }) => ({ filter_owner: user.id, ...args });
      const server = await serveTool(express, 'POST /q', { input, omit, mapArguments }, { actAs });
      const { body } = await expectDelivered(server, omit ? {} : { filter_owner: 'bob' });
      expect(body).toEqual({ 'filter[owner]': 'ada' });
    });

    it('fails if it sets an omitted argument to undefined', async () => {
      const mapArguments = (_args, { user }) => ({ 'filter[owner]': user.tenantId });
      const options = { input, omit: ['filter[owner]'], mapArguments };
      const server = await serveTool(express, 'POST /q', options, { actAs });
      await expectRefused(server, {}, 'internal error');
      expect(server.logger.text()).toContain('undefined for the omitted argument "filter[owner]"');
    });

    it('does not turn an alias that is not listed into its field', async () => {
      const options = { input, schemaMode: 'exact', mapArguments: (args) => args };
      const server = await serveTool(express, 'POST /q', options);
      await expectRefused(server, { filter_owner: {} }, 'is not an argument');
    });

    it('is not bypassed by a value in the path of call.request()', async () => {
      const options = { omit: ['id'], mapArguments: (_args, { user }) => ({ id: user.id }) };
      const server = await serveTool(express, 'GET /users/:id', options, { actAs, tools });
      await expectRefused(server, { path: '/users/bob' }, 'internal error', 'send');
      expect(server.logger.text()).toContain('with the parameter ":id"');
      const { params } = await expectDelivered(server, { path: '/users/:id' }, 'send');
      expect(params).toEqual({ id: 'ada' });
    });
  });

  it('treats unevaluatedProperties: false as a strict input', async () => {
    const body = { allOf: [createObjectSchema({ name: STRING })], unevaluatedProperties: false };
    const middleware = [express.json(), validateBody('balance').optional().isInt()];
    const server = await serveTool(express, 'POST /users', { input: { body } }, { middleware });
    expect(await server.getListedNames()).toEqual(['name']);
    await expectRefused(server, { balance: 1 }, '"balance" is unknown');
  });

  it('names the alias in the error for an item or a member', async () => {
    const body = createObjectSchema({
      'ids[]': STRINGS,
      $where: createObjectSchema({ a: STRING }),
    });
    const server = await serveTool(express, 'POST /q', { input: { body } });
    await expectRefused(server, { ids: [true] }, '"ids[0]" must be');
    await expectRefused(server, { where: { a: true } }, '"where.a" must be');
  });

  it('admits an open body beside strict path parameters', async () => {
    const input = { params: z.strictObject({ id: z.string() }), body: z.looseObject({}) };
    const server = await serveTool(express, 'PUT /notes/:id', { input });
    expect((await expectDelivered(server, { id: '1', text: 'a' })).body).toEqual({ text: 'a' });
  });

  it("has no aliases under schemaMode: 'exact'", async () => {
    const body = createObjectSchema({ $top: { type: 'integer' } }, { required: ['$top'], ...OPEN });
    const setup = { schemaMode: 'exact' };
    const server = await serveTool(express, 'POST /q', { input: { body } }, setup);
    expect(await server.getListedNames()).toEqual(['$top']);
    await expectRefused(server, {}, '"$top" is required');
    const args = { $top: 1, top: 'other' };
    expect((await expectDelivered(server, args)).body).toEqual(args);
  });

  it("treats arguments: null as none in search's call tools", async () => {
    const server = await serveTool(express, 'POST /sync', {}, { search: true });
    await expectDelivered(server, { name: 't', arguments: null }, 'call_write_tool');
  });

  describe.each([true, false])('a query array with explode: %s', (explode) => {
    const parameters = [{ name: 'ids', in: 'query', explode, schema: STRINGS }];
    const setup = { openapi: createDocument('delete', { parameters }), tools };
    const serveDelete = () => serveTool(express, 'DELETE /orders', { scopes: [] }, setup);

    it('is refused if empty for a destructive tool, without advice to leave it out', async () => {
      const server = await serveDelete();
      await expectRefused(server, { ids: [] }, 'send a value, or skip the call');
    });

    it('is encoded by call.request() as by the tool', async () => {
      const server = await serveDelete();
      const query = { ids: ['1', '2'] };
      const request = { method: 'DELETE', path: '/orders', query };
      const expected = explode ? query : { ids: '1,2' };
      expect((await expectDelivered(server, query)).query).toEqual(expected);
      expect((await expectDelivered(server, request, 'send')).query).toEqual(expected);
    });
  });

  describe('call.request()', () => {
    it('uploads a file that the OpenAPI operation declares', async () => {
      const schema = createObjectSchema({ scan: { type: 'string', format: 'binary' } });
      const requestBody = { content: { 'multipart/form-data': { schema } } };
      const openapi = createDocument('post', { requestBody });
      const setup = { openapi, tools, middleware: [multer().single('scan')] };
      const server = await serveTool(express, 'POST /orders', {}, setup);
      const scan = { filename: 'a.txt', mimeType: 'text/plain', data: btoa('abc') };
      const request = { method: 'POST', path: '/orders', body: { scan } };
      expect(String((await expectDelivered(server, request, 'send')).file.buffer)).toBe('abc');
    });

    it.each([[undefined], [(args) => args]])(
      "sends only the tool's header arguments, with mapArguments: %p",
      async (mapArguments) => {
        const properties = { 'If-Match': { type: 'string', maxLength: 2 } };
        const input = { headers: createObjectSchema(properties, { required: ['If-Match'] }) };
        const server = await serveTool(express, 'PUT /doc', { input, mapArguments }, { tools });
        const createRequest = (headers) => ({ method: 'PUT', path: '/doc', headers });
        const { headers } = await expectDelivered(
          server,
          createRequest({ 'if-match': 'v1' }),
          'send',
        );
        expect(headers['if-match']).toBe('v1');
        await expectRefused(server, createRequest({}), '"If-Match" is required', 'send');
        await expectRefused(server, createRequest({ 'If-Match': 'v10' }), 'If-Match', 'send');
        const request = createRequest({ 'If-Match': 'v1', 'X-User': 'bob' });
        await expectRefused(server, request, 'X-User', 'send');
      },
    );

    it('sends any but a reserved header to a route that is not exposed', async () => {
      const configure = (app) => app.get('/raw', (req, res) => res.json([req.get('x-version')]));
      const server = await serveTool(express, 'GET /other', {}, { configure, tools });
      const send = (headers) => server.callTool({ path: '/raw', headers }, 'send');
      expect(await send({ 'X-Version': 2 })).toEqual({ isError: false, text: '["2"]' });
      expect((await send({ Host: 'other' })).text).toContain('"Host" is not a header');
    });
  });
});
