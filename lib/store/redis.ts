import { SetupError } from '../errors';
import { isRecord } from '../json';
import { checkOptions, is } from '../options';
import type { Store } from './store';

/** A client of ioredis, or a connected client of node-redis. */
export interface RedisClient {
  eval(...args: never[]): unknown;
  publish(...args: never[]): unknown;
  duplicate(...args: never[]): unknown;
}

/** The options of {@link createRedisStore}. */
export interface RedisStoreOptions {
  /** Starts every key and channel. Endpoints that share a Redis each need their own. Default: `'mcp:'`. */
  prefix?: string;
}

/** The members that are used, of both libraries. */
interface Connection {
  /** Only ioredis has it. */
  readonly status?: string;
  eval(script: string, ...args: unknown[]): Promise<unknown>;
  publish(channel: string, message: string): Promise<unknown>;
  duplicate(): Connection;
  connect(): Promise<unknown>;
  subscribe(channel: string, listener?: Listener): Promise<unknown>;
  on(event: string, listener: (channel: string, message: string) => void): unknown;
  off(event: string, listener: () => void): unknown;
  disconnect(): unknown;
}

type Listener = (message: string) => void;

/** What differs between the two libraries. */
interface Driver {
  runScript(client: Connection, script: string, key: string, args: string[]): Promise<unknown>;
  startSubscriber(subscriber: Connection, channel: string, listener: Listener): Promise<unknown>;
}

// Every operation is a script on one key, which is atomic and also works on a Redis Cluster.
const SCRIPTS = {
  get: `return { redis.call('GET', KEYS[1]) or nil }`,
  set: `redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`,
  delete: `return redis.call('DEL', KEYS[1])`,
  compareAndSet: `
    if redis.call('GET', KEYS[1]) ~= (ARGV[3] or false) then return 0 end
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
    return 1`,
  increment: `
    redis.call('SET', KEYS[1], 0, 'PX', ARGV[2], 'NX')
    return { redis.call('INCRBY', KEYS[1], ARGV[1]), redis.call('PTTL', KEYS[1]) }`,
};

// A subscriber reconnects by itself, and the app's own client reports the outage.
const ignoreError = (): void => {};

const IOREDIS: Driver = {
  runScript: (client, script, key, args) => client.eval(script, 1, key, ...args),
  async startSubscriber(subscriber, channel, listener) {
    subscriber.on('message', (_channel, message) => listener(message));
    // Without an offline queue, a command fails unless the connection is ready.
    subscriber.on('ready', () => void subscriber.subscribe(channel).catch(ignoreError));
    if (subscriber.status === 'wait') await subscriber.connect();
  },
};

const NODE_REDIS: Driver = {
  runScript: (client, script, key, args) => client.eval(script, { keys: [key], arguments: args }),
  async startSubscriber(subscriber, channel, listener) {
    await subscriber.connect();
    await subscriber.subscribe(channel, (message) => listener(message));
  },
};

/**
 * Creates a store on Redis, which also carries change notifications between replicas. The app owns
 * `client`; each subscription opens one more connection.
 *
 * @example
 * mcpEndpoint({ store: createRedisStore(new Redis(process.env.REDIS_URL)) });
 */
export function createRedisStore(client: RedisClient, options: RedisStoreOptions = {}): Store {
  if (!isRecord(client) || typeof client.eval !== 'function') {
    const message = 'createRedisStore() takes a client of ioredis or node-redis.';
    throw new SetupError('MCP_BAD_OPTION', message);
  }
  checkOptions('createRedisStore()', options, { prefix: is.text });
  const { prefix = 'mcp:' } = options;
  const connection = client as unknown as Connection;
  const driver = typeof connection.status === 'string' ? IOREDIS : NODE_REDIS;
  const runScript = (script: string, key: string, ...args: (string | number)[]) =>
    driver.runScript(connection, script, prefix + key, args.map(String));

  return {
    get: async (key) => ((await runScript(SCRIPTS.get, key)) as [string?])[0],
    async set(key, value, ttlMs) {
      await runScript(SCRIPTS.set, key, value, ttlMs);
    },
    delete: async (key) => Number(await runScript(SCRIPTS.delete, key)) === 1,
    async compareAndSet(key, expected, value, ttlMs) {
      const args = expected === undefined ? [value, ttlMs] : [value, ttlMs, expected];
      return Number(await runScript(SCRIPTS.compareAndSet, key, ...args)) === 1;
    },
    async increment(key, amount, ttlMs) {
      const reply = (await runScript(SCRIPTS.increment, key, amount, ttlMs)) as unknown[];
      return { count: Number(reply[0]), ttlMs: Number(reply[1]) };
    },
    async publish(channel, message) {
      await connection.publish(prefix + channel, message);
    },
    subscribe(channel, listener) {
      const subscriber = connection.duplicate();
      subscriber.on('error', ignoreError);
      driver.startSubscriber(subscriber, prefix + channel, listener).catch(ignoreError);
      const unsubscribe = (): void => {
        connection.off('end', unsubscribe);
        Promise.try(() => subscriber.disconnect()).catch(ignoreError);
      };
      // The subscriber must not keep the process alive once the app has closed its client.
      connection.on('end', unsubscribe);
      return unsubscribe;
    },
  };
}
