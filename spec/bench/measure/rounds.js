const { mkdirSync } = require('node:fs');
const path = require('node:path');
const { runLoad } = require('./load');
const { getMedian, getPercentile, getSpread } = require('./statistics');

const PROFILE_DIRECTORY = path.resolve(__dirname, '../profiles');

const LIBRARY_KINDS = new Set(['library', 'features']);

const DEFAULT_PLAN = {
  connectionCount: 8,
  warmupRequests: 15_000,
  warmupMs: 70_000,
  roundCount: 15,
  roundMs: 300,
  profileMs: 3000,
};
const QUICK_PLAN = { warmupRequests: 20, warmupMs: 200, roundCount: 2, roundMs: 20, profileMs: 20 };

/** Writes a V8 CPU profile of `server` for the duration of `callback`. */
async function recordProfile(server, title, callback) {
  const file = path.join(PROFILE_DIRECTORY, `${title.replace(/\W+/g, '-')}.cpuprofile`);
  mkdirSync(PROFILE_DIRECTORY, { recursive: true });
  await server.runCommand('startProfile');
  await callback();
  await server.runCommand('saveProfile', file);
  console.log(`  Wrote ${path.relative('.', file)}`);
}

/**
 * Warms up all processes concurrently, and the scenarios of one process sequentially. Resolves to
 * each scenario's request count, which is below `warmupRequests` if `warmupMs` elapsed first.
 */
async function warmUp(scenarios, { connectionCount, warmupRequests, warmupMs }) {
  const requestCounts = new Map();
  const groups = Map.groupBy(scenarios, ({ server }) => server).values();
  await Promise.all(
    groups.map(async (group) => {
      const limits = {
        connectionCount,
        maxRequests: warmupRequests,
        durationMs: warmupMs / group.length,
      };
      for (const scenario of group) {
        requestCounts.set(scenario, (await runLoad(scenario, limits)).latencies.length);
      }
    }),
  );
  return requestCounts;
}

function summarizeRounds(scenario, warmupCount, rounds) {
  const cpu = rounds.map((round) => round.cpu);
  const latencies = rounds.flatMap((round) => round.latencies);
  const row = {
    '': scenario.label,
    'warm-up': warmupCount,
    'CPU µs': getMedian(cpu),
    '±%': getSpread(cpu).toFixed(1),
    'per second': getMedian(rounds.map(({ throughput }) => throughput)),
    'p50 ms': getPercentile(latencies, 0.5),
    'p99 ms': getPercentile(latencies, 0.99),
  };
  return { ...scenario, cpu, row };
}

/**
 * Warms up `scenarios`, then loads one at a time in rounds of alternating order. Resolves to the
 * scenarios with `cpu`, the server's microseconds per request in each round, and a report `row`.
 */
async function measureScenarios(scenarios, flags, planOverrides) {
  const plan = { ...DEFAULT_PLAN, ...planOverrides, ...(flags.quick && QUICK_PLAN) };
  const { connectionCount } = plan;
  const warmupCounts = await warmUp(scenarios, plan);

  const rounds = new Map(scenarios.map((scenario) => [scenario, []]));
  for (let round = 0; round < plan.roundCount; round++) {
    for (const scenario of round % 2 === 0 ? scenarios : scenarios.toReversed()) {
      rounds
        .get(scenario)
        .push(await runLoad(scenario, { connectionCount, durationMs: plan.roundMs }));
    }
  }
  // Profiling runs after the rounds, so that its overhead is not measured.
  for (const scenario of scenarios) {
    if (!flags.profile || !LIBRARY_KINDS.has(scenario.server.config.kind)) continue;
    await recordProfile(scenario.server, `${flags.name} ${scenario.label}`, () =>
      runLoad(scenario, { connectionCount, durationMs: plan.profileMs }),
    );
  }
  return scenarios.map((scenario) =>
    summarizeRounds(scenario, warmupCounts.get(scenario), rounds.get(scenario)),
  );
}

module.exports = { measureScenarios, recordProfile };
