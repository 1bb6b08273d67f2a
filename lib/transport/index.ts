// Nothing exported here loads the SDK. The transports that import it are behind `loaders.ts`.
export { OpenConnections } from './config';
export type { ServerConfig, SessionOptions } from './config';
export { sendInternalError } from './http/error-handler';
export { loadHttpTransport, loadStdioTransport } from './loaders';
export { batchWrites, redirectStdout } from './stdio/stdout';
export type { OutputStream } from './stdio/stdout';
export { filterLegacyVersions, MODERN_VERSION, VERSIONS } from './versions';
