import { promises as dns } from 'node:dns';
import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { BlockList, isIP, isIPv4 } from 'node:net';
import type { LookupFunction } from 'node:net';
import getRawBody from 'raw-body';

const TIMEOUT_MS = 2500;
const MAX_BODY_BYTES = 64 * 1024;
const CACHE_HEADERS = ['cache-control', 'expires'] as const;

function createBlockList(subnets: readonly string[]): BlockList {
  const list = new BlockList();
  for (const subnet of subnets) {
    const [address, prefixLength] = subnet.split('/') as [string, string];
    list.addSubnet(address, Number(prefixLength), isIPv4(address) ? 'ipv4' : 'ipv6');
  }
  return list;
}

// IANA's special-purpose address registries (RFC 6890), and multicast.
const SPECIAL_PURPOSE = createBlockList([
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.88.99.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
  '2001::/23',
  '2001:db8::/32',
  '2002::/16',
  '3fff::/20',
]);
// The rest of IPv6 is local, multicast, unassigned, or embeds an IPv4 address.
const GLOBAL_UNICAST = createBlockList(['2000::/3']);

/** Whether `address` is an IPv4 or IPv6 unicast address on the public internet. */
export function isPublicAddress(address: string): boolean {
  if (isIPv4(address)) return !SPECIAL_PURPOSE.check(address, 'ipv4');
  return GLOBAL_UNICAST.check(address, 'ipv6') && !SPECIAL_PURPOSE.check(address, 'ipv6');
}

/** Decides which addresses a fetcher may connect to. */
export interface AddressPolicy {
  readonly resolveHost: (hostname: string) => Promise<LookupAddress[]>;
  readonly isAllowedAddress: (address: string) => boolean;
}

/**
 * `dns.lookup` blocks a thread of libuv's small pool and cannot be cancelled, so a client with a slow
 * name server could delay every lookup of the app. These queries use no thread.
 */
async function resolveHost(hostname: string): Promise<LookupAddress[]> {
  const results = await Promise.allSettled([dns.resolve4(hostname), dns.resolve6(hostname)]);
  return results
    .flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    .map((address) => ({ address, family: isIP(address) }));
}

/** Allows the public internet only. */
export const PUBLIC_ADDRESS_POLICY: AddressPolicy = {
  resolveHost,
  isAllowedAddress: isPublicAddress,
};

function checkAddress(address: string, policy: AddressPolicy): void {
  if (!policy.isAllowedAddress(address)) throw new Error(`${address} is not a public address`);
}

/** The socket connects to the addresses that were checked, which defeats DNS rebinding. */
function createLookup(policy: AddressPolicy): LookupFunction {
  async function resolveAllowed(hostname: string): Promise<LookupAddress[]> {
    const addresses = await policy.resolveHost(hostname);
    if (addresses.length === 0) throw new Error('the host has no address');
    for (const { address } of addresses) checkAddress(address, policy);
    return addresses;
  }
  return (hostname, _options, callback) => {
    resolveAllowed(hostname).then(
      (addresses) => callback(null, addresses),
      (error: Error) => callback(error, []),
    );
  };
}

/**
 * Fetches a client's metadata document or JWK Set, from a URL that an anonymous caller has chosen.
 * oidc-provider's own guard checks the address only after it has connected, and not at all if the
 * app has replaced the global dispatcher.
 *
 * @throws Unless the response is a 200 over HTTPS, from an allowed address, within the limits.
 */
export async function fetchDocument(url: URL, policy: AddressPolicy): Promise<Response> {
  // Node does not call `lookup` for a literal address.
  const literal = url.hostname.replace(/^\[|\]$/g, '');
  if (isIP(literal)) checkAddress(literal, policy);

  const options = {
    // The global agent may use a proxy, or hold a socket that was never checked.
    agent: false,
    // Makes Node ask `lookup` for every address.
    autoSelectFamily: true,
    lookup: createLookup(policy),
    headers: { accept: 'application/json', 'user-agent': 'express-mcp-endpoint' },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  // `once` reports an error before the response, and `getRawBody` one after it.
  const request = get(url, options).on('error', () => {});
  try {
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
    const body = await getRawBody(response, { limit: MAX_BODY_BYTES, encoding: true });
    const headers = CACHE_HEADERS.map((name): [string, string] => [
      name,
      response.headers[name] ?? '',
    ]);
    return new Response(body, { headers });
  } finally {
    request.destroy();
  }
}
