import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { ToolFilter } from '../catalog';
// Not through the index, which the parent process would load for nothing.
import { createToolFilter } from '../catalog/filter';
import { getErrorMessage } from '../errors';
import { isRecord, markInexactNumbers } from '../json';
import type { Principal } from '../principal';

/** The output of `--help`. */
export const HELP_TEXT = `Usage: express-mcp-endpoint <command> <entry file> [options]

Loads an Express or Connect app without opening a port, and uses its mounted mcpEndpoint().
The app's own output goes to stderr.

Commands:
  serve <file>               Serve MCP over stdio until stdin closes
  list <file>                List every tool with its route, access rule and schema source
  call <file> <tool> [json]  Call one tool and print the result; "-" reads the JSON from stdin
  check <file>               Report configuration errors and warnings, each with its fix
  scaffold <file>            Print a "routes" module for the routes that are not exposed
  warmup <file>              Write the discovery cache

Options:
  --scope <scope>            A scope of the caller; repeatable
  --role <role>              A role of the caller; repeatable
  --subject <subject>        The caller's subject (default: mcp:local)
  --tag <tag>                Only the tools that have this tag, for serve and list; repeatable
  --readonly                 Only the read-only tools, for serve and list
  --snapshot <path>          Make check fail if tools, schemas or access rules differ from this file
  --update                   Write that file
  --json                     Print JSON, for list, call and check
  --cwd <directory>          The working directory of the app, and the base of the entry file's path
  --wait <seconds>           The timeout for the app's start-up (default: 15)
  -h, --help                 Print this text
  -v, --version              Print the version

Exit codes: 0 success, 1 failure, 2 usage error.

Examples:
  express-mcp-endpoint list app.js
  express-mcp-endpoint call app.js get_post '{"id": 1}' --scope posts:read
  NODE_OPTIONS='--import tsx' express-mcp-endpoint serve src/server.ts`;

