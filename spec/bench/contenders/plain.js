const { createApp } = require('../app/app');
const { listen } = require('./listen');

/** The app without an MCP endpoint. */
module.exports = async function startContender(operations) {
  const { port } = await listen(createApp(operations));
  return { port };
};
