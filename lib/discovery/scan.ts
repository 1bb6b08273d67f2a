import fs from 'node:fs';
import { findPackageJSON } from 'node:module';
import path from 'node:path';
import { getErrorCode, getErrorMessage } from '../errors';
import { isWithin, readJson, readManifest } from '../filesystem';
import { isRecord } from '../json';
import type { Diagnostic } from '../logger';
import { is } from '../options';
import { findEntryFile } from '../project';
import type { DiscoverOptions } from './options';

const SCRIPT_FILE = /\.[cm]?[jt]s$/;
const TYPESCRIPT_FILE = /\.[cm]?ts$/;
const IGNORED_FILE = /^\.|\.d\.[cm]?ts$|(?:^|\.|\.e2e-)(?:test|spec)\.\w+$/i;
const IGNORED_MODULE = /^\.|^node_modules$/;
const PROVIDER_DECLARATION = '"mcp": { "provider": "./mcp.js" }';

/** A file that may export definitions. */
export interface SourceFile {
  /** The absolute path. */
  readonly file: string;
  /** The label in messages: the path relative to the app's root, or `package <name>`. */
  readonly origin: string;
  /** Whether a package declares the file, in which case only its providers are used. */
  readonly isFromPackage: boolean;
}

/** The result of {@link scanSourceFiles}. */
export interface ScanResult {
  /** In load order, without duplicates. */
  readonly sourceFiles: SourceFile[];
  /** One for each directory or package that cannot be used. */
  readonly diagnostics: Diagnostic[];
}

type ScanEntry = SourceFile | Diagnostic;
type DirectoryLister = (directory: string) => readonly string[];

/** Finds the files that `dirs` and `packages` select, without executing any of them. */
export function scanSourceFiles(
  { dirs = [], packages = false }: DiscoverOptions,
  root: string,
  listDirectory: DirectoryLister,
): ScanResult {
  const entries = [
    ...dirs.flatMap((directory) => scanDirectory(directory, root, listDirectory)),
    ...(packages === true ? scanDependencies(root) : scanNamedPackages(packages || [], root)),
  ];
  const sourceFiles = entries.filter((entry) => 'file' in entry);
  return {
    sourceFiles: [...new Map(sourceFiles.map((source) => [source.file, source])).values()],
    diagnostics: entries.filter((entry) => 'code' in entry),
  };
}

/** Finds each `<module>/mcp/*` script under one item of `dirs`. */
function scanDirectory(
  configuredPath: string,
  root: string,
  listDirectory: DirectoryLister,
): ScanEntry[] {
  const entryFile = findEntryFile();
  const preferredSuffix = TYPESCRIPT_FILE.test(entryFile ?? '') ? 'ts' : 'js';

  function mapListing(
    directory: string,
    toEntries: (names: readonly string[]) => ScanEntry[],
  ): ScanEntry[] {
    try {
      return toEntries(listDirectory(directory));
    } catch (error) {
      return createDirectoryDiagnostic(
        `${directory} cannot be read (${getErrorMessage(error)}). ` +
          "Grant the app's user read permission.",
      );
    }
  }

  const scanMcpDirectory = (directory: string): ScanEntry[] =>
    mapListing(directory, (names) =>
      selectScripts(names, preferredSuffix).map((name) =>
        createSourceFile(path.join(directory, name), root),
      ),
    );

  const candidates = getCandidateDirectories(configuredPath, root, entryFile);
  for (const candidate of candidates) {
    const entries = mapListing(candidate, (names) =>
      names
        .filter((name) => !IGNORED_MODULE.test(name))
        .flatMap((name) => scanMcpDirectory(path.join(candidate, name, 'mcp'))),
    );
    if (entries.length > 0) return entries;
  }

  const existing = candidates.find((candidate) => fs.existsSync(candidate));
  const problem = existing
    ? `no script matches ${path.join(existing, '*/mcp/*')}. Specify the parent directory of the ` +
      'modules, and add an "mcp" directory to a module.'
    : `there is no directory at ${candidates.join(' or ')}. Specify an absolute path, such as ` +
      "path.join(__dirname, 'modules'); glob patterns are not expanded.";
  return createDirectoryDiagnostic(`discover.dirs contains "${configuredPath}", but ${problem}`);
}

/**
 * The resolutions of `configuredPath`, in order of precedence. A desktop client starts a server in
 * an arbitrary working directory, whose code must not run, so a path relative to the working
 * directory is a candidate only if it is inside `root`.
 */
