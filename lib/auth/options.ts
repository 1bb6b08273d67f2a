import type { IncomingMessage } from 'node:http';
import { SetupError } from '../errors';
import { isRecord } from '../json';
import type { Logger } from '../logger';
import { checkOptions, is, required } from '../options';
import type { Rule, Rules } from '../options';
import type { PrincipalInput } from '../principal';
import { resolveOAuthOptions } from './oauth/options';
import type { OAuthOptions, OAuthSettings } from './oauth/options';
import { normalizeOrigin } from './origin';
import { resolveSignInOptions } from './sign-in/options';
import type { AccountId, SignInOptions, SignInSettings } from './sign-in/options';

/**
 * A static bearer token and the principal that it authenticates.
 *
 * @example
 * ```js
 * mcpAuth({ tokens: [{ token: process.env.CI_TOKEN, subject: 'ci', scopes: ['posts:read'] }] });
 * ```
 */
export interface StaticToken {
  /** An empty or undefined token never matches. */
  token: string | undefined;
  /** Identifies the caller in rate limits, sessions and audit events. */
  subject: string;
  /** Default: none. */
  scopes?: readonly string[];
  /** Default: none. */
  roles?: readonly string[];
}

/** The return value of `authenticate`: a principal, or a falsy value to reject the token. */
export type AuthenticateResult =
  (Omit<PrincipalInput, 'subject'> & { subject: AccountId }) | undefined | null | false;

/**
 * The options of `mcpAuth()`.
 *
 * @example
 * ```js
 * mcpAuth({ path: '/api/mcp', token: process.env.TOKEN, allowedOrigins: ['https://example.com'] });
 * ```
 */
export interface McpAuthOptions {
  /** The endpoint's path, relative to the mount path. Default: `'/mcp'`. */
  path?: string;
  /** Receives diagnostics and errors. Default: stderr. */
  logger?: Logger;
  /** One token, for subject `mcp:token`. Default, with no other credential: `MCP_AUTH_TOKEN`. */
  token?: string;
  /** Static tokens, each with its own subject, scopes and roles. */
  tokens?: readonly StaticToken[];
  /** Accepts an OAuth issuer's access tokens. Mount at the root and set the full `path`. */
  oauth?: OAuthOptions;
  /** Lets people connect a client through the app's own login. Conflicts with `oauth`. */
  signIn?: SignInOptions;
  /** Verifies the app's own API keys or JWTs. Returns the principal, or a falsy value for 401. */
  authenticate?(
    this: void,
    token: string,
    req: IncomingMessage,
  ): AuthenticateResult | PromiseLike<AuthenticateResult>;
  /** Accepts every request, as subject `mcp:anonymous` with no scopes. Default: `false`. */
  allowAnonymous?: boolean;
  /** The scopes that a scope implies, transitively: `{ 'posts:admin': ['posts:write'] }`. */
  implies?: Readonly<Record<string, readonly string[]>>;
  /** Browser origins that get CORS headers, such as `'https://app.example.com'`. */
  allowedOrigins?: readonly string[];
}

/**
 * The type of the `authenticate` option.
 *
 * @example
 * ```ts
 * const authenticate: Authenticate = async (token) => {
 *   const apiKey = await findApiKey(token);
 *   return apiKey && { subject: String(apiKey.userId), scopes: apiKey.scopes };
 * };
 * ```
 */
export type Authenticate = NonNullable<McpAuthOptions['authenticate']>;

/** Validated {@link McpAuthOptions}, with defaults applied. */
export interface AuthSettings extends Omit<McpAuthOptions, 'token' | 'oauth' | 'signIn'> {
  path: string;
  /** The static tokens from `token`, `tokens` and `MCP_AUTH_TOKEN`. */
  tokens: readonly StaticToken[];
  oauth: OAuthSettings | undefined;
  signIn: SignInSettings | undefined;
}

const CREDENTIAL_OPTIONS = ['token', 'tokens', 'oauth', 'signIn', 'authenticate'] as const;

// An empty string is allowed here: it is logged as MCP_UNUSABLE_TOKEN, and the app still starts.
const TOKEN_RULE: Rule = { expected: 'a string', test: (value) => typeof value === 'string' };

const OPTION_RULES: Rules<McpAuthOptions> = {
  path: is.path,
  logger: is.logger,
  token: TOKEN_RULE,
  tokens: is.array,
  oauth: is.object,
  signIn: is.object,
  authenticate: is.function,
  allowAnonymous: is.boolean,
  implies: {
    expected: 'an object of scope arrays, such as { "posts:admin": ["posts:write"] }',
    test: (value) => isRecord(value) && Object.values(value).every(is.texts.test),
  },
  allowedOrigins: {
    expected: 'an array of origins such as "https://app.example.com", with no path or wildcard',
    test: (value) => Array.isArray(value) && value.every(normalizeOrigin),
  },
};

const STATIC_TOKEN_RULES: Rules<StaticToken> = {
  token: TOKEN_RULE,
  subject: required(is.text),
  scopes: is.texts,
  roles: is.texts,
};

/** Validates `options` and applies the defaults. Throws a {@link SetupError} if one is invalid. */
export function resolveAuthOptions(options: McpAuthOptions): AuthSettings {
  checkOptions('mcpAuth()', options, OPTION_RULES);
  const tokens = [...(options.tokens ?? [])];
  for (const [index, entry] of tokens.entries()) {
    checkOptions(`mcpAuth() tokens[${index}]`, entry, STATIC_TOKEN_RULES);
  }

  const credentialOption = CREDENTIAL_OPTIONS.find((name) => options[name] !== undefined);
  if (credentialOption && options.allowAnonymous) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'mcpAuth(): "allowAnonymous" disables authentication, so it conflicts with ' +
        `"${credentialOption}". Remove one of them.`,
    );
  }
  if (options.oauth && options.signIn) {
    throw new SetupError(
      'MCP_BAD_OPTION',
      'mcpAuth(): "signIn" conflicts with "oauth", since each names the authorization server. ' +
        'Use "oauth" with an identity provider, or "signIn" with the app\'s own login.',
    );
  }
  const usesEnvironment = !credentialOption && !options.allowAnonymous;
  const token = usesEnvironment ? process.env.MCP_AUTH_TOKEN : options.token;
  if (token !== undefined) tokens.unshift({ token, subject: 'mcp:token' });
  const oauth = options.oauth && resolveOAuthOptions(options.oauth);
  const signIn = options.signIn && resolveSignInOptions(options.signIn);
  return { ...options, path: options.path ?? '/mcp', tokens, oauth, signIn };
}
