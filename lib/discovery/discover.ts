import { existsSync } from 'node:fs';
import { getErrorMessage } from '../errors';
import type { Log } from '../logger';
import { DirectoryCache, listDirectory, resolveCacheFile } from './cache';
import { collectDefinitions } from './collect';
import type { Discovered } from './collect';
import type { DiscoverOptions } from './options';
import { scanSourceFiles } from './scan';
import type { ScanResult } from './scan';

interface DiscoveryContext {
  /** The directory of the app's package.json. */
  readonly root: string;
  readonly log: Log;
}

interface WarmupResult {
  /** The cache file that was written; `undefined` if `cache` is `false`. */
  readonly cacheFile: string | undefined;
  readonly fileCount: number;
}

/**
 * Loads the definitions of the configured directories and packages. A file, directory or package
 * that fails becomes a diagnostic, not a rejection.
 */
export async function discover(
  options: DiscoverOptions,
  { root, log }: DiscoveryContext,
): Promise<Discovered> {
  const cacheFile = resolveCacheFile(options, root);
  // Without the `cache` option, a cache exists only if `warmup` wrote it, and is not updated.
  const usesCache = cacheFile !== undefined && (options.cache || existsSync(cacheFile));
  const cache = usesCache ? new DirectoryCache(cacheFile) : undefined;
  const { sourceFiles, diagnostics } = scanWithCache(options, root, cache);
  try {
    if (options.cache && cache?.isStale) cache.save();
  } catch (error) {
    log.write('debug', getErrorMessage(error));
  }
  const collected = await collectDefinitions(sourceFiles, log);
  return { ...collected, diagnostics: [...diagnostics, ...collected.diagnostics] };
}

/** Writes the cache and counts the source files without loading them. Rejects if the write fails. */
export async function warmup(
  options: DiscoverOptions,
  { root, log }: DiscoveryContext,
): Promise<WarmupResult> {
  const cacheFile = resolveCacheFile(options, root);
  const cache = cacheFile === undefined ? undefined : new DirectoryCache(cacheFile);
  const { sourceFiles, diagnostics } = scanWithCache(options, root, cache);
  for (const { code, message } of diagnostics) log.warnOnce(code, message);
  cache?.save();
  return { cacheFile, fileCount: sourceFiles.length };
}

function scanWithCache(options: DiscoverOptions, root: string, cache?: DirectoryCache): ScanResult {
  return scanSourceFiles(options, root, cache ? cache.list.bind(cache) : listDirectory);
}
