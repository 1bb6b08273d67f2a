// The case factories of the `features` workload. Each takes the scale of the server's inputs.
const assert = require('node:assert/strict');
const { OPERATIONS_PER_RESOURCE } = require('../app/document');
const { SIZES, addSecrets, getOrders, getUsers } = require('../app/features');
const { createJsonCase } = require('./cases');

const SLICE_ROW_COUNT = 100;
const TASKS_META = {
  'io.modelcontextprotocol/clientCapabilities': {
    extensions: { 'io.modelcontextprotocol/tasks': {} },
  },
};

const getResourceCount = (scale) => (SIZES.operations * scale) / OPERATIONS_PER_RESOURCE;

/** Compares JSON text, which takes less of the machine's CPU time than `assert.deepEqual`. */
const assertSameJson = (actual, expected) =>
  assert.equal(JSON.stringify(actual), JSON.stringify(expected));

function createFixedFactory(name, args, expected) {
  return () => createJsonCase(name, args, (body) => assertSameJson(body, expected));
}

function createFieldsFactory(scale) {
  const { data, nextCursor } = getOrders(SIZES.orders * scale);
  const expected = { data: data.map(({ id }) => ({ id })), nextCursor };
  return createFixedFactory('list_orders', { _fields: ['data.id'] }, expected);
}

function createFirstSliceFactory(scale) {
  const orders = getOrders(SIZES.orders * scale).data;
  function checkBody(body) {
    assert.ok(body.data.length >= SLICE_ROW_COUNT);
    assertSameJson(body, { data: orders.slice(0, body.data.length) });
  }
  return () => createJsonCase('list_orders', { _offset: 0 }, checkBody);
}

function createLastSliceFactory(scale) {
  const { data, nextCursor } = getOrders(SIZES.orders * scale);
  const offset = data.length - SLICE_ROW_COUNT;
  return createFixedFactory(
    'list_orders',
    { _offset: offset },
    { data: data.slice(offset), nextCursor },
  );
}

const createRedactionFactory = (scale) =>
  createFixedFactory('list_secrets', {}, addSecrets(getUsers(SIZES.users * scale), '[REDACTED]'));

/** Calls the document's last `PUT`, which follows nearly every other route. */
function createExposedFactory(scale) {
  const resource = getResourceCount(scale) - 1;
  const expected = { path: `/api/records${resource}/7`, name: 'Ann' };
  return createFixedFactory(`updateRecord${resource}`, { id: 7, name: 'Ann' }, expected);
}

const createSearchFactory = (scale) => (index) => {
  const resource = index % getResourceCount(scale);
  return createJsonCase(
    'search_tools',
    { query: `update records of kind ${resource}` },
    ({ tools }) => assert.equal(tools[0].name, `updateRecord${resource}`),
  );
};

const createNarrowedListFactory = (scale) => (index) => {
  const resource = index % getResourceCount(scale);
  const expectedNames = [`getRecord${resource}`, `listRecord${resource}`];
  return {
    method: 'tools/list',
    query: `?tags=kind${resource}&readonly=true`,
    checkResult: ({ tools }) =>
      assert.deepEqual(tools.map(({ name }) => name).sort(), expectedNames),
  };
};

function createNestFactory(scale) {
  const index = SIZES.nestRoutes * scale - 1;
  return createFixedFactory(`get_cat_${index}`, { id: '7' }, { index, id: '7' });
}

/** Starts a task, and polls it without a delay until it has completed. */
function createTaskFactory(scale) {
  const call = createFixedFactory('export_users', {}, getUsers(SIZES.users * scale))();
  const createPollCase = ({ taskId }) => ({
    method: 'tasks/get',
    params: { taskId },
    meta: TASKS_META,
    checkResult: (task) =>
      task.status === 'completed'
        ? call.checkResult(task.result)
        : assert.equal(task.status, 'working', JSON.stringify(task)),
    getNextCase: (task) => (task.status === 'working' ? createPollCase(task) : undefined),
  });
  const checkResult = (task) => assert.ok(task.taskId, JSON.stringify(task));
  return () => ({ ...call, meta: TASKS_META, checkResult, getNextCase: createPollCase });
}

module.exports = {
  createExposedFactory,
  createFieldsFactory,
  createFirstSliceFactory,
  createLastSliceFactory,
  createNarrowedListFactory,
  createNestFactory,
  createRedactionFactory,
  createSearchFactory,
  createTaskFactory,
};
