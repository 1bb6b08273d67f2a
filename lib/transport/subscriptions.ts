import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Server, ServerEvent } from '@modelcontextprotocol/server';
import type { Catalog } from '../catalog';
import type { Principal } from '../principal';
import { MAX_SUBSCRIPTIONS } from './pending-request';

/** The most characters that a connection retains: its subscribed URIs, or its opening request. */
export const MAX_RETAINED_LENGTH = 65_536;

/** The URIs that a 2025 client has subscribed to. `add` throws beyond the limits. */
export class Subscriptions extends Set<string> {
  override add(uri: string): this {
    if (this.has(uri)) return this;
    const totalLength = this.values().reduce((sum, { length }) => sum + length, uri.length);
    if (this.size < MAX_SUBSCRIPTIONS && totalLength <= MAX_RETAINED_LENGTH) return super.add(uri);
    const message = 'Too many resources are subscribed to. Unsubscribe from some.';
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
  }
}

/** Receives the catalog changes that one client may see. */
export interface ChangeListener {
  getPrincipal(): Principal;
  isSubscribed(uri: string): boolean;
  notify(event: ServerEvent): unknown;
}

/**
 * Forwards the changes of `catalog` to `listener`, until the returned function is called. Access to
 * a resource can be revoked, so it is checked for each update.
 */
export function subscribeToChanges(catalog: Catalog, listener: ChangeListener): () => void {
  async function forwardEvent(event: ServerEvent): Promise<void> {
    if (event.kind === 'resource_updated') {
      if (!listener.isSubscribed(event.uri)) return;
      if (!(await catalog.canRead(event.uri, listener.getPrincipal()))) return;
    }
    await listener.notify(event);
  }
  // Sending a notification fails only if the client has disconnected.
  return catalog.subscribe((event) => void forwardEvent(event).catch(() => {}));
}

/** Sends the notification for `event` through `server`. */
export function sendChangeNotification(server: Server, event: ServerEvent): Promise<void> {
  switch (event.kind) {
    case 'tools_list_changed':
      return server.sendToolListChanged();
    case 'prompts_list_changed':
      return server.sendPromptListChanged();
    case 'resources_list_changed':
      return server.sendResourceListChanged();
    case 'resource_updated':
      return server.sendResourceUpdated({ uri: event.uri });
  }
}
