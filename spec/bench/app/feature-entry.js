// An entry file for the command line. BENCH_CONFIG has the options of `createFeatureApp` as JSON.
const { randomUUID } = require('node:crypto');
const { createFeatureApp } = require('./features');

module.exports = createFeatureApp({ token: randomUUID(), ...JSON.parse(process.env.BENCH_CONFIG) });
