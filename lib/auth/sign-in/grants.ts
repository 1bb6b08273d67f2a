import { randomBytes } from 'node:crypto';
import { EncryptedTable } from './encrypted-table';
import type { SignInSettings } from './options';

/** How long a grant, and each of its refresh tokens, lasts without a refresh. */
export const GRANT_TTL_MS = 30 * 24 * 3_600_000;

/** How long a grant lasts if its authorization code is never redeemed. */
const UNREDEEMED_TTL_MS = 300_000;
const STEP_UP_TTL_MS = 10_000;
const MAX_GRANTS_PER_SUBJECT = 100;

/**
 * A client that has access to an account, as `auth.listGrants()` returns it.
 *
 * @example
 * ```js
 * for (const { clientName, scopes } of await auth.listGrants(req.user.id)) console.log(clientName, scopes);
 * ```
 */
export interface SignInGrant {
  readonly clientId: string;
  /** Chosen by the client, and not verified: escape it, and show `redirectHost` next to it. */
  readonly clientName: string;
  /** The host that received the latest authorization code. */
  readonly redirectHost: string;
  /** The scopes that the person has consented to. */
  readonly scopes: readonly string[];
  readonly createdAt: Date;
  /** When the client last received a token, which an active client does about once an hour. */
  readonly lastUsedAt: Date;
}

/** What a person has allowed on the consent page. */
export type Consent = Omit<SignInGrant, 'createdAt' | 'lastUsedAt'>;

/** One consent, with one chain of refresh tokens. Times are in epoch milliseconds. */
export interface GrantRecord extends Consent {
  /** `<random>.<subject>`, since oidc-provider looks a grant up by its id alone. */
  readonly id: string;
  readonly createdAt: number;
  readonly lastUsedAt: number;
  readonly expiresAt: number;
}

/** The subject that owns the grant `id`. */
export function getGrantSubject(id: string): string {
  return id.slice(id.indexOf('.') + 1);
}

/**
 * The grants of every account. A token is valid only while its grant exists. An account's grants are
 * one record, so a refresh cannot restore a grant that is revoked concurrently.
 */
export class Grants {
  readonly #table: EncryptedTable<GrantRecord[]>;
  readonly #stepUps: EncryptedTable<true>;
  #revocationCount = 0;

  constructor(settings: SignInSettings) {
    this.#table = new EncryptedTable(settings, 'grants');
    this.#stepUps = new EncryptedTable(settings, 'step-up');
  }

  /** Changes with each revocation in this process, which invalidates its cached tokens. */
  get revocationCount(): number {
    return this.#revocationCount;
  }

  /** Resolves to the new grant's id. At the limit, it evicts the least recently used grant. */
  async create(subject: string, consent: Consent): Promise<string> {
    const id = `${randomBytes(16).toString('base64url')}.${subject}`;
    const now = Date.now();
    const times = { createdAt: now, lastUsedAt: now, expiresAt: now + UNREDEEMED_TTL_MS };
    await this.#update(subject, (grants) =>
      [...grants, { ...consent, ...times, id }].slice(-MAX_GRANTS_PER_SUBJECT),
    );
    return id;
  }

  async find(id: string): Promise<GrantRecord | undefined> {
    return (await this.#read(getGrantSubject(id))).find((grant) => grant.id === id);
  }

  /** Restarts the lifetime of a grant, if it still exists. */
  renew(id: string): Promise<void> {
    const times = { lastUsedAt: Date.now(), expiresAt: Date.now() + GRANT_TTL_MS };
    return this.#update(getGrantSubject(id), (grants) =>
      grants.map((grant) => (grant.id === id ? { ...grant, ...times } : grant)),
    );
  }

  /** One entry for each client, most recently used first. */
  async list(subject: string): Promise<SignInGrant[]> {
    const grants = (await this.#read(subject)).reverse();
    return [...Map.groupBy(grants, ({ clientId }) => clientId).values()].map(mergeGrants);
  }

  /** Revokes the grants of `subject` for which `isRevoked` is true. */
  async revoke(subject: string, isRevoked: (grant: GrantRecord) => boolean): Promise<void> {
    await this.#update(subject, (grants) => grants.filter((grant) => !isRevoked(grant)));
    this.#revocationCount++;
  }

  /** Records that the client of a grant was just challenged for scopes that need a new consent. */
  markStepUp(id: string): Promise<void> {
    return this.#stepUps.set(id, true, STEP_UP_TTL_MS);
  }

  /** Resolves to `true` once for each {@link markStepUp} of the last few seconds. */
  takeStepUp(id: string): Promise<boolean> {
    return this.#stepUps.delete(id);
  }

  async #read(subject: string): Promise<GrantRecord[]> {
    return selectCurrent(await this.#table.get(subject));
  }

  #update(subject: string, change: (grants: GrantRecord[]) => GrantRecord[]): Promise<void> {
    return this.#table.update(subject, (grants) => change(selectCurrent(grants)), GRANT_TTL_MS);
  }
}

/** The unexpired grants, least recently used first. */
function selectCurrent(grants: readonly GrantRecord[] = []): GrantRecord[] {
  return grants
    .filter(({ expiresAt }) => expiresAt > Date.now())
    .sort((a, b) => a.lastUsedAt - b.lastUsedAt);
}

/** Merges the grants of one client, which has one for each device and each step-up. */
function mergeGrants(grants: readonly GrantRecord[]): SignInGrant {
  const { clientId, clientName, redirectHost, lastUsedAt } = grants[0]!;
  return {
    clientId,
    clientName,
    redirectHost,
    scopes: [...new Set(grants.flatMap(({ scopes }) => scopes))],
    createdAt: new Date(Math.min(...grants.map(({ createdAt }) => createdAt))),
    lastUsedAt: new Date(lastUsedAt),
  };
}
