// The response data of the routes, which is also the load generator's expected data.

const VIEWS = ['summary', 'full'];
const ROW_BYTES = 100;

/** Each tool has a different maximum, so that all schemas are distinct. */
const getMaxId = (shelf) => 1_000_000 + shelf;

const describeItemTool = (shelf) => ({
  name: `get_item_${shelf}`,
  description: `Fetch one item of shelf ${shelf} by its id.`,
});

const createItem = (shelf, id, view) => ({
  id,
  shelf,
  view,
  title: `Item ${id}`,
  tags: ['new', 'sale'],
});

const createRow = (index) => ({
  id: 100_000 + index,
  title: `Row ${100_000 + index}`,
  open: true,
  summary: 'One line of a long report, in words.'.padEnd(40, '.'),
});

/** Creates rows whose JSON is slightly shorter than `bytes`. */
const createReport = (bytes) => ({
  rows: Array.from({ length: Math.floor(bytes / ROW_BYTES) - 1 }, (_, index) => createRow(index)),
});

const createBinary = (bytes) =>
  Buffer.alloc(bytes, Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff, 0x0d]));

/** Caches `create` by argument, so that creating test data is not measured. */
function memoize(create) {
  const cache = new Map();
  return (key) => cache.getOrInsertComputed(key, create);
}

module.exports = {
  VIEWS,
  createBinary,
  describeItemTool,
  createItem,
  getMaxId,
  memoize,
  createReport,
  createRow,
};
