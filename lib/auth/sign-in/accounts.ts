import type { IncomingMessage } from 'node:http';
import { SetupError } from '../../errors';
import { is } from '../../options';
import { withTimeout } from '../../timeout';
import { parseScopes, parseSubject, toStringArray } from '../verifier';
import type { PrincipalFactory } from '../verifier';
import type { SignInSettings } from './options';

const CALLBACK_TIMEOUT_MS = 10_000;

/** An enabled account, as `getAccount` has just described it. */
export interface Account {
  readonly name: string;
  /** The scopes that it may grant, including implied ones. */
  readonly scopes: readonly string[];
  readonly roles: readonly string[];
}

/** Converts an account id to a subject, and throws for any other value. */
export function toSubject(id: unknown, source: string): string {
  const subject = parseSubject(id);
  if (subject !== undefined) return subject;
  throw new SetupError(
    'MCP_BAD_ACCOUNT',
    `${source} must be the account's id: a non-empty string, an integer or an ObjectId.`,
  );
}

/** Calls the app's `loginUrl`, `getSubject` and `getAccount` with a timeout, and validates their results. */
export class Accounts {
  readonly #settings: SignInSettings;
  readonly #toPrincipal: PrincipalFactory;

  constructor(settings: SignInSettings, toPrincipal: PrincipalFactory) {
    this.#settings = settings;
    this.#toPrincipal = toPrincipal;
  }

  /** Where to send a person who is not logged in. */
  async getLoginUrl(returnTo: string, req: IncomingMessage): Promise<string> {
    const returned = this.#settings.loginUrl(returnTo, req);
    const url = await withTimeout(returned, CALLBACK_TIMEOUT_MS, 'signIn.loginUrl()');
    if (is.text.test(url)) return url;
    throw new SetupError('MCP_BAD_OPTION', 'signIn.loginUrl() must return a URL or a path.');
  }

  /** The subject that is logged in to the app, if any. */
  async getSubject(req: IncomingMessage): Promise<string | undefined> {
    const returned = this.#settings.getSubject(req);
    const id = await withTimeout(returned, CALLBACK_TIMEOUT_MS, 'signIn.getSubject()');
    return id || id === 0 || id === 0n
      ? toSubject(id, 'The result of signIn.getSubject()')
      : undefined;
  }

  /** The account of `subject`, or `undefined` if it is disabled. */
  async find(subject: string): Promise<Account | undefined> {
    const returned = this.#settings.getAccount(subject);
    const account = await withTimeout(returned, CALLBACK_TIMEOUT_MS, 'signIn.getAccount()');
    if (!account) return undefined;
    if (!Array.isArray(account.scopes) && typeof account.scopes !== 'string') {
      throw new SetupError(
        'MCP_BAD_ACCOUNT',
        'signIn.getAccount() must return { scopes: [...] }, or nothing for a disabled account.',
      );
    }
    return {
      name: is.text.test(account.name) ? account.name! : subject,
      scopes: this.#toPrincipal({ subject, scopes: parseScopes(account.scopes) }).scopes,
      roles: toStringArray(account.roles),
    };
  }
}

/** Those of `scopes` that `account` may grant. */
export function filterGrantable(scopes: Iterable<string>, account: Account | undefined): string[] {
  return [...scopes].filter((scope) => account?.scopes.includes(scope));
}
