const { loadLibrary, requireFromProject } = require('../project');

const express = requireFromProject('express');
const { validationResult } = requireFromProject('express-validator');

function rejectInvalid(req, res, next) {
  const errors = validationResult(req);
  if (errors.isEmpty()) next();
  else res.status(400).json({ errors: errors.array() });
}

/** Creates the app of every contender. `mount` runs first; `annotate` returns route middleware. */
function createApp(operations, { mount, annotate } = {}) {
  const app = express();
  mount?.(app);
  app.use(express.json({ limit: '4mb' }));
  for (const { tool, method, path, validators = [], handler } of operations) {
    app[method](path, annotate ? [annotate(tool)] : [], validators, rejectInvalid, handler);
  }
  return app;
}

/** Creates the app with the library of `checkout`: authentication, validation and rate limit on. */
function createAnnotatedApp(operations, { token, oauth, checkout, redact }) {
  const { mcpAuth, mcpEndpoint, mcpTool } = loadLibrary(checkout);
  // The benchmark sends an invalid token on purpose, so warnings are suppressed.
  const logger = { warn() {}, error: console.error };
  const auth = mcpAuth({ logger, ...(oauth ? { oauth } : { token }) });
  const endpoint = mcpEndpoint({ redact, rateLimit: { limit: 1e9, windowMs: 60_000 } });
  return createApp(operations, { mount: (app) => app.use(auth, endpoint), annotate: mcpTool });
}

module.exports = { createAnnotatedApp, createApp };
