const ID_PARAMETER = { name: 'id', in: 'path', required: true, schema: { type: 'integer' } };
const OPERATIONS_PER_RESOURCE = 5;

const toRef = (name) => ({ $ref: `#/components/schemas/${name}` });

const SHARED_SCHEMAS = {
  Address: {
    type: 'object',
    required: ['city'],
    properties: { street: { type: 'string' }, city: { type: 'string' }, zip: { type: 'string' } },
  },
};

const createResourceSchema = (index) => ({
  type: 'object',
  required: ['name'],
  properties: {
    id: { type: 'integer', readOnly: true },
    name: { type: 'string', maxLength: 100, description: `The name of a record of kind ${index}.` },
    status: { type: 'string', enum: ['draft', 'active', 'archived'] },
    labels: { type: 'array', items: { type: 'string' } },
    dueAt: { type: 'string', format: 'date-time', nullable: true },
    address: toRef('Address'),
  },
});

function createResourcePaths(index) {
  const createOperation = (verb, members) => ({
    operationId: `${verb}Record${index}`,
    summary: `The ${verb} operation for records of kind ${index}.`,
    tags: [`kind${index}`],
    responses: { 200: { description: 'OK' } },
    ...members,
  });
  const createBody = () => ({
    requestBody: { content: { 'application/json': { schema: toRef(`Record${index}`) } } },
  });
  const parameters = [
    { name: 'q', in: 'query', description: 'Text to find.', schema: { type: 'string' } },
    { name: 'limit', in: 'query', schema: { type: 'integer', minimum: 1, maximum: 100 } },
  ];
  return {
    [`/records${index}`]: {
      get: createOperation('list', { parameters }),
      post: createOperation('create', createBody()),
    },
    [`/records${index}/{id}`]: {
      parameters: [ID_PARAMETER],
      get: createOperation('get'),
      put: createOperation('update', createBody()),
      delete: createOperation('delete'),
    },
  };
}

/** Generates an OpenAPI document with five operations and one schema for each resource. */
function createDocument(operationCount) {
  const paths = {};
  const schemas = { ...SHARED_SCHEMAS };
  for (let index = 0; index < operationCount / OPERATIONS_PER_RESOURCE; index++) {
    Object.assign(paths, createResourcePaths(index));
    schemas[`Record${index}`] = createResourceSchema(index);
  }
  return { openapi: '3.0.3', servers: [{ url: '/api' }], paths, components: { schemas } };
}

/** Adds a route with `handler` for each operation of a document. */
function addRoutes(app, { paths }, handler) {
  for (const [path, { parameters: _, ...operations }] of Object.entries(paths)) {
    for (const method of Object.keys(operations)) {
      app[method](`/api${path.replace('{id}', ':id')}`, handler);
    }
  }
}

module.exports = { OPERATIONS_PER_RESOURCE, addRoutes, createDocument };
