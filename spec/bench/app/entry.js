// An entry file for the command line, with BENCH_TOOLS routes.
const { randomUUID } = require('node:crypto');
const { createAnnotatedApp } = require('./app');
const { createOperations } = require('./operations');

const operations = createOperations({ toolCount: Number(process.env.BENCH_TOOLS) });

module.exports = createAnnotatedApp(operations, { token: randomUUID() });
