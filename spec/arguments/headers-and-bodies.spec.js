const { mcpTool } = require('express-mcp-endpoint');
const { header } = require('express-validator');
const { encodeBody } = require('../../lib/http/request/body');
const { EXPRESS } = require('../support/express');
const { createObjectSchema, expectDelivered, expectRefused, serveTool } = require('./harness');

const toHeaderInput = (...names) => ({
  headers: createObjectSchema(Object.fromEntries(names.map((name) => [name, {}]))),
});

describe.each(EXPRESS)('on %s', (_, express) => {
  test('declared and constant headers arrive, and no others', async () => {
    const options = {
      input: toHeaderInput('If-Match', 'api-version'),
      headers: { 'API-Version': '2' },
    };
    const middleware = [header('x-user').optional().isString()];
    const tool = await serveTool(express, 'GET /x', options, { middleware });
    expect(await tool.getListedNames()).toEqual(['If-Match']);
    const args = { 'If-Match': '"v1"', 'x-user': 'a', 'x-forwarded-for': 'b', 'api-version': '1' };
    const { headers } = await expectDelivered(tool, args);
    expect(headers).toMatchObject({ 'if-match': '"v1"', 'api-version': '2' });
    expect([headers['x-user'], headers['x-forwarded-for']]).toEqual([undefined, undefined]);
  });

  test.each(['a\r\nx-user: admin', ' a', 'é', 'a\0'])(
    'the header value %j is refused',
    async (value) => {
      const tool = await serveTool(express, 'GET /x', { input: toHeaderInput('If-Match') });
      await expectRefused(tool, { 'If-Match': value }, 'is sent as a header');
    },
  );

  test('an argument cannot replace a header of actAs', async () => {
    const actAs = () => ({ headers: { 'X-Tenant': 'a' } });
    const tool = await serveTool(
      express,
      'GET /x',
      { input: toHeaderInput('x-TENANT') },
      { actAs },
    );
    await expectRefused(tool, { 'x-TENANT': 'b' }, 'The server sets the header "x-tenant"');
  });

  test.each(['Host', 'Content-Length', 'X-HTTP-Method-Override'])(
    'a tool cannot set %s',
    async (name) => {
      expect(() => mcpTool({ name: 't', description: 't', headers: { [name]: '1' } })).toThrow(
        '"headers"',
      );
      const tool = await serveTool(express, 'GET /x', { input: toHeaderInput(name) });
      expect(await tool.getListedNames()).toEqual([]);
      expect(tool.logger.text()).toContain(`cannot set the header "${name}"`);
    },
  );

  test('a text body has the stated media type', async () => {
    const options = { encoding: 'text', headers: { 'Content-Type': 'text/x-own' } };
    const middleware = [express.json(), express.text({ type: 'text/x-own' })];
    const tool = await serveTool(express, 'POST /x', options, { middleware });
    expect(await expectDelivered(tool, { body: 'é,1\r\n' })).toMatchObject({
      body: 'é,1\r\n',
      headers: { 'content-type': 'text/x-own; charset=utf-8' },
    });
    await expectRefused(tool, {}, '"body" is required');
  });

  test('a binary body arrives as its bytes', async () => {
    const options = { encoding: 'binary', headers: { 'Content-Type': 'image/*' } };
    const middleware = [express.json(), express.raw({ type: 'image/png' })];
    const tool = await serveTool(express, 'PUT /x', options, { middleware });
    const body = { mimeType: 'image/png', data: '/wAB' };
    expect((await expectDelivered(tool, { body })).body).toEqual(Buffer.from([255, 0, 1]));
    await expectRefused(tool, { body: { ...body, data: 'not base64!' } }, 'not valid base64');
    await expectRefused(
      tool,
      { body: { ...body, mimeType: 'application/json' } },
      '"body.mimeType"',
    );
    await expectRefused(tool, { body: { ...body, mimeType: 'image/gif' } }, 'No parser');
  });

  test('a JSON media type that the parser does not read stops before the handler', async () => {
    const headers = { 'Content-Type': 'application/merge-patch+json' };
    const tool = await serveTool(express, 'PATCH /x', { headers });
    await expectRefused(tool, { a: 1 }, 'No parser');
  });
});

describe('field encodings', () => {
  const route = { label: 'POST /x', getBodyParsers: () => ({}) };
  const fieldEncodings = new Map([
    ['tags', { delimiter: ',' }],
    ['meta', { contentType: 'application/json' }],
    ['address', { explode: true }],
  ]);
  const encode = (encoding, body) =>
    encodeBody(route, { body, bracketedNames: [] }, { encoding, fieldEncodings });

  test('apply to a form', async () => {
    const { content } = await encode('form', {
      tags: [1, 2],
      meta: { a: 1 },
      address: { city: 'x' },
    });
    expect(decodeURIComponent(content)).toBe('tags=1,2&meta={"a":1}&city=x');
  });

  test('give a multipart part its Content-Type', async () => {
    const { content } = await encode('multipart', { meta: { a: 1 } });
    expect(String(content)).toContain(
      'name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}',
    );
  });

  test('refuse an exploded member that has the name of another field', async () => {
    await expect(encode('form', { id: '1', address: { id: '2' } })).rejects.toThrow(
      'another form field',
    );
  });
});
