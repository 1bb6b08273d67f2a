const { applyMapResponse } = require('../../../lib/pipeline/output');
const { createInjector } = require('../../../lib/inject');
const { Log } = require('../../../lib/logger');
const { decodeResponse } = require('../../../lib/http');
const { memoryLogger } = require('../../support/logger');
const { convertToolOutput } = require('../../support/results');

/**
 * Runs `handlers` as a route of a real app, and decodes the response as a tool call does. Resolves to
 * `{ result, texts }` or `{ error }`, with `logText` and `clientText` (all that a client receives).
 */
exports.callRoute = async (handlers, settings = {}) => {
  const { express = require('express'), method = 'GET', maxBytes = 1_000_000, ...rest } = settings;
  const { trace = {}, ...options } = rest;
  const app = express();
  app.all('/route', handlers);
  const logger = memoryLogger();
  const decodeOptions = {
    routeOptions: options,
    routeLabel: `${method} /route`,
    method,
    maxBytes,
    log: new Log(logger),
  };
  try {
    const request = { method, url: '/route', headers: { host: 'localhost' }, maxBytes };
    const response = await createInjector(app)(request).response;
    const output = await decodeResponse(response, trace, decodeOptions);
    const context = {
      operation: { kind: 'resource', options, origin: decodeOptions.routeLabel },
      output,
    };
    await applyMapResponse(context, decodeOptions);
    const result = convertToolOutput(context.output, {
      name: 'tool',
      maxResultBytes: 1e5,
      log: decodeOptions.log,
    });
    const texts = result.content.map((block) => block.text);
    return { result, texts, clientText: JSON.stringify(result), logText: logger.text() };
  } catch (error) {
    if (error.name !== 'ToolError') throw error;
    return { error, clientText: error.message, logText: logger.text() };
  }
};

/** Creates a handler that sends exactly `status`, `headers` and `body`. */
exports.createHandler = (status, headers, body) => (req, res) =>
  res.writeHead(status, headers).end(body);

/** Creates a handler that sends a 200 with `type`, if any, as its Content-Type. */
exports.createTypedHandler = (type, body) =>
  exports.createHandler(200, type ? { 'content-type': type } : {}, body);
