const request = require('supertest');
const { startIssuer } = require('../../support/issuer');
const { memoryLogger } = require('../../support/logger');

// The error that jest's default configuration throws for an ES module.
const throwSyntaxError = () => {
  throw new SyntaxError("Unexpected token 'export'");
};

it('loads neither jose nor jwks-rsa until a token of the issuer arrives', async () => {
  jest.doMock('jose', throwSyntaxError).doMock('jwks-rsa', throwSyntaxError);
  const { mcpAuth } = require('../../../lib/auth');
  const issuer = await startIssuer({ alg: 'ES256' });
  const logger = memoryLogger();
  const authenticate = () => ({ subject: 'app' });
  const auth = mcpAuth({ token: 't', oauth: issuer.options(), authenticate, logger });
  const app = (req, res) => auth(req, res, () => res.end());
  const post = (token) => request(app).post('/mcp').auth(token, { type: 'bearer' });
  try {
    await request(app).post('/mcp').expect(401);
    await request(app).get('/.well-known/oauth-protected-resource').expect(200);
    await post('t').expect(200);
    await post(issuer.sign({ iss: 'the app itself' })).expect(200);
    await post(issuer.sign()).expect(500);
    expect(logger.text()).toContain("Unexpected token 'export'");
  } finally {
    await issuer.close();
  }
});
