import type { Client, ClientMetadata } from 'oidc-provider';
import { truncateText } from '../../text';
import { isSecureUrl, parseUrl } from '../urls';
import { loadOidcProvider } from './oidc-provider';

const MAX_METADATA_BYTES = 4096;
const MAX_NAME_LENGTH = 60;
// Controls, and format characters such as U+202E, which reorder or hide the text around them.
const INVISIBLE_CHARACTER = /[\p{Cc}\p{Cf}]/gu;

// Any other member is unused, or would enable a feature. `scope` would prevent step-up.
const RETAINED_MEMBERS = new Set([
  'client_id',
  'client_id_issued_at',
  'client_name',
  'client_secret',
  'client_secret_expires_at',
  'jwks',
  'jwks_uri',
  'redirect_uris',
  'token_endpoint_auth_method',
  'token_endpoint_auth_methods_supported',
  'token_endpoint_auth_signing_alg',
]);

/** MCP allows only HTTPS and loopback redirect URIs. User info could disguise the host. */
function isAllowedRedirectUri(uri: unknown): uri is string {
  const url = parseUrl(uri);
  return isSecureUrl(uri) && !url?.username && !url?.password;
}

/**
 * Reduces a registration or a metadata document, in place, to what this server supports
 * (RFC 7591, 3.2.1). Throws if no redirect URI remains, or if the result is too large.
 */
export function normalizeClientMetadata(metadata: ClientMetadata): void {
  const { errors } = loadOidcProvider();
  for (const member of Object.keys(metadata)) {
    if (!RETAINED_MEMBERS.has(member)) delete metadata[member];
  }
  const redirectUris = [metadata.redirect_uris].flat().filter(isAllowedRedirectUri);
  if (redirectUris.length === 0) {
    throw new errors.InvalidClientMetadata(
      'redirect_uris must contain an https URL, or an http URL on loopback, without user info',
    );
  }
  metadata.redirect_uris = redirectUris;
  // oidc-provider ignores the port of a loopback URI only for a native client (RFC 8252, 7.3).
  const hasLoopbackUri = redirectUris.some((uri) => new URL(uri).protocol === 'http:');
  metadata.application_type = hasLoopbackUri ? 'native' : 'web';
  if (Buffer.byteLength(JSON.stringify(metadata)) > MAX_METADATA_BYTES) {
    throw new errors.InvalidClientMetadata(`metadata must not exceed ${MAX_METADATA_BYTES} bytes`);
  }
}

/** The name that `client` has chosen, as one short line of visible characters. */
export function getClientName({ clientName = '' }: Client): string {
  const name = clientName.replace(/\s+/g, ' ').replace(INVISIBLE_CHARACTER, '').trim();
  return truncateText(name, MAX_NAME_LENGTH) || 'An unnamed app';
}
