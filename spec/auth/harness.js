const express5 = require('express');
const request = require('supertest');
const { mcpAuth } = require('../../lib/auth');
const { getAuthContext } = require('../../lib/principal');
const { startIssuer } = require('../support/issuer');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');

const issuers = [];

/** Starts an app that responds to each request that passes `mcpAuth()` with its `AuthContext`. */
exports.startApp = async (options, { express = express5, mount = '/' } = {}) => {
  const logger = memoryLogger();
  const app = express();
  app.use(mount, mcpAuth({ logger, ...options }));
  app.use((req, res) => {
    const authContext = getAuthContext(req);
    const stepUpChallenge = authContext?.challenge?.([req.query.requiredScopes ?? []].flat());
    res.json({ ...authContext, stepUpChallenge, user: req.user, auth: req.auth });
  });
  const origin = await listen(app);
  const createRequest = () => request(origin);
  const post = (token, path = options?.path ?? '/mcp') =>
    createRequest()
      .post(path)
      .set(token === undefined ? {} : { authorization: `Bearer ${token}` });
  return { app, logger, createRequest, post };
};

/** Starts an issuer and an app that trusts it. ES256 keys are fast to generate. */
exports.startOAuthApp = async ({ oauth, issuer: issuerOptions, ...options } = {}) => {
  const issuer = await startIssuer({ alg: 'ES256', ...issuerOptions });
  issuers.push(issuer);
  return { issuer, ...(await exports.startApp({ oauth: issuer.options(oauth), ...options })) };
};

/** Freezes `Date` without faking timers. Returns a function that advances it by `seconds`. */
exports.freezeDate = () => {
  const doNotFake = ['hrtime', 'nextTick', 'performance', 'queueMicrotask'].concat(
    ['Immediate', 'Interval', 'Timeout'].flatMap((timer) => [`set${timer}`, `clear${timer}`]),
  );
  jest.useFakeTimers({ doNotFake, now: Math.floor(Date.now() / 1000) * 1000 });
  return (seconds) => jest.setSystemTime(Date.now() + seconds * 1000);
};

afterEach(async () => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  await Promise.all(issuers.splice(0).map((issuer) => issuer.close()));
});
