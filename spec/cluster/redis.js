const { spawn } = require('node:child_process');
const { once } = require('node:events');
const net = require('node:net');
const os = require('node:os');

const HOST = '127.0.0.1';

async function findFreePort() {
  const probe = net.createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

function spawnRedis(port) {
  const options = { bind: HOST, port, save: '', appendonly: 'no' };
  const args = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = spawn('redis-server', args, {
    cwd: os.tmpdir(),
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const killChild = () => child.kill('SIGKILL');
  process.once('exit', killChild);
  child.once('close', () => process.off('exit', killChild));

  return new Promise((resolve, reject) => {
    let output = '';
    child.stdout.on('data', (chunk) => {
      output += chunk;
      if (output.includes('Ready to accept connections')) resolve(child);
    });
    child.once('error', (cause) => {
      const installHint =
        'redis-server is not on the PATH. Install it: apt-get install redis-server.';
      reject(cause.code === 'ENOENT' ? new Error(installHint, { cause }) : cause);
    });
    child.once('close', () => reject(new Error(`redis-server did not start:\n${output}`)));
  });
}

/**
 * Starts Redis on a free loopback port. It has no persistence, so `start()` after `stop()`
 * restarts it empty, on the same port. While suspended, it keeps connections but does not respond.
 */
exports.startRedis = async () => {
  const port = await findFreePort();
  let child = await spawnRedis(port);
  return {
    host: HOST,
    port,
    url: `redis://${HOST}:${port}`,
    suspend: () => void child.kill('SIGSTOP'),
    resume: () => void child.kill('SIGCONT'),
    async stop() {
      if (child.kill('SIGKILL')) await once(child, 'close');
    },
    async start() {
      child = await spawnRedis(port);
    },
  };
};
