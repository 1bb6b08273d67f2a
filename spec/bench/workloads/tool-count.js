const { createItemFactory } = require('../client/cases');
const { startScenario, toRouteScenario } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { getMedian, getPairedRatio } = require('../measure/statistics');

// Express itself is slower to reach a late route, so a plain request's CPU time is subtracted.
const VARIANTS = [
  { label: '20 tools', toolCount: 20, firstToolIndex: 0 },
  { label: 'first 20 of 2,000', toolCount: 2000, firstToolIndex: 0 },
  { label: 'last 20 of 2,000', toolCount: 2000, firstToolIndex: 1980 },
];

async function startPair({ label, toolCount, firstToolIndex }) {
  const config = { kind: 'library', era: 2026, toolCount };
  const call = await startScenario(`${label}, call`, config, createItemFactory(20, firstToolIndex));
  return [call, toRouteScenario(call, `${label}, plain`)];
}

async function run(flags) {
  const scenarios = (await Promise.all(VARIANTS.map(startPair))).flat();
  const results = await measureScenarios(scenarios, flags, { roundCount: 15, roundMs: 150 });
  const variants = VARIANTS.map(({ label }, index) => {
    const [call, plain] = results.slice(2 * index);
    const overhead = call.cpu.map((cpu, round) => cpu - plain.cpu[round]);
    return {
      label,
      overhead,
      rows: [{ ...call.row, 'overhead µs': getMedian(overhead) }, plain.row],
    };
  });
  const [smallApp, ...largeApps] = variants;
  return {
    rows: variants.flatMap(({ rows }) => rows),
    targets: largeApps.map(({ label, overhead }) => ({
      description: `overhead, ${label} against ${smallApp.label}`,
      value: getPairedRatio(overhead, smallApp.overhead),
      limit: 1.1,
    })),
  };
}

module.exports = { title: "the library's overhead per call, 2,000 tools against 20", run };
