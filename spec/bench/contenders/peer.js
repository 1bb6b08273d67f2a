// What every peer needs besides its MCP library: authentication, and a client for the routes.
const { timingSafeEqual } = require('node:crypto');
const { Pool } = require('undici');
const { requireFromProject } = require('../project');
const { KEEP_ALIVE_MS, listen } = require('./listen');

function createStaticTokenVerifier(expectedToken) {
  const expected = Buffer.from(expectedToken);
  return (token) => {
    const actual = Buffer.from(token);
    return (
      actual.length === expected.length && timingSafeEqual(actual, expected) && { sub: 'token' }
    );
  };
}

function createJwtVerifier({ issuer, audience, jwksUri }) {
  const { createRemoteJWKSet, jwtVerify } = requireFromProject('jose');
  const keys = createRemoteJWKSet(new URL(jwksUri));
  return (token) =>
    jwtVerify(token, keys, { issuer, audience }).then(
      ({ payload }) => payload,
      () => false,
    );
}

/** Creates a function that resolves to the claims of a request's bearer token, or to false. */
function createAuthenticator({ token, oauth }) {
  const verifyToken = oauth ? createJwtVerifier(oauth) : createStaticTokenVerifier(token);
  return async ({ headers: { authorization = '' } }) =>
    authorization.startsWith('Bearer ') && verifyToken(authorization.slice('Bearer '.length));
}

/**
 * Serves `app` on loopback. Each of the resolved `tools` is an operation with `execute(args)`,
 * which calls its route through an undici `Pool` and returns text and `structuredContent`.
 */
async function serveRoutes(app, operations) {
  const { port, origin } = await listen(app);
  const pool = new Pool(origin, { keepAliveTimeout: KEEP_ALIVE_MS });
  const tools = operations.map((operation) => ({
    ...operation,
    async execute(args) {
      const { statusCode, body } = await pool.request(operation.toRequest(args));
      const text = await body.text();
      const content = [{ type: 'text', text }];
      if (statusCode >= 400) return { content, isError: true };
      return { content, structuredContent: JSON.parse(text) };
    },
  }));
  return { port, tools };
}

module.exports = { createAuthenticator, serveRoutes };
