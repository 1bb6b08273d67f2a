const { text: readText } = require('node:stream/consumers');
const { getResultText, serve } = require('../../support/mcp');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const [INTEGER, STRING] = ['integer', 'string'].map((type) => ({ type }));
const STRINGS = { type: 'array', items: STRING };
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const withBody = (mediaType, media) => ({
  requestBody: { required: true, content: { [mediaType]: media } },
});

/** Serves one path whose handler returns the raw request. */
async function servePathItem(pathItem, components) {
  const { call, endpoint } = await serve({
    openapi: { openapi: '3.2.0', paths: { '/pets': pathItem }, components },
    expose: () => ({ name: 'run', scopes: [], resultArguments: false }),
    routes: (app) =>
      app.all('/pets', async (req, res) => {
        const { method, url, headers } = req;
        res.json({
          method,
          url,
          headers,
          type: headers['content-type'],
          body: await readText(req),
        });
      }),
  });
  return {
    call: (args) => call('run', args),
    async send(args) {
      const result = await call('run', args);
      if (result.isError) throw new Error(getResultText(result));
      return JSON.parse(result.content[0].text);
    },
    async getProperties() {
      await call('run', {});
      return (await endpoint.catalog.tools())[0].inputSchema.properties;
    },
  };
}

it('sends an empty object for a required DELETE body of optional fields', async () => {
  const { send } = await servePathItem({
    delete: withBody('application/json', { schema: object({ a: STRING }) }),
  });
  expect(await send({})).toMatchObject({ type: 'application/json', body: '{}' });
});

it.each([
  ['text/plain', STRING, 'é', 'text/plain; charset=utf-8', 'é'],
  ['text/*', STRING, 'a', 'text/plain; charset=utf-8', 'a'],
  ['application/xml', object({ a: STRING }), '<a/>', 'application/xml; charset=utf-8', '<a/>'],
  ['image/jpeg', { ...STRING, format: 'byte' }, 'YQ==', 'image/jpeg; charset=utf-8', 'YQ=='],
  ['image/*', undefined, { mimeType: 'image/png', data: 'YQ==' }, 'image/png', 'a'],
  ['*/*', { format: 'binary' }, { mimeType: 'font/ttf', data: 'YQ==' }, 'font/ttf', 'a'],
  ['application/json-patch+json', { type: 'array' }, [1], 'application/json-patch+json', '[1]'],
])('sends a body of %s as declared', async (mediaType, schema, value, type, body) => {
  const { send } = await servePathItem({ patch: withBody(mediaType, { schema }) });
  expect(await send({ body: value })).toMatchObject({ type, body });
});

describe("a form's encoding", () => {
  const media = {
    schema: object({
      tags: STRINGS,
      meta: object({ a: INTEGER }),
      page: object({ size: INTEGER }),
      photo: {},
    }),
    encoding: {
      tags: { explode: false },
      meta: { contentType: 'application/json' },
      page: { style: 'form' },
      photo: { contentType: 'image/png, image/gif' },
    },
  };

  it('applies to a URL-encoded body', async () => {
    const { send } = await servePathItem({
      post: withBody('application/x-www-form-urlencoded', media),
    });
    const { body } = await send({ tags: ['a', 'b'], meta: { a: 1 }, page: { size: 2 } });
    expect(decodeURIComponent(body)).toBe('tags=a,b&meta={"a":1}&size=2');
  });

  it('applies to a multipart body', async () => {
    const { send } = await servePathItem({ post: withBody('multipart/form-data', media) });
    const { body } = await send({
      meta: { a: 1 },
      photo: { filename: 'a.png', mimeType: 'image/png', data: 'YQ==' },
    });
    expect(body).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}');
    expect(body).toContain('name="photo"; filename="a.png"');
  });
});

it('makes arguments of the conditional headers, and of no other', async () => {
  const parameters = ['If-Match', 'idempotency-key', 'X-User-Id'].map((name) => ({
    name,
    in: 'header',
    schema: STRING,
  }));
  const { send, call } = await servePathItem({ put: { parameters } });
  const { headers } = await send({ 'If-Match': '"1"', 'idempotency-key': 'k' });
  expect(headers).toMatchObject({ 'if-match': '"1"', 'idempotency-key': 'k' });
  expect((await call({ 'X-User-Id': '1' })).isError).toBe(true);
});

it('treats an operation without parameters as one that takes no arguments', async () => {
  const { call } = await servePathItem({ get: {} });
  expect([(await call({})).isError, (await call({ page: 1 })).isError]).toEqual([undefined, true]);
});

describe('OpenAPI 3.2', () => {
  const mediaTypes = {
    Filter: {
      schema: object({ ids: STRINGS, limit: INTEGER }),
      encoding: { ids: { explode: false } },
    },
  };
  const media = { $ref: '#/components/mediaTypes/Filter' };

  it('reads a querystring parameter', async () => {
    const content = { 'application/x-www-form-urlencoded': media };
    const { send } = await servePathItem(
      { get: { parameters: [{ name: 'filter', in: 'querystring', content }] } },
      { mediaTypes },
    );
    expect(decodeURIComponent((await send({ ids: ['a', 'b'], limit: 2 })).url)).toBe(
      '/pets?ids=a,b&limit=2',
    );
  });

  it.each([
    ['QUERY', (query) => ({ query })],
    ['COPY', (COPY) => ({ additionalOperations: { COPY } })],
  ])('reads a %s operation with a shared media type', async (method, createPathItem) => {
    const { send } = await servePathItem(createPathItem(withBody('application/json', media)), {
      mediaTypes,
    });
    expect(await send({ limit: 2 })).toMatchObject({ method, body: '{"limit":2}' });
  });
});

describe('a discriminator', () => {
  const serveBody = (name, mapping, union) =>
    servePathItem(
      { post: withBody('application/json', { schema: ref(name) }) },
      {
        schemas: {
          Pet: object(
            { kind: STRING },
            { required: ['kind'], discriminator: { propertyName: 'kind', mapping }, ...union },
          ),
          Cat: { allOf: [ref('Pet'), object({ lives: INTEGER })] },
          Dog: { allOf: [ref('Pet'), object({ breed: STRING })] },
        },
      },
    );
  const MAPPING = { cat: ref('Cat').$ref, dog: 'Dog', other: 'Pet' };

  it.each([
    ['in its mapping', MAPPING, undefined, 'dog'],
    ['in its mapping but not its union', MAPPING, { oneOf: [ref('Cat')] }, 'dog'],
    ['that extend its schema', undefined, undefined, 'Dog'],
  ])('adds the fields of the subtypes %s', async (_label, mapping, union, kind) => {
    const { send, call, getProperties } = await serveBody('Pet', mapping, union);
    expect(Object.keys(await getProperties())).toEqual(['kind', 'lives', 'breed']);
    expect(JSON.parse((await send({ kind, breed: 'Pug' })).body)).toEqual({ kind, breed: 'Pug' });
    expect((await call({ kind, lives: 'many' })).isError).toBe(true);
  });

  it('lists its values', async () => {
    const { kind } = await (await serveBody('Pet', MAPPING)).getProperties();
    expect(kind.enum).toEqual(['cat', 'dog', 'other']);
  });

  it("does not add a sibling's fields to a subtype", async () => {
    const { getProperties } = await serveBody('Cat', MAPPING);
    expect(Object.keys(await getProperties()).toSorted()).toEqual(['kind', 'lives']);
  });
});
