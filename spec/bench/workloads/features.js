const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { mkdtempDisposableSync } = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { RawClient } = require('../../auth/sign-in/user-agent');
const { startRedis } = require('../../cluster/redis');
const { SIZES } = require('../app/features');
const { createItemFactory } = require('../client/cases');
const cases = require('../client/feature-cases');
const { createMcpClient } = require('../client/mcp');
const { measureCommands } = require('../measure/feature-commands');
const { runLoad, sendOnce } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { startServer } = require('../measure/server');
const { getMedian } = require('../measure/statistics');

const SCALES = [1, 10];
const PLAIN_CALL = 'plain call';
const TRANSPORTS = {
  'HTTP 2026': { era: 2026, stdio: false },
  'HTTP 2025': { era: 2025, stdio: false },
  stdio: { era: 2026, stdio: true },
};
const ALL_TRANSPORTS = Object.keys(TRANSPORTS);
const HTTP_TRANSPORTS = ['HTTP 2026', 'HTTP 2025'];
const WARMUP_MS_PER_SCENARIO = 300;
const PLAN = { connectionCount: 4, roundCount: 3, roundMs: 50, profileMs: 500 };

const createPlainFactory = () => createItemFactory(1);

/** Signs in `scale` clients, and cycles through their access tokens. */
async function createSignInFactory(scale, { origin }) {
  const tokens = [];
  while (tokens.length < scale) {
    const client = await RawClient.register(origin);
    tokens.push((await client.getTokens({ scope: 'read' })).access_token);
  }
  const createCase = createPlainFactory();
  return (index) => ({ ...createCase(index), token: tokens[index % scale] });
}

/** Each group is one process for each scale. A feature is `[createFactory, transports?]`. */
const listGroups = (directory, redisPort) => [
  {
    createConfig: () => ({ hasSignIn: true }),
    features: {
      [PLAIN_CALL]: [createPlainFactory],
      _fields: [cases.createFieldsFactory],
      '_offset, first slice': [cases.createFirstSliceFactory],
      '_offset, last slice': [cases.createLastSliceFactory],
      redaction: [cases.createRedactionFactory],
      'exposed operation': [cases.createExposedFactory],
      'narrowed list': [cases.createNarrowedListFactory, HTTP_TRANSPORTS],
      task: [cases.createTaskFactory, ['HTTP 2026', 'stdio']],
      'sign-in token': [createSignInFactory, HTTP_TRANSPORTS],
    },
  },
  {
    createConfig: () => ({ search: true }),
    features: { 'search, later query': [cases.createSearchFactory] },
  },
  { createConfig: () => ({ isNest: true }), features: { 'Nest call': [cases.createNestFactory] } },
  { createConfig: () => ({}), features: { 'rate limit, memory': [createPlainFactory] } },
  {
    createConfig: (scale) => ({ sqliteFile: path.join(directory, `store-${scale}.sqlite`) }),
    features: { 'rate limit, SQLite': [createPlainFactory] },
  },
  ...(redisPort
    ? [
        {
          createConfig: () => ({ redisPort }),
          features: { 'rate limit, Redis': [createPlainFactory] },
        },
      ]
    : []),
];

const startFeatureServer = (config) =>
  startServer({ kind: 'features', toolCount: 0, stdio: true, ...config });

const createClient = (server, transport) =>
  createMcpClient({ ...server, config: { ...server.config, ...TRANSPORTS[transport] } });

async function startScenarios({ createConfig, features }, scale) {
  const server = await startFeatureServer({ scale, ...createConfig(scale) });
  const clients = new Map();
  for (const transport of ALL_TRANSPORTS)
    clients.set(transport, await createClient(server, transport));
  const scenarios = [];
  for (const [feature, [createFactory, transports = ALL_TRANSPORTS]] of Object.entries(features)) {
    const createCase = await createFactory(scale, server);
    for (const transport of transports) {
      const label = `${feature}, ${transport}, scale ${scale}`;
      scenarios.push({
        label,
        server,
        client: clients.get(transport),
        createCase,
        feature,
        transport,
        scale,
      });
    }
  }
  // Builds the catalog, so that the warm-up is spent on calls.
  await sendOnce(scenarios[0], scenarios[0].createCase(0));
  return scenarios;
}

async function measureGroup(group, flags) {
  const [small, large] = await Promise.all(SCALES.map((scale) => startScenarios(group, scale)));
  const plan = { ...PLAN, warmupMs: WARMUP_MS_PER_SCENARIO * small.length };
  const results = await measureScenarios([...small, ...large], flags, plan);
  await Promise.all([small, large].map(([{ server }]) => server.stop()));
  return results.map((result) => ({ ...result, cpu: getMedian(result.cpu) }));
}

/** Measures the query that builds the index, in a new process that has only listed its tools. */
async function measureFirstQuery(transport, scale) {
  const feature = 'search, first query';
  const server = await startFeatureServer({ scale, search: true });
  const client = await createClient(server, transport);
  const scenario = { label: feature, server, client, createCase: cases.createSearchFactory(scale) };
  await sendOnce(scenario, {
    method: 'tools/list',
    checkResult: ({ tools }) => assert.equal(tools.length, 3),
  });
  const { cpu } = await runLoad(scenario, { connectionCount: 1, durationMs: 0 });
  await server.stop();
  return { feature, transport, scale, cpu };
}

function createRows(results) {
  const groups = Map.groupBy(results, ({ feature, transport }) => `${feature}, ${transport}`);
  const rows = groups.entries().map(([label, [small, large]]) => {
    const [plainSmall, plainLarge] = groups.get(`${PLAIN_CALL}, ${small.transport}`);
    return {
      '': label,
      'CPU µs, small': Math.round(small.cpu),
      'CPU µs, large': Math.round(large.cpu),
      'large/small': large.cpu / small.cpu,
      'small/plain': small.cpu / plainSmall.cpu,
      'large/plain': large.cpu / plainLarge.cpu,
    };
  });
  return rows.toArray();
}

module.exports = {
  title: 'each feature on a small input and on ten times that size',
  async run(flags) {
    using directory = mkdtempDisposableSync(path.join(os.tmpdir(), 'mcp-bench-'));
    const hasRedis = !spawnSync('redis-server', ['--version']).error;
    const redis = hasRedis ? await startRedis() : undefined;
    const results = [];
    try {
      for (const group of listGroups(directory.path, redis?.port)) {
        results.push(...(await measureGroup(group, flags)));
      }
    } finally {
      await redis?.stop();
    }
    for (const transport of ALL_TRANSPORTS) {
      results.push(
        ...(await Promise.all(SCALES.map((scale) => measureFirstQuery(transport, scale)))),
      );
    }
    results.push(...SCALES.flatMap((scale) => measureCommands(scale, directory.path)));

    const rows = createRows(results);
    const notes = [
      `Small inputs: ${SIZES.operations} OpenAPI operations, ${SIZES.orders} rows for _fields and _offset, ` +
        `${SIZES.users} rows for redaction and a task, ${SIZES.nestRoutes} Nest routes, ` +
        `${SIZES.storeKeys} keys in a store, 1 sign-in token.`,
      'The warm-up is short, so compare these figures only with each other. The command line includes loading the app.',
      hasRedis
        ? "Redis's own CPU time is not included."
        : 'Redis was skipped: redis-server is not on the PATH.',
    ];
    const value = Math.max(...rows.map((row) => row['large/small']));
    return {
      rows,
      notes,
      targets: [{ description: 'CPU time, large input against small', value, limit: 12 }],
    };
  },
};
