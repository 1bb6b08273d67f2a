const { parseArgs } = require('node:util');
const { ScenarioRun } = require('./harness/scenario-run');

const SCENARIOS = [
  'mixed',
  'disconnects',
  'hung-routes',
  'issuer-outage',
  'redis-restart',
  'slow-readers',
  'large-responses',
  'throwing',
  'mutations',
  'new-subjects',
];

const USAGE = `Usage: npm run soak -- [--scale <0 to 1>] [--seed <text>] [name...]
Names: ${SCENARIOS.join(', ')}`;

function parseCommandLine() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { scale: { type: 'string', default: '1' }, seed: { type: 'string', default: '1' } },
  });
  const scale = Number(values.scale);
  if (!(scale > 0 && scale <= 1)) throw new Error('--scale must be greater than 0 and at most 1.');
  const unknownName = positionals.find((name) => !SCENARIOS.includes(name));
  if (unknownName !== undefined) throw new Error(`Unknown scenario "${unknownName}".`);
  return { scale, seed: values.seed, names: positionals.length > 0 ? positionals : SCENARIOS };
}

async function main({ names, ...settings }) {
  console.log(`Node ${process.version}, scale ${settings.scale}, seed ${settings.seed}`);
  let failedCount = 0;
  for (const name of names) {
    console.log(`\n${name}`);
    if (!(await new ScenarioRun(settings).execute(require(`./scenarios/${name}`)))) failedCount++;
  }
  console.log(`\n${names.length - failedCount} passed, ${failedCount} failed`);
  process.exitCode = failedCount > 0 ? 1 : 0;
}

try {
  void main(parseCommandLine());
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exitCode = 2;
}
