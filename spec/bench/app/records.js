const { createHash } = require('node:crypto');

const NAMES = ['Ann Lee', 'Omar Haddad', 'Sofia Rossi', 'Kenji Tanaka', 'Marta Nowak'];
const CITIES = ['Lisbon', 'Toronto', 'Osaka', 'Nairobi'];
const STATUSES = ['paid', 'shipped', 'delivered', 'refunded'];

const createHex = (index) => createHash('sha256').update(String(index)).digest('hex');
const createUuid = (index) =>
  createHex(index).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
const createTimestamp = (index) => new Date(Date.UTC(2026, 0, 1) + index * 7_654_321).toISOString();

function createOrder(index) {
  const name = NAMES[index % NAMES.length];
  return {
    id: 10_000 + index,
    reference: createUuid(index),
    status: STATUSES[index % STATUSES.length],
    total: ((index * 7919) % 50_000) / 100,
    currency: 'EUR',
    customer: {
      id: 500 + (index % 97),
      name,
      email: `${name.split(' ')[0].toLowerCase()}${index}@example.com`,
    },
    shippingAddress: {
      street: `${index % 200} Market Street`,
      city: CITIES[index % CITIES.length],
    },
    items: [
      {
        sku: `SKU-${(index * 31) % 9000}`,
        title: 'Stainless steel water bottle',
        quantity: 1 + (index % 3),
      },
    ],
    createdAt: createTimestamp(index),
    updatedAt: createTimestamp(index + 9),
  };
}

/** Record factories, from ordinary text to the ids and timestamps that take the most tokens per byte. */
const RECORD_FACTORIES = {
  orders: createOrder,
  users: (index) => ({
    id: createUuid(index),
    name: NAMES[index % NAMES.length],
    email: `user${index}@example.com`,
    isActive: true,
    createdAt: createTimestamp(index),
  }),
  events: (index) => ({
    id: index,
    type: 'order.updated',
    orderId: 10_000 + (index % 977),
    amount: ((index * 7919) % 50_000) / 100,
    at: createTimestamp(index),
  }),
};

/** Creates a page of `count` typical records of `kind`. */
const createPage = (kind, count) => ({
  data: Array.from({ length: count }, (_, index) => RECORD_FACTORIES[kind](index)),
});

const KINDS = Object.keys(RECORD_FACTORIES);

/** An operation in the format of operations.js. */
const LIST_RECORDS = {
  tool: { name: 'list_records', description: 'List records of one kind.' },
  method: 'get',
  path: '/records/:kind/:count',
  handler: ({ params }, res) => res.json(createPage(params.kind, Number(params.count))),
  jsonSchema: {
    type: 'object',
    properties: { kind: { type: 'string' }, count: { type: 'string' } },
    required: ['kind', 'count'],
  },
  createZodSchema: (z) => z.object({ kind: z.string(), count: z.string() }),
  toRequest: ({ kind, count }) => ({ method: 'GET', path: `/records/${kind}/${count}` }),
};

module.exports = { KINDS, LIST_RECORDS, createPage };
