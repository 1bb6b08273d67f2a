const { addRoutes, createDocument } = require('../app/document');
const { loadLibrary, requireFromProject } = require('../project');
const { listen } = require('./listen');

const express = requireFromProject('express');

const sendEmptyObject = (_req, res) => res.json({});

/** This library with one `expose` rule over a document that routes or one middleware serve. */
module.exports = async function startContender(_operations, config) {
  const { mcpAuth, mcpEndpoint } = loadLibrary(config.checkout);
  const openapi = createDocument(config.operationCount);
  const app = express();
  app.use(
    mcpAuth({ token: config.token }),
    mcpEndpoint({ openapi, expose: () => ({ scopes: [] }) }),
  );
  if (config.servedBy === 'routes') addRoutes(app, openapi, sendEmptyObject);
  else app.use('/api', sendEmptyObject);
  const { port } = await listen(app);
  return { port };
};
