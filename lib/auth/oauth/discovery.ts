import { getErrorMessage } from '../../errors';
import { isRecord } from '../../json';
import { isLoopbackUrl, isSecureUrl } from '../urls';
import type { OAuthSettings } from './options';

const FETCH_TIMEOUT_MS = 5000;
const MAX_DOCUMENT_BYTES = 1024 * 1024;

/** Creates the function that fetches the issuer's JWK Set. One timeout also covers discovery. */
export function createJwksFetcher(settings: OAuthSettings): () => Promise<{ keys: object[] }> {
  const { issuer, jwksUri } = settings;
  let discoveredUri: string | undefined;
  return async () => {
    const signal = AbortSignal.timeout(FETCH_TIMEOUT_MS);
    const url = jwksUri ?? discoveredUri ?? (await discoverJwksUri(issuer, signal));
    // The URI stays cached only after a successful fetch, since `jwks_uri` may have changed.
    discoveredUri = undefined;
    const { keys } = await fetchJsonObject(url, signal);
    if (!Array.isArray(keys)) throw new Error(`${url}: not a JWK Set`);
    discoveredUri = url;
    return { keys: keys.filter(isRecord) };
  };
}

async function discoverJwksUri(issuer: string, signal: AbortSignal): Promise<string> {
  const errorMessages: string[] = [];
  for (const url of getDiscoveryUrls(issuer)) {
    try {
      return await fetchJwksUri(url, issuer, signal);
    } catch (error) {
      errorMessages.push(getErrorMessage(error));
    }
  }
  throw new Error(errorMessages.join('; '));
}

/** RFC 8414, 3.1 and 5, in the order that MCP specifies. */
function getDiscoveryUrls(issuer: string): Set<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, '');
  return new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]);
}

async function fetchJwksUri(url: string, issuer: string, signal: AbortSignal): Promise<string> {
  const { issuer: actualIssuer, jwks_uri: jwksUri } = await fetchJsonObject(url, signal);
  // RFC 8414, 3.3.
  if (actualIssuer !== issuer) {
    throw new Error(
      `${url}: its "issuer" is ${JSON.stringify(actualIssuer)}, expected "${issuer}"`,
    );
  }
  // Only a loopback issuer may have a loopback `jwks_uri`.
  if (!isSecureUrl(jwksUri) || (isLoopbackUrl(jwksUri) && !isLoopbackUrl(issuer))) {
    throw new Error(`${url}: its "jwks_uri" is not a public https URL`);
  }
  return jwksUri;
}

async function fetchJsonObject(url: string, signal: AbortSignal): Promise<Record<string, unknown>> {
  try {
    const document: unknown = JSON.parse(await fetchText(url, signal));
    if (isRecord(document)) return document;
    throw new Error('not a JSON object');
  } catch (error) {
    // The message of a network error is always "fetch failed"; the details are in its `cause`.
    const reason = getErrorMessage((error as Error).cause ?? error) || 'connection failed';
    throw new Error(`${url}: ${reason}`, { cause: error });
  }
}

async function fetchText(url: string, signal: AbortSignal): Promise<string> {
  const headers = { accept: 'application/json' };
  // A redirect could downgrade HTTPS to HTTP, or target the private network.
  const response = await fetch(url, { headers, redirect: 'manual', signal });
  if (response.status !== 200) {
    await response.body?.cancel();
    throw new Error(`status ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
    byteCount += chunk.length;
    if (byteCount > MAX_DOCUMENT_BYTES) throw new Error(`more than ${MAX_DOCUMENT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
