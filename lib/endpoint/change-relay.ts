import { randomUUID } from 'node:crypto';
import type { ServerEvent } from '@modelcontextprotocol/server';
import type { Catalog } from '../catalog';
import { getErrorMessage } from '../errors';
import type { Log } from '../logger';
import { withStoreTimeout } from '../store';
import type { Store } from '../store';

interface ChangeMessage {
  /** Identifies the replica, which also receives its own messages. */
  readonly sender: string;
  readonly event: ServerEvent;
}

// The name holds the format version of the messages.
const CHANNEL = 'changes:v1';

/**
 * Exchanges change notifications with the other replicas, if `store` can carry messages. Returns a
 * function that stops the exchange.
 */
export function relayChanges(catalog: Catalog, store: Store, log: Log): () => void {
  if (!store.publish || !store.subscribe) return () => {};
  const replicaId = randomUUID();
  const receivedEvents = new WeakSet<ServerEvent>();

  async function publishEvent(event: ServerEvent): Promise<void> {
    if (receivedEvents.has(event)) return;
    const message: ChangeMessage = { sender: replicaId, event };
    await withStoreTimeout(store.publish!(CHANNEL, JSON.stringify(message)));
  }

  async function receiveMessage(text: string): Promise<void> {
    const { sender, event } = JSON.parse(text) as ChangeMessage;
    if (sender === replicaId) return;
    receivedEvents.add(event);
    catalog.emit(event);
  }

  function logFailure(error: unknown): void {
    log.write('warn', `A change notification was lost in the store: ${getErrorMessage(error)}`);
  }

  const stopSending = catalog.subscribe((event) => void publishEvent(event).catch(logFailure));
  const stopReceiving = store.subscribe(
    CHANNEL,
    (text) => void receiveMessage(text).catch(logFailure),
  );
  return () => {
    stopSending();
    stopReceiving();
  };
}
