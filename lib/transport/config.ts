import type { Implementation } from '@modelcontextprotocol/server';
import type { HandlerServices } from './handlers';

/**
 * Limits on the sessions of 2025 clients.
 *
 * @example
 * mcpEndpoint({ sessions: { max: 200, idleMs: 600_000 } });
 */
export interface SessionOptions {
  /** The maximum number of open sessions. Default: 1,000. */
  max?: number;
  /** How long a session stays open without a request or a stream. Default: 30 minutes. */
  idleMs?: number;
}

/** Everything that the transports of one endpoint need. */
export interface ServerConfig extends HandlerServices {
  readonly serverInfo: Implementation;
  readonly instructions: string | undefined;
  /** The protocol versions to serve, newest first. */
  readonly versions: string[];
  /** The `versions` before 2026. */
  readonly legacyVersions: string[];
  /** The size limit of an HTTP body or a stdio line. */
  readonly maxBodyBytes: number;
  /** The lower-case names of the request headers that routes receive. */
  readonly forwardHeaders: readonly string[];
  /** `undefined` if sessions are disabled. */
  readonly sessions: SessionOptions | undefined;
  /** Whether the endpoint has an `onCall` hook. */
  readonly isAuditEnabled: boolean;
  readonly connections: OpenConnections;
  /** Resolves once providers have registered and discovery has run. */
  waitUntilReady(): Promise<void>;
}

/** A session, a subscription stream or a stdio connection. */
export interface Closable {
  close(): Promise<void>;
}

/** The long-lived connections of one endpoint, which its `close()` must end. */
export class OpenConnections extends Set<Closable> {
  /** Once set, no new session or subscription stream is accepted. */
  isShuttingDown = false;

  /** Closes every connection and sets {@link isShuttingDown}. */
  async closeAll(): Promise<void> {
    this.isShuttingDown = true;
    await Promise.all([...this].map((connection) => connection.close()));
  }
}
