// Preloaded into each process of a command, so that the runner can add up their CPU time.
const { writeSync } = require('node:fs');

process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  writeSync(2, `\ncpu-microseconds ${user + system}\n`);
});
