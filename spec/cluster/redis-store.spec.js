const { createRedisStore } = require('express-mcp-endpoint/stores');
const { Redis } = require('ioredis');
const { createClient } = require('redis');
const { testStoreContract } = require('../store/contract');
const { waitUntil } = require('../support/mcp');
const { startRedis } = require('./redis');

async function connectIoredis(url, options) {
  const client = new Redis(url, { lazyConnect: true, ...options });
  await client.connect();
  return client;
}

let redis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

describe.each([
  ['ioredis', connectIoredis],
  [
    'ioredis with a key prefix and no offline queue',
    (url) => connectIoredis(url, { keyPrefix: 'app:', enableOfflineQueue: false }),
  ],
  ['node-redis', (url) => createClient({ url }).connect()],
])('%s', (prefix, connectClient) => {
  let clients, stores;
  beforeAll(async () => {
    clients = [await connectClient(redis.url), await connectClient(redis.url)];
    stores = clients.map((client) => createRedisStore(client, { prefix }));
  });
  afterAll(() => Promise.all(clients.map((client) => client.quit())));

  testStoreContract(() => stores);

  test('delivers messages until the subscriber unsubscribes', async () => {
    const listener = jest.fn();
    const unsubscribe = stores[0].subscribe('changes', listener);
    await waitUntil(async () => {
      await stores[1].publish('changes', 'tools');
      return listener.mock.calls.length > 0;
    });
    expect(listener.mock.calls[0]).toEqual(['tools']);

    unsubscribe();
    await waitUntil(async () => (await clients[1].publish(`${prefix}changes`, 'late')) === 0);
  });

  test('keeps the keys of two prefixes apart', async () => {
    await stores[0].set('test:shared', 'value', 60_000);
    expect(await createRedisStore(clients[0]).get('test:shared')).toBeUndefined();
  });
});

test('refuses a URL in place of a client', () => {
  expect(() => createRedisStore(redis.url)).toThrow('takes a client of ioredis or node-redis');
});
