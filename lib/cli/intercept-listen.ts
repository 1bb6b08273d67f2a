import http from 'node:http';
import https from 'node:https';
import type { AddressInfo, ListenOptions } from 'node:net';
import { isRecord } from '../json';

// Recorded as they are added, because libraries such as socket.io replace a server's listeners.
const requestListeners = new WeakMap<object, unknown[]>();

/** Every request listener that was added to `value`, if it is a server; otherwise `[value]`. */
export function unwrapServer(value: unknown): unknown[] {
  return requestListeners.get(value as object) ?? [value];
}

/**
 * Replaces `listen()` of every HTTP and HTTPS server with a stub that opens no port, and passes the
 * server to `onListen`.
 */
export function interceptListen(onListen: (server: unknown) => void): void {
  for (const prototype of [http.Server.prototype, https.Server.prototype]) {
    Object.assign(prototype, {
      on(this: http.Server, event: string, listener: () => void) {
        if (event === 'request') requestListeners.getOrInsert(this, []).push(listener);
        return this.addListener(event, listener);
      },
      listen(this: http.Server, ...args: unknown[]) {
        simulateListen(this, args);
        onListen(this);
        return this;
      },
    });
  }
}

function simulateListen(server: http.Server, args: unknown[]): void {
  let address: AddressInfo | string | null = parseListenAddress(args);
  Object.defineProperty(server, 'listening', { get: () => address !== null, configurable: true });
  server.address = () => address;
  server.close = (onClose) => {
    address = null;
    if (onClose) server.once('close', onClose);
    process.nextTick(() => server.emit('close'));
    return server;
  };
  const onListening = args.at(-1);
  if (typeof onListening === 'function') server.once('listening', onListening as () => void);
  process.nextTick(() => server.emit('listening'));
}

/** The value of `server.address()` after `listen(...args)`. */
function parseListenAddress([target, hostArgument]: unknown[]): AddressInfo | string {
  if (typeof target === 'string' && Number.isNaN(Number(target))) return target;
  const { path, port, host } = (
    isRecord(target) ? target : { port: target, host: hostArgument }
  ) as ListenOptions;
  const address = typeof host === 'string' ? host : '::';
  const family = address.includes(':') ? 'IPv6' : 'IPv4';
  return path ?? { address, family, port: Number(port) || 0 };
}
