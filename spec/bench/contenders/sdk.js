// The official SDK, mounted in the app.
const { randomUUID } = require('node:crypto');
const { createApp } = require('../app/app');
const { requireFromProject } = require('../project');
const { createAuthenticator, serveRoutes } = require('./peer');

const { NodeStreamableHTTPServerTransport, toNodeHandler } = requireFromProject(
  '@modelcontextprotocol/node',
);
const { McpServer, createMcpHandler } = requireFromProject('@modelcontextprotocol/server');
const { serveStdio } = requireFromProject('@modelcontextprotocol/server/stdio');
const express = requireFromProject('express');
const { z } = requireFromProject('zod');

function createModernHandler(createServer) {
  const handleRequest = toNodeHandler(createMcpHandler(createServer));
  return (req, res) => handleRequest(req, res, req.body);
}

const createStatelessHandler = (createServer) => async (req, res) => {
  const server = createServer();
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: undefined,
    enableJsonResponse: true,
  });
  res.on('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(req, res, req.body);
};

function createSessionHandler(createServer) {
  const transports = new Map();
  async function openSession() {
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: true,
      onsessioninitialized: (id) => void transports.set(id, transport),
    });
    await createServer().connect(transport);
    return transport;
  }
  return async (req, res) => {
    const transport = transports.get(req.headers['mcp-session-id']) ?? (await openSession());
    await transport.handleRequest(req, res, req.body);
  };
}

function createMiddleware(createServer, config) {
  const authenticate = createAuthenticator(config);
  const createLegacyHandler = config.session ? createSessionHandler : createStatelessHandler;
  const createHandler = config.era === 2026 ? createModernHandler : createLegacyHandler;
  return [
    async (req, res, next) => ((await authenticate(req)) ? next() : res.sendStatus(401)),
    express.json({ limit: '4mb' }),
    createHandler(createServer),
  ];
}

module.exports = async function startContender(operations, config) {
  function createServer() {
    const server = new McpServer({ name: 'sdk', version: '1.0.0' });
    for (const registration of registrations) server.registerTool(...registration);
    return server;
  }
  const mount = (app) => app.post('/mcp', createMiddleware(createServer, config));
  const app = createApp(operations, config.stdio ? {} : { mount });
  const { port, tools } = await serveRoutes(app, operations);
  // Schemas and handlers are created once; only their registration is repeated for each server.
  const registrations = tools.map(({ tool: { name, description }, createZodSchema, execute }) => [
    name,
    { description, inputSchema: createZodSchema(z) },
    execute,
  ]);
  if (config.stdio) serveStdio(createServer);
  return { port };
};
