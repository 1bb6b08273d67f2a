const { globSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { resolvePackageFile, runBinary, withTemporaryDirectory } = require('./packages');

const SUITE = '@modelcontextprotocol/conformance';

// The suite runs these without requiring them. It skips tasks-status-notifications on every server.
const OPTIONAL_SCENARIO = /^(json-schema-2020-12$|tasks-(?!status-notifications))/;

function readScenarios(revision) {
  const file = resolvePackageFile(SUITE, 'requirements', `${revision}.yaml`);
  const { server, not_scored: optional } = require('yaml').parse(readFileSync(file, 'utf8'));
  const optionalNames = optional.map(({ scenario }) => scenario);
  return [...server, ...optionalNames.filter((name) => OPTIONAL_SCENARIO.test(name))];
}

/** Stricter than the suite, which lets a scenario pass with warnings, or with nothing checked. */
function collectFailures(checks) {
  const failures = checks
    .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
    .map(({ id, description, errorMessage = description }) => `${id}: ${errorMessage}`);
  return failures.length > 0 || checks.some(({ status }) => status === 'SUCCESS')
    ? failures
    : ['No check was run.'];
}

/** Resolves to one result for each scenario that `revision` requires of a server, and each optional one. */
exports.runSuite = (url, revision) =>
  withTemporaryDirectory(async (cwd) => {
    const args = ['server', '--url', url, '--requirements', revision, '--output-dir', cwd];
    const { error, stderr } = await runBinary(SUITE, 'conformance', args);
    if (error) console.error(stderr);
    return readScenarios(revision).map((name) => {
      // The suite names each output directory after the scenario and a timestamp.
      const [file] = globSync(`server-${name}-????-??-??T*/checks.json`, { cwd });
      return { name, failures: collectFailures(file ? require(path.join(cwd, file)) : []) };
    });
  });
