import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { getErrorMessage } from '../errors';
import { readIfPresent, readJson } from '../filesystem';
import { isRecord } from '../json';
import type { DiscoverOptions } from './options';

const FORMAT = 'express-mcp-endpoint/discovery';
const FORMAT_VERSION = 2;
const DEFAULT_DIRECTORY = 'node_modules/.cache/express-mcp-endpoint';
const PATH_TRAVERSAL = /^\.\.?$|[/\\]/;

interface Listing {
  /** The directory's inode and timestamps, or `''` if they were too recent to detect a change. */
  readonly fingerprint: string;
  readonly names: readonly string[];
}

/** The sorted entry names of `directory`; empty if it does not exist or is a file. */
export function listDirectory(directory: string): readonly string[] {
  return readIfPresent(() => fs.readdirSync(directory).sort()) ?? [];
}

/**
 * A file of directory listings, each valid until its directory changes. The caller chooses the
 * directories, so the content of the file cannot extend a scan to other ones.
 */
export class DirectoryCache {
  /** The absolute path of the cache file. */
  readonly file: string;
  readonly #isUnrelatedFile: boolean;
  readonly #storedListings: Record<string, unknown>;
  readonly #listings: Record<string, Listing> = {};
  #hasMiss = false;

  constructor(file: string) {
    const content = readCacheFile(file);
    const { format, version, checksum, listings } = content;
    const isValid =
      version === FORMAT_VERSION && isRecord(listings) && checksum === computeChecksum(listings);
    this.file = file;
    this.#storedListings = isValid ? listings : {};
    this.#isUnrelatedFile =
      format !== FORMAT &&
      Object.keys(content).length > 0 &&
      !/^discovery-[\da-f]+\.json$/.test(path.basename(file));
  }

  /** Whether the file differs from the listings that {@link list} has returned. */
  get isStale(): boolean {
    const storedCount = Object.keys(this.#storedListings).length;
    return this.#hasMiss || storedCount !== Object.keys(this.#listings).length;
  }

  /** As {@link listDirectory}, from the cache if `directory` is unchanged. */
  list(directory: string): readonly string[] {
    const stats = readIfPresent(() => fs.statSync(directory, { throwIfNoEntry: false }));
    if (!stats?.isDirectory()) return [];
    // Archives and reproducible builds set mtime to a constant, but cannot set ctime.
    const fingerprint = `${stats.ino}:${stats.mtimeMs}:${stats.ctimeMs}`;
    const stored = this.#storedListings[directory];
    if (isSafeListing(stored) && stored.fingerprint === fingerprint) {
      this.#listings[directory] = stored;
      return stored.names;
    }
    this.#hasMiss = true;
    const isReliable = hasClockAdvanced(stats);
    const names = listDirectory(directory);
    this.#listings[directory] = { fingerprint: isReliable ? fingerprint : '', names };
    return names;
  }

  /**
   * Replaces the file atomically.
   *
   * @throws If the file is not writable, or is a JSON file of another format.
   */
  save(): void {
    const listings = this.#listings;
    const checksum = computeChecksum(listings);
    try {
      if (this.#isUnrelatedFile) throw new Error('the file exists and is not a discovery cache');
      const content = { format: FORMAT, version: FORMAT_VERSION, checksum, listings };
      writeFileAtomically(this.file, JSON.stringify(content));
    } catch (error) {
      throw new Error(
        `The discovery cache was not written to ${this.file}: ${getErrorMessage(error)}. ` +
          'Set discover.cache to another path, or to false.',
        { cause: error },
      );
    }
  }
}

/** The path of the cache file for `options`, or `undefined` if `cache` is `false`. */
export function resolveCacheFile(
  { cache, dirs = [] }: DiscoverOptions,
  root: string,
): string | undefined {
  if (cache === false) return undefined;
  const location = typeof cache === 'string' ? cache : DEFAULT_DIRECTORY;
  if (/\.json$/i.test(location)) return path.resolve(root, location);
  // One file per `dirs` value, so that two endpoints of an app do not overwrite each other's.
  return path.resolve(root, location, `discovery-${computeChecksum(dirs)}.json`);
}

function computeChecksum(value: unknown): string {
  return crc32(JSON.stringify(value)).toString(16);
}

function readCacheFile(file: string): Record<string, unknown> {
  try {
    return readJson(file) ?? {};
  } catch {
    return {};
  }
}

/** The checksum detects corruption, not tampering, so each name is checked for path traversal. */
function isSafeListing(value: unknown): value is Listing {
  return (
    isRecord(value) &&
    Array.isArray(value.names) &&
    value.names.every((name) => typeof name === 'string' && !PATH_TRAVERSAL.test(name))
  );
}

/** A second change within the file system's timestamp resolution would leave `ctime` unchanged. */
function hasClockAdvanced({ ctimeMs }: fs.Stats): boolean {
  const resolutionMs = ctimeMs % 1000 === 0 ? 2000 : 20;
  return Date.now() - ctimeMs > resolutionMs;
}

function writeFileAtomically(file: string, content: string): void {
  const temporaryFile = `${file}.${randomUUID()}.tmp`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(temporaryFile, content);
    fs.renameSync(temporaryFile, file);
  } finally {
    fs.rmSync(temporaryFile, { force: true });
  }
}
