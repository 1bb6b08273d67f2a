const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { stopAllServers } = require('./measure/server');
const { installPeers, loadLibrary } = require('./project');
const { printReport, printSummary } = require('./report');
const WORKLOADS = require('./workloads');

const HELP = `Usage: npm run bench -- [workload...] [flags]

Workloads (default: all):
${Object.entries(WORKLOADS)
  .map(([name, { title }]) => `  ${name.padEnd(12)}${title}`)
  .join('\n')}

Flags:
  --baseline <directory>  Add another built checkout of this library as a contender, in the
                          workloads that have peers
  --quick                 Use minimal counts: check the responses, and evaluate no target
  --no-peers              Omit the other MCP libraries, and install nothing
  --profile               Repeat each measured load on this library under V8's CPU profiler, and
                          write spec/bench/profiles/*.cpuprofile
  --help                  Show this text`;

/** Returns the absolute path of `directory`, after checking that its library loads. */
function resolveBaseline(directory) {
  // npm runs scripts in the project's root, and passes the caller's directory as INIT_CWD.
  const checkout = path.resolve(process.env.INIT_CWD ?? '.', directory);
  try {
    loadLibrary(checkout);
  } catch (error) {
    const [reason] = error.message.split('\n');
    throw new Error(
      `--baseline must be a checkout of this library, built with "npm ci". In ${checkout}: ${reason}`,
    );
  }
  return checkout;
}

function parseCommandLine() {
  const booleanOption = { type: 'boolean' };
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      baseline: { type: 'string' },
      quick: booleanOption,
      'no-peers': booleanOption,
      profile: booleanOption,
      help: booleanOption,
    },
  });
  const unknownName = positionals.find((name) => !Object.hasOwn(WORKLOADS, name));
  if (unknownName) throw new Error(`Unknown workload "${unknownName}".\n\n${HELP}`);
  const names = positionals.length > 0 ? positionals : Object.keys(WORKLOADS);
  const baseline = values.baseline === undefined ? undefined : resolveBaseline(values.baseline);
  return { ...values, baseline, peers: !values['no-peers'], names };
}

async function main() {
  const { help, names, ...flags } = parseCommandLine();
  if (help) return console.log(HELP);
  if (flags.peers && names.some((name) => WORKLOADS[name].hasPeers)) installPeers();

  console.log(`Node ${process.version}, ${os.availableParallelism()} × ${os.cpus()[0]?.model}`);
  console.log(
    'CPU µs: server time per request, route included; median of the rounds, ± half the IQR',
  );
  const targets = [];
  for (const name of names) {
    console.log(`\n${name}: ${WORKLOADS[name].title}\n`);
    try {
      const report = await WORKLOADS[name].run({ ...flags, name });
      printReport(report, flags);
      targets.push(...report.targets.map((target) => ({ ...target, workload: name })));
    } catch (error) {
      console.error('  FAILED:', error);
      process.exitCode = 1;
    } finally {
      await stopAllServers();
    }
  }
  printSummary(targets, flags);
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
