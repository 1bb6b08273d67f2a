// What a result costs: tokens for the model, and CPU time for redaction.
const assert = require('node:assert/strict');
const { KINDS } = require('../app/records');
const cases = require('../client/cases');
const { sendOnce, startScenario } = require('../measure/load');
const { measureScenarios } = require('../measure/rounds');
const { getPairedRatio } = require('../measure/statistics');

const LIBRARY_CONFIG = { kind: 'library', era: 2026 };
const PEER_CONFIGS = {
  SDK: { kind: 'sdk', era: 2026 },
  fastmcp: { kind: 'fastmcp', era: 2025 },
  '@platformatic/mcp': { kind: 'platformatic', era: 2025 },
  tmcp: { kind: 'tmcp', era: 2026 },
};
const THREE_FIELDS = ['data.id', 'data.status', 'data.total'];
const REDACTION_PLAN = {
  connectionCount: 2,
  warmupRequests: 3000,
  warmupMs: 20_000,
  roundCount: 25,
  roundMs: 200,
};

function countTokens(text) {
  return require('gpt-tokenizer/encoding/o200k_base').countTokens(text);
}

/** Sends one request, and resolves to its result. */
async function fetchResult(scenario, method, params) {
  let result;
  await sendOnce(scenario, { method, params, checkResult: (received) => (result = received) });
  assert.ok(!result.isError, JSON.stringify(result).slice(0, 300));
  return result;
}

/** Counts the text blocks only: a client shows the model either those or `structuredContent`. */
async function countResultTokens(scenario, args) {
  const { content } = await fetchResult(scenario, 'tools/call', {
    name: 'list_records',
    arguments: args,
  });
  assert.ok(JSON.parse(content[0].text).data.length >= 100);
  return countTokens(content.map(({ text }) => text).join('\n'));
}

async function measureTokens([label, config]) {
  const scenario = await startScenario(label, { toolCount: 0, records: true, ...config });
  // The peers have no field selection, so reading three fields costs them the whole records.
  const selection = config === LIBRARY_CONFIG && { _fields: THREE_FIELDS };
  const hundredOrders = { kind: 'orders', count: '100' };
  const row = {
    '': label,
    '100 orders': await countResultTokens(scenario, hundredOrders),
    'three fields': await countResultTokens(scenario, { ...hundredOrders, ...selection }),
  };
  for (const kind of KINDS)
    row[`1,000 ${kind}`] = await countResultTokens(scenario, { kind, count: '1000' });
  return { scenario, row };
}

async function countListingTokens(scenario) {
  const [{ inputSchema }] = (await fetchResult(scenario, 'tools/list')).tools;
  const { _fields, _offset, ...properties } = inputSchema.properties;
  return (
    countTokens(JSON.stringify(inputSchema)) -
    countTokens(JSON.stringify({ ...inputSchema, properties }))
  );
}

exports.tokens = {
  title: 'tokens of a result, in the o200k_base encoding',
  hasPeers: true,
  async run({ peers }) {
    const contenders = [
      ['library', LIBRARY_CONFIG],
      ...(peers ? Object.entries(PEER_CONFIGS) : []),
    ];
    const results = await Promise.all(contenders.map(measureTokens));
    const [{ scenario, row }] = results;
    return {
      rows: results.map((result) => result.row),
      targets: [
        {
          description: 'three fields against whole records',
          value: row['three fields'] / row['100 orders'],
          limit: 0.2,
        },
        {
          description: 'the largest default result',
          value: Math.max(...KINDS.map((kind) => row[`1,000 ${kind}`])),
          limit: 25_000,
          unit: ' tokens',
        },
        {
          description: '_fields and _offset in a listed tool',
          value: await countListingTokens(scenario),
          limit: 40,
          unit: ' tokens',
        },
      ],
    };
  },
};

exports.redaction = {
  title: 'a result with nothing to redact, with redaction on and off',
  async run(flags) {
    const sizes = Object.entries({
      small: cases.createItemFactory(20),
      '40 kB': cases.createReportFactory(cases.COMPLETE_REPORT_BYTES),
    });
    const config = { ...LIBRARY_CONFIG, toolCount: 20, largeBodies: true };
    const scenarios = sizes.flatMap(([size, createCase]) => [
      startScenario(`${size}, on`, config, createCase),
      startScenario(`${size}, off`, { ...config, redact: false }, createCase),
    ]);
    const results = await measureScenarios(await Promise.all(scenarios), flags, REDACTION_PLAN);
    return {
      rows: results.map(({ row }) => row),
      targets: sizes.map(([size], index) => ({
        description: `CPU time of a ${size} result, on against off`,
        value: getPairedRatio(results[2 * index].cpu, results[2 * index + 1].cpu),
        limit: 1.15,
      })),
    };
  },
};
