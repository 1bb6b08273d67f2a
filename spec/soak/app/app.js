const express = require('express');
const { mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
const { addFailingOperations, injectFault } = require('./fault-injection');
const { addLargeResponses } = require('./large-responses');
const { addOperations } = require('./operations');
const { addScriptedRoutes } = require('./scripted-route');
const { addStalledHandlers } = require('./stalled-handlers');

function createRedisLimiter({ url, points }) {
  const Redis = require('ioredis');
  const { RateLimiterRedis } = require('rate-limiter-flexible');
  const redis = new Redis(url).on('error', () => {});
  return { redis, limiter: new RateLimiterRedis({ storeClient: redis, points, duration: 3600 }) };
}

/** Creates the app under test. `injectFaults` adds failing hooks, handlers and logger. */
exports.createApp = ({
  tokens,
  oauth,
  redis: redisSettings,
  injectFaults = false,
  stalledHandlers = false,
  largeResponses = false,
  scriptedRoutes,
}) => {
  const { redis, limiter } = redisSettings ? createRedisLimiter(redisSettings) : {};
  const writeLog = () => {
    if (injectFaults) throw new Error('The disk is full.');
  };
  const logger = { warn: writeLog, error: writeLog };

  function authenticate(token) {
    if (!token.startsWith('key.')) return undefined;
    const principal = { subject: token.slice('key.'.length) };
    return injectFault('authenticate', principal) ?? principal;
  }

  const endpoint = mcpEndpoint({
    logger,
    sessions: true,
    // Neither limit is reached, at any machine speed.
    timeoutMs: 600_000,
    rateLimit: limiter ?? { limit: 1e9, windowMs: 3_600_000 },
    actAs: (principal) => injectFault('actAs', principal) ?? { user: principal.subject },
    onCall: ({ principal }) => injectFault('onCall', principal),
  });

  const app = express().set('env', 'development');
  app.use(mcpAuth({ tokens, oauth, authenticate, logger }), endpoint, express.json());
  addOperations(app, endpoint.catalog);
  if (stalledHandlers) addStalledHandlers(app, endpoint.catalog);
  if (injectFaults) addFailingOperations(app, endpoint.catalog);
  if (largeResponses) addLargeResponses(app);
  if (scriptedRoutes) addScriptedRoutes(app);
  app.use((error, req, res, _next) => {
    if (res.headersSent) res.destroy();
    else res.status(error.status ?? 500).json({ message: error.message, stack: error.stack });
  });
  return { app, endpoint, redis };
};
