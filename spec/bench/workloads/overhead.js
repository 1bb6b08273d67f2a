const { createItemFactory } = require('../client/cases');
const { runLoad, startScenario, toRouteScenario } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { getPairedMedian } = require('../measure/statistics');

// Two processes that run the same code differ by a few percent, as do two intervals. To resolve
// 3%, each side is the mean of several processes, compared within each of many short rounds.
const PAIR_COUNT = 4;
const PLAN = { warmupRequests: 12_000, roundCount: 40, roundMs: 60 };

async function startPair(pairNumber, { quick }) {
  const createCase = createItemFactory(20);
  const [withoutLibrary, callScenario] = await Promise.all([
    startScenario(`without ${pairNumber}`, { kind: 'plain', toolCount: 20 }, createCase),
    startScenario(`calls ${pairNumber}`, { kind: 'library', era: 2026, toolCount: 20 }, createCase),
  ]);
  // Injected requests could permanently deoptimize the app's code, so some are sent first.
  await runLoad(callScenario, {
    connectionCount: 4,
    maxRequests: quick ? 10 : 500,
    durationMs: 5000,
  });
  return [withoutLibrary, toRouteScenario(callScenario, `with ${pairNumber}`)];
}

function compareGroups(numeratorGroup, denominatorGroup) {
  const getMean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  return getPairedMedian(
    [...numeratorGroup, ...denominatorGroup].map(({ cpu }) => cpu),
    (...round) =>
      getMean(round.slice(0, numeratorGroup.length)) / getMean(round.slice(numeratorGroup.length)),
  );
}

async function run(flags) {
  const pairs = Array.from({ length: PAIR_COUNT }, (_, index) => startPair(index + 1, flags));
  const results = await measureScenarios((await Promise.all(pairs)).flat(), flags, PLAN);
  const [withoutLibrary, withLibrary] = ['plain', 'library'].map((kind) =>
    results.filter(({ server }) => server.config.kind === kind),
  );
  const noise = compareGroups(
    withoutLibrary.slice(0, PAIR_COUNT / 2),
    withoutLibrary.slice(PAIR_COUNT / 2),
  );
  return {
    rows: [...withoutLibrary, ...withLibrary].map(({ row }) => row),
    notes: [
      `Noise: half of the processes without the library against the others, ${noise.toFixed(3)}×`,
    ],
    targets: [
      {
        description: 'CPU time, with the library against without',
        value: compareGroups(withLibrary, withoutLibrary),
        limit: 1.03,
      },
    ],
  };
}

module.exports = {
  title: 'an ordinary request to an annotated route, with and without the library',
  run,
};
