const { fork } = require('node:child_process');
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');

const MAIN_MODULE = require.resolve('../contenders/main');
const RESPONSE_TIMEOUT_MS = 90_000;

const runningServers = new Set();

/**
 * Starts a contender in a process of its own. `overrides` has its `kind` (a file in contenders/)
 * and its settings: `toolCount`, `era`, `session`, `stdio`, `oauth`, `checkout` and so on.
 */
async function startServer(overrides) {
  const config = { token: randomUUID(), ...overrides };
  const child = fork(MAIN_MODULE, [JSON.stringify(config)], {
    env: { ...process.env, NODE_ENV: 'production' },
    stdio: config.stdio ? ['pipe', 'pipe', 2, 'ipc'] : ['ignore', 2, 2, 'ipc'],
  });
  const exited = once(child, 'exit');

  /** Settles as `promise` does, or rejects if the process exits or the timeout elapses first. */
  const waitFor = (promise) =>
    new Promise((resolve, reject) => {
      const rejectWith = (reason) => reject(new Error(`The ${config.kind} server ${reason}.`));
      const timer = setTimeout(
        rejectWith,
        RESPONSE_TIMEOUT_MS,
        `did not respond within ${RESPONSE_TIMEOUT_MS} ms`,
      ).unref();
      void exited.then(() => rejectWith('exited'));
      void promise.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  const receiveMessage = async () => (await waitFor(once(child, 'message')))[0];

  const server = {
    child,
    config,
    waitFor,
    /** Calls a function of contenders/commands.js in the process. */
    async runCommand(command, argument) {
      child.send({ command, argument });
      return (await receiveMessage()).result;
    },
    async stop() {
      runningServers.delete(server);
      child.kill('SIGKILL');
      await exited;
    },
  };
  runningServers.add(server);
  return Object.assign(server, await receiveMessage());
}

const stopAllServers = () => Promise.all([...runningServers].map((server) => server.stop()));

module.exports = { startServer, stopAllServers };
