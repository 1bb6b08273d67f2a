import { createPublicKey } from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import type { JwksClient } from 'jwks-rsa';
import { getErrorMessage } from '../../errors';
import { lazy } from '../../lazy';
import type { Log } from '../../logger';
import { createJwksFetcher } from './discovery';
import type { OAuthSettings } from './options';

/** The minimum interval between fetches, regardless of the tokens received. */
const COOLDOWN_MS = 30_000;
/** The minimum interval while no key is usable, when every token of the issuer gets 503. */
const NO_KEYS_COOLDOWN_MS = 5000;
/** How long expired keys remain usable while the issuer is unavailable. */
const STALE_IF_ERROR_MS = 3_600_000;

/** A public key from the issuer's JWK Set. */
export interface SigningKey {
  readonly kid: string | undefined;
  readonly alg: string | undefined;
  readonly key: KeyObject;
}

/** The result of one fetch of the issuer's JWK Set. */
export interface KeySet {
  readonly keys: readonly SigningKey[];
  /** The end of `cacheTtlSeconds`, in epoch milliseconds. */
  readonly expiresAt: number;
}

/**
 * Caches the issuer's keys as a whole set. The cache in jwks-rsa is per key: it would trust a key
 * that a later fetch no longer lists, and import the set again for every unknown `kid`.
 */
export class KeyStore {
  readonly #settings: OAuthSettings;
  readonly #log: Log;
  readonly #getClient: () => JwksClient;
  #keySet: KeySet | undefined;
  #pendingFetch: Promise<void> | undefined;
  #nextFetchAt = 0;
  #hasLastFetchFailed = false;

  constructor(settings: OAuthSettings, log: Log) {
    this.#settings = settings;
    this.#log = log;
    this.#getClient = lazy(() => {
      const createClient = require('jwks-rsa') as typeof import('jwks-rsa');
      return createClient({ cache: false, fetcher: createJwksFetcher(settings) });
    });
  }

  /** If true, the issuer may have keys that are not in the cached set. */
  get hasLastFetchFailed(): boolean {
    return this.#hasLastFetchFailed;
  }

  /** The remaining cooldown, at least 1, for `Retry-After`. */
  get secondsUntilNextFetch(): number {
    return Math.max(1, Math.ceil((this.#nextFetchAt - Date.now()) / 1000));
  }

  /** Whether `keySet` is the latest set and has not expired. */
  isFresh(keySet: KeySet | undefined): boolean {
    return keySet !== undefined && keySet === this.#keySet && Date.now() < keySet.expiresAt;
  }

  /** The cached set, refreshed first if it has expired. `undefined` if no set is usable. */
  async getKeySet(): Promise<KeySet | undefined> {
    if (this.isFresh(this.#keySet)) return this.#keySet;
    const refreshed = this.refresh();
    // After a failed fetch, requests use the stale set while retries run in the background.
    return (this.#hasLastFetchFailed && this.#getUsableKeySet()) || refreshed;
  }

  /** Fetches the set, unless the cooldown is in effect. Concurrent callers share one fetch. */
  refresh(): Promise<KeySet | undefined> {
    if (Date.now() >= this.#nextFetchAt) {
      this.#pendingFetch ??= this.#fetchKeySet(this.#getClient()).finally(() => {
        this.#pendingFetch = undefined;
      });
    }
    return Promise.resolve(this.#pendingFetch).then(() => this.#getUsableKeySet());
  }

  #getUsableKeySet(): KeySet | undefined {
    const keySet = this.#keySet;
    return keySet && Date.now() < keySet.expiresAt + STALE_IF_ERROR_MS ? keySet : undefined;
  }

  async #fetchKeySet(client: JwksClient): Promise<void> {
    try {
      const keys = (await client.getSigningKeys()).map((signingKey) => ({
        kid: signingKey.kid,
        alg: signingKey.alg,
        key: createPublicKey(signingKey.getPublicKey()),
      }));
      this.#keySet = { keys, expiresAt: Date.now() + this.#settings.cacheTtlMs };
      this.#hasLastFetchFailed = false;
      this.#nextFetchAt = Math.min(Date.now() + COOLDOWN_MS, this.#keySet.expiresAt);
    } catch (error) {
      this.#handleFetchError(error);
    }
  }

  #handleFetchError(error: unknown): void {
    this.#hasLastFetchFailed = true;
    // jwks-rsa flags the fetcher's errors. Any other error means that the set has no signing key.
    const { isEndpointUnavailable } = error as { isEndpointUnavailable?: true };
    if (!isEndpointUnavailable) this.#keySet = undefined;
    const hasUsableKeys = this.#getUsableKeySet() !== undefined;
    this.#nextFetchAt = Date.now() + (hasUsableKeys ? COOLDOWN_MS : NO_KEYS_COOLDOWN_MS);
    const effect = hasUsableKeys ? 'Cached keys remain in use' : 'Its tokens get 503';
    this.#log.write(
      'error',
      `MCP_ISSUER_UNAVAILABLE: The keys of "${this.#settings.issuer}" could not be fetched ` +
        `(${getErrorMessage(error)}). ${effect}. If the issuer is available, correct "issuer" or ` +
        '"jwksUri" in mcpAuth({ oauth }).',
    );
  }
}
