import { withStoreTimeout } from './store';
import type { Store } from './store';

const MAX_UPDATE_ATTEMPTS = 100;

/**
 * The JSON records of one namespace of a {@link Store}, each with a format version. Every method
 * rejects if the store is down, after `STORE_TIMEOUT_MS` at most, or if a record has another version.
 */
export class RecordTable<Value extends {}> {
  readonly #store: Store;
  readonly #namespace: string;
  readonly #version: number;

  constructor(store: Store, namespace: string, version: number) {
    this.#store = store;
    this.#namespace = namespace;
    this.#version = version;
  }

  async get(id: string): Promise<Value | undefined> {
    return this.#decode(await this.#read(id));
  }

  async set(id: string, value: Value, ttlMs: number): Promise<void> {
    await withStoreTimeout(this.#store.set(this.#getKey(id), this.#encode(value), toTtl(ttlMs)));
  }

  /** Creates the record unless it exists. Resolves to whether it did. */
  async add(id: string, value: Value, ttlMs: number): Promise<boolean> {
    return this.#compareAndSet(id, undefined, value, ttlMs);
  }

  /** Resolves to whether the record existed. Of concurrent calls, only one gets `true`. */
  async delete(id: string): Promise<boolean> {
    return withStoreTimeout(this.#store.delete(this.#getKey(id)));
  }

  /** Deletes a single-use record. Of concurrent calls, only one gets its value. */
  async take(id: string): Promise<Value | undefined> {
    const value = await this.get(id);
    return value !== undefined && (await this.delete(id)) ? value : undefined;
  }

  /**
   * Atomically replaces the record by what `change` returns; `undefined` leaves it as it is. `change`
   * runs again after a concurrent write. Resolves to the record that the store then holds.
   */
  async update(
    id: string,
    change: (current: Value | undefined) => Value | undefined,
    ttlMs: number | ((value: Value) => number),
  ): Promise<Value | undefined> {
    for (let attempt = 0; attempt < MAX_UPDATE_ATTEMPTS; attempt++) {
      const text = await this.#read(id);
      const current = this.#decode(text);
      const value = change(current);
      if (value === undefined) return current;
      const valueTtlMs = typeof ttlMs === 'function' ? ttlMs(value) : ttlMs;
      if (await this.#compareAndSet(id, text, value, valueTtlMs)) return value;
    }
    throw new Error(
      `A "${this.#namespace}" record changed during each of ${MAX_UPDATE_ATTEMPTS} updates.`,
    );
  }

  #read(id: string) {
    return withStoreTimeout(this.#store.get(this.#getKey(id)));
  }

  #compareAndSet(id: string, expected: string | undefined, value: Value, ttlMs: number) {
    return withStoreTimeout(
      this.#store.compareAndSet(this.#getKey(id), expected, this.#encode(value), toTtl(ttlMs)),
    );
  }

  #getKey(id: string): string {
    return `${this.#namespace}:${id}`;
  }

  #encode(value: Value): string {
    return JSON.stringify({ version: this.#version, value });
  }

  #decode(text: string | undefined): Value | undefined {
    if (text === undefined) return undefined;
    const { version, value } = JSON.parse(text) as { version: unknown; value: Value };
    if (version === this.#version) return value;
    throw new Error(
      `A "${this.#namespace}" record has format version ${String(version)}, and this release ` +
        `reads version ${this.#version}. Run the same release on every replica.`,
    );
  }
}

function toTtl(ttlMs: number): number {
  return Math.max(Math.ceil(ttlMs), 1);
}
