export { McpResource, McpTool } from './decorators';
export { MCP_AUTH, MCP_ENDPOINT, McpModule } from './module';
export type { McpModuleAsyncOptions, McpModuleOptions } from './module';
