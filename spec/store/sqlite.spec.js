const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { createSqliteStore } = require('express-mcp-endpoint/stores');
const { testStoreContract } = require('./contract');

const { DatabaseSync } = process.getBuiltinModule('node:sqlite');
const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-store-'));
const handles = [];
let file;

function track(handle) {
  handles.push(handle);
  return handle;
}

beforeEach(() => {
  file = path.join(directory, `${handles.length}.sqlite`);
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => {
  for (const handle of handles) handle.close();
  fs.rmSync(directory, { recursive: true });
});

describe('contract', () => {
  testStoreContract(() => [track(createSqliteStore(file)), track(createSqliteStore(file))]);
});

test('creates a file that only its owner can read', () => {
  track(createSqliteStore(file));
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
});

test('removes expired rows', () => {
  const store = track(createSqliteStore(file));
  for (let index = 0; index < 600; index++) store.set(`old:${index}`, 'x', 30_000);
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 61_000);
  store.set('new:1', 'x', 1000);
  store.set('new:2', 'x', 1000);

  const rows = track(new DatabaseSync(file)).prepare('SELECT key FROM mcp_store_v1').all();
  expect(rows.map(({ key }) => key)).toEqual(['new:1', 'new:2']);
});

test('waits for a lock without blocking the event loop, and fails if it is not released', async () => {
  const store = track(createSqliteStore(file));
  const other = track(new DatabaseSync(file));
  other.exec('BEGIN IMMEDIATE');
  await expect(store.increment('rate:a', 1, 60_000)).rejects.toThrow('locked');

  const pending = store.increment('rate:a', 1, 60_000);
  other.exec('COMMIT');
  expect((await pending).count).toBe(1);
});

test('names a path that it cannot use', () => {
  expect(() => createSqliteStore()).toThrow('"path" must be a non-empty string');
  expect(() => createSqliteStore(path.join(file, 'missing'))).toThrow(/cannot open .*ENOENT/);
  fs.writeFileSync(file, 'This is text, and not a SQLite file.');
  expect(() => createSqliteStore(file)).toThrow(/cannot open .*not a database/);
});
