const { setTimeout: sleep } = require('node:timers/promises');

/** The only time limit in the checks: an operation that exceeds it is considered hung. */
const TIMEOUT_MS = 60_000;

/** Polls `condition`. Resolves to true once it is truthy, or to false after `TIMEOUT_MS`. */
async function pollUntil(condition, intervalMs = 10) {
  const deadline = Date.now() + TIMEOUT_MS;
  // On a busy machine, a few heap measurements can exceed the timeout.
  for (let attempt = 1; !(await condition()); attempt++) {
    if (attempt >= 5 && Date.now() > deadline) return false;
    await sleep(intervalMs);
  }
  return true;
}

async function waitUntil(condition) {
  if (!(await pollUntil(condition)))
    throw new Error(`Timed out after ${TIMEOUT_MS} ms waiting for: ${String(condition)}`);
}

const createArray = (count, create) => Array.from({ length: count }, (_, index) => create(index));

/** Returns the item at `index` modulo the length. Coprime lengths yield every combination. */
const getCyclic = (items, index) => items[index % items.length];

module.exports = { TIMEOUT_MS, pollUntil, getCyclic, createArray, waitUntil };
