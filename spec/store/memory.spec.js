const { createMemoryStore } = require('express-mcp-endpoint/stores');
const { testStoreContract } = require('./contract');

const HOUR_MS = 3_600_000;

testStoreContract(() => Array(2).fill(createMemoryStore()));

test.each([
  ['keys', 20_001, 'x'],
  ['characters', 33, 'x'.repeat(1_000_000)],
])('a namespace with too many %s evicts only its own oldest key', (_title, count, value) => {
  const store = createMemoryStore();
  void store.increment('rate:ann', 1, HOUR_MS);
  for (let index = 0; index < count; index++) void store.set(`other:${index}`, value, HOUR_MS);

  expect(store.get('other:0')).toBeUndefined();
  expect(store.get(`other:${count - 1}`)).toBe(value);
  expect(store.increment('rate:ann', 1, HOUR_MS).count).toBe(2);
});

test('throws for a value that it cannot hold', () => {
  const setValue = () => createMemoryStore().set('test:a', 'x'.repeat(32_000_000), HOUR_MS);
  expect(setValue).toThrow('cannot hold a value of 32000000 characters');
});
