const { CallContext, CallLifetime, Catalog } = require('../../lib/catalog');
const { Pipeline } = require('../../lib/pipeline');
const { applyMapResponse } = require('../../lib/pipeline/output');
const { resolveOptions } = require('../../lib/endpoint/options');
const { createMemoryStore } = require('../../lib/store');
const { Log } = require('../../lib/logger');
const { createPrincipal } = require('../../lib/principal');
const { createRouteSource, mcpTool } = require('../../lib/express');
const { memoryLogger } = require('../support/logger');

exports.tool = (name, options) => mcpTool({ name, description: `The ${name} tool.`, ...options });

/** A handler that responds with the URL, params, query and body that it received. */
exports.echo = (req, res) => {
  res.json({ url: req.originalUrl, params: req.params, query: req.query, body: req.body });
};

const CONNECTION = { ip: '203.0.113.7', encrypted: false, host: 'app.test', headers: {} };
const OPTIONS = resolveOptions({ timeoutMs: 10_000, rateLimit: false });

/** The context of one call, as the pipeline has it when it runs `prepareRequest`. */
function createContext(name = 'test', connection) {
  const auth = { principal: createPrincipal({ subject: 'ada' }), via: 'local' };
  const request = { kind: 'tool', name, args: {}, purpose: 'call' };
  const context = new CallContext(request, auth, { ...CONNECTION, ...connection });
  const lifetime = new CallLifetime();
  const call = {
    principal: auth.principal,
    name,
    signal: lifetime.signal,
    progress() {},
    log() {},
  };
  return Object.assign(context, { lifetime, call });
}
exports.createContext = createContext;

/** Runs `call.request(request)` in a hand-written tool, and settles as it does. */
async function sendRequest(catalog, log, request, scopes) {
  let response;
  const handler = (args, call) => (response = call.request(request)).then(() => {});
  const registry = catalog.definitions.createRegistry({ origin: 'spec' });
  const removeTool = registry.addTool({ name: 'sender', description: 'Sends a request.', handler });
  const auth = { principal: createPrincipal({ subject: 'ada', scopes }), via: 'local' };
  const context = new CallContext(
    { kind: 'tool', name: 'sender', args: {}, purpose: 'call' },
    auth,
    CONNECTION,
  );
  const pipeline = new Pipeline(catalog, OPTIONS, createMemoryStore(), log);
  await pipeline.authorizeCalls([context]);
  removeTool();
  await pipeline.runCall(context, { signal: new AbortController().signal }).catch(() => {});
  return response;
}

/** Calls an app's route operations directly, without argument validation. */
exports.expose = (app, options) => {
  const logger = memoryLogger();
  const log = new Log(logger);
  const routes = createRouteSource({ app, maxResponseBytes: 2 ** 23, log, ...options });
  const catalog = Object.assign(new Catalog(OPTIONS, new Log(memoryLogger())), { routes });
  const listScopes = () =>
    routes.listOperations().operations.flatMap(({ options }) => options.scopes ?? []);
  const getOperation = (name) => {
    const { operations, diagnostics } = routes.listOperations();
    const operation = operations.find((item) => item.options.name === name);
    if (!operation) throw new Error(`No operation ${name}: ${JSON.stringify(diagnostics)}`);
    return operation;
  };
  const prepare = async (name, args = {}, context = createContext(name)) =>
    getOperation(name).prepare(args, context);
  return {
    routes,
    logger,
    getOperation,
    prepare,
    listOrigins: () => [...catalog.getSnapshot().tools.values()].map((item) => item.origin),
    /** The diagnostics that concern one name. */
    getDiagnostics: (name) =>
      catalog.getSnapshot().diagnostics.filter(({ message }) => message.includes(`"${name}"`)),
    async call(name, args, context = createContext(name)) {
      context.operation = getOperation(name);
      context.output = await (await prepare(name, args, context)).execute();
      await applyMapResponse(context, { log });
      const { output } = context;
      return output.type === 'json' ? JSON.parse(output.text) : output;
    },
    /** By default the caller has every scope that the app's tools name. */
    request: (request, scopes = listScopes()) => sendRequest(catalog, log, request, scopes),
  };
};

/** A `toMatchObject` argument for a `ToolError` whose message matches `pattern`. */
exports.toolError = (pattern) => ({ name: 'ToolError', message: expect.stringMatching(pattern) });
