import type { Command } from './command';
import { formatCount } from './format';

/** `warmup`: writes the discovery cache. */
export const runWarmup: Command = async ({ endpoint }) => {
  const result = await endpoint.warmup();
  if (!result) return { text: 'Nothing to cache: mcpEndpoint() has no "discover" option.' };
  const { cacheFile, fileCount } = result;
  const summary = `Found ${formatCount(fileCount, 'file')}`;
  return { text: summary + (cacheFile ? `, and wrote ${cacheFile}` : '. The cache is disabled.') };
};
