import type { JSONRPCRequest, ProtocolError } from '@modelcontextprotocol/server';
import { sdk } from '../lazy';

/** The first protocol version without an `initialize` handshake. */
export const MODERN_VERSION = '2026-07-28';

/** The SDK's protocol versions, newest first. Listed here so that checking options does not load it. */
export const VERSIONS: readonly string[] = [
  MODERN_VERSION,
  '2025-11-25',
  '2025-06-18',
  '2025-03-26',
  '2024-11-05',
  '2024-10-07',
];

/** The error for a request with a 2026 envelope, if `supported` has only earlier versions. */
export function findVersionError(
  request: JSONRPCRequest,
  supported: string[],
): ProtocolError | undefined {
  if (supported.includes(MODERN_VERSION)) return undefined;
  const { PROTOCOL_VERSION_META_KEY, UnsupportedProtocolVersionError } = sdk();
  const requested = request.params?._meta?.[PROTOCOL_VERSION_META_KEY];
  if (typeof requested !== 'string') return undefined;
  return new UnsupportedProtocolVersionError({ supported, requested });
}

/** The `versions` before 2026. */
export function filterLegacyVersions(versions: readonly string[]): string[] {
  return versions.filter((version) => version !== MODERN_VERSION);
}
