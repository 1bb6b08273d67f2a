const { SearchIndex } = require('../../lib/catalog/search-index');

const tools = [
  ['GET /orders', 'orders_index', 'Returns the orders.'],
  ['POST /orders', 'orders_store', 'Stores an order.'],
  ['GET /orders/:id', 'orders_one', 'Returns an order.'],
  ['PATCH /orders/:id', 'orders_amend', 'Amends an order.'],
  ['DELETE /orders/:id', 'orders_expunge', 'Expunges an order.'],
  ['GET /orders/:id/refunds', 'refunds_index', 'Returns the refunds of an order.'],
  ['POST /orders/:id/refunds', 'refunds_store', 'Stores a refund of an order.'],
  ['POST /orgs/:id/hooks', 'op_1', 'Registers a callback.', { tags: ['automation'] }],
  ['GET /x', 'op_2', 'Undocumented.', { operationId: 'exportTaxReport' }],
  ['GET /users/:id', 'op_3', 'Returns a user.'],
  ['GET /user', 'op_4', 'Returns the authenticated user.'],
  ['GET /y', 'op_5', 'Zeigt die Größe.'],
].map(([route, name, description, { tags, operationId } = {}]) => {
  const [method, path] = route.split(' ');
  const options = { name, description, tags };
  return { method, path, operationId, options, getInput: () => ({ schema: {} }) };
});

let index;
beforeAll(async () => {
  index = await SearchIndex.create(tools);
});

test.each([
  ['show me all orders', 'orders_index'],
  ['look at an order', 'orders_one'],
  ['make a new order', 'orders_store'],
  ['change an order', 'orders_amend'],
  ['get rid of an order', 'orders_expunge'],
  ['refund an order', 'refunds_store'],
  ['which orders were refunded', 'refunds_index'],
  ['set up a webhook for an organization', 'op_1'],
  ['automating', 'op_1'],
  ['tax reports', 'op_2'],
  ['show my user', 'op_4'],
  ['GRÖßE', 'op_5'],
])('ranks for "%s" the tool %s first', (query, name) => {
  expect(index.search(query)[0].options.name).toBe(name);
});

test.each(['', '?!', 'of the', 'constructor __proto__', 'zzzzzzzz'])(
  'finds nothing for %j',
  (query) => {
    expect(index.search(query)).toEqual([]);
  },
);

test('lets the event loop turn while it indexes many tools', async () => {
  let nowMs = 0;
  const clock = jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  const manyTools = Array.from({ length: 200 }, (_, id) => ({
    options: { name: `report_${id}`, description: 'Returns a report.' },
    getInput() {
      nowMs++;
      return { schema: {} };
    },
  }));
  const firstTurn = new Promise((resolve) => setImmediate(() => resolve(nowMs)));
  const largeIndex = await SearchIndex.create(manyTools).finally(() => clock.mockRestore());

  expect(await firstTurn).toBeLessThan(manyTools.length);
  expect(largeIndex.search('report')).toHaveLength(manyTools.length);
  expect(largeIndex.search('report 199')[0]).toBe(manyTools[199]);
});
