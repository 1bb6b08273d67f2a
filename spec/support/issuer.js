const { constants, generateKeyPairSync, randomUUID, sign } = require('node:crypto');
const { once } = require('node:events');
const http = require('node:http');

const RSA = ['rsa', { modulusLength: 2048 }];
const ALGORITHMS = {
  RS256: { keyPairArguments: RSA, digest: 'sha256' },
  PS256: {
    keyPairArguments: RSA,
    digest: 'sha256',
    padding: constants.RSA_PKCS1_PSS_PADDING,
    saltLength: 32,
  },
  ES256: {
    keyPairArguments: ['ec', { namedCurve: 'P-256' }],
    digest: 'sha256',
    dsaEncoding: 'ieee-p1363',
  },
  EdDSA: { keyPairArguments: ['ed25519'], digest: null },
};

const encodeSegment = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');

/** Generates a signing key that no issuer publishes yet. */
function createKey(alg = 'RS256', kid = randomUUID()) {
  const { keyPairArguments, digest, ...signOptions } = ALGORITHMS[alg];
  const { privateKey, publicKey } = generateKeyPairSync(...keyPairArguments);
  return {
    alg,
    kid,
    publicKey,
    jwk: { ...publicKey.export({ format: 'jwk' }), kid, alg, use: 'sig' },
    sign: (signingInput) =>
      sign(digest, Buffer.from(signingInput), { key: privateKey, ...signOptions }),
  };
}

/**
 * Starts an OAuth issuer on loopback, with discovery and a JWK Set. It does not depend on jest.
 * `path` follows the origin in its identifier; `discovery` is the path of its metadata.
 */
async function startIssuer({
  alg = 'RS256',
  audience = 'https://app.example.com/mcp',
  path = '',
  discovery = `${path.replace(/\/$/, '')}/.well-known/openid-configuration`,
} = {}) {
  const server = http.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  let outageHandler;

  const issuer = {
    url: origin + path,
    jwksUri: `${origin}/keys`,
    audience,
    /** The published keys. The first one signs. */
    keys: [createKey(alg)],
    /** The discovery document. */
    metadata: { issuer: origin + path, jwks_uri: `${origin}/keys` },
    /** The number of requests received, by path. */
    requestCounts: {},
    getKeyFetchCount: () => issuer.requestCounts['/keys'] ?? 0,

    /** The `oauth` option of an `mcpAuth()` that trusts this issuer. */
    options: (overrides) => ({ issuer: issuer.url, audience, ...overrides }),

    /** Signs a token for `alice` that expires in an hour. An `undefined` claim is omitted. */
    sign(claims, { key = issuer.keys[0], header } = {}) {
      const now = Math.floor(Date.now() / 1000);
      const defaults = { iss: issuer.url, aud: audience, sub: 'alice', iat: now, exp: now + 3600 };
      const encodedHeader = encodeSegment({ alg: key.alg, kid: key.kid, typ: 'at+jwt', ...header });
      const signingInput = `${encodedHeader}.${encodeSegment({ ...defaults, ...claims })}`;
      return `${signingInput}.${key.sign(signingInput).toString('base64url')}`;
    },

    /** Signs with a new key from now on. The old ones stay published unless `withdraw` is set. */
    rotate({ withdraw = false } = {}) {
      issuer.keys = [createKey(alg), ...(withdraw ? [] : issuer.keys)];
    },

    /** Until `endOutage()`, `respond` handles every request. Default: status 503. */
    startOutage(respond = (req, res) => res.writeHead(503).end()) {
      outageHandler = respond;
    },

    endOutage() {
      outageHandler = undefined;
    },

    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };

  function getDocument(url) {
    if (url === discovery) return issuer.metadata;
    return url === '/keys' ? { keys: issuer.keys.map((key) => key.jwk) } : undefined;
  }

  server.on('request', (req, res) => {
    issuer.requestCounts[req.url] = (issuer.requestCounts[req.url] ?? 0) + 1;
    if (outageHandler) return outageHandler(req, res);
    const document = getDocument(req.url);
    res.writeHead(document ? 200 : 404, { 'content-type': 'application/json' });
    res.end(JSON.stringify(document ?? { error: 'not_found' }));
  });
  return issuer;
}

module.exports = { createKey, startIssuer };
