const { createInjector } = require('../../lib/inject');

const DEFAULTS = { method: 'GET', url: '/', maxBytes: 8 * 1024 * 1024, remoteAddress: '127.0.0.1' };

/** Creates an injector for `app` that applies `DEFAULTS` to each request. */
exports.createTestInjector = (app) => {
  const inject = createInjector(app);
  return (request) =>
    inject({ ...DEFAULTS, ...request, headers: { host: 'blog.test', ...request?.headers } });
};

/** Resolves to the response to one request. */
exports.sendRequest = (app, request) => exports.createTestInjector(app)(request).response;
