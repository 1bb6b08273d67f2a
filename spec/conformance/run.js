const { once } = require('node:events');
const { runInspector } = require('./inspector');
const { installPackages } = require('./packages');
const { runSuite } = require('./suite');

// In revision 2025-11-25, server-initiated requests and notifications require a session.
const OPTIONS_BY_REVISION = { '2026-07-28': {}, '2025-11-25': { sessions: true } };

const WARNING_LOGGER = { debug() {}, info() {}, warn: console.warn, error: console.error };

/** Runs `check` against `app`, and prints its results: `{ name, faults }`. */
async function runChecks(title, app, check) {
  console.log(`\n${title}`);
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const results = await check(`http://127.0.0.1:${server.address().port}/mcp`);
    for (const { name, failures } of results) {
      console.log(
        [`  ${failures.length > 0 ? 'FAIL' : 'ok  '} ${name}`, ...failures].join('\n       '),
      );
    }
    return results;
  } finally {
    server.close().closeAllConnections();
  }
}

const countFailed = (results) => results.filter(({ failures }) => failures.length > 0).length;

async function main() {
  installPackages();
  const fixture = require('../../fixtures/conformance/app');
  const blog = require('../../fixtures/blog/app');

  const scenarioResults = [];
  for (const [revision, options] of Object.entries(OPTIONS_BY_REVISION)) {
    const app = fixture.createApp({ ...options, logger: WARNING_LOGGER });
    const title = `Scenarios of ${revision}`;
    scenarioResults.push(...(await runChecks(title, app, (url) => runSuite(url, revision))));
  }

  const editorToken = crypto.randomUUID();
  const inspectorResults = await runChecks(
    'The MCP Inspector on the demo (not counted below)',
    blog.createApp({ editorToken, logger: WARNING_LOGGER }),
    (url) => runInspector(url, editorToken),
  );

  const failedCount = countFailed(scenarioResults);
  console.log(`\n${scenarioResults.length - failedCount} passed, ${failedCount} failed`);
  if (failedCount + countFailed(inspectorResults) > 0) process.exitCode = 1;
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
