const connect = require('connect');
const request = require('supertest');
const { mcpAuth } = require('../../lib/auth');
const { createInjector } = require('../../lib/inject');
const { EXPRESS } = require('../support/express');
const { startApp } = require('./harness');

describe.each(EXPRESS)('on %s', (_, express) => {
  it('accepts the token without setting req.user or req.auth', async () => {
    const { post } = await startApp({ token: 's3cret' }, { express });
    const principal = { subject: 'mcp:token', scopes: [], roles: [], claims: {} };
    await post('s3cret').expect(200, { principal, via: 'token' });
  });

  it('protects every equivalent form of its path, and no other path', async () => {
    const { post } = await startApp({ token: 's3cret' }, { express, mount: '/api' });
    for (const path of ['/api/mcp', '/api/mcp/', '/API/MCP', '/api/mcp?x=1']) {
      await post(undefined, path).expect(401);
    }
    for (const path of ['/mcp', '/api', '/api/mcpx', '/api/mcp/x', '/api/.well-known/x']) {
      await post('s3cret', path).expect(200, {});
    }
  });
});

it('works under Connect', async () => {
  const app = connect()
    .use(mcpAuth({ token: 's3cret' }))
    .use((req, res) => res.end('in'));
  await request(app).post('/mcp').expect(401);
  await request(app).post('/mcp').auth('s3cret', { type: 'bearer' }).expect(200, 'in');
});

describe('error responses', () => {
  it('are Problem Details, with no error code if the request has no token', async () => {
    const { post } = await startApp({ token: 's3cret' });
    const { body, headers } = await post().expect(401);
    expect(body).toMatchObject({ title: 'Unauthorized', status: 401 });
    expect(headers).toMatchObject({
      'content-type': 'application/problem+json',
      'cache-control': 'no-store',
      'www-authenticate': 'Bearer realm="mcp"',
    });
  });

  it('have the code invalid_token, and do not contain the token', async () => {
    const { post, logger } = await startApp({ token: 's3cret' });
    const { text, headers } = await post('guess-1234').expect(401);
    expect(headers['www-authenticate']).toContain('error="invalid_token"');
    expect(text + JSON.stringify(headers) + logger.text()).not.toContain('guess-1234');
  });

  it.each([
    ['a token', { token: 's3cret' }],
    ['anonymous access', { allowAnonymous: true }],
  ])('include a 403 for an injected request, even with %s', async (_, options) => {
    const { app } = await startApp(options);
    const headers = { host: 'localhost', authorization: 'Bearer s3cret' };
    const inject = (url) =>
      createInjector(app)({ method: 'POST', url, headers, context: {}, maxBytes: 1000 }).response;
    expect((await inject('/mcp')).status).toBe(403);
    expect((await inject('/posts')).status).toBe(200);
  });
});
