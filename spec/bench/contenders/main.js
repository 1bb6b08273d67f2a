// One contender's process. Its argument is `{ kind, toolCount, ... }` as JSON. The runner calls
// the functions of commands.js over IPC.
const { createOperations } = require('../app/operations');
const commands = require('./commands');

const config = JSON.parse(process.argv[2]);
const startContender = require(`./${config.kind}`);

async function main() {
  const operations = createOperations(config);
  const startTime = performance.now();
  const address = await startContender(operations, config);
  process.send({ ...address, startMs: performance.now() - startTime });
}

process.on('disconnect', () => process.exit());
process.on('message', async ({ command, argument }) => {
  process.send({ result: await commands[command](argument) });
});
void main();
