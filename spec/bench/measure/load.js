// A scenario is `{ label, server, client, createCase }`: one kind of request to one process.
const { createMcpClient, createRouteClient } = require('../client/mcp');
const { startServer } = require('./server');

let nextRequestIndex = 0;

/** Starts a process. The scenario targets its MCP endpoint or, if it has none, its routes. */
async function startScenario(label, config, createCase) {
  const server = await startServer(config);
  const client = config.kind === 'plain' ? createRouteClient(server) : createMcpClient(server);
  return { label, server, createCase, client: await server.waitFor(Promise.resolve(client)) };
}

/** Derives a scenario that sends the same test cases directly to the routes of the same process. */
const toRouteScenario = (scenario, label) => ({
  ...scenario,
  label,
  client: createRouteClient(scenario.server),
});

/**
 * Keeps `connectionCount` requests in flight for `durationMs`, or until `maxRequests` have been
 * sent. Opening the connections is not measured.
 */
async function runLoad(
  { label, server, client, createCase },
  { connectionCount, durationMs, maxRequests = 1e6 },
) {
  const connections = await Promise.all(Array.from({ length: connectionCount }, client.connect));
  const latencies = [];
  const cpuBefore = await server.runCommand('getCpuTime');
  const startTime = performance.now();
  let remainingCount = maxRequests;

  async function sendRequests({ send }) {
    while (remainingCount-- > 0) {
      let testCase = createCase(nextRequestIndex++);
      const sendTime = performance.now();
      while (testCase) {
        const result = await send(testCase);
        testCase = testCase.getNextCase?.(result);
      }
      const endTime = performance.now();
      latencies.push(endTime - sendTime);
      if (endTime - startTime >= durationMs) return;
    }
  }

  try {
    await server.waitFor(Promise.all(connections.map(sendRequests)));
  } catch (cause) {
    throw new Error(`Missing or incorrect response in scenario "${label}".`, { cause });
  } finally {
    for (const { close } of connections) close();
  }
  const seconds = (performance.now() - startTime) / 1000;
  const cpu = (await server.runCommand('getCpuTime')) - cpuBefore;
  return { cpu: cpu / latencies.length, throughput: latencies.length / seconds, latencies };
}

/** Sends `testCase` once, and resolves to its latency in milliseconds. */
async function sendOnce(scenario, testCase) {
  const limits = { connectionCount: 1, durationMs: 0 };
  const { latencies } = await runLoad({ ...scenario, createCase: () => testCase }, limits);
  return latencies[0];
}

module.exports = { runLoad, sendOnce, startScenario, toRouteScenario };
