import type { IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import { withStoreTimeout } from '../../store';
import { deriveKey, signText } from './encrypted-table';
import { loadOidcProvider } from './oidc-provider';
import type { SignInSettings } from './options';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
// Some proxies write the caller's port in `X-Forwarded-For`, and it changes with each connection.
const ADDRESS_WITH_PORT = /^(?:([\d.]+)|\[(.+)\]):\d+$/;

// Each of these actions writes a record or makes an outbound request.
const RATE_LIMITS = {
  registration: { limit: 100, windowMs: HOUR_MS, label: 'registrations from this address' },
  allRegistrations: { limit: 1000, windowMs: HOUR_MS, label: 'registrations' },
  authorization: { limit: 60, windowMs: MINUTE_MS, label: 'sign-in requests from this address' },
  documentFetch: { limit: 60, windowMs: MINUTE_MS, label: 'new clients from this address' },
  keyFetch: { limit: 600, windowMs: MINUTE_MS, label: 'JWK Set fetches for this address' },
  clientAssertion: { limit: 600, windowMs: MINUTE_MS, label: 'assertions from this address' },
  refresh: { limit: 120, windowMs: HOUR_MS, label: 'refreshes of this grant' },
};

/**
 * Counts one action of the current oidc-provider request, and throws a 429 above its limit.
 *
 * @param key Selects the counter. Default: the caller's address.
 */
export type EnforceRateLimit = (action: keyof typeof RATE_LIMITS, key?: string) => Promise<void>;

/** Creates the {@link EnforceRateLimit} function, whose counters are in the store. */
export function createRateLimiter(settings: SignInSettings): EnforceRateLimit {
  const { Provider, errors } = loadOidcProvider();
  const idKey = deriveKey(settings, 'rate limit');

  return async (action, key) => {
    const ctx = Provider.ctx!;
    const { limit, windowMs, label } = RATE_LIMITS[action];
    const id = signText(idKey, key ?? getAddressKey(ctx.req));
    const counter = await withStoreTimeout(
      settings.store.increment(`sign-in-rate-${action}:${id}`, 1, windowMs),
    );
    if (counter.count <= limit) return;
    const seconds = Math.ceil(counter.ttlMs / 1000);
    ctx.set('retry-after', String(seconds));
    const error = new errors.TemporarilyUnavailable(`Too many ${label}. Retry in ${seconds} s.`);
    throw Object.assign(error, { status: 429, statusCode: 429, allow_redirect: false });
  };
}

/** The caller's address under the app's `trust proxy`. One IPv6 subscriber has a whole /64. */
function getAddressKey(req: IncomingMessage): string {
  const { ip: address = req.socket.remoteAddress ?? '' } = req as { ip?: string };
  const ip = address.replace(ADDRESS_WITH_PORT, '$1$2');
  if (!isIPv6(ip) || ip.includes('.')) return ip;
  const [head = [], tail = []] = ip.split('::').map((part) => part.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return groups
    .slice(0, 4)
    .map((group) => Number.parseInt(group, 16))
    .join(':');
}
