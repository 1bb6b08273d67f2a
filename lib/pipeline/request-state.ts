import { hash, randomUUID } from 'node:crypto';
import type { CallContext, RequestState } from '../catalog';
import { CallError } from '../errors';
import { isRecord } from '../json';
import { getCallerKey } from '../principal';
import { RecordTable } from '../store';
import type { Store } from '../store';

const TTL_MS = 600_000;

/**
 * Carries a call from one round of input requests to the next. The client holds the state, and the
 * store holds a digest of that state and its call. So replicas need no signing key, the store has
 * none of the user's answers, and a state whose record is lost is refused.
 */
export class RequestStateCodec {
  readonly #digests: RecordTable<true>;

  constructor(store: Store) {
    this.#digests = new RecordTable(store, 'request-state', 1);
  }

  /** Encodes the state of `context` as a `requestState`, for one use. */
  async issue(context: CallContext): Promise<string> {
    const json = JSON.stringify({ ...context.requestState, nonce: randomUUID() });
    const token = Buffer.from(json).toString('base64url');
    await this.#digests.set(createDigest(context, token), true, TTL_MS);
    return token;
  }

  /** Checks that `token` was issued for this very call, and invalidates it. */
  async verify(context: CallContext, token: unknown): Promise<RequestState> {
    if (typeof token === 'string' && (await this.#digests.take(createDigest(context, token)))) {
      return JSON.parse(Buffer.from(token, 'base64url').toString()) as RequestState;
    }
    throw new CallError(
      'declined',
      'This requestState is invalid, expired, already used or from another call, so nothing was ' +
        'run. Call again without it.',
      { isProtocolError: true },
    );
  }
}

function createDigest({ auth, operation, rawArgs }: CallContext, token: string): string {
  const { kind, options } = operation;
  const call = [getCallerKey(auth), auth.principal.clientId, kind, options.name, rawArgs];
  return hash('sha256', JSON.stringify([call, token], sortKeys), 'base64url');
}

// A client may hold the arguments in an unordered map.
function sortKeys(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
