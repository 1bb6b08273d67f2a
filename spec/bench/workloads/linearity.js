const assert = require('node:assert/strict');
const cases = require('../client/cases');
const { runLoad, sendOnce, startScenario } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { getMedian } = require('../measure/statistics');

const CONFIG = { kind: 'library', era: 2026, toolCount: 1, largeBodies: true, transfers: true };
const PLAN = {
  connectionCount: 1,
  warmupRequests: 200,
  warmupMs: 1500,
  roundCount: 5,
  roundMs: 150,
};
const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;

/**
 * Starts a process, warms it up with small calls, and measures the latency and peak RSS growth of
 * the first full-size call. For a response, the growth includes the route's own data.
 */
async function measureFirstCall(label, createCase, createSmallCase) {
  const scenario = await startScenario(label, CONFIG, createCase);
  await runLoad(
    { ...scenario, createCase: createSmallCase },
    { connectionCount: 1, maxRequests: 20, durationMs: 5000 },
  );
  await scenario.server.runCommand('watchMemory');
  const ms = await sendOnce(scenario, createCase(0));
  return { ...scenario, ms, peak: await scenario.server.runCommand('getPeakMemory') };
}

/**
 * Compares the two largest sizes per byte, as fixed costs hide the slope at the smallest. Linear
 * growth gives 1× or less, and quadratic growth the ratio of the sizes.
 */
const defineLinearityWorkload = (title, sizes, createFactory) => ({
  title,
  async run(flags) {
    const scenarios = await Promise.all(
      sizes.map((bytes) => {
        const label = bytes < 1e6 ? `${bytes / 1e3} kB` : `${bytes / 1e6} MB`;
        return measureFirstCall(label, createFactory(bytes), createFactory(1000));
      }),
    );
    const results = await measureScenarios(scenarios, flags, PLAN);
    const rows = results.map(({ row, cpu, peak }, index) => ({
      ...row,
      'CPU ns/byte': (1000 * getMedian(cpu)) / sizes[index],
      'peak MB': peak / 1e6,
      'peak/byte': peak / sizes[index],
    }));
    const [middle, largest] = rows.slice(-2);
    const createTarget = (description, column) => ({
      description: `${description} per byte, ${largest['']} against ${middle['']}`,
      value: largest[column] / middle[column],
      limit: 2,
    });
    return {
      rows,
      targets: [createTarget('CPU time', 'CPU ns/byte'), createTarget('memory', 'peak/byte')],
    };
  },
});

const JSON_SIZES = [100_000, 1_000_000, 8_000_000];
const BINARY_SIZES = [30_000, 500_000, 3_000_000];

exports.response = defineLinearityWorkload(
  'JSON of 100 kB to 8 MB, truncated',
  JSON_SIZES,
  cases.createReportFactory,
);
exports.image = defineLinearityWorkload(
  'an image of 30 kB to 3 MB',
  BINARY_SIZES,
  cases.createImageFactory,
);
exports.upload = defineLinearityWorkload(
  'an upload of 30 kB to 3 MB',
  BINARY_SIZES,
  cases.createUploadFactory,
);

exports.endless = {
  title: 'an endless response',
  async run() {
    const endlessCase = cases.createErrorCase('get_endless', {}, /over the limit/);
    const scenario = await measureFirstCall(
      'endless',
      () => endlessCase,
      cases.createImageFactory(1000),
    );
    let writtenBytes;
    const streamStateCase = cases.createJsonCase('get_stream_state', {}, ({ bytes, closed }) => {
      assert.ok(closed, "The route's stream is still open.");
      writtenBytes = bytes;
    });
    await sendOnce(scenario, streamStateCase);
    const value = writtenBytes / MAX_RESPONSE_BYTES;
    return {
      rows: [
        {
          '': 'one call',
          ms: scenario.ms,
          'written MB': writtenBytes / 1e6,
          'peak MB': scenario.peak / 1e6,
        },
      ],
      targets: [
        { description: 'bytes that the route wrote, against maxResponseBytes', value, limit: 1.1 },
      ],
    };
  },
};
