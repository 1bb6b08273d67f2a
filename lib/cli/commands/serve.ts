import { batchWrites } from '../../transport';
import { openInput, openOutput } from '../streams';
import { warnIfIdentityIsMissing } from './command';
import type { Command } from './command';

/** `serve`: serves MCP over stdio until stdin closes. */
export const runServe: Command = async ({ endpoint }, { principal, filter }) => {
  warnIfIdentityIsMissing(endpoint);
  await endpoint.serveStreams(openInput(), batchWrites(openOutput()), principal, filter);
  await endpoint.close();
  return {};
};