function getCandidateDirectories(
  configuredPath: string,
  root: string,
  entryFile: string | undefined,
): string[] {
  const bases = entryFile ? [path.dirname(entryFile), root] : [root];
  if (isWithin(root, path.resolve(configuredPath))) bases.push('.');
  return [...new Set(bases.map((base) => path.resolve(base, configuredPath)))];
}

/** The scripts among `names`. Of `a.ts` and `a.js`, keeps the one with `preferredSuffix`. */
function selectScripts(names: readonly string[], preferredSuffix: 'ts' | 'js'): string[] {
  const scripts = names.filter((name) => SCRIPT_FILE.test(name) && !IGNORED_FILE.test(name));
  return scripts.filter(
    (name) =>
      name.endsWith(preferredSuffix) || !scripts.includes(name.slice(0, -2) + preferredSuffix),
  );
}

function createSourceFile(file: string, root: string): SourceFile {
  const origin = isWithin(root, file) ? path.relative(root, file) : file;
  return { file, origin: origin.replaceAll(path.sep, '/'), isFromPackage: false };
}

function scanNamedPackages(names: readonly string[], root: string): ScanEntry[] {
  return [...new Set(names)].flatMap(
    (name) =>
      scanPackage(name, root) ??
      createPackageDiagnostic(
        `The package ${name} declares no provider. Remove it from discover.packages, or install ` +
          `a version whose package.json has ${PROVIDER_DECLARATION}.`,
      ),
  );
}

function scanDependencies(root: string): ScanEntry[] {
  try {
    const manifest = readManifest(root);
    if (!manifest) throw new Error('the file does not exist');
    const optionalNames = getKeys(manifest.optionalDependencies);
    return [...new Set([...getKeys(manifest.dependencies), ...optionalNames])]
      .filter((name) => !optionalNames.includes(name) || findInstalledManifest(name, root))
      .sort()
      .flatMap((name) => scanPackage(name, root) ?? []);
  } catch (error) {
    return createPackageDiagnostic(
      `discover.packages is true, but ${path.join(root, 'package.json')} cannot be read ` +
        `(${getErrorMessage(error)}). Deploy it with the app, or list the packages by name.`,
    );
  }
}

/** The provider file of package `name`, or `undefined` if the package declares none. */
function scanPackage(name: string, root: string): ScanEntry[] | undefined {
  const origin = `package ${name}`;
  try {
    const manifestFile = findInstalledManifest(name, root);
    if (!manifestFile) {
      return createPackageDiagnostic(`The ${origin} is not installed in ${root}. Install it.`);
    }
    const mcp = readJson(manifestFile)?.mcp;
    if (!isRecord(mcp) || !('provider' in mcp)) return undefined;
    const file = resolveProviderFile(fs.realpathSync(path.dirname(manifestFile)), mcp.provider);
    return [{ file, origin, isFromPackage: true }];
  } catch (error) {
    return createPackageDiagnostic(
      `The ${origin} cannot be used: ${getErrorMessage(error)}. Its package.json must declare a ` +
        `file in the package, with its extension, as in ${PROVIDER_DECLARATION}.`,
    );
  }
}

/** Unlike `require.resolve`, this finds a package.json that `exports` does not list. */
function findInstalledManifest(name: string, root: string): string | undefined {
  try {
    const file = findPackageJSON(name, path.join(root, 'package.json'));
    return file && fs.existsSync(file) ? file : undefined;
  } catch (error) {
    if (getErrorCode(error) === 'ERR_MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

function resolveProviderFile(packageRoot: string, provider: unknown): string {
  if (!is.text.test(provider)) throw new Error('"mcp.provider" is not a path');
  const declaredFile = path.resolve(packageRoot, provider as string);
  const file = fs.existsSync(declaredFile) ? fs.realpathSync(declaredFile) : declaredFile;
  const subject = `its provider ${JSON.stringify(provider)}`;
  if (!isWithin(packageRoot, file)) throw new Error(`${subject} is outside the package`);
  // A directory could resolve to any file, through the "main" of its own package.json.
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return file;
  throw new Error(`${subject} is not a file in the package`);
}

function getKeys(value: unknown): string[] {
  return isRecord(value) ? Object.keys(value) : [];
}

function createDirectoryDiagnostic(message: string): [Diagnostic] {
  return [{ code: 'MCP_DISCOVER_FOLDER', message }];
}

function createPackageDiagnostic(message: string): [Diagnostic] {
  return [{ code: 'MCP_DISCOVER_PACKAGE', message }];
}
