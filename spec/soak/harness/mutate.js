const { createHash } = require('node:crypto');

const createNestedArray = (depth) => (depth === 0 ? 1 : [createNestedArray(depth - 1)]);

// prettier-ignore
const EDGE_CASE_STRINGS = [
  '', ' ', '.', '..', '../a', '%', '%00', 'a/b', 'a?b#c', '\0', '\r\nX: y', '\ud800', '😀',
  '__proto__', 'constructor', 'toString', 'then', 'length', '_method', '_meta', 'null', '5',
  '9007199254740993', '{"a":1}', '[', '{id}', 'items://%', 'a'.repeat(5000),
  'ping', 'initialize', 'tools/call', 'notifications/cancelled', '2026-07-28', '2025-03-26',
  'arguments', 'result', 'error', 'cursor', 'task', 'requestState', 'inputResponses',
];

// prettier-ignore
const EDGE_CASE_VALUES = [
  null, true, false, 0, -1, 1.5, 1e21, 2 ** 53, [], {}, [null], [[]], ['a', 1], { a: {} },
  { toString: 1, valueOf: 1 }, { length: 1e9 }, createNestedArray(60), createNestedArray(70),
  Array(200).fill(0),
];

/** The random source of one test case. It depends only on `seed`, not on the order of the cases. */
class SeededRandom {
  #bytes;
  #drawCount = 0;

  constructor(seed) {
    this.#bytes = createHash('shake256', { outputLength: 256 }).update(seed).digest();
  }

  nextInt(limit) {
    return this.#bytes.readUInt16LE((this.#drawCount++ % 128) * 2) % limit;
  }

  pick(items) {
    return items[this.nextInt(items.length)];
  }
}

const isContainer = (value) => typeof value === 'object' && value !== null;
const pickEdgeCase = (random) => random.pick(random.pick([EDGE_CASE_STRINGS, EDGE_CASE_VALUES]));

/** Returns a copy of `value` with one member replaced, removed, added or wrapped. */
function mutateValue(value, random, isRoot = true) {
  const entries = isContainer(value) ? Object.entries(value) : [];
  if (entries.length === 0 || random.nextInt(isRoot ? 30 : 5) === 0) {
    return random.nextInt(6) === 0 ? [value] : pickEdgeCase(random);
  }
  const index = random.nextInt(entries.length);
  const mutationKind = random.nextInt(8);
  if (mutationKind === 0) entries.splice(index, 1);
  else if (mutationKind === 1) entries.push([random.pick(EDGE_CASE_STRINGS), pickEdgeCase(random)]);
  else entries[index][1] = mutateValue(entries[index][1], random, false);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** Returns `bytes` truncated, or with a changed byte, a repeated prefix or a BOM. */
function mutateBytes(bytes, random) {
  const index = random.nextInt(bytes.length + 1);
  const [head, tail] = [bytes.subarray(0, index), bytes.subarray(index)];
  const changed = [head, Buffer.of(random.nextInt(256)), tail.subarray(1)];
  const withBom = [Buffer.from('\ufeff'), bytes];
  return Buffer.concat(random.pick([[head], changed, changed, [head, head, tail], withBom]));
}

module.exports = { SeededRandom, mutateBytes, mutateValue };
