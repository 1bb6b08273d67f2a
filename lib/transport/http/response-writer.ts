import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JSONRPCMessage, JSONRPCResponse } from '@modelcontextprotocol/server';
import Negotiator from 'negotiator';
import type { Log } from '../../logger';
import { isRequest } from '../messages';
import type { SerializedMember } from '../pending-request';
import { sendInternalError } from './error-handler';
import { EventStream } from './event-stream';
import { isResponseClosed, sendEmpty, sendJson } from './send';

/** The response types that an `Accept` header allows. */
export interface AcceptedTypes {
  readonly json: boolean;
  /** An event stream is acceptable, perhaps only through a wildcard. */
  readonly eventStream: boolean;
  /** The header names `text/event-stream`, as MCP clients do and curl does not. */
  readonly explicitEventStream: boolean;
}

// The clients of one server nearly always send the same header, so one cache entry is enough.
let cache: { header: string; accepted: AcceptedTypes } | undefined;

/** Parses the `Accept` header of a request. */
export function getAcceptedTypes({ headers }: IncomingMessage): AcceptedTypes {
  const header = headers.accept || '*/*';
  if (cache?.header !== header) {
    const negotiator = new Negotiator({ headers: { accept: header } });
    const acceptsType = (type: string): boolean =>
      negotiator.mediaTypes([type, `${type}; charset=utf-8`]).length > 0;
    const json = acceptsType('application/json');
    const eventStream = acceptsType('text/event-stream');
    const explicitEventStream = eventStream && /text\/event-stream/i.test(header);
    cache = { header, accepted: { json, eventStream, explicitEventStream } };
  }
  return cache.accepted;
}

/** Writes the response to one POST: JSON, or an event stream if a message precedes the results. */
export class ResponseWriter {
  readonly #accepted: AcceptedTypes;
  readonly #isBatch: boolean;
  readonly #log: Log;
  readonly #bufferedResponses: JSONRPCResponse[] = [];
  #remainingCount: number;
  #stream: EventStream | undefined;

  constructor(
    readonly res: ServerResponse,
    accepted: AcceptedTypes,
    requestCount: number,
    isBatch: boolean,
    log: Log,
  ) {
    this.#accepted = accepted;
    this.#remainingCount = requestCount;
    this.#isBatch = isBatch;
    this.#log = log;
  }

  /** Whether every request of the POST has a response or was cancelled. */
  get isFinished(): boolean {
    return this.#remainingCount === 0;
  }

  /** Sends a notification or a server request. Returns `false` if the client cannot receive it. */
  sendIntermediateMessage(message: JSONRPCMessage): boolean {
    const { eventStream, explicitEventStream } = this.#accepted;
    // The client has not requested a log message, so a wildcard is no reason to start a stream.
    const isLogMessage = 'method' in message && message.method === 'notifications/message';
    const canStream = isLogMessage ? explicitEventStream || this.#stream : eventStream;
    if (this.isFinished || !canStream) return false;
    if (!this.#stream) {
      if (isResponseClosed(this.res)) return false;
      this.#stream = new EventStream(this.res);
      for (const response of this.#bufferedResponses.splice(0)) this.#stream.send(response);
    }
    if (isRequest(message) || !this.#stream.isBufferFull) this.#stream.send(message);
    return true;
  }

  /** Completes one request. `response` is `undefined` for a cancelled one. It never throws. */
  completeRequest(
    response: JSONRPCResponse | undefined,
    serialized?: SerializedMember,
    status = 200,
  ): void {
    this.#remainingCount -= 1;
    try {
      if (response && this.#stream) this.#stream.send(response);
      else if (response) this.#bufferedResponses.push(response);
      if (this.isFinished) this.#endResponse(status, serialized);
    } catch (error) {
      sendInternalError(this.res, error, this.#log);
    }
  }

  #endResponse(status: number, serialized: SerializedMember | undefined): void {
    if (this.#stream) return this.#stream.end();
    const responses = this.#bufferedResponses;
    if (responses.length === 0) return sendEmpty(this.res, 202);
    sendJson(this.res, status, this.#isBatch ? responses : responses[0]!, serialized);
  }
}
