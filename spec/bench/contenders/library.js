const { createAnnotatedApp } = require('../app/app');
const { loadLibrary } = require('../project');
const { listen } = require('./listen');

/** One route for each expensive request. It has no validator, so that only the library's is measured. */
function createExpensiveOperations() {
  return Object.values(require('../app/expensive-requests')).map(({ schema, $defs }, index) => ({
    tool: {
      name: `expensive_${index}`,
      description: 'Accept data.',
      input: { body: { type: 'object', properties: { data: schema }, $defs } },
    },
    method: 'post',
    path: `/expensive/${index}`,
    handler: (req, res) => res.json({ received: req.body.data !== undefined }),
  }));
}

/** This library, from the project or from `config.checkout`. */
module.exports = async function startContender(operations, config) {
  const transfers = config.transfers ? require('../app/transfers') : [];
  const expensive = config.expensiveRequests ? createExpensiveOperations() : [];
  const app = createAnnotatedApp([...operations, ...transfers, ...expensive], config);
  if (config.stdio) return loadLibrary(config.checkout).serveStdio(app);
  const { port } = await listen(app);
  return { port };
};
