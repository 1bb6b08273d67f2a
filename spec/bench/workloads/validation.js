const assert = require('node:assert/strict');
const REQUESTS = require('../app/expensive-requests');
const { createErrorCase, createJsonCase } = require('../client/cases');
const { sendOnce, startScenario } = require('../measure/load');
const { getMedian } = require('../measure/statistics');

const CONFIG = { kind: 'library', era: 2026, toolCount: 1, expensiveRequests: true };
const MAX_VALUE_COUNT = 50_000;
const SMALL_VALUE_COUNT = MAX_VALUE_COUNT / 4;
const ROUND_COUNT = 5;

function createCase({ create, error }, index, valueCount) {
  const [name, args] = [`expensive_${index}`, { data: create(valueCount) }];
  if (error) return createErrorCase(name, args, error);
  return createJsonCase(name, args, (body) => assert.deepEqual(body, { received: true }));
}

/** Sends `testCase` `roundCount` times, and resolves to what each did to the server's event loop. */
async function measureRounds(scenario, testCase, roundCount) {
  const rounds = [];
  while (rounds.length < roundCount) {
    await scenario.server.runCommand('watchEventLoop');
    await sendOnce(scenario, testCase);
    rounds.push(await scenario.server.runCommand('getEventLoopUsage'));
  }
  return rounds;
}

/** The full size is sent first, so that its longest block includes compiling the schema. */
async function measureRequest(scenario, [label, request], index, roundCount) {
  const measureSize = (valueCount) =>
    measureRounds({ ...scenario, label }, createCase(request, index, valueCount), roundCount);
  const fullRounds = await measureSize(MAX_VALUE_COUNT);
  const smallRounds = await measureSize(SMALL_VALUE_COUNT);
  const [small, full] = [smallRounds, fullRounds].map((rounds) =>
    getMedian(rounds.map(({ cpuMs }) => cpuMs)),
  );
  return {
    '': label,
    'CPU ms, 12,500 values': small,
    'CPU ms, 50,000': full,
    'per value': full / small / (MAX_VALUE_COUNT / SMALL_VALUE_COUNT),
    'longest block, CPU ms': Math.max(...fullRounds.map(({ blockCpuMs }) => blockCpuMs)),
    'longest block, ms': Math.max(...fullRounds.map(({ blockMs }) => blockMs)),
  };
}

module.exports = {
  title: 'the most expensive legal arguments',
  async run({ quick }) {
    const scenario = await startScenario('validation', CONFIG);
    // Loads the SDK and ajv.
    await sendOnce(scenario, createCase(Object.values(REQUESTS)[0], 0, 10));
    const rows = [];
    for (const [index, entry] of Object.entries(REQUESTS).entries()) {
      rows.push(await measureRequest(scenario, entry, index, quick ? 1 : ROUND_COUNT));
    }
    const getMaximum = (column) => Math.max(...rows.map((row) => row[column]));
    const targets = [
      {
        description: 'the longest block of the event loop',
        value: getMaximum('longest block, ms'),
        limit: 250,
        unit: ' ms',
      },
      {
        description: 'CPU time per value, 50,000 values against 12,500',
        value: getMaximum('per value'),
        limit: 2,
      },
    ];
    return { rows, targets };
  },
};
