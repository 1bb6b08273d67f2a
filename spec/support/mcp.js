const v2 = require('@modelcontextprotocol/client');
const { Client: ClientV1 } = require('@modelcontextprotocol/sdk/client/index.js');
const v1Http = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const v1Types = require('@modelcontextprotocol/sdk/types.js');
const express = require('express');
const { mcpAuth, mcpEndpoint } = require('express-mcp-endpoint');
const supertest = require('supertest');
const { expectPortableSchema } = require('./portable-schema');
const { memoryLogger } = require('./logger');

const clients = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

const { listen } = require('./listen');

const TOKEN = 'a-token-for-tests';
const MODERN = '2026-07-28';

/** The official clients, as names for `describe.each` and for `connect`. */
const CLIENTS = ['1.x', '2.x in 2025', '2.x in 2026'];

/**
 * Connects an official client, which is closed when the test file ends. `elicit` handles
 * elicitation requests. Each listed input schema is checked for keywords that clients reject.
 */
async function connect(url, { client: kind = '2.x in 2026', token = TOKEN, headers, elicit } = {}) {
  const info = { name: 'spec', version: '1.0.0' };
  const capabilities = elicit ? { elicitation: { form: {} } } : {};
  const isV1 = kind === '1.x';
  const mode = kind === '2.x in 2026' ? 'auto' : 'legacy';
  const client = isV1
    ? new ClientV1(info, { capabilities })
    : new v2.Client(info, { capabilities, versionNegotiation: { mode } });
  if (elicit) {
    const method = isV1 ? v1Types.ElicitRequestSchema : 'elicitation/create';
    client.setRequestHandler(method, async ({ params }) => elicit(params));
  }

  const { StreamableHTTPClientTransport } = isV1 ? v1Http : v2;
  const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  clients.push(client);

  const listTools = client.listTools.bind(client);
  return Object.assign(client, {
    async listTools(...args) {
      const listed = await listTools(...args);
      for (const tool of listed.tools) expectPortableSchema(tool.inputSchema);
      return listed;
    },
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
    /** `callTool`, with one signature for both major versions of the client. */
    call: (name, args = {}, options) =>
      client.callTool({ name, arguments: args }, ...(isV1 ? [undefined, options] : [options])),
    /** Returns an array that collects the parameters of each `method` notification. */
    collect(method) {
      const notifications = [];
      const schema = v1Types.ServerNotificationSchema.options.find(
        ({ shape }) => shape.method.value === method,
      );
      client.setNotificationHandler(
        isV1 ? schema : method,
        ({ params }) => void notifications.push(params),
      );
      return notifications;
    },
  });
}

/** Creates the body and the required headers of a request in protocol version 2026-07-28. */
function modern(method, params = {}, capabilities = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': capabilities,
    ...params._meta,
  };
  const name = params.name ?? params.uri;
  return {
    body: { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    headers: {
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(name && { 'mcp-name': name }),
    },
  };
}

const rpc = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });

/**
 * Serves an app with the endpoint mounted first. `routes(app)` adds the routes, `auth` holds the
 * options of `mcpAuth()`, and all other options are those of `mcpEndpoint()`.
 */
async function serve({ routes, auth = { token: TOKEN }, framework = express, ...options } = {}) {
  const logger = memoryLogger();
  const app = framework();
  const endpoint = mcpEndpoint({ logger, ...options });
  app.use(mcpAuth({ logger, ...auth }), endpoint);
  routes?.(app);
  const origin = await listen(app);
  const url = `${origin}/mcp`;
  /** Posts `body` to the endpoint without an MCP client. */
  const post = (body, { token = TOKEN, headers = {} } = {}) =>
    supertest(origin)
      .post('/mcp')
      .auth(token, { type: 'bearer' })
      .set(headers)
      .type('json')
      .send(body);
  return {
    app,
    endpoint,
    logger,
    origin,
    url,
    post,
    connect: (clientOptions) => connect(url, clientOptions),
    /** Resolves to the result of one tool call, posted without an MCP client. */
    call: async (name, args, postOptions) =>
      (await post(rpc('tools/call', { name, arguments: args }), postOptions)).body.result,
  };
}

const getResultText = (result) => result.content.map(({ text }) => text).join('\n');

/** Polls `condition` every 10 ms until it is truthy. Throws after 1,000 attempts. */
async function waitUntil(condition) {
  for (let attemptCount = 0; !(await condition()); attemptCount++) {
    if (attemptCount === 1000)
      throw new Error(`waitUntil() timed out on the condition ${String(condition)}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

module.exports = { CLIENTS, TOKEN, connect, modern, rpc, serve, getResultText, waitUntil };
