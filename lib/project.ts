import path from 'node:path';
import { findPackageRoot, readManifest } from './filesystem';
import { is } from './options';

/** The host app's package. */
export interface Project {
  /** The directory of the package.json, or of the entry file if there is no package.json. */
  readonly root: string;
  readonly name: string;
  readonly version: string;
}

interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly dependencies?: Record<string, string>;
}

/** The package that contains the entry file, or else the working directory. Never throws. */
export function findProject(): Project {
  const entryFile = findEntryFile();
  const { root, manifest } = readPackage(entryFile ? path.dirname(entryFile) : process.cwd());
  return {
    root,
    name: is.text.test(manifest.name) ? manifest.name! : 'mcp-server',
    version: is.text.test(manifest.version) ? manifest.version! : '0.0.0',
  };
}

/** The process's main module, unless it belongs to an installed program such as a test runner. */
export function findEntryFile(): string | undefined {
  try {
    const file = require.resolve(process.argv[1] ?? '');
    if (!file.split(path.sep).includes('node_modules')) return file;
    // The app itself may be in node_modules, for example when npx runs it.
    const { dependencies } = readPackage(path.dirname(file)).manifest;
    return dependencies?.['express-mcp-endpoint'] ? file : undefined;
  } catch {
    return undefined;
  }
}

function readPackage(directory: string): { root: string; manifest: Manifest } {
  const root = findPackageRoot(directory) ?? directory;
  try {
    return { root, manifest: readManifest(root) ?? {} };
  } catch {
    return { root, manifest: {} };
  }
}
