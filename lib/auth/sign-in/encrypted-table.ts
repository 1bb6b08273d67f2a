import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { RecordTable } from '../../store';
import type { SignInSettings } from './options';

const FORMAT_VERSION = 1;
const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

/**
 * Derives a 256-bit key from `secret`. `resource` is the salt, so two endpoints that share a store
 * and a secret cannot read each other's records or accept each other's tokens.
 */
export function deriveKey({ secret, resource }: SignInSettings, purpose: string): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, resource, purpose, 32));
}

/** The HMAC-SHA256 of `text`, in base64url. */
export function signText(key: Buffer, text: string): string {
  return createHmac('sha256', key).update(text).digest('base64url');
}

/**
 * A {@link RecordTable} whose ids are hashed and whose values are encrypted. Access to the store
 * neither reveals a token or a client secret, nor lets anyone create one.
 */
export class EncryptedTable<Value extends {}> {
  readonly #table: RecordTable<string>;
  readonly #idKey: Buffer;
  readonly #valueKey: Buffer;

  constructor(settings: SignInSettings, name: string) {
    this.#table = new RecordTable(settings.store, `sign-in-${name}`, FORMAT_VERSION);
    this.#idKey = deriveKey(settings, `${name} id`);
    this.#valueKey = deriveKey(settings, `${name} value`);
  }

  async get(id: string): Promise<Value | undefined> {
    const digest = signText(this.#idKey, id);
    return this.#decrypt(digest, await this.#table.get(digest));
  }

  set(id: string, value: Value, ttlMs: number): Promise<void> {
    const digest = signText(this.#idKey, id);
    return this.#table.set(digest, this.#encrypt(digest, value), ttlMs);
  }

  /** Creates the record unless it exists. Resolves to whether it did. */
  add(id: string, value: Value, ttlMs: number): Promise<boolean> {
    const digest = signText(this.#idKey, id);
    return this.#table.add(digest, this.#encrypt(digest, value), ttlMs);
  }

  /** Resolves to whether the record existed. */
  delete(id: string): Promise<boolean> {
    return this.#table.delete(signText(this.#idKey, id));
  }

  /** Atomically replaces the record. `change` runs again after a concurrent write. */
  async update(id: string, change: (current?: Value) => Value, ttlMs: number): Promise<void> {
    const digest = signText(this.#idKey, id);
    const changeCiphertext = (text?: string) =>
      this.#encrypt(digest, change(this.#decrypt(digest, text)));
    await this.#table.update(digest, changeCiphertext, ttlMs);
  }

  // `digest` is the associated data, so a value cannot be copied to another id.
  #encrypt(digest: string, value: Value): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, this.#valueKey, iv).setAAD(Buffer.from(digest));
    const parts = [iv, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()];
    return Buffer.concat(parts).toString('base64');
  }

  #decrypt(digest: string, text: string | undefined): Value | undefined {
    if (text === undefined) return undefined;
    const bytes = Buffer.from(text, 'base64');
    const iv = bytes.subarray(0, IV_BYTES);
    const decipher = createDecipheriv(CIPHER, this.#valueKey, iv, { authTagLength: TAG_BYTES })
      .setAAD(Buffer.from(digest))
      .setAuthTag(bytes.subarray(-TAG_BYTES));
    const parts = [decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()];
    return JSON.parse(Buffer.concat(parts).toString()) as Value;
  }
}
