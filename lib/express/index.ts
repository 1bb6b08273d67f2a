export type { Expose, ExposeCandidate } from './expose';
export type { ActAs } from './identity';
export { getRootApp, isEndpointMiddleware } from './layers';
export { mcpResource, mcpTool } from './markers';
export { getMcpCall, unlessMcp } from './mcp-request';
export type { Marker } from './markers';
export { checkResourceOptions, checkRouteTable, checkToolOptions } from './options';
export type {
  ExposedToolOptions,
  McpResourceOptions,
  McpToolOptions,
  RouteTableEntry,
} from './options';
export { createRouteSource } from './route-source';
export { findMiddleware } from './router-scan';
export type { Annotation } from './annotation';
export { enterHandler, listRouteHandlers, nameLastMiddleware } from './framework-routes';
export type { MountedHandler } from './framework-routes';
