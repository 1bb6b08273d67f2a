import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { getErrorCode } from './errors';
import { isRecord } from './json';

/** Whether `target` is `directory` or a descendant of it. Symbolic links are not resolved. */
export function isWithin(directory: string, target: string): boolean {
  const relativePath = path.relative(directory, target);
  return relativePath.split(path.sep)[0] !== '..' && !path.isAbsolute(relativePath);
}

/** The result of `read`, or `undefined` if its path does not exist. Rethrows any other error. */
export function readIfPresent<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT' || getErrorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/**
 * The object in a JSON file, or `undefined` if `file` does not exist.
 *
 * @throws If the content is not a JSON object.
 */
export function readJson(file: string): Record<string, unknown> | undefined {
  const bytes = readIfPresent(() => readFileSync(file));
  if (!bytes) return undefined;
  // TextDecoder strips a byte order mark, as Node and npm do for a package.json.
  const value: unknown = JSON.parse(new TextDecoder().decode(bytes));
  if (!isRecord(value)) throw new Error(`${file} does not contain a JSON object`);
  return value;
}

/** The package.json in `directory`, parsed by {@link readJson}. */
export function readManifest(directory: string): Record<string, unknown> | undefined {
  return readJson(path.join(directory, 'package.json'));
}

/**
 * The nearest of `directory` and its ancestors that has a package.json. As in Node, the search ends
 * at `node_modules`. `findPackageJSON` does not fit: given a path, it runs the process's resolve
 * hooks, throws on a malformed package.json, and returns the path itself if there is none.
 */
export function findPackageRoot(directory: string): string | undefined {
  if (path.basename(directory) === 'node_modules') return undefined;
  if (existsSync(path.join(directory, 'package.json'))) return directory;
  const parent = path.dirname(directory);
  return parent === directory ? undefined : findPackageRoot(parent);
}

/** Whether the extension of `file`, or else the `type` of its package, declares an ES module. */
export function isEsModule(file: string): boolean {
  if (/\.[cm][jt]s$/.test(file)) return /\.m[jt]s$/.test(file);
  const packageRoot = findPackageRoot(path.dirname(file));
  return packageRoot !== undefined && readManifest(packageRoot)?.type === 'module';
}
