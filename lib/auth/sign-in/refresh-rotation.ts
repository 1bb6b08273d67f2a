import type { AdapterPayload } from 'oidc-provider';
import { EncryptedTable } from './encrypted-table';
import { GRANT_TTL_MS } from './grants';
import type { SignInSettings } from './options';

/** Hosted clients send one refresh token from several machines at once. */
const REUSE_INTERVAL_MS = 120_000;
// A token of a consumed generation may have been issued up to one reuse interval later.
const CONSUMPTION_TTL_MS = GRANT_TTL_MS + REUSE_INTERVAL_MS;

type RefreshToken = Pick<AdapterPayload, 'grantId' | 'rotations'>;

const getGeneration = ({ rotations, grantId }: RefreshToken) => `${rotations}:${grantId}`;

/**
 * Detects the reuse of refresh tokens. Consumption is recorded for a generation of a grant's tokens,
 * not for one token. Tolerated reuse issues several tokens of one generation, and using one consumes
 * them all, so a stolen copy cannot start a second chain that is never detected (RFC 9700, 4.14.2).
 */
export class RefreshRotation {
  readonly #consumptionTimes: EncryptedTable<number>;

  constructor(settings: SignInSettings) {
    this.#consumptionTimes = new EncryptedTable(settings, 'consumed-refresh-token');
  }

  /** Starts the reuse interval of the generation of `token`, unless it has started. */
  async consume(token: RefreshToken): Promise<void> {
    await this.#consumptionTimes.add(getGeneration(token), Date.now(), CONSUMPTION_TTL_MS);
  }

  /** Whether the reuse interval of the generation of `token` has ended. */
  async isConsumed(token: RefreshToken): Promise<boolean> {
    const consumedAt = (await this.#consumptionTimes.get(getGeneration(token))) ?? Infinity;
    return Date.now() - consumedAt > REUSE_INTERVAL_MS;
  }
}
