import { lazy } from '../lazy';
import { checkOptions } from '../options';
import type { Principal } from '../principal';
import { batchWrites, redirectStdout } from '../transport';
import { PRINCIPAL_RULES, requireEndpoint } from './local';
import { unwrapNestApp } from './nest-app';

const redirectStdoutOnce = lazy(redirectStdout);
let interceptor: ((app: unknown) => void) | undefined;

/** Makes {@link serveStdio} only pass its app to `onApp`. The command line owns the streams. */
export function interceptServeStdio(onApp: (app: unknown) => void): void {
  interceptor = onApp;
}

/**
 * Serves the app's mounted `mcpEndpoint()` on stdin and stdout, and exits the process once stdin has
 * closed and every call has its response. From this call on, what the app prints goes to stderr.
 *
 * @param app An Express, Connect or Nest app, or a promise of its module, which also redirects what it prints while loading.
 * @param principal The local caller. Default: `mcp:local`, with no scopes or roles.
 * @returns Resolves once the endpoint is serving.
 *
 * @example
 * await serveStdio(import('./app.js'), { scopes: ['posts:read'] });
 */
export async function serveStdio(app: object, principal: Partial<Principal> = {}): Promise<void> {
  checkOptions('serveStdio()', principal, PRINCIPAL_RULES);
  if (interceptor) return interceptor(await resolveApp(app));
  const output = batchWrites(redirectStdoutOnce());
  const endpoint = requireEndpoint(await resolveApp(app), 'serveStdio()');
  void endpoint.serveStreams(process.stdin, output, principal).then(async () => {
    await endpoint.close();
    process.stderr.write('', () => process.exit());
  });
}

async function resolveApp(appOrModule: unknown): Promise<unknown> {
  const value = (await unwrapNestApp(await appOrModule)) as
    { app?: unknown; default?: unknown } | undefined;
  return typeof value === 'function' ? value : unwrapNestApp(value?.app ?? value?.default);
}
