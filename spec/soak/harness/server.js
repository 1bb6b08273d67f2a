const { fork } = require('node:child_process');
const { once } = require('node:events');
const { isDeepStrictEqual } = require('node:util');
const { Client } = require('./client');
const { createArray, waitUntil } = require('./polling');

/** Starts the app in a child process. `runCommand` calls one of the commands of app/main.js. */
exports.startServer = async ({ heapMegabytes, ...settings }) => {
  const heapFlags = heapMegabytes ? [`--max-old-space-size=${heapMegabytes}`] : [];
  const child = fork(require.resolve('../app/main'), [JSON.stringify(settings)], {
    execArgv: ['--expose-gc', '--disable-warning=ExperimentalWarning', ...heapFlags],
  });
  const exited = once(child, 'exit');
  const exitFailure = exited.then(([code, signal]) => {
    throw new Error(`The server exited (${signal ?? code}).`);
  });
  const receiveMessage = async () => (await Promise.race([once(child, 'message'), exitFailure]))[0];
  const { port } = await receiveMessage();

  let lastCommand = Promise.resolve();
  function runCommand(command, ...args) {
    return (lastCommand = lastCommand.then(() => {
      // A send failure is reported through `exitFailure`.
      child.send({ command, args }, () => {});
      return receiveMessage();
    }));
  }

  const clients = [];
  function closeClients() {
    for (const client of clients.splice(0)) client.close();
  }

  async function disconnect() {
    closeClients();
    await waitUntil(async () => (await runCommand('getCounters')).connections === 0);
  }

  return {
    port,
    runCommand,
    disconnect,
    measureResources: () => runCommand('measureResources'),
    getCounters: () => runCommand('getCounters'),

    /** Creates `count` clients with one connection each. */
    createClients(count) {
      const newClients = createArray(count, () => new Client(port));
      clients.push(...newClients);
      return newClients;
    },

    /** Closes every client, and measures the server's resources once they are stable. */
    async measureIdleResources() {
      await disconnect();
      // Calls release resources after their sockets close, and an early baseline would hide a leak.
      let latest;
      await waitUntil(async () => {
        const previous = latest;
        latest = await runCommand('measureResources');
        return isDeepStrictEqual(latest.resourceCounts, previous?.resourceCounts);
      });
      return latest;
    },

    async stop() {
      closeClients();
      child.kill('SIGKILL');
      await exited;
    },
  };
};
