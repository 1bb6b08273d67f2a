const { defineTool } = require('express-mcp-endpoint');
const { rpc, serve } = require('../support/mcp');

const SCHEMA = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { city: { $anchor: 'city', type: 'string' } },
  properties: { city: { $ref: '#city' } },
  additionalProperties: false,
};

async function listSchema(inputSchema) {
  const tools = [
    defineTool({
      name: 'find',
      description: 'Finds.',
      schemaMode: 'exact',
      inputSchema,
      handler: () => 1,
    }),
  ];
  const { post } = await serve({ tools });
  return (await post(rpc('tools/list'))).body.result.tools[0].inputSchema;
}

test('a complete 2020-12 schema is listed as written', async () => {
  expect(await listSchema(SCHEMA)).toEqual(SCHEMA);
});

test('a schema that validation closes is listed closed', async () => {
  const { additionalProperties: _, ...open } = SCHEMA;
  expect((await listSchema(open)).additionalProperties).toBe(false);
});
