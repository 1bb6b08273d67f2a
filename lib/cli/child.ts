// The entry point of the child process that main.ts forks. It loads the app and runs one command.
import { inspect } from 'node:util';
import { getErrorMessage } from '../errors';
import { escapeMultilineText } from '../text';
import { parseCommandLine, UsageError } from './command-line';
import type { CommandLine, CommandName } from './command-line';
import { runCall } from './commands/call';
import { runCheck } from './commands/check';
import type { Command } from './commands/command';
import { runList } from './commands/list';
import { runScaffold } from './commands/scaffold';
import { runServe } from './commands/serve';
import { runWarmup } from './commands/warmup';
import { loadApp } from './load';
import { isOutputTerminal, writeOutput } from './streams';

const COMMANDS: Record<CommandName, Command> = {
  serve: runServe,
  list: runList,
  call: runCall,
  check: runCheck,
  scaffold: runScaffold,
  warmup: runWarmup,
};

/** Resolves to the exit code. */
async function runCommand(commandLine: CommandLine): Promise<number> {
  const { command, entryFile, cwd, startupTimeoutMs, filter, principal } = commandLine;
  if (cwd !== undefined) process.chdir(cwd);
  const loadedApp = await loadApp(entryFile, startupTimeoutMs);
  const filterError = filter && (await loadedApp.endpoint.findFilterError(filter, principal));
  if (filterError) throw new UsageError(filterError);
  const { text, isData, failed } = await COMMANDS[command](loadedApp, commandLine);
  if (text !== undefined) {
    await writeOutput(`${isData && !isOutputTerminal() ? text : escapeMultilineText(text)}\n`);
  }
  return failed ? 1 : 0;
}

/** Prints `error` and its cause, and returns the exit code. */
function reportError(error: unknown): number {
  const { cause } = error as Error;
  const details = cause === undefined ? '' : `\n\n${inspect(cause)}`;
  process.stderr.write(escapeMultilineText(`${getErrorMessage(error)}${details}\n`));
  return error instanceof UsageError ? 2 : 1;
}

// The IPC channel closes when the parent process ends, even by SIGKILL.
process.on('disconnect', () => process.exit(1));
process.channel?.unref();

void runCommand(parseCommandLine(process.argv.slice(2)) as CommandLine)
  .catch(reportError)
  // The app's timers and connections would keep the process alive.
  .then((exitCode) => process.stderr.write('', () => process.exit(exitCode)));
