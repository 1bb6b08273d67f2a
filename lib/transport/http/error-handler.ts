import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Log } from '../../logger';
import { sendProblem } from '../../middleware';
import { createErrorResponse } from '../messages';
import type { ErrorObject } from '../messages';
import { sendJson } from './send';

/** Rejects an HTTP request before any handler runs. */
export abstract class RequestError extends Error {
  /** Sends this error as the response. */
  abstract send(res: ServerResponse): void;
}

/** An error at the HTTP level, sent as Problem Details. */
export class HttpError extends RequestError {
  constructor(
    readonly status: number,
    detail: string,
    readonly headers?: OutgoingHttpHeaders,
  ) {
    super(detail);
  }

  send(res: ServerResponse): void {
    sendProblem(res, this.status, this.message, this.headers);
  }
}

/** An error at the protocol level, sent as a JSON-RPC error response. */
export class JsonRpcError extends RequestError {
  constructor(
    readonly error: ErrorObject,
    readonly requestId: unknown = null,
    readonly status = 400,
  ) {
    super(error.message);
  }

  send(res: ServerResponse): void {
    sendJson(res, this.status, createErrorResponse(this.requestId, this.error));
  }
}

/** Logs an unexpected exception, and ends the response with a 500 if possible. It never throws. */
export function sendInternalError(res: ServerResponse, error: unknown, log: Log): void {
  const reference = log.logErrorWithId('A request to the endpoint failed', error);
  if (res.writableEnded) return;
  if (res.headersSent) return void res.destroy();
  try {
    const detail = `The request failed (reference ${reference}). A change may have taken effect.`;
    sendProblem(res, 500, detail);
  } catch {
    // Middleware that wraps the response has thrown.
    res.destroy();
  }
}
