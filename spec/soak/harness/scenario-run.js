const { pollUntil } = require('./polling');
const { startServer } = require('./server');

const MAX_FAILURES = 500;
const MAX_PRINTED_FAILURES = 5;

const formatCount = (number) => number.toLocaleString('en-US');
const formatMegabytes = (bytes) => `${(bytes / 1e6).toFixed(2)} MB`;

/** One run of a scenario: its servers, cleanup callbacks and check results. */
class ScenarioRun {
  #scale;
  #passed = true;
  #servers = [];
  #cleanups = [];

  constructor({ scale, seed }) {
    this.#scale = scale;
    this.seed = seed;
  }

  /** Resolves to whether the scenario passed. */
  async execute(scenario) {
    const startTime = Date.now();
    try {
      await scenario(this);
      for (const server of this.#servers) {
        const { warnings } = await server.runCommand('getCounters');
        this.check(warnings === 0, `the process is still running, with ${warnings} warnings`);
      }
    } catch (error) {
      this.check(false, error.stack);
    }
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    console.log(`        ${((Date.now() - startTime) / 1000).toFixed(1)} s`);
    return this.#passed;
  }

  scaleCount(count, minimum = 1) {
    return Math.max(minimum, Math.round(count * this.#scale));
  }

  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async startServer(settings = {}) {
    const server = await startServer(settings);
    this.#servers.push(server);
    this.defer(server.stop);
    return server;
  }

  check(passed, message) {
    this.#passed &&= passed;
    console.log(`  ${passed ? 'ok  ' : 'FAIL'}  ${message}`);
  }

  /** Calls `sendRequest(index, client)` `count` times, serially per client. None may reject. */
  async runRequests(description, count, clients, sendRequest) {
    const failures = [];
    let nextIndex = 0;
    async function runWorker(client) {
      while (nextIndex < count && failures.length < MAX_FAILURES) {
        const index = nextIndex++;
        await sendRequest(index, client).catch(({ message }) =>
          failures.push(`#${index} ${message}`),
        );
      }
    }
    await Promise.all(clients.map(runWorker));
    this.check(
      failures.length === 0,
      `${formatCount(nextIndex)} ${description}: ${failures.length} failed`,
    );
    for (const failure of failures.slice(0, MAX_PRINTED_FAILURES))
      console.log(`        ${failure.slice(0, 900)}`);
  }

  checkHeap(before, after, limit) {
    const growth = after.heapBytes - before.heapBytes;
    const range = `${formatMegabytes(before.heapBytes)} to ${formatMegabytes(after.heapBytes)}`;
    const message = `heap growth ${formatMegabytes(growth)} (${range}), limit ${formatMegabytes(limit)}`;
    this.check(growth < limit, message);
  }

  /** Checks that the server's resource counts return to at most those of `before`. */
  async checkResourcesReleased(server, before) {
    await server.disconnect();
    const names = Object.keys(before.resourceCounts);
    let after;
    const isReleased = await pollUntil(async () => {
      after = await server.measureResources();
      return names.every((name) => after.resourceCounts[name] <= before.resourceCounts[name]);
    }, 500);
    const counts = names.map(
      (name) => `${name} ${before.resourceCounts[name]} to ${after.resourceCounts[name]}`,
    );
    this.check(isReleased, counts.join(', '));
    this.checkHeap(before, after, 5e6);
  }
}

module.exports = { ScenarioRun, formatCount, formatMegabytes };
