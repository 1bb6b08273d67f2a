const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const path = require('node:path');
const { SIZES } = require('../app/features');
const { createItemFactory } = require('../client/cases');
const { createFieldsFactory } = require('../client/feature-cases');
const { CLI_PATH } = require('../project');

const ENTRY_PATH = require.resolve('../app/feature-entry');
const PRELOAD_PATH = require.resolve('./report-cpu-time');

/** Runs a command once, and returns its `stdout` and the `cpu` microseconds of its processes. */
function runCommand([command, ...args], config) {
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ['--require', PRELOAD_PATH, CLI_PATH, command, ENTRY_PATH, ...args],
    {
      env: { ...process.env, NODE_ENV: 'production', BENCH_CONFIG: JSON.stringify(config) },
      encoding: 'utf8',
      timeout: 60_000,
      maxBuffer: 64 * 1024 * 1024,
    },
  );
  assert.equal(status, 0, `"${command}" failed: ${stdout.slice(0, 500)}${stderr.slice(0, 500)}`);
  const times = stderr.matchAll(/^cpu-microseconds (\d+)$/gm).map((match) => Number(match[1]));
  return { stdout, cpu: times.reduce((sum, time) => sum + time) };
}

/** Runs each command once at `scale`, and returns `{ feature, cpu }` for each. */
function measureCommands(scale, directory) {
  const operationCount = SIZES.operations * scale;
  const createCountCheck = (pattern, count) => (stdout) =>
    assert.equal(stdout.match(pattern)?.length, count);
  const toCommand = ({ params, checkBody }) => [
    ['call', params.name, JSON.stringify(params.arguments)],
    (stdout) => checkBody(JSON.parse(stdout)),
  ];
  const check = ['check', '--snapshot', path.join(directory, `snapshot-${scale}.json`)];
  runCommand([...check, '--update'], { scale });
  const commands = {
    'plain call': toCommand(createItemFactory(1)(0)),
    'call with _fields': toCommand(createFieldsFactory(scale)()),
    'list with expose': [['list'], createCountCheck(/^[a-z]+Record\d+ /gm, operationCount)],
    // Exit code 0 is the result: the tools equal the snapshot.
    'check --snapshot': [check],
    scaffold: [['scaffold'], createCountCheck(/path: ["']\/api\/records/g, operationCount)],
  };
  return Object.entries(commands).map(([feature, [args, checkOutput]]) => {
    const { stdout, cpu } = runCommand(args, { scale, hasRule: feature !== 'scaffold' });
    checkOutput?.(stdout);
    return { feature, transport: 'command line', scale, cpu };
  });
}

module.exports = { measureCommands };
