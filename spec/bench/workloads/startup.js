// One-time costs: every sample is a new process.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const cases = require('../client/cases');
const { runLoad, sendOnce, startScenario } = require('../measure/load');
const { recordProfile } = require('../measure/rounds');
const { getMedian, getPairedMedian } = require('../measure/statistics');
const { CLI_PATH } = require('../project');

const ENTRY_PATH = require.resolve('../app/entry');
const ROUTE_COUNT = 1000;

/** Runs each of `measurements`, which resolve to milliseconds, `sampleCount` times, interleaved. */
async function collectSamples(measurements, sampleCount, { quick }) {
  const results = Object.entries(measurements).map(([label, measureOnce]) => ({
    label,
    measureOnce,
    ms: [],
  }));
  for (let round = 0; round < (quick ? 1 : sampleCount); round++) {
    for (const { measureOnce, ms } of results) ms.push(await measureOnce());
  }
  return results.map(({ label, ms }) => ({
    label,
    ms,
    row: { '': label, 'median ms': getMedian(ms), min: Math.min(...ms), max: Math.max(...ms) },
  }));
}

async function withNewServer(config, callback) {
  const scenario = await startScenario(`a new ${config.kind} server`, { era: 2026, ...config });
  const result = await callback(scenario);
  await scenario.server.stop();
  return result;
}

exports.load = {
  title: 'from Express loaded to listening, 20 routes, with and without the library',
  async run(flags) {
    const createStartTimer = (kind) => () =>
      withNewServer({ kind, toolCount: 20 }, ({ server }) => server.startMs);
    const [withoutLibrary, withLibrary] = await collectSamples(
      {
        'without the library': createStartTimer('plain'),
        'with the library': createStartTimer('library'),
      },
      9,
      flags,
    );
    const value = getPairedMedian([withLibrary.ms, withoutLibrary.ms], (a, b) => a - b);
    return {
      rows: [withoutLibrary.row, withLibrary.row],
      targets: [{ description: "added to the app's start", value, limit: 50, unit: ' ms' }],
    };
  },
};

const listAllTools = (scenario) => sendOnce(scenario, cases.createListFactory(ROUTE_COUNT)());

/** Needs its own process, because instrumenting ajv loads it early. */
async function countCompilations(scenario, { quick }) {
  const toolCount = quick ? 10 : ROUTE_COUNT;
  await scenario.server.runCommand('watchCompilations');
  const calls = { ...scenario, createCase: cases.createItemFactory(toolCount) };
  for (let pass = 0; pass < 2; pass++) {
    await listAllTools(scenario);
    await runLoad(calls, { connectionCount: 4, maxRequests: toolCount, durationMs: 60_000 });
  }
  const { total, distinct } = await scenario.server.runCommand('countCompilations');
  assert.ok(total > 0, 'No ajv compilation was recorded.');
  return { total, distinct, toolCount };
}

exports.firstList = {
  title: 'the first tools/list of a process, 1,000 annotated and validated routes',
  async run(flags) {
    const config = { kind: 'library', toolCount: ROUTE_COUNT };
    const createListTimer = (era) => () => withNewServer({ ...config, era }, listAllTools);
    const results = await collectSamples(
      { 'library 2026': createListTimer(2026), 'library 2025': createListTimer(2025) },
      5,
      flags,
    );
    if (flags.profile) {
      await withNewServer(config, (scenario) =>
        recordProfile(scenario.server, flags.name, () => listAllTools(scenario)),
      );
    }
    const { total, distinct, toolCount } = await withNewServer(config, (scenario) =>
      countCompilations(scenario, flags),
    );
    return {
      rows: results.map(({ row }) => row),
      notes: [
        `ajv compiled ${total} schemas for two lists and two calls each of ${toolCount} tools.`,
      ],
      targets: [
        ...results.map(({ label, ms }) => ({
          description: label,
          value: getMedian(ms),
          limit: 300,
          unit: ' ms',
        })),
        {
          description: 'duplicate schema compilations',
          value: total - distinct,
          limit: 0,
          unit: '',
        },
      ],
    };
  },
};

const OPERATION_COUNTS = [600, 6000];

function createDocumentListTimer(servedBy, operationCount) {
  function checkResult({ tools }) {
    assert.equal(new Set(tools.map(({ name }) => name)).size, operationCount);
    assert.ok(tools.find(({ name }) => name === 'updateRecord0').inputSchema.properties.address);
  }
  const config = { kind: 'openapi', toolCount: 0, servedBy, operationCount };
  return () =>
    withNewServer(config, (scenario) => sendOnce(scenario, { method: 'tools/list', checkResult }));
}

exports.openapi = {
  title: 'the first tools/list of a process, 600 and 6,000 OpenAPI operations under one rule',
  async run(flags) {
    const rows = [];
    const targets = [];
    for (const servedBy of ['routes', 'middleware']) {
      const timers = OPERATION_COUNTS.map((count) => [
        `${count} operations, ${servedBy}`,
        createDocumentListTimer(servedBy, count),
      ]);
      const [small, large] = await collectSamples(Object.fromEntries(timers), 5, flags);
      rows.push(small.row, large.row);
      targets.push(
        { description: small.label, value: getMedian(small.ms), limit: 300, unit: ' ms' },
        {
          description: `${large.label}, against ${OPERATION_COUNTS[0]}`,
          value: getMedian(large.ms) / getMedian(small.ms),
          limit: 12,
        },
      );
    }
    return { rows, targets };
  },
};

function createCommandTimers(toolCount) {
  const createTimer = (args, checkOutput) => () => {
    const env = { ...process.env, NODE_ENV: 'production', BENCH_TOOLS: String(toolCount) };
    const startTime = performance.now();
    const output = execFileSync(process.execPath, args, { env, encoding: 'utf8', timeout: 60_000 });
    const ms = performance.now() - startTime;
    checkOutput(output);
    return ms;
  };
  const { params, checkBody } = cases.createItemFactory(toolCount)(toolCount - 1);
  const call = [CLI_PATH, 'call', ENTRY_PATH, params.name, JSON.stringify(params.arguments)];
  return {
    [`${toolCount} routes, node app.js`]: createTimer([ENTRY_PATH], (output) =>
      assert.equal(output, ''),
    ),
    [`${toolCount} routes, list`]: createTimer([CLI_PATH, 'list', ENTRY_PATH], (output) =>
      assert.equal(output.match(/^get_item_/gm).length, toolCount),
    ),
    [`${toolCount} routes, call`]: createTimer(call, (output) => checkBody(JSON.parse(output))),
  };
}

exports.cli = {
  title: "wall time of the command line's list and call, compared with loading the app",
  async run(flags) {
    const rows = [];
    for (const toolCount of [5, ROUTE_COUNT]) {
      const results = await collectSamples(createCommandTimers(toolCount), 3, flags);
      const appOnlyMs = getMedian(results[0].ms);
      rows.push(
        ...results.map(({ row, ms }) => ({ ...row, 'added ms': getMedian(ms) - appOnlyMs })),
      );
    }
    return { rows, targets: [] };
  },
};
