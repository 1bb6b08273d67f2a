export { mcpAuth, mcpConsent } from './auth';
export type {
  Authenticate,
  ConsentDetails,
  McpAuth,
  McpAuthOptions,
  McpConsentOptions,
  OAuthOptions,
  SignInAccount,
  SignInGrant,
  SignInOptions,
  StaticToken,
} from './auth';
export { definePrompt, defineProvider, defineResource, defineTool } from './catalog';
export type {
  AccessRule,
  Call,
  Completer,
  HookContext,
  LogLevel,
  McpCall,
  PromptDefinition,
  ProviderDefinition,
  Registry,
  ResourceDefinition,
  RouteRequest,
  ToolDefinition,
} from './catalog';
export type { DiscoverOptions } from './discovery';
export { mcpEndpoint, serveStdio } from './endpoint';
export type { McpCatalog, McpEndpoint, McpEndpointOptions } from './endpoint';
export { ToolError } from './errors';
export type { Logger } from './logger';
export type { CallEvent, TaskOptions } from './pipeline';
export { rawResult } from './result';
export type { RawResult, RouteAnswer } from './result';
export type { Principal } from './principal';
export { getMcpCall, mcpResource, mcpTool, unlessMcp } from './express';
export type {
  ActAs,
  Expose,
  ExposeCandidate,
  ExposedToolOptions,
  McpResourceOptions,
  McpToolOptions,
  RouteTableEntry,
} from './express';
export { withSchema } from './schema';
export type { Store } from './store';
export type { SessionOptions } from './transport';
