// A workload is `{ title, hasPeers?, run(flags) }`; `run` resolves to what report.js prints.
const { call, oauth, list, stdio, argument, result } = require('./comparisons');
const { response, image, upload, endless } = require('./linearity');
const { redaction, tokens } = require('./results');
const { load, firstList, openapi, cli } = require('./startup');

module.exports = {
  call,
  oauth,
  list,
  scale: require('./tool-count'),
  ordinary: require('./overhead'),
  load,
  stdio,
  argument,
  result,
  tokens,
  redaction,
  'first-list': firstList,
  openapi,
  response,
  image,
  upload,
  endless,
  validation: require('./validation'),
  cli,
  features: require('./features'),
};
