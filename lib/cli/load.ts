import { readFileSync } from 'node:fs';
import Module from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { findEndpoint, interceptServeStdio, unwrapNestApp } from '../endpoint';
import type { LocalEndpoint } from '../endpoint';
import { SetupError } from '../errors';
import { isEsModule } from '../filesystem';
import { interceptListen, unwrapServer } from './intercept-listen';

const LISTEN_TIMEOUT_MS = 3000;
const POLL_INTERVAL_MS = 20;
const APP_EXPORT_NAMES = ['default', 'app', 'server'];

// No public API both runs a CommonJS file as `require.main` and returns its exports.
const { _load: loadCommonJs } = Module as unknown as {
  _load: (file: string, parent: null, isMain: true) => unknown;
};

/** An app, and the endpoint that is mounted in it. */
export interface LoadedApp {
  readonly app: object;
  readonly endpoint: LocalEndpoint;
}

/**
 * Runs `entryFile` without opening a port, and resolves when its app is ready.
 *
 * @throws {SetupError} `MCP_ENTRY_NOT_FOUND`, `MCP_ENTRY_FAILED` or `MCP_NO_ENDPOINT`
 */
export async function loadApp(entryFile: string, timeoutMs: number): Promise<LoadedApp> {
  const onExit = (): void => {
    process.stderr.write(`${createEntryError(entryFile, 'ended the process').message}\n`);
    process.exitCode ||= 1;
  };
  process.on('exit', onExit);
  try {
    return await waitForApp(entryFile, timeoutMs);
  } finally {
    process.off('exit', onExit);
  }
}

