// The workloads that compare this library with its peers, and with the `--baseline` checkout.
const assert = require('node:assert/strict');
const { startIssuer } = require('../../support/issuer');
const { describeItemTool } = require('../app/data');
const cases = require('../client/cases');
const { sendOnce, startScenario } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { getMedian, getPairedRatio } = require('../measure/statistics');

const ERAS = [2026, 2025];
const HTTP_PEERS = {
  'SDK 2026': { kind: 'sdk', era: 2026 },
  'SDK 2025 stateless': { kind: 'sdk', era: 2025 },
  'SDK 2025 session': { kind: 'sdk', era: 2025, session: true },
  'fastmcp stateless': { kind: 'fastmcp', era: 2025 },
  'fastmcp session': { kind: 'fastmcp', era: 2025, session: true },
  '@platformatic/mcp': { kind: 'platformatic', era: 2025 },
  'tmcp 2026': { kind: 'tmcp', era: 2026 },
  'tmcp 2025 session': { kind: 'tmcp', era: 2025, session: true },
};
const STDIO_PEERS = {
  'SDK 2026': { kind: 'sdk', era: 2026 },
  'SDK 2025': { kind: 'sdk', era: 2025 },
  fastmcp: { kind: 'fastmcp', era: 2025 },
  '@platformatic/mcp': { kind: 'platformatic', era: 2025 },
  'tmcp 2026': { kind: 'tmcp', era: 2026 },
  'tmcp 2025': { kind: 'tmcp', era: 2025 },
};

const LARGE_BODY_PLAN = {
  connectionCount: 2,
  warmupRequests: 1500,
  warmupMs: 20_000,
  roundCount: 9,
};

/** Returns `[label, config]` pairs. `config.role` is route, library, baseline or peer. */
function listContenders({ baseline, peers }, { stdio }, hasRoute) {
  const listEras = (role, checkout) =>
    ERAS.map((era) => [`${role} ${era}`, { role, kind: 'library', era, checkout }]);
  const peerEntries = peers ? Object.entries(stdio ? STDIO_PEERS : HTTP_PEERS) : [];
  return [
    ...(hasRoute ? [['plain route', { role: 'route', kind: 'plain' }]] : []),
    ...listEras('library'),
    ...(baseline ? listEras('baseline', baseline) : []),
    ...peerEntries.map(([label, config]) => [label, { role: 'peer', ...config }]),
  ];
}

/** Asserts that a contender validates arguments, returns `structuredContent` and authenticates. */
async function assertEquivalentWork(scenario) {
  // "Invalid value" is the route's own message, so it would mean that the tool did not validate.
  const pattern = /^(?!.*Invalid value).*\bid\b/;
  const invalidCall = cases.createErrorCase(describeItemTool(0).name, { id: 0 }, pattern);
  await sendOnce(scenario, invalidCall);

  const validCall = cases.createItemFactory(1)(0);
  const checkResult = ({ content, structuredContent }) =>
    assert.deepEqual(structuredContent, JSON.parse(content[0].text));
  await sendOnce(scenario, { ...validCall, checkResult });

  if (scenario.server.config.stdio) return;
  await sendOnce(scenario, { ...validCall, token: 'invalid', expectedStatus: 401 });
}

function createComparisonReport(results, { maxPeerRatio, maxSdkRatio }) {
  const resultsByRole = Object.groupBy(results, ({ server }) => server.config.role);
  const { library, route = [], baseline = [], peer = [] } = resultsByRole;
  const sortedPeers = peer.toSorted((a, b) => getMedian(a.cpu) - getMedian(b.cpu));
  const [fastestPeer] = sortedPeers;
  const fastestSdk = sortedPeers.find(({ server }) => server.config.kind === 'sdk');
  const findBaseline = (result) => baseline[library.indexOf(result)];

  function createRow(result) {
    const references = {
      '× route': route[0],
      '× fastest peer': fastestPeer,
      '× baseline': findBaseline(result),
    };
    const ratios = Object.entries(references)
      .filter(([, reference]) => reference)
      .map(([heading, reference]) => [heading, getPairedRatio(result.cpu, reference.cpu)]);
    return { ...result.row, ...Object.fromEntries(ratios) };
  }

  const createTargets = (result) =>
    [
      { reference: fastestPeer, limit: maxPeerRatio },
      { reference: fastestSdk, limit: maxSdkRatio },
      { reference: findBaseline(result), limit: 1 },
    ]
      .filter(({ reference, limit }) => reference && limit)
      .map(({ reference, limit }) => ({
        description: `CPU time, ${result.label} against ${reference.label}`,
        value: getPairedRatio(result.cpu, reference.cpu),
        limit,
      }));

  return { rows: results.map(createRow), targets: library.flatMap(createTargets) };
}

/**
 * Measures `createCase` on every contender. `maxPeerRatio` and `maxSdkRatio` bound this library's
 * CPU time, relative to the fastest peer and to the official SDK's fastest configuration.
 */
async function runComparison(flags, { serverConfig = {}, createCase, plan, ...limits }) {
  const hasRoute = !serverConfig.stdio && createCase(0).path !== undefined;
  const scenarios = await Promise.all(
    listContenders(flags, serverConfig, hasRoute).map(async ([label, config]) => {
      const scenario = await startScenario(
        label,
        { toolCount: 20, ...serverConfig, ...config },
        createCase,
      );
      if (config.role !== 'route') await assertEquivalentWork(scenario);
      return scenario;
    }),
  );
  return createComparisonReport(await measureScenarios(scenarios, flags, plan), limits);
}

const defineComparison = (title, options) => ({
  title,
  hasPeers: true,
  run: (flags) => runComparison(flags, options),
});

const CALL_OPTIONS = { createCase: cases.createItemFactory(20), maxPeerRatio: 1, maxSdkRatio: 0.5 };

exports.call = defineComparison('tools/call, 20 tools, static token', CALL_OPTIONS);

exports.oauth = {
  title: 'tools/call, 20 tools, one RS256 JWT sent with every call',
  hasPeers: true,
  async run(flags) {
    const issuer = await startIssuer();
    const serverConfig = {
      token: issuer.sign(),
      oauth: issuer.options({ jwksUri: issuer.jwksUri }),
    };
    try {
      return await runComparison(flags, { ...CALL_OPTIONS, serverConfig });
    } finally {
      await issuer.close();
    }
  },
};

exports.list = defineComparison('tools/list, 200 tools', {
  serverConfig: { toolCount: 200 },
  createCase: cases.createListFactory(200),
  maxPeerRatio: 0.5,
  plan: { connectionCount: 4, warmupRequests: 6000, warmupMs: 50_000 },
});

exports.stdio = defineComparison('tools/call over stdio, 20 tools', {
  serverConfig: { stdio: true },
  createCase: cases.createItemFactory(20),
  maxPeerRatio: 1,
});

exports.argument = defineComparison('tools/call with a 1 MB argument', {
  serverConfig: { largeBodies: true },
  createCase: cases.createNoteFactory(1_000_000),
  maxPeerRatio: 1,
  plan: LARGE_BODY_PLAN,
});

exports.result = defineComparison('tools/call with a 40 kB JSON result', {
  serverConfig: { largeBodies: true },
  createCase: cases.createReportFactory(cases.COMPLETE_REPORT_BYTES),
  maxPeerRatio: 1,
  plan: LARGE_BODY_PLAN,
});
