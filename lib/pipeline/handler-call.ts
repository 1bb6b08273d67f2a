import type { ClientCapabilities } from '@modelcontextprotocol/server';
import type { Call, CallContext, CallLifetime, ClientChannel, LogLevel } from '../catalog';
import type { InputRequests, RouteRequest } from '../catalog';
import type { Log, LoggerLevel } from '../logger';
import type { Principal } from '../principal';
import { toJsonSafeCopy } from '../result';
import type { Redactor, RouteAnswer } from '../result';
import { collectInput } from './input-requests';
import type { Services } from './stage';
import { TaskChannel } from './tasks/channel';

const LOGGER_LEVELS = new Map<LogLevel, LoggerLevel>([
  ['debug', 'debug'],
  ['info', 'info'],
  ['notice', 'info'],
  ['warning', 'warn'],
  ['error', 'error'],
  ['critical', 'error'],
  ['alert', 'error'],
  ['emergency', 'error'],
]);

type SendRequest = (parent: CallContext, request: RouteRequest) => Promise<RouteAnswer>;

/** The `call` that a handler is given. Its functions work when destructured. */
export class HandlerCall implements Call {
  readonly principal: Principal;
  readonly name: string;
  readonly #context: CallContext;
  // The context gets new ones for each round, and a handler of an earlier round may still be running.
  readonly #lifetime: CallLifetime;
  readonly #channel: ClientChannel;
  readonly #sendRequest: SendRequest;
  readonly #log: Log;
  readonly #redactor: Redactor | undefined;
  #lastProgress = -Infinity;

  constructor(context: CallContext, sendRequest: SendRequest, { catalog, log }: Services) {
    this.principal = context.auth.principal;
    this.name = context.operation.options.name;
    this.#context = context;
    this.#lifetime = context.lifetime;
    this.#channel = context.channel;
    this.#sendRequest = sendRequest;
    this.#log = log;
    this.#redactor = catalog.redactor;
  }

  get signal(): AbortSignal {
    return this.#lifetime.signal;
  }

  get capabilities(): ClientCapabilities {
    return this.#channel.capabilities;
  }

  readonly progress: Call['progress'] = (done, total, message) => {
    // The protocol requires progress to increase with each notification.
    if (this.#lifetime.hasEnded || !Number.isFinite(done) || done <= this.#lastProgress) return;
    this.#lastProgress = done;
    const text = typeof message === 'string' ? this.#redactMessage(message) : undefined;
    this.#channel.sendProgress(done, Number.isFinite(total) ? total : undefined, text);
  };

  readonly log: Call['log'] = (name, message) => {
    // console and pino call it "warn".
    const level = LOGGER_LEVELS.has(name) ? name : String(name) === 'warn' ? 'warning' : 'info';
    this.#log.write(LOGGER_LEVELS.get(level) ?? 'info', `${this.name}: ${message}`);
    if (!this.#lifetime.hasEnded)
      this.#channel.sendLog(level, this.#redactMessage(String(message)));
  };

  readonly ask: Call['ask'] = async (requests) => {
    this.#lifetime.throwIfAborted();
    const { options } = this.#context.operation;
    // A sampling request goes to a model. An elicitation goes to the user, who must see it unchanged.
    const entries = Object.entries(requests).map(([key, request]) =>
      this.#redactor && request.method === 'sampling/createMessage'
        ? [key, this.#redactor.redactValue(toJsonSafeCopy(request), options)]
        : [key, request],
    );
    const redacted = Object.fromEntries(entries) as InputRequests;
    const channel = this.#channel;
    if (channel instanceof TaskChannel)
      return channel.collectInput(this.#context, redacted) as never;
    return collectInput(this.#context, redacted) as never;
  };

  readonly request: Call['request'] = async (request) => {
    this.#lifetime.throwIfAborted();
    if (this.#lifetime.hasEnded)
      throw new Error(`call.request() was used after ${this.name} ended.`);
    return this.#sendRequest(this.#context, request);
  };

  #redactMessage(message: string): string {
    return this.#redactor?.redactMessage(message, this.#context.operation.options) ?? message;
  }
}
