import type { IncomingMessage } from 'node:http';
import { isRecord } from '../../json';
import { checkOptions, is, required } from '../../options';
import type { Rules } from '../../options';
import { STORE_RULE } from '../../store';
import type { Awaitable, Store } from '../../store';
import { getMetadataUrl } from '../oauth/metadata';
import type { ProtectedResource } from '../oauth/metadata';
import { IDENTIFIER_URL_RULE, isResourceScope, SCOPE_TOKEN } from '../oauth/options';

/** The id of an account in the app. A number or a MongoDB `ObjectId` is converted to a string. */
export type AccountId = string | number | bigint | { toHexString(): string };

/** What `getAccount` returns for an enabled account. */
export interface SignInAccount {
  /** The scopes that the account may grant to a client. */
  scopes: readonly string[];
  /** Default: none. */
  roles?: readonly string[];
  /** Shown on the consent page, such as an email address. Default: the subject. */
  name?: string;
}

type Absent = undefined | null | false;

/**
 * Makes the app the OAuth authorization server of its endpoint, so that people connect a client
 * through the app's own login. It needs the package `oidc-provider`, and `mcpConsent()`.
 *
 * @example
 * ```js
 * const signIn = {
 *   resource: 'https://app.example.com/mcp',
 *   scopes: { 'posts:read': 'Read your posts' },
 *   loginUrl: (returnTo) => `/login?next=${encodeURIComponent(returnTo)}`,
 *   getSubject: (req) => req.user?.id,
 *   getAccount: async (subject) => (await findUser(subject)) && { scopes: ['posts:read'] },
 *   store: createSqliteStore('mcp.sqlite'),
 *   secret: process.env.MCP_SECRET,
 * };
 * ```
 */
export interface SignInOptions {
  /** The endpoint's public URL. */
  resource: string;
  /** Each scope that a client may request, with its description for the consent page. */
  scopes: Readonly<Record<string, string>>;
  /**
   * The URL of the app's login page, which must redirect to the path `returnTo` afterwards. For a
   * login that reads that path from the session, set `req.session.returnTo` here.
   */
  loginUrl(this: void, returnTo: string, req: IncomingMessage): Awaitable<string>;
  /** The id of the account that is logged in to the app, or nothing. */
  getSubject(this: void, req: IncomingMessage): Awaitable<AccountId | Absent>;
  /** The current permissions of an account, or nothing if it is disabled or deleted. */
  getAccount(this: void, subject: string): Awaitable<SignInAccount | Absent>;
  /** Holds clients, grants and tokens. Replicas need the same one. */
  store: Store;
  /** At least 32 bytes, which encrypt the store's records. Changing it disconnects every client. */
  secret: string | Uint8Array | undefined;
}

/** Validated {@link SignInOptions}, and the URLs that derive from them. */
export interface SignInSettings extends Omit<SignInOptions, 'resource'>, ProtectedResource {
  readonly secret: string | Uint8Array;
}

/** The path of the authorization server, relative to the endpoint. */
export const ISSUER_PATH = '/oauth';

const MIN_SECRET_BYTES = 32;

/** Whether `scope` has a protocol meaning, and so cannot be one of the app's scopes. */
export function isReservedScope(scope: string): boolean {
  return scope === 'openid' || !isResourceScope(scope);
}

function isScopeEntry([scope, description]: [string, unknown]): boolean {
  return SCOPE_TOKEN.test(scope) && !isReservedScope(scope) && is.text.test(description);
}

const OPTION_RULES: Rules<SignInOptions> = {
  resource: required({
    ...IDENTIFIER_URL_RULE,
    expected: `the endpoint's public URL: ${IDENTIFIER_URL_RULE.expected}`,
  }),
  scopes: required({
    expected:
      'an object of one or more scopes and their descriptions, such as { "posts:read": "Read ' +
      'your posts" }. A scope has no spaces or quotes, and is not "openid" or "offline_access"',
    test: (value) =>
      isRecord(value) && Object.keys(value).length > 0 && Object.entries(value).every(isScopeEntry),
  }),
  loginUrl: required({
    ...is.function,
    expected: 'a function such as (returnTo) => `/login?next=${encodeURIComponent(returnTo)}`',
  }),
  getSubject: required({ ...is.function, expected: 'a function such as (req) => req.user?.id' }),
  getAccount: required({
    ...is.function,
    expected: 'a function from a subject to { scopes, roles?, name? }, or to nothing',
  }),
  store: required(STORE_RULE),
  secret: required({
    expected: `at least ${MIN_SECRET_BYTES} bytes. Generate it with "openssl rand -hex 32"`,
    test: (value) =>
      (typeof value === 'string' || ArrayBuffer.isView(value)) &&
      Buffer.byteLength(trimSecret(value as string | Uint8Array)) >= MIN_SECRET_BYTES,
  }),
};

/** Secret files leave a newline after the value, and perhaps on only some replicas. */
function trimSecret(secret: string | Uint8Array): string | Uint8Array {
  return typeof secret === 'string' ? secret.trim() : secret;
}

/** Validates `options` and derives the URLs. Throws a `SetupError` if an option is invalid. */
export function resolveSignInOptions(options: SignInOptions): SignInSettings {
  checkOptions('mcpAuth() signIn', options, OPTION_RULES);
  const resource = normalizeResource(options.resource)!;
  return {
    ...options,
    resource,
    issuer: resource + ISSUER_PATH,
    metadataUrl: getMetadataUrl(resource),
    scopesSupported: Object.keys(options.scopes),
    secret: trimSecret(options.secret!),
  };
}

/** The canonical form of an endpoint's URL: a lowercase origin, and no query or trailing slash. */
export function normalizeResource(value: string): string | undefined {
  const url = URL.parse(value);
  return url ? url.origin + url.pathname.replace(/\/$/, '') : undefined;
}
