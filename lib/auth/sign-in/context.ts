import type { AdapterPayload } from 'oidc-provider';
import type { Log } from '../../logger';
import type { VerifierContext } from '../verifier';
import type { Accounts } from './accounts';
import type { EncryptedTable } from './encrypted-table';
import type { Grants } from './grants';
import type { SignInSettings } from './options';
import type { RefreshRotation } from './refresh-rotation';

/** Starts every access token, so that no other credential costs a store lookup. */
export const ACCESS_TOKEN_PREFIX = 'mcp_at_';

/** The state that the authorization server, the consent page and the token verifier share. */
export interface SignInContext extends VerifierContext {
  readonly settings: SignInSettings;
  readonly accounts: Accounts;
  readonly grants: Grants;
  readonly refreshRotation: RefreshRotation;
  readonly accessTokens: EncryptedTable<AdapterPayload>;
}

/** Logs an exception of the store, the app's callbacks or oidc-provider, and returns its reference. */
export function logSignInError(log: Log, error: unknown): string {
  return log.logErrorWithId('A sign-in request failed', error);
}
