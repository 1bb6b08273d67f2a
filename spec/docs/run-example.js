const { transformSync } = require('@swc/core');
const express = require('express');
const library = require('express-mcp-endpoint');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { TOKEN } = require('../support/mcp');
const { getCodeBlock } = require('./pages');

// Unlike `vm.compileFunction()`, it compiles in jest's realm, whose `Reflect` holds Nest's metadata.
const AsyncFunction = (async () => {}).constructor;

const SWC_OPTIONS = {
  module: { type: 'commonjs' },
  jsc: {
    target: 'esnext',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true },
  },
};

/**
 * Runs a code block with the `app` and the exports that the guides assume, and serves that app on
 * loopback. `mcpAuth()` without options accepts `TOKEN` as `principal`. `getEnv(origin)` returns the
 * block's `process.env`, and `scope` holds the names that it leaves to the reader.
 */
async function runExample(id, { principal, getEnv, scope: extraScope } = {}) {
  const { language, code } = getCodeBlock(id);
  const logger = memoryLogger();
  const tokens = [{ token: TOKEN, subject: 'ann', ...principal }];
  const app = express();
  const origin = await listen(app);
  const scope = {
    ...library,
    mcpAuth: (options = { tokens }) => library.mcpAuth({ logger, ...options }),
    mcpEndpoint: (options) => library.mcpEndpoint({ logger, ...options }),
    app,
    express,
    require,
    exports: {},
    process: { env: (await getEnv?.(origin)) ?? {} },
    ...extraScope,
  };
  const isModule = language === 'ts';
  if (!isModule && !code.includes('mcpEndpoint(')) app.use(scope.mcpAuth(), scope.mcpEndpoint());
  const source = isModule ? transformSync(code, SWC_OPTIONS).code : code;
  await new AsyncFunction(...Object.keys(scope), source)(...Object.values(scope));
  return { ...scope, origin, logger };
}

module.exports = { runExample };
