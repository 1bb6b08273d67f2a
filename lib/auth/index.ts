export { mcpAuth } from './middleware';
export type { McpAuth } from './middleware';
export type { OAuthOptions } from './oauth/options';
export type { Authenticate, McpAuthOptions, StaticToken } from './options';
export { mcpConsent, NEEDS_CONSENT } from './sign-in/consent-middleware';
export type { McpConsentOptions } from './sign-in/consent-middleware';
export type { SignInGrant } from './sign-in/grants';
export type { SignInAccount, SignInOptions } from './sign-in/options';
export type { ConsentDetails } from './sign-in/pages';
