const { hash } = require('node:crypto');
const { readFileSync } = require('node:fs');
const express = require('express');
const library = require('express-mcp-endpoint');
const { decodeJwt, jwtVerify, SignJWT } = require('jose');
const request = require('supertest');
const { startIssuer } = require('../support/issuer');
const { memoryLogger } = require('../support/logger');

const IDENTITY_PAGE = readFileSync(require.resolve('../../docs/guides/identity.md'), 'utf8');
const JWT_SECRET = 'a secret of at least thirty-two bytes';

/** Runs the example under `heading` with `env` as `process.env`, and returns its app. */
function buildRecipeApp(heading, env) {
  const code = /```js\n(.+?)```/s.exec(IDENTITY_PAGE.split(`## ${heading}\n`)[1])[1];
  const logger = memoryLogger();
  const scope = {
    ...library,
    mcpAuth: (options) => library.mcpAuth({ ...options, logger }),
    mcpEndpoint: (options) => library.mcpEndpoint({ ...options, logger }),
    app: express(),
    process: { env },
    require,
  };
  // oxlint-disable-next-line typescript/no-implied-eval
  new Function(...Object.keys(scope), code)(...Object.values(scope));
  return scope.app;
}

const sendToolCall = (app, token, name) =>
  request(app)
    .post('/mcp')
    .auth(token, { type: 'bearer' })
    .send({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: {} } });

const callTool = async (...args) => (await sendToolCall(...args).expect(200)).body.result;

function addHeaderTool(app) {
  const tool = library.mcpTool({
    name: 'show_headers',
    description: 'Show the headers.',
    reveal: true,
  });
  const handler = jest.fn((req, res) => res.json(req.headers));
  app.get('/headers', tool, handler);
  return handler;
}

describe('the recipe for passport sessions', () => {
  const app = buildRecipeApp('Passport sessions', { ALICE_TOKEN: 'alice-token' });

  it('writes as the user, passing the login and CSRF checks', async () => {
    const result = await callTool(app, 'alice-token', 'start_draft');
    expect(result.structuredContent).toEqual({ author: 'Alice' });
  });

  it('does not accept the token outside the endpoint', async () => {
    await request(app).post('/drafts').auth('alice-token', { type: 'bearer' }).expect(403);
  });
});

describe("the recipe for the app's own JWT", () => {
  const app = buildRecipeApp("The app's own JWT", { JWT_SECRET });
  const signToken = (expirationTime, secret = JWT_SECRET) =>
    new SignJWT({ sub: 'user-1' })
      .setProtectedHeader({ alg: 'HS256' })
      .setExpirationTime(expirationTime)
      .sign(new TextEncoder().encode(secret));

  it("forwards the token to the route's JWT middleware", async () => {
    const result = await callTool(app, await signToken('1h'), 'get_profile');
    expect(result.structuredContent).toEqual({ id: 'user-1' });
  });

  it('gives 401 for an expired token or a wrong signature', async () => {
    await sendToolCall(app, await signToken('-1h'), 'get_profile').expect(401);
    await sendToolCall(app, await signToken('1h', `not ${JWT_SECRET}`), 'get_profile').expect(401);
  });
});

describe('with OAuth', () => {
  let issuer;
  beforeAll(async () => {
    issuer = await startIssuer({ alg: 'ES256' });
  });
  afterAll(() => issuer.close());

  const buildTokenExchangeApp = () =>
    buildRecipeApp("OAuth in front of the app's own JWT", { JWT_SECRET, OAUTH_ISSUER: issuer.url });

  it('the recipe gives the route a token that the app signed', async () => {
    const app = buildTokenExchangeApp();
    addHeaderTool(app);
    const { structuredContent } = await callTool(app, issuer.sign(), 'show_headers');
    const token = structuredContent.authorization.split(' ')[1];
    await jwtVerify(token, new TextEncoder().encode(JWT_SECRET));
    expect(decodeJwt(token).sub).toBe('user-1');
  });

  it('the recipe runs no route for a subject without an account', async () => {
    const app = buildTokenExchangeApp();
    const handler = addHeaderTool(app);
    expect((await callTool(app, issuer.sign({ sub: 'bob' }), 'show_headers')).isError).toBe(true);
    expect(handler).not.toHaveBeenCalled();
  });

  it("forwardHeaders forwards the app's tokens, and never the issuer's", async () => {
    const app = express().use(
      library.mcpAuth({ oauth: issuer.options(), authenticate: () => ({ subject: 'key' }) }),
      library.mcpEndpoint({ forwardHeaders: ['Authorization'] }),
    );
    addHeaderTool(app);
    const getRouteHeaders = async (token) =>
      (await callTool(app, token, 'show_headers')).structuredContent;
    expect(await getRouteHeaders('api-key')).toHaveProperty('authorization', 'Bearer api-key');
    expect(await getRouteHeaders(issuer.sign())).not.toHaveProperty('authorization');
  });
});

describe('the recipe for API keys', () => {
  const app = buildRecipeApp('API keys', { REPORTS_KEY_SHA256: hash('sha256', 'reports-key') });

  it("calls a scoped tool as the key's owner", async () => {
    const result = await callTool(app, 'reports-key', 'list_orders');
    expect(result.structuredContent).toEqual({ owner: 7, orders: [] });
  });

  it('gives 401 for the stored hash', async () => {
    await sendToolCall(app, hash('sha256', 'reports-key'), 'list_orders').expect(401);
  });
});
