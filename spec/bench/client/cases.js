// A test case is one request and the check of its response: `method`, `params` and `checkResult`
// over MCP, and `path`, `body` and `checkBody` at the route. A case factory returns the test case
// for a request index. `getNextCase(result)` may return a request that is measured as part of it.
const assert = require('node:assert/strict');
const {
  VIEWS,
  createBinary,
  createItem,
  createReport,
  createRow,
  describeItemTool,
} = require('../app/data');

/** A report of at most this size is within the default `maxResultBytes`, and is not truncated. */
const COMPLETE_REPORT_BYTES = 40_000;

const createCall = (name, args) => ({ method: 'tools/call', params: { name, arguments: args } });

function getFirstContent(result) {
  if (result.isError) assert.fail(`The call failed: ${JSON.stringify(result).slice(0, 300)}`);
  return result.content[0];
}

/** Creates the test case of a call whose route responds with JSON. */
const createJsonCase = (name, args, checkBody, routeRequest) => ({
  ...createCall(name, args),
  ...routeRequest,
  checkBody,
  checkResult: (result) => checkBody(JSON.parse(getFirstContent(result).text)),
});

/** Creates the test case of a call that must fail with a result or error matching `pattern`. */
const createErrorCase = (name, args, pattern) => ({
  ...createCall(name, args),
  checkResult(result) {
    assert.ok(result.isError, `${name} should have failed.`);
    assert.match(JSON.stringify(result), pattern);
  },
});

const createEqualityCheck = (expected) => (body) => assert.deepEqual(body, expected);

/** Cycles through `toolCount` tools starting at `firstToolIndex`, with a new id for each call. */
const createItemFactory =
  (toolCount, firstToolIndex = 0) =>
  (index) => {
    const shelf = firstToolIndex + (index % toolCount);
    const id = 1 + (index % 999_983);
    const view = VIEWS[index % VIEWS.length];
    const checkBody = createEqualityCheck(createItem(shelf, id, view));
    return createJsonCase(describeItemTool(shelf).name, { id, view }, checkBody, {
      path: `/shelves/${shelf}/items/${id}?view=${view}`,
    });
  };

function createListFactory(toolCount) {
  const names = new Set(
    Array.from({ length: toolCount }, (_, shelf) => describeItemTool(shelf).name),
  );
  function checkResult({ tools }) {
    assert.equal(new Set(tools.map(({ name }) => name)).size, toolCount);
    for (const { name, inputSchema } of tools) {
      assert.ok(names.has(name) && inputSchema.properties.id && inputSchema.properties.view);
    }
  }
  return () => ({ method: 'tools/list', checkResult });
}

function createNoteFactory(bytes) {
  const prefix = 'A line of an ordinary note, long enough to wrap.\n'.repeat(bytes / 50);
  return (index) => {
    const end = String(index).padStart(12, '0');
    const body = { text: prefix + end };
    const checkBody = createEqualityCheck({ length: body.text.length, end });
    return createJsonCase('save_note', body, checkBody, { path: '/notes', body });
  };
}

/** A report over the result limit is truncated to its first rows. */
function createReportFactory(bytes) {
  const rowCount = createReport(bytes).rows.length;
  function checkBody({ rows }) {
    assert.ok(bytes > COMPLETE_REPORT_BYTES ? rows.length > 0 : rows.length === rowCount);
    assert.ok(rows.every(({ id }, index) => id === rows[0].id + index));
    assert.deepEqual(rows.at(-1), createRow(rows.length - 1));
  }
  return () => createJsonCase('get_report', { bytes }, checkBody, { path: `/reports/${bytes}` });
}

function createImageFactory(bytes) {
  const data = createBinary(bytes).toString('base64');
  const checkResult = (result) =>
    assert.ok(getFirstContent(result).data === data, 'The image data differs.');
  return () => ({ ...createCall('get_image', { bytes: String(bytes) }), checkResult });
}

function createUploadFactory(bytes) {
  const data = createBinary(bytes).toString('base64');
  const file = { filename: 'image.png', mimeType: 'image/png', data };
  return () => createJsonCase('upload', { file }, createEqualityCheck({ bytes, intact: true }));
}

module.exports = {
  COMPLETE_REPORT_BYTES,
  createErrorCase,
  createImageFactory,
  createItemFactory,
  createJsonCase,
  createListFactory,
  createNoteFactory,
  createReportFactory,
  createUploadFactory,
};
