const fc = require('fast-check');
const { RecordTable } = require('../../lib/store');
const { waitUntil } = require('../support/mcp');

const HOUR_MS = 3_600_000;
const TEN_YEARS_MS = 3650 * 24 * HOUR_MS;

let keyCount = 0;
const createKey = () => `test:${keyCount++}`;
const repeat = (count, callback) =>
  Promise.all(Array.from({ length: count }, (_, index) => callback(index)));

/** The tests that every store must pass. `getStores` returns two handles on the same data. */
exports.testStoreContract = (getStores) => {
  let store, peer;
  beforeEach(() => {
    [store, peer] = getStores();
  });
  const selectStore = (index) => (index % 2 ? store : peer);

  test.each(['', '007', '1.0', 'é😀\0\r\n"', 'x'.repeat(100_000)])(
    'returns value %# unchanged',
    async (value) => {
      const key = createKey();
      expect(await peer.get(key)).toBeUndefined();
      await store.set(key, value, TEN_YEARS_MS);
      expect(await peer.get(key)).toBe(value);
      expect(await peer.compareAndSet(key, undefined, 'other', HOUR_MS)).toBe(false);
      expect(await peer.compareAndSet(key, value, 'other', HOUR_MS)).toBe(true);
    },
  );

  test('treats an expired key as absent in every operation', async () => {
    const keys = Array.from({ length: 5 }, createKey);
    for (const key of keys) await store.set(key, '7', 20);
    await waitUntil(async () => (await store.get(keys[4])) === undefined);

    expect(await store.delete(keys[0])).toBe(false);
    expect(await store.compareAndSet(keys[1], '7', 'new', HOUR_MS)).toBe(false);
    expect(await store.compareAndSet(keys[2], undefined, 'new', HOUR_MS)).toBe(true);
    expect((await store.increment(keys[3], 2, HOUR_MS)).count).toBe(2);
    expect(await store.get(keys[3])).toBe('2');
  });

  test('keeps the expiry that a counter was created with', async () => {
    const key = createKey();
    await store.increment(key, 5, HOUR_MS);
    const { count, ttlMs } = await peer.increment(key, -2, TEN_YEARS_MS);
    expect(count).toBe(3);
    expect(ttlMs).toBeGreaterThan(0);
    expect(ttlMs).toBeLessThanOrEqual(HOUR_MS);
  });

  test('gives each concurrent increment its own count', async () => {
    const key = createKey();
    const counters = await repeat(50, (index) => selectStore(index).increment(key, 1, HOUR_MS));
    expect(new Set(counters.map(({ count }) => count)).size).toBe(50);
  });

  test('lets one of concurrent compareAndSet() and delete() calls succeed', async () => {
    const key = createKey();
    const created = await repeat(20, (index) =>
      selectStore(index).compareAndSet(key, undefined, String(index), HOUR_MS),
    );
    expect(created.filter(Boolean)).toHaveLength(1);
    const deleted = await repeat(20, (index) => selectStore(index).delete(key));
    expect(deleted.filter(Boolean)).toHaveLength(1);
  });

  test('behaves like a Map for any sequence of operations', async () => {
    const value = fc.constantFrom('', 'a', 'A', 'a ');
    const step = fc.tuple(
      fc.constantFrom('set', 'delete', 'compareAndSet'),
      fc.constantFrom('k', 'K', 'k%'),
      value,
      fc.option(value, { nil: undefined }),
    );
    const property = fc.asyncProperty(fc.array(step), async (steps) => {
      const [prefix, model] = [createKey(), new Map()];
      for (const [method, suffix, next, expected] of steps) {
        const key = prefix + suffix;
        if (method === 'delete') expect(await store.delete(key)).toBe(model.delete(key));
        else if (method === 'set') await store.set(key, model.set(key, next).get(key), HOUR_MS);
        else {
          const isMatch = model.get(key) === expected;
          expect(await store.compareAndSet(key, expected, next, HOUR_MS)).toBe(isMatch);
          if (isMatch) model.set(key, next);
        }
        expect(await peer.get(key)).toBe(model.get(key));
      }
    });
    await fc.assert(property, { seed: 16, numRuns: 40 });
  });

  test('a RecordTable loses no concurrent update, and hands a record out once', async () => {
    const id = createKey();
    const getTable = (index) => new RecordTable(selectStore(index), 'list', 1);
    await repeat(20, (index) => getTable(index).update(id, (list = []) => [...list, index], 1e6));
    const taken = await repeat(5, (index) => getTable(index).take(id));
    expect(taken.filter(Boolean).map((list) => list.length)).toEqual([20]);
  });

  test('a RecordTable neither reads nor updates a record of another version', async () => {
    const id = createKey();
    await new RecordTable(store, 'record', 2).set(id, { name: 'new' }, HOUR_MS + 0.5);
    const table = new RecordTable(store, 'record', 1);
    await expect(table.get(id)).rejects.toThrow('format version 2');
    await expect(table.update(id, () => ({}), HOUR_MS)).rejects.toThrow('format version 2');
    expect(await table.add(id, {}, HOUR_MS)).toBe(false);
  });
};