async function waitForApp(entryFile: string, timeoutMs: number): Promise<LoadedApp> {
  const resolvedFile = resolveEntryFile(entryFile);
  // A file may export its app and call listen() later, for example after connecting to a database.
  // If listen() is not called within LISTEN_TIMEOUT_MS, the exported app is used.
  const expectsListen = /\.listen\s*\(/.test(readFileSync(resolvedFile, 'utf8'));
  const startup = new StartupMonitor(resolvedFile);
  const startTime = performance.now();
  let keepAlive = true;
  let hasPrintedNotice = false;

  while (true) {
    const isIdle = await startup.waitForNextPoll(keepAlive);
    const { startedApps, exportedApps, failure } = startup;
    if (failure) throw createEntryError(entryFile, 'threw', failure);
    const elapsedMs = performance.now() - startTime;
    const isLastPoll = isIdle || elapsedMs > timeoutMs;
    const hasListenTimedOut = isLastPoll || elapsedMs > LISTEN_TIMEOUT_MS;

    const startedApp = findAppWithEndpoint(startedApps);
    const app = startedApp ?? findAppWithEndpoint(exportedApps ?? []);
    const isReady = exportedApps !== undefined && (startedApp !== undefined || !expectsListen);
    if (app && (isReady || hasListenTimedOut)) return app;
    if (isLastPoll) {
      throw createNoEndpointError(
        entryFile,
        startedApps.length > 0,
        isIdle ? undefined : timeoutMs,
      );
    }
    if (hasListenTimedOut && !hasPrintedNotice) {
      process.stderr.write(
        `Waiting for ${entryFile} to start an app that mounts mcpEndpoint()...\n`,
      );
      hasPrintedNotice = true;
    }
    keepAlive = app !== undefined;
  }
}

/** Runs an entry file, and records the apps that it starts and exports. */
class StartupMonitor {
  /** The apps that were passed to `listen` or `serveStdio`. */
  readonly startedApps: unknown[] = [];
  /** `undefined` until the module's evaluation completes. */
  exportedApps: unknown[] | undefined;
  failure: { cause: unknown } | undefined;
  #pollTimer: NodeJS.Timeout | undefined;

  constructor(file: string) {
    const onStart = (appOrServer: unknown): void => {
      this.startedApps.push(...unwrapServer(appOrServer));
      this.#pollTimer?.ref();
    };
    interceptListen(onStart);
    interceptServeStdio(onStart);
    void runAsMainModule(file)
      .then(
        (candidates) => (this.exportedApps = candidates.flatMap(unwrapServer)),
        (cause: unknown) => (this.failure = { cause }),
      )
      .then(() => this.#pollTimer?.ref());
  }

  /**
   * Resolves to `false` after the poll interval, or to `true` if the event loop empties first.
   *
   * @param keepAlive Keeps the event loop from emptying, which would run the `beforeExit` clean-up
   * of an app that may still be used.
   */
  waitForNextPoll(keepAlive: boolean): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const finishPoll = (isIdle: boolean): void => {
      clearTimeout(this.#pollTimer);
      process.off('beforeExit', onIdle);
      resolve(isIdle);
    };
    const onIdle = (): void => finishPoll(true);
    process.on('beforeExit', onIdle);
    this.#pollTimer = setTimeout(finishPoll, POLL_INTERVAL_MS, false);
    if (!keepAlive) this.#pollTimer.unref();
    return promise;
  }
}

/** Resolves as `node <file>` does: the extension is optional, and a directory means its `main`. */
function resolveEntryFile(entryFile: string): string {
  const absolutePath = path.resolve(entryFile);
  try {
    return require.resolve(absolutePath);
  } catch {
    throw new SetupError(
      'MCP_ENTRY_NOT_FOUND',
      `Cannot find the entry file ${absolutePath}. Specify the file that starts the app.`,
    );
  }
}

/** Resolves to those exports of `file` that may be an app or a server. */
async function runAsMainModule(file: string): Promise<unknown[]> {
  process.argv.splice(1, Infinity, file);
  process.mainModule = undefined;
  if (isEsModule(file)) {
    Module.runMain(file);
  } else {
    const moduleExports = loadCommonJs(file, null, true);
    // Node leaves `mainModule` unset if it detects ES module syntax in the file.
    if (process.mainModule) return listExportCandidates(moduleExports);
  }
  return listExportCandidates(await import(pathToFileURL(file).href));
}

async function listExportCandidates(exported: unknown, maxDepth = 2): Promise<unknown[]> {
  const value = (await unwrapNestApp(await exported)) as Record<string, unknown> | undefined;
  if (value == null || maxDepth === 0) return [value];
  const members = APP_EXPORT_NAMES.map((name) => listExportCandidates(value[name], maxDepth - 1));
  return [value, ...(await Promise.all(members)).flat()];
}

function findAppWithEndpoint(candidates: readonly unknown[]): LoadedApp | undefined {
  for (const app of candidates) {
    const endpoint = findEndpoint(app);
    if (endpoint) return { app: app as object, endpoint };
  }
  return undefined;
}

function createEntryError(entryFile: string, event: string, options?: ErrorOptions): SetupError {
  const loaderHint = /\.[cm]?tsx?$/.test(entryFile)
    ? ` If its TypeScript needs more than type stripping, add a loader: NODE_OPTIONS='--import tsx'.`
    : '';
  return new SetupError(
    'MCP_ENTRY_FAILED',
    `${entryFile} ${event} while loading. Check that "node ${entryFile}" starts it.${loaderHint}`,
    options,
  );
}

function createNoEndpointError(
  entryFile: string,
  hasListened: boolean,
  expiredTimeoutMs: number | undefined,
): SetupError {
  const verb = hasListened ? 'listens with' : 'exports or listens with';
  const timeoutHint = expiredTimeoutMs
    ? ` If it needs more than ${expiredTimeoutMs / 1000} s to start, increase --wait.`
    : '';
  return new SetupError(
    'MCP_NO_ENDPOINT',
    `${entryFile} ${verb} no app that has a mounted mcpEndpoint(). Add ` +
      'app.use(mcpAuth(), mcpEndpoint()), and specify a file that calls app.listen() or exports ' +
      `the app itself, not a function that creates it.${timeoutHint}`,
  );
}
