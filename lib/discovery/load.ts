import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { getErrorCode, getErrorMessage } from '../errors';
import { isEsModule } from '../filesystem';
import { isRecord } from '../json';
import type { Diagnostic } from '../logger';
import { truncateText } from '../text';
import { TimeoutError, withTimeout } from '../timeout';
import type { SourceFile } from './scan';

const IMPORT_TIMEOUT_MS = 10_000;
const MAX_CAUSE_LENGTH = 400;

/** `require` met top-level await, or jest is configured to treat the file as an ES module. */
const IMPORT_REQUIRED_CODE = /^ERR_REQUIRE_(?:ASYNC_MODULE|ESM)$/;
/** jest has no `import()` by default, but its transform may compile the file to CommonJS. */
const IMPORT_UNAVAILABLE_CODE = /^ERR_VM_DYNAMIC_IMPORT_/;
const UNSUPPORTED_TYPESCRIPT_CODE = /^ERR_(?:UNKNOWN_FILE_EXTENSION|UNSUPPORTED_\w*TYPE\w+)$/;

/** A wrapper, because `await` would treat exports that have a `then` as a promise. */
interface LoadedModule {
  readonly exports: unknown;
}

/**
 * Loads `file` with the loader that the app would use, so that both share the instances of its
 * dependencies. Under a TypeScript loader, `require` would create a second copy of an ES module.
 */
export async function loadModule(file: string): Promise<LoadedModule> {
  const usesImport = isEsModule(realpathSync(file));
  try {
    return usesImport ? await importModule(file) : { exports: require(file) };
  } catch (error) {
    if (usesImport && hasCode(error, IMPORT_UNAVAILABLE_CODE)) return { exports: require(file) };
    if (!usesImport && hasCode(error, IMPORT_REQUIRED_CODE)) return importModule(file);
    throw error;
  }
}

/** The diagnostic for an `error` thrown while loading `source`, with its cause and fix. */
export function createLoadDiagnostic(source: SourceFile, error: unknown): Diagnostic {
  const cause = formatCause(source.file, error);
  return {
    code: 'MCP_DISCOVER_FILE',
    message: `${source.origin} is not served: ${cause}. ${suggestFix(source, error)}`,
  };
}

async function importModule(file: string): Promise<LoadedModule> {
  // Defers until every `require` has run: Node cannot require a module that is being imported.
  await Promise.resolve();
  const namespace: Promise<unknown> = import(pathToFileURL(file).href);
  return { exports: await withTimeout(namespace, IMPORT_TIMEOUT_MS, 'import()') };
}

function hasCode(error: unknown, pattern: RegExp): boolean {
  return pattern.test(String(getErrorCode(error)));
}

/** The error message on one line, with the line number in `file` from the stack trace. */
function formatCause(file: string, error: unknown): string {
  const [message = ''] = getErrorMessage(error).split('\nRequire stack:');
  const summary = truncateText(message, MAX_CAUSE_LENGTH).trim().replace(/\s+/g, ' ');
  const stack = isRecord(error) ? String(error.stack) : '';
  const lineNumber = new RegExp(`${RegExp.escape(file)}:(\\d+)`).exec(stack)?.[1];
  return summary.replace(/\.$/, '') + (lineNumber ? ` (line ${lineNumber})` : '');
}

function suggestFix({ file, isFromPackage }: SourceFile, error: unknown): string {
  if (hasCode(error, IMPORT_UNAVAILABLE_CODE) || getErrorCode(error) === 'ERR_REQUIRE_ESM') {
    return 'For ES modules, run jest with NODE_OPTIONS=--experimental-vm-modules.';
  }
  if (isFromPackage) return 'Install a version that loads, or exclude it from discover.packages.';
  if (error instanceof TimeoutError) {
    return 'Move its top-level await, or that of a module it imports, into the handler.';
  }
  const isSyntaxError = isRecord(error) && error.name === 'SyntaxError';
  if (file.endsWith('ts') && (isSyntaxError || hasCode(error, UNSUPPORTED_TYPESCRIPT_CODE))) {
    return (
      'If the syntax is valid, it needs more than type stripping, as decorators and enums do: ' +
      'set discover.dirs to the compiled files, or start the app with a TypeScript loader such as tsx.'
    );
  }
  return 'Fix it and restart the app.';
}
