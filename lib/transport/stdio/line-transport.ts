import type { Readable } from 'node:stream';
import type { JSONRPCMessage, RequestId, Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { ToolFilter } from '../../catalog';
import type { Principal } from '../../principal';
import { AuthorizingTransport } from '../authorizing-transport';
import type { ServerConfig } from '../config';
import { createErrorResponse, ERROR_CODES, isRequest, isResponse } from '../messages';
import { createConnectionServer } from '../server';
import { LineParser, serializeLine } from './framing';
import type { OutputStream } from './stdout';

const INPUT_CLOSED_ERROR = {
  code: ERROR_CODES.serverError,
  message: 'The client has closed its input.',
};

/**
 * Serves both protocol eras on a pair of streams, for a local caller. Resolves once `input` has
 * ended and every response is flushed, or once the connection is closed.
 */
export async function serveStreams(
  config: ServerConfig,
  input: Readable,
  output: OutputStream,
  principal: Principal,
  filter?: ToolFilter,
): Promise<void> {
  const lineTransport = new LineTransport(input, output, config.maxBodyBytes);
  const transport = new AuthorizingTransport(
    config,
    lineTransport,
    { principal, via: 'local' },
    filter,
  );
  const connection = serveStdio(({ era }) => createConnectionServer(config, era, transport), {
    transport,
    legacy: config.legacyVersions.length > 0 ? 'serve' : 'reject',
  });
  config.connections.add(connection);
  const drained = lineTransport.inputEnded.promise.then(() => transport.waitUntilIdle());
  await Promise.race([drained, lineTransport.closed.promise]);
  config.connections.delete(connection);
  await connection.close();
  await new Promise<void>((resolve) => output.write('', resolve));
}

/**
 * One JSON-RPC message per line. Unlike the SDK's stdio transport, it responds to an invalid line
 * and continues, and it stays open after its input ends, so that pending requests get responses.
 */
class LineTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;

  readonly inputEnded = Promise.withResolvers<void>();
  readonly closed = Promise.withResolvers<void>();

  readonly #input: Readable;
  readonly #output: OutputStream;
  readonly #parser: LineParser;
  /** The ids of the server's own requests that the client has not responded to. */
  readonly #serverRequestIds = new Set<RequestId | undefined>();
  #hasInputEnded = false;
  #isClosed = false;

  constructor(input: Readable, output: OutputStream, maxLineBytes: number) {
    this.#input = input;
    this.#output = output;
    this.#parser = new LineParser(maxLineBytes, {
      onMessage: (message) => this.#handleMessage(message),
      onInvalidLine: (response) => this.#writeMessage(response),
    });
  }

  async start(): Promise<void> {
    this.#output.on('error', () => void this.close());
    this.#input
      .on('data', (chunk: Buffer | string) => {
        this.#parser.write(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      })
      .on('end', () => this.#handleInputEnd())
      .on('error', () => this.#handleInputEnd())
      .resume();
    if (this.#input.readableEnded) this.#handleInputEnd();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#writeMessage(message);
    if (!isRequest(message)) return;
    this.#serverRequestIds.add(message.id);
    if (this.#hasInputEnded) setImmediate(() => this.#failServerRequests());
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#input.pause();
    this.closed.resolve();
    this.onclose?.();
  }

  #writeMessage(message: JSONRPCMessage): void {
    if (!this.#isClosed) this.#output.write(serializeLine(message));
  }

  #handleMessage(message: JSONRPCMessage): void {
    if (isResponse(message)) this.#serverRequestIds.delete(message.id);
    this.onmessage?.(message);
  }

  #handleInputEnd(): void {
    this.#parser.endLine();
    this.#hasInputEnded = true;
    this.#failServerRequests();
    this.inputEnded.resolve();
  }

  /** No response can arrive any more, so a call that waits for one fails now, not at its timeout. */
  #failServerRequests(): void {
    for (const id of this.#serverRequestIds) {
      this.#handleMessage(createErrorResponse(id, INPUT_CLOSED_ERROR));
    }
  }
}
