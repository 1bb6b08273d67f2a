const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const { stringify } = require('yaml');
const { rpc, serve, waitUntil } = require('../../support/mcp');

const LIMIT = { name: 'limit', in: 'query' };
const createPaths = (parameter) => ({
  '/pets': {
    get: { operationId: 'listPets', description: 'Café.\nAll pets.', parameters: [parameter] },
  },
});
const DOCUMENT = {
  openapi: '3.2.0',
  paths: createPaths({ ...LIMIT, schema: { type: 'integer' } }),
};
const SWAGGER = {
  swagger: '2.0',
  basePath: '/api',
  paths: createPaths({ ...LIMIT, type: 'integer' }),
};

const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'openapi-'));
afterAll(() => fs.rmSync(directory, { recursive: true }));
afterEach(() => jest.restoreAllMocks());

function writeFile(name, content) {
  const file = path.join(directory, name);
  fs.writeFileSync(file, content);
  return file;
}

const toWindowsText = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
const listTools = async ({ post }) => (await post(rpc('tools/list'))).body.result.tools;
const sendPets = (_req, res) => res.json([]);

it.each([
  ['a JSON file', () => writeFile('a.json', JSON.stringify(DOCUMENT))],
  ['a YAML file URL', () => pathToFileURL(writeFile('a.yml', stringify(DOCUMENT)))],
  ['a relative path', () => path.relative(process.cwd(), writeFile('b.yml', stringify(DOCUMENT)))],
  [
    'JSON with a BOM and CRLF',
    () => writeFile('b.JSON', toWindowsText(JSON.stringify(DOCUMENT, null, 2))),
  ],
  ['YAML with a BOM and CRLF', () => writeFile('c.yaml', toWindowsText(stringify(DOCUMENT)))],
  ['an async function', () => async () => DOCUMENT],
  ['Swagger 2.0, which is not modified', () => Object.freeze(SWAGGER), '/api/pets'],
  [
    'Swagger with an unquoted version',
    () => writeFile('d.yaml', stringify({ ...SWAGGER, swagger: 2 })),
    '/api/pets',
  ],
])('reads %s', async (_label, createOption, route = '/pets') => {
  const server = await serve({
    openapi: createOption(),
    expose: () => true,
    routes: (app) => app.get(route, sendPets),
  });
  expect(await listTools(server)).toMatchObject([
    {
      name: 'listPets',
      description: 'Café.\nAll pets.',
      inputSchema: { properties: { limit: { type: 'integer' } } },
    },
  ]);
});

// This project's jest, like a default one, does not transform the converter.
it('converts the body of a Swagger 2.0 operation under jest', async () => {
  const body = { name: 'pet', in: 'body', schema: { $ref: '#/definitions/Pet' } };
  const server = await serve({
    openapi: {
      swagger: '2.0',
      paths: { '/pets': { post: { parameters: [body] } } },
      definitions: { Pet: { type: 'object', properties: { age: { type: 'integer' } } } },
    },
    expose: () => true,
    routes: (app) => app.post('/pets', sendPets),
  });
  const [tool] = await listTools(server);
  expect(tool.inputSchema.properties).toEqual({ age: { type: 'integer' } });
});

it.each([
  ['comma.json', '{\n"openapi": "3.1.0",\n}', /comma\.json.*line 3/],
  ['token.json', '{\n"openapi": "3.1.0",\n"paths": none\n}', /token\.json.*line 3/],
  ['indent.yaml', 'openapi: 3.1.0\npaths:\n  a: 1\n b: 2\n', /indent\.yaml.*line 4/],
  ['twice.yaml', 'openapi: 3.1.0\npaths: {}\npaths: {}\n', /twice\.yaml.*unique.*line 3/],
  ['latin1.yaml', Buffer.from('title: Café', 'latin1'), /latin1\.yaml.*utf-8/],
  ['empty.yaml', '', /empty\.yaml.*not an object/],
])('names the cause when %s cannot be parsed', (name, content, message) => {
  expect(() => mcpEndpoint({ openapi: writeFile(name, content) })).toThrow(message);
});

it.each([
  ['missing.yaml', /MCP_BAD_OPENAPI.*missing\.yaml.*ENOENT/],
  [{ paths: {} }, /version/],
  [{ swagger: '1.2', paths: {} }, /version/],
  [{ openapi: 3.1 }, /"paths"/],
  ['https://example.com/openapi.json', /function/],
  [Promise.resolve(DOCUMENT), /function/],
])('rejects %j at set-up', (openapi, message) => {
  expect(() => mcpEndpoint({ openapi })).toThrow(message);
});

it.each([
  ['rejects', () => Promise.reject(new Error('upstream is down')), 'upstream is down'],
  ['times out', () => new Promise(() => {}), 'timed out after 50 ms'],
  ['returns nothing', () => {}, 'not an object'],
])(
  'withholds every route while the function %s, and tries again later',
  async (_label, fail, cause) => {
    const openapi = jest.fn(() => DOCUMENT).mockImplementationOnce(fail);
    const server = await serve({
      openapi,
      timeoutMs: 50,
      routes: (app) =>
        app.get('/pets', mcpTool({ name: 'list_pets', description: 'Pets.' }), sendPets),
    });
    expect(await listTools(server)).toEqual([]);
    expect(server.logger.text()).toMatch(new RegExp(`MCP_BAD_OPENAPI.*${cause}`));

    jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 5000);
    await waitUntil(async () => (await listTools(server)).length === 1);
    expect(openapi).toHaveBeenCalledTimes(2);
  },
);
