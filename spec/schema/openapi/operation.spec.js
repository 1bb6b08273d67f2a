const { toClientSchema, checkArguments, describeRoute } = require('../../../lib/schema');
const { expectPortableSchema } = require('../../support/portable-schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const [INTEGER, STRING, BOOLEAN] = ['integer', 'string', 'boolean'].map((type) => ({ type }));
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const withRequestBody = (schema, type = 'application/json') => ({
  requestBody: { content: { [type]: { schema } } },
});
const FILE = { filename: 'a.txt', mimeType: 'text/plain', data: 'YQ==' };

function describeWithDocument(document, template = '/pets') {
  const names = [...template.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
  const input = describeRoute({
    method: 'POST',
    template,
    parameters: names.map((name) => ({ name, optional: false, wildcard: false })),
    middleware: [],
    openapi: { openapi: '3.0.3', ...document },
  });
  const listed = toClientSchema(input.schema);
  expectPortableSchema(listed);
  return { ...input, listed, accepts: (args) => checkArguments(input.schema, args).ok };
}

const describeOperation = (post, schemas, openapi = '3.0.3') =>
  describeWithDocument({ openapi, paths: { '/pets': { post } }, components: { schemas } });

describe('operation lookup', () => {
  const post = withRequestBody(object({ name: STRING }));

  it.each([
    [[], '/Pets/', true],
    [[{ url: 'https://example.com/api/v1/' }], '/api/v1/pets', true],
    [[{ url: '/a' }, { url: './b' }], '/b/pets', true],
    [[{ url: '/api' }], '/pets', true],
    [
      [{ url: '{scheme}://{host}/{v}', variables: { v: { default: 'v1', enum: ['v1', 'v2'] } } }],
      '/v2/pets',
      true,
    ],
    [
      [{ url: '{root}', variables: { root: { default: 'https://example.com/api' } } }],
      '/api/pets',
      true,
    ],
    [[{ url: '/{tenant}' }], '/{org}/pets', true],
    [[{ url: '/api' }], '/admin/pets', false],
  ])('under the servers %j, for %s: %s', (servers, template, found) => {
    const { sources } = describeWithDocument({ servers, paths: { '/pets': { post } } }, template);
    expect(sources).toEqual(found ? ['openapi'] : []);
  });

  it("accepts Express's parameter syntax and a referenced operation", () => {
    const document = { paths: { '/pets/:id': { post: { $ref: '#/x-post' } } }, 'x-post': post };
    expect([...describeWithDocument(document, '/pets/{id}').fields.keys()]).toEqual(['id', 'name']);
  });

  it('pairs path parameters by position, and lets the operation override the Path Item', () => {
    const createPathParameter = (name, schema) => ({ name, in: 'path', required: true, schema });
    const { schema } = describeWithDocument(
      {
        paths: {
          '/owners/{id}/pets/{petId}': {
            parameters: [
              { $ref: '#/components/parameters/id' },
              createPathParameter('petId', STRING),
            ],
            post: {
              parameters: [
                createPathParameter('petId', BOOLEAN),
                { name: 'X-Key', in: 'header' },
                { name: 's', in: 'cookie' },
              ],
            },
          },
        },
        components: {
          parameters: { id: { ...createPathParameter('id', INTEGER), description: 'Whose.' } },
        },
      },
      '/owners/{owner}/pets/{id}',
    );
    expect(schema.properties).toEqual({
      owner: { ...INTEGER, description: 'Whose.' },
      id: BOOLEAN,
    });
  });
});

describe('query parameters', () => {
  const query = (rest) => describeOperation({ parameters: [{ name: 'q', in: 'query', ...rest }] });

  it.each([
    [{}, undefined],
    [{ explode: false }, ','],
    [{ style: 'spaceDelimited' }, ' '],
    [{ style: 'pipeDelimited' }, '|'],
    [{ style: 'pipeDelimited', explode: true }, undefined],
  ])('delimit an array under %j with %j', (style, delimiter) => {
    const { fields } = query({ ...style, schema: { type: 'array', items: STRING } });
    expect(fields.get('q')).toEqual({ location: 'query', name: 'q', delimiter });
  });

  it.each([
    [{ style: 'deepObject' }, { q: object({ a: INTEGER }) }],
    [{}, { a: INTEGER }],
    [
      { explode: false },
      {
        q: { type: 'string', description: expect.stringContaining('alternating names and values') },
      },
    ],
  ])('serialize an object under %j', (style, properties) => {
    expect(query({ ...style, schema: object({ a: INTEGER }) }).schema.properties).toEqual(
      properties,
    );
  });

  it('are strings when they have a media type', () => {
    const { schema } = query({
      required: true,
      content: { 'application/json': { schema: object({ a: INTEGER }) } },
    });
    expect(schema.required).toEqual(['q']);
    expect(schema.properties.q).toEqual({
      type: 'string',
      description: 'Serialized as application/json: an object, with { a?: an integer }.',
    });
  });
});

describe('schemas', () => {
  it.each([
    ['3.0.3', { type: 'integer', nullable: true }, null, 'a'],
    ['3.0.3', { nullable: true, allOf: [ref('Count')] }, null, 'a'],
    ['3.0.3', { type: 'number', maximum: 5, exclusiveMaximum: true }, 4.9, 5],
    ['3.0.3', { type: 'number', minimum: 5, exclusiveMinimum: false }, 5, 4],
    ['3.0.3', { ...ref('Count'), maximum: 1 }, 2, 'a'],
    ['3.1.0', { ...ref('Count'), maximum: 1 }, 1, 2],
    ['3.1.0', { type: 'integer', enum: [], oneOf: [] }, 1, 'a'],
    ['3.1.0', { type: ['integer', 'null'], exclusiveMinimum: 0 }, null, 0],
    ['3.1.0', { oneOf: [object({ a: STRING }), object({ b: STRING })] }, { a: 'x' }, 1],
  ])('in %s, %j accepts %j and rejects %j', (version, x, valid, invalid) => {
    const { accepts } = describeOperation(
      withRequestBody(object({ x })),
      { Count: INTEGER },
      version,
    );
    expect([accepts({ x: valid }), accepts({ x: invalid })]).toEqual([true, false]);
  });

  it('omit read-only properties at any depth, wherever they are required', () => {
    const { listed, accepts } = describeOperation(
      withRequestBody({ allOf: [ref('Pet'), { required: ['id', 'name'] }] }),
      {
        Id: { type: 'integer', readOnly: true },
        Pet: object({
          id: ref('Id'),
          name: STRING,
          owner: object({ id: ref('Id') }, { required: ['id'] }),
        }),
      },
    );
    expect(Object.keys(listed.properties)).toEqual(['name', 'owner']);
    expect(accepts({ name: 'Rex', owner: {} })).toBe(true);
  });

  it('may have subtypes that extend the parent listing them', () => {
    const { accepts, warnings } = describeOperation(withRequestBody(object({ pet: ref('Pet') })), {
      Pet: object({ name: STRING }, { required: ['name'], oneOf: [ref('Cat')] }),
      Cat: { allOf: [ref('Pet'), object({ lives: INTEGER })] },
    });
    expect(warnings).toEqual([]);
    const pets = [{ name: 'a', lives: 9 }, { name: 'a', lives: 'many' }, {}];
    expect(pets.map((pet) => accepts({ pet }))).toEqual([true, false, false]);
  });

  it('may be circular, as in a dereferenced document', () => {
    const pet = object({ age: INTEGER });
    pet.properties.mother = pet;
    const { accepts } = describeOperation(withRequestBody(pet));
    expect([3, 'old'].map((age) => accepts({ mother: { mother: { age } } }))).toEqual([
      true,
      false,
    ]);
  });

  it('that are malformed affect each route that references them, and no other', () => {
    const bodies = { '/a': 'Owner', '/b': 'Tag', '/c': 'Owner', '/d': 'Loop', '/e': 'Loop' };
    const paths = Object.entries(bodies).map(([path, name]) => [
      path,
      { post: withRequestBody(ref(name)) },
    ]);
    const schemas = {
      Owner: object({ tag: ref('Tag'), pet: ref('Pet') }),
      Pet: object({ vet: ref('Missing') }),
      Tag: object({ name: STRING }),
      Loop: { allOf: [ref('Tag'), ref('Loop')] },
    };
    const openapi = { openapi: '3.1.0', paths: Object.fromEntries(paths), components: { schemas } };
    const errors = Object.keys(bodies).map(
      (template) =>
        describeRoute({ method: 'POST', template, parameters: [], middleware: [], openapi }).error,
    );
    const [missing, circular] = ['Missing', 'circular $ref'].map((text) =>
      expect.stringContaining(text),
    );
    expect(errors).toEqual([missing, undefined, missing, circular, circular]);
  });

  it.each([
    ['#/components/parameters/a', 'is circular'],
    ['#/openapi', 'does not resolve to an object'],
    ['#/components/parameters/missing', 'cannot be resolved'],
  ])('of a parameter at %s produce the warning "%s"', ($ref, message) => {
    const { warnings } = describeWithDocument({
      paths: { '/pets': { post: { parameters: [{ $ref }] } } },
      components: { parameters: { a: { $ref: '#/components/parameters/a' } } },
    });
    expect(warnings).toEqual([expect.stringContaining(message)]);
  });

  it('in another file produce a warning and do not affect other parameters', () => {
    const parameters = [{ name: 'q', in: 'query', schema: STRING }, { $ref: 'common.yaml#/page' }];
    const { schema, warnings } = describeOperation({
      parameters,
      ...withRequestBody({ $ref: 'pet.yaml' }),
    });
    expect(schema.properties).toEqual({ q: STRING });
    expect(warnings).toEqual([
      expect.stringContaining('common.yaml'),
      expect.stringContaining('pet.yaml'),
    ]);
  });
});

describe('request bodies', () => {
  it.each([
    [
      ['application/xml', 'application/x-www-form-urlencoded', 'application/json; charset=utf-8'],
      'json',
    ],
    [['application/x-www-form-urlencoded'], 'form'],
    [['multipart/form-data'], 'multipart'],
    [['*/*'], 'json'],
  ])('with the media types %j are encoded as %s', (types, encoding) => {
    const content = Object.fromEntries(types.map((type) => [type, { schema: object({}) }]));
    expect(describeOperation({ requestBody: { content } }).encoding).toBe(encoding);
  });

  it('with an unsupported media type produce a warning', () => {
    expect(describeOperation(withRequestBody(STRING, 'multipart/mixed')).warnings).toEqual([
      expect.stringContaining('multipart/mixed'),
    ]);
  });

  it.each([true, false])('that are arrays follow required: %s', (required) => {
    const { requestBody } = withRequestBody({ type: 'array', items: STRING });
    const { wholeBody, accepts } = describeOperation({ requestBody: { ...requestBody, required } });
    expect([wholeBody, accepts({ body: ['a'] }), accepts({})]).toEqual([true, true, !required]);
  });

  it('map binary properties to uploads', () => {
    const form = object({
      cover: { type: 'string', format: 'binary' },
      pages: { type: 'array', items: { contentMediaType: 'image/png' }, maxItems: 1 },
      title: STRING,
    });
    const { fields, accepts } = describeOperation(withRequestBody(form, 'multipart/form-data'));
    expect([...fields.values()].map(({ file }) => file)).toEqual([true, true, undefined]);
    const calls = [{ cover: FILE, pages: [FILE] }, { cover: [FILE] }, { pages: [FILE, FILE] }];
    expect(calls.map(accepts)).toEqual([true, false, false]);
  });
});
