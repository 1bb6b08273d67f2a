import { getErrorCode, SetupError } from '../../errors';
import { lazy } from '../../lazy';

/** Loads the optional peer. It is a large ES module, so it waits for the first OAuth request. */
export const loadOidcProvider = lazy(() => {
  // Bundlers also need the `try`: without it, they fail on a package that is not installed.
  try {
    return require('oidc-provider') as typeof import('oidc-provider');
  } catch (cause) {
    if (getErrorCode(cause) !== 'MODULE_NOT_FOUND') throw cause;
    const message = 'mcpAuth({ signIn }) needs oidc-provider. Run: npm install oidc-provider@~9.17';
    throw new SetupError('MCP_MISSING_PACKAGE', message, { cause });
  }
});

/** Throws a {@link SetupError} unless oidc-provider is installed or bundled. */
export function checkOidcProvider(): void {
  try {
    require.resolve('oidc-provider');
  } catch {
    loadOidcProvider();
  }
}