const OPTIONS = {
  scope: { type: 'string', multiple: true },
  role: { type: 'string', multiple: true },
  subject: { type: 'string' },
  tag: { type: 'string', multiple: true },
  readonly: { type: 'boolean' },
  snapshot: { type: 'string' },
  update: { type: 'boolean' },
  json: { type: 'boolean' },
  cwd: { type: 'string' },
  wait: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

interface CommandSyntax {
  /** `<required>` or `[optional]`. */
  readonly operands: readonly string[];
  /** In addition to `COMMON_OPTIONS`. */
  readonly options: readonly (keyof typeof OPTIONS)[];
}

const COMMON_OPTIONS = ['cwd', 'wait'];
const PRINCIPAL_OPTIONS = ['scope', 'role', 'subject'] as const;
const FILTER_OPTIONS = ['tag', 'readonly'] as const;
const SYNTAX_BY_COMMAND = {
  serve: { operands: ['<entry file>'], options: [...PRINCIPAL_OPTIONS, ...FILTER_OPTIONS] },
  list: { operands: ['<entry file>'], options: [...PRINCIPAL_OPTIONS, ...FILTER_OPTIONS, 'json'] },
  call: { operands: ['<entry file>', '<tool>', '[json]'], options: [...PRINCIPAL_OPTIONS, 'json'] },
  check: {
    operands: ['<entry file>'],
    options: [...PRINCIPAL_OPTIONS, 'snapshot', 'update', 'json'],
  },
  scaffold: { operands: ['<entry file>'], options: [] },
  warmup: { operands: ['<entry file>'], options: [] },
} satisfies Record<string, CommandSyntax>;

/** The first positional argument. */
export type CommandName = keyof typeof SYNTAX_BY_COMMAND;

/** A validated command line. */
export interface CommandLine {
  readonly command: CommandName;
  /** The app's entry file, as given. */
  readonly entryFile: string;
  /** The positional arguments after the entry file. */
  readonly operands: readonly string[];
  /** From `--subject`, `--scope` and `--role`; `undefined` if none of them is given. */
  readonly principal: Partial<Principal> | undefined;
  /** From `--tag` and `--readonly`. */
  readonly filter: ToolFilter | undefined;
  /** From `--snapshot` and `--update`. */
  readonly snapshot: { readonly file: string; readonly update: boolean } | undefined;
  readonly json: boolean;
  readonly cwd: string | undefined;
  /** From `--wait`. */
  readonly startupTimeoutMs: number;
}

/** An invalid command line. The process exits with code 2. */
export class UsageError extends Error {}

/**
 * Parses and validates `args`, the arguments after the program name.
 *
 * @throws {UsageError}
 */
export function parseCommandLine(args: string[]): CommandLine | 'help' | 'version' {
  const { values, positionals } = parseOptions(args);
  const [command, ...operands] = positionals;
  if (values.help || command === 'help') return 'help';
  if (values.version) return 'version';
  assertValidSyntax(command, operands, values);

  const { subject, scope: scopes, role: roles, wait = '15' } = values;
  if (!(Number(wait) > 0)) throw new UsageError('--wait takes a number of seconds above 0.');
  const { snapshot: file, update = false } = values;
  if (update && file === undefined) throw new UsageError('--update needs --snapshot <path>.');
  // Reports invalid JSON before the app starts.
  if (command === 'call' && operands[2] !== '-') parseToolArguments(operands[2]);
  return {
    command,
    entryFile: operands[0]!,
    operands: operands.slice(1),
    principal: subject || scopes || roles ? { subject, scopes, roles } : undefined,
    filter: createToolFilter(values.tag ?? [], values.readonly ?? false),
    // The app may change the working directory while it loads.
    snapshot: file === undefined ? undefined : { file: resolve(values.cwd ?? '', file), update },
    json: values.json ?? false,
    cwd: values.cwd,
    startupTimeoutMs: Number(wait) * 1000,
  };
}

/**
 * Parses the `[json]` operand of `call`.
 *
 * @throws {UsageError} If `json` is not a JSON object.
 */
export function parseToolArguments(json = '{}'): Record<string, unknown> {
  const fix = `Pass one object, quoted for your shell: '{"id": 1}'.`;
  let value: unknown;
  try {
    value = JSON.parse(json.trim());
  } catch (error) {
    throw new UsageError(`The arguments are not valid JSON: ${getErrorMessage(error)}. ${fix}`);
  }
  if (!isRecord(value)) throw new UsageError(`The arguments are not a JSON object. ${fix}`);
  markInexactNumbers(value, json.trim());
  return value;
}

function parseOptions(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError(getErrorMessage(error));
  }
}

function assertValidSyntax(
  command: string | undefined,
  operands: readonly string[],
  options: Record<string, unknown>,
): asserts command is CommandName {
  if (command === undefined || !Object.hasOwn(SYNTAX_BY_COMMAND, command)) {
    const problem = command === undefined ? 'No command given' : `Unknown command "${command}"`;
    const commandNames = Object.keys(SYNTAX_BY_COMMAND).join(', ');
    throw new UsageError(`${problem}. The commands are: ${commandNames}.`);
  }
  const syntax: CommandSyntax = SYNTAX_BY_COMMAND[command as CommandName];
  const usage = `Usage: express-mcp-endpoint ${command} ${syntax.operands.join(' ')}`;
  const missingOperand = syntax.operands[operands.length];
  if (missingOperand?.startsWith('<')) throw new UsageError(`Missing ${missingOperand}. ${usage}`);
  const extraOperand = operands[syntax.operands.length];
  if (extraOperand !== undefined) {
    throw new UsageError(`Unexpected argument "${extraOperand}". ${usage}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (![...syntax.options, ...COMMON_OPTIONS].includes(name)) {
      throw new UsageError(`${command} does not take --${name}.`);
    }
    if ([value].flat().includes('')) throw new UsageError(`--${name} needs a value.`);
  }
}
