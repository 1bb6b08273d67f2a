const { startApp, startOAuthApp } = require('../harness');

const METADATA_PATH = '/.well-known/oauth-protected-resource';
const audience = 'https://app.example.com/api/mcp';
const startProxiedApp = (oauth) =>
  startOAuthApp({
    path: '/api/mcp',
    issuer: { audience },
    oauth: { scopesSupported: ['read'], ...oauth },
  });
const spoofedHeaders = { host: 'evil.example', 'x-forwarded-host': 'evil.example' };

describe('metadata', () => {
  it.each(['', '/api/mcp', '/api/mcp/', '?x=1'])('at %p has the public URL', async (suffix) => {
    const { createRequest, issuer } = await startProxiedApp();
    await createRequest()
      .get(METADATA_PATH + suffix)
      .set(spoofedHeaders)
      .expect('content-type', 'application/json')
      .expect(200, {
        resource: audience,
        authorization_servers: [issuer.url],
        bearer_methods_supported: ['header'],
        scopes_supported: ['read'],
      });
  });

  it.each([
    ['https://app.example.com/blog/mcp', '/blog/mcp'],
    ['https://mcp.example.com', ''],
  ])('for %s is served at the URL in the challenge', async (resource, suffix) => {
    const { createRequest, post } = await startProxiedApp({ resource });
    const { headers } = await post().expect(401);
    const url = new URL(/resource_metadata="(.+?)"/.exec(headers['www-authenticate'])[1]);
    expect(url.href).toBe(new URL(METADATA_PATH + suffix, resource).href);
    expect((await createRequest().get(url.pathname)).body.resource).toBe(resource);
  });

  it('names the first audience that is a URL, and omits scopes_supported by default', async () => {
    const { createRequest } = await startOAuthApp({
      oauth: { audience: ['api://blog', audience] },
    });
    const { body } = await createRequest().get(METADATA_PATH);
    expect(body.resource).toBe(audience);
    expect(body).not.toHaveProperty('scopes_supported');
  });

  it('is read-only, and allows any origin', async () => {
    const { createRequest } = await startProxiedApp();
    const sendCrossOrigin = (method) =>
      createRequest()[method](METADATA_PATH).set('origin', 'https://client.example');
    await sendCrossOrigin('get').expect(200).expect('access-control-allow-origin', '*');
    await sendCrossOrigin('head').expect(200);
    await sendCrossOrigin('options').expect(204).expect('access-control-allow-headers', '*');
    await sendCrossOrigin('post').expect(405).expect('allow', 'GET, HEAD, OPTIONS');
  });

  it('of other resources, or without oauth, is passed to the next middleware', async () => {
    await (await startProxiedApp()).createRequest().get(`${METADATA_PATH}/other`).expect(200, {});
    await (await startApp({ token: 't' })).createRequest().get(METADATA_PATH).expect(200, {});
  });

  it('is logged as unreachable when the middleware is not at the root', async () => {
    const { issuer } = await startOAuthApp();
    const { post, logger } = await startApp({ oauth: issuer.options() }, { mount: '/api' });
    await post(undefined, '/api/mcp').expect(401);
    expect(logger.text()).toContain('MCP_OAUTH_NOT_AT_ROOT');
  });
});

describe('challenges', () => {
  const metadata = `resource_metadata="https://app.example.com${METADATA_PATH}/api/mcp"`;

  it('for a missing token contain the metadata URL and the initial scopes', async () => {
    const { post } = await startProxiedApp({ scopesSupported: ['read', 'offline_access', 'list'] });
    await post()
      .set(spoofedHeaders)
      .expect(401)
      .expect('www-authenticate', `Bearer realm="mcp", scope="read list", ${metadata}`);
  });

  it.each([
    [{}, ['write', 'delete'], 'write delete'],
    [{ scope: 'openid write offline_access' }, ['write', 'delete'], 'write delete openid'],
    [{ scp: 'read short.name' }, ['write'], 'write read'],
    [{}, ['a"b\\\r\né'], 'a?b????'],
  ])(
    'for the claims %j and the required scopes %j have the scope %p',
    async (claims, requiredScopes, scope) => {
      const { post, issuer } = await startProxiedApp();
      const { body } = await post(issuer.sign(claims)).query({ requiredScopes });
      expect(body.stepUpChallenge).toBe(
        `Bearer realm="mcp", error="insufficient_scope", scope="${scope}", ${metadata}`,
      );
    },
  );
});

describe('metadataUrl', () => {
  const audience = 'https://api.example.com/prod/mcp';
  const metadataUrl = 'https://api.example.com/prod/oauth-metadata';

  it.each([
    ['keeps the prefix', { path: '/prod/mcp', mount: '/', prefix: '/prod' }],
    ['removes the prefix', { path: '/mcp', mount: '/', prefix: '' }],
    ['forwards to a mount path', { path: '/mcp', mount: '/prod', prefix: '/prod' }],
  ])('is advertised and served behind a gateway that %s', async (_, { path, mount, prefix }) => {
    const oauth = { issuer: 'https://id.example.com', audience, metadataUrl };
    const { post, createRequest, logger } = await startApp({ path, oauth }, { mount });

    const { headers } = await post(undefined, `${prefix}/mcp`).expect(401);
    const { body } = await createRequest().get(`${prefix}/oauth-metadata`).expect(200);

    expect(headers['www-authenticate']).toContain(`resource_metadata="${metadataUrl}"`);
    expect(body.resource).toBe(audience);
    expect(logger.lines).toEqual([]);
  });

  it('is in step-up challenges', async () => {
    const { issuer, post } = await startOAuthApp({ oauth: { metadataUrl } });
    const { body } = await post(issuer.sign()).expect(200);
    expect(body.stepUpChallenge).toContain(`resource_metadata="${metadataUrl}"`);
  });
});
