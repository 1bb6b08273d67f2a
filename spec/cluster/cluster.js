const { fork } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const { pipeline } = require('node:stream');
const { listen } = require('../support/listen');
const { startRedis } = require('./redis');

const createSecret = () => randomBytes(32).toString('hex');

async function startReplica(settings, children) {
  const child = fork(require.resolve('./replica'), [JSON.stringify(settings)]);
  children.push(child);
  const port = await new Promise((resolve, reject) => {
    child.once('message', resolve);
    child.once('exit', (code) => reject(new Error(`A replica exited with code ${code}.`)));
  });
  return `http://127.0.0.1:${port}`;
}

/** Creates a handler that forwards each request, on any connection, to the next origin. */
function createRoundRobinProxy(origins) {
  let requestCount = 0;
  return (req, res) => {
    const { method, headers } = req;
    const url = origins[requestCount++ % origins.length] + req.url;
    const upstreamRequest = http.request(
      url,
      { method, headers, agent: false },
      (upstreamResponse) => {
        pipeline(
          upstreamResponse,
          res.writeHead(upstreamResponse.statusCode, upstreamResponse.headers),
          () => {},
        );
      },
    );
    req.pipe(upstreamRequest).on('error', (error) => res.destroy(error));
  };
}

/** Runs two replicas, a proxy and a Redis server or a SQLite file, for the duration of the enclosing `describe`. */
exports.useCluster = ({ limit, redisOptions, isSqlite }) => {
  const cleanups = [];
  const children = [];
  const settings = { limit, redisOptions };
  const allTokens = Array.from({ length: 20 }, (_, index) => ({
    token: createSecret(),
    subject: `user${index}`,
  }));
  const tokens = [...allTokens];
  const cluster = {
    /** Returns the token of a subject that has made no call yet. */
    takeToken: () => tokens.pop().token,
    /** Resolves to the origin of a new replica. */
    startReplica: (name) => startReplica({ name, tokens: allTokens, ...settings }, children),
    async killReplica(index) {
      if (children[index].kill('SIGKILL')) await once(children[index], 'exit');
    },
    /** Resolves to the replica name of each route execution for `tag`. */
    async getExecutions(tag) {
      const fetchExecutions = async (origin) => (await fetch(`${origin}/executions`)).json();
      const executions = (await Promise.all(cluster.replicas.map(fetchExecutions))).flat();
      return executions.filter((execution) => execution.tag === tag).map(({ replica }) => replica);
    },
  };

  beforeAll(async () => {
    if (isSqlite) {
      const directory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'mcp-cluster-'));
      cleanups.push(directory.remove);
      settings.sqlitePath = path.join(directory.path, 'store.sqlite');
    } else {
      cluster.redis = await startRedis();
      cleanups.push(cluster.redis.stop);
      settings.redisUrl = cluster.redis.url;
    }
    cluster.replicas = await Promise.all(['a', 'b'].map(cluster.startReplica));
    cluster.proxy = await listen(createRoundRobinProxy(cluster.replicas));
  });
  afterAll(async () => {
    await Promise.all(children.map((_, index) => cluster.killReplica(index)));
    await Promise.all(cleanups.map((cleanup) => cleanup()));
  });
  return cluster;
};
