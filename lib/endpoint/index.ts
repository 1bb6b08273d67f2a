export { findEndpoint, PRINCIPAL_RULES, requireEndpoint } from './local';
export type { Inspection, LocalEndpoint } from './local';
export { mcpEndpoint } from './middleware';
export type { McpCatalog, McpEndpoint } from './middleware';
export type { McpEndpointOptions } from './options';
export { interceptServeStdio, serveStdio } from './serve-stdio';
export { unwrapNestApp } from './nest-app';
