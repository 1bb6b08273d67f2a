import type { LocalEndpoint } from '../../endpoint';
import { Log } from '../../logger';
import type { CommandLine } from '../command-line';
import type { LoadedApp } from '../load';

const CREDENTIAL_HEADER = /auth|cookie|key|token/i;

/** The output and status of a command. */
export interface CommandResult {
  /** Written to stdout, followed by a newline. */
  readonly text?: string;
  /** `text` is a tool's data, so it is escaped only for a terminal, and not for a file or a pipe. */
  readonly isData?: boolean;
  /** Sets the exit code to 1. */
  readonly failed?: boolean;
}

/** Runs in the app's process, after the app has loaded. */
export type Command = (loadedApp: LoadedApp, commandLine: CommandLine) => Promise<CommandResult>;

/**
 * For commands that call tools: warns if the app authenticates callers by a forwarded header,
 * which a local call does not have.
 */
export function warnIfIdentityIsMissing({ settings }: LocalEndpoint): void {
  const header = settings.forwardHeaders.find((name) => CREDENTIAL_HEADER.test(name));
  if (header === undefined || settings.actAs) return;
  new Log().warnOnce(
    'MCP_NO_LOCAL_IDENTITY',
    `A local call has no "${header}" header to forward, so the app receives an unauthenticated ` +
      'request. Return that header from "actAs" for the subject, and pass --subject.',
  );
}
