#!/usr/bin/env node
import { fork } from 'node:child_process';
import path from 'node:path';
import { HELP_TEXT, parseCommandLine, UsageError } from './command-line';

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const SHUTDOWN_TIMEOUT_MS = 5000;

/**
 * Runs the command in a child process whose stdout is this process's stderr. Nothing else keeps
 * loggers, worker threads and grandchildren off the real stdout. The child inherits stdin and
 * stdout as file descriptors 3 and 4, so no data passes through this process.
 */
function runInChildProcess(args: readonly string[]): void {
  // The child inherits --inspect, and needs the inspector's port.
  if (process.features.inspector) process.getBuiltinModule('node:inspector').close();
  const child = fork(path.join(__dirname, 'child.js'), args, {
    stdio: ['ignore', 2, 2, 0, 1, 'ipc'],
  });

  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => {
      child.kill(signal);
      // The app's signal handler may only close its server, which does not end the child.
      setTimeout(() => child.kill('SIGKILL'), SHUTDOWN_TIMEOUT_MS);
    });
  }
  child.on('exit', (exitCode, signal) => {
    if (signal === null) process.exit(exitCode);
    process.exitCode = 1;
    process.removeAllListeners(signal).kill(process.pid, signal);
  });
}

function readVersion(): string {
  return (require('../../package.json') as { version: string }).version;
}

try {
  const args = process.argv.slice(2);
  const commandLine = parseCommandLine(args);
  if (commandLine === 'help') console.log(HELP_TEXT);
  else if (commandLine === 'version') console.log(readVersion());
  else runInChildProcess(args);
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(`${error.message}\nRun "express-mcp-endpoint --help" for the usage.`);
  process.exitCode = 2;
}
