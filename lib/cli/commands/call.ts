import { isUtf8 } from 'node:buffer';
import { createInterface } from 'node:readline';
import { buffer as readBytes } from 'node:stream/consumers';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { LocalEndpoint } from '../../endpoint';
import { getErrorCode } from '../../errors';
import { testClient } from '../../testing';
import { escapeMultilineText } from '../../text';
import { parseToolArguments, UsageError } from '../command-line';
import { isInteractive, openInput } from '../streams';
import { warnIfIdentityIsMissing } from './command';
import type { Command } from './command';
import { formatAccessRules, formatJson } from './format';

const JSON_RPC_INVALID_PARAMS = -32602;

/** `call`: calls one tool and prints its result. Fails if the result has `isError`. */
export const runCall: Command = async ({ app, endpoint }, commandLine) => {
  const { entryFile, operands, principal, json } = commandLine;
  const [name = '', argumentsJson] = operands;
  warnIfIdentityIsMissing(endpoint);
  const args = parseToolArguments(
    argumentsJson === '-' ? await readArgumentsText() : argumentsJson,
  );
  const client = await testClient(app, {
    ...principal,
    confirm: (question: string) => promptForConfirmation(name, question),
  });
  try {
    const result = await client.callTool({ name, arguments: args });
    const text = json ? formatJson(result) : formatContent(result);
    return { text, isData: !json, failed: result.isError };
  } catch (error) {
    if (getErrorCode(error) !== JSON_RPC_INVALID_PARAMS) throw error;
    throw new Error(await describeUnavailableTool(endpoint, name, entryFile));
  }
};

async function readArgumentsText(): Promise<string> {
  const bytes = await readBytes(openInput());
  if (!isUtf8(bytes)) throw new UsageError('The arguments on stdin are not UTF-8.');
  return new TextDecoder().decode(bytes);
}

/** Text blocks verbatim, and any other block as one line of JSON. */
function formatContent({ content }: CallToolResult): string {
  return content
    .map((block) => (block.type === 'text' ? block.text : JSON.stringify(block)))
    .join('\n');
}

async function promptForConfirmation(toolName: string, question: string): Promise<boolean> {
  if (!isInteractive()) {
    throw new Error(
      `${toolName} did not run: it requires confirmation, and stdin is not a terminal.`,
    );
  }
  process.stderr.write(`${escapeMultilineText(question)} [y/N] `);
  for await (const line of createInterface({ input: openInput() })) {
    return /^y(es)?$/i.test(line.trim());
  }
  return false;
}

/** The protocol error is the same for a forbidden, an excluded and an unknown tool. */
async function describeUnavailableTool(
  endpoint: LocalEndpoint,
  toolName: string,
  entryFile: string,
): Promise<string> {
  const { tools, diagnostics } = await endpoint.inspect();
  const operation = tools.find(({ listed }) => listed.name === toolName)?.operation;
  if (operation) {
    return (
      `The caller is not authorized for ${toolName}, which requires ` +
      `${formatAccessRules(operation)}. Specify the caller with --scope, --role and --subject.`
    );
  }
  const diagnostic = diagnostics.find(({ message }) => message.includes(`"${toolName}"`));
  if (diagnostic) return `${diagnostic.code}: ${diagnostic.message}`;
  return `Unknown tool "${toolName}". To list the tools: express-mcp-endpoint list ${entryFile}`;
}
