const { fork } = require('node:child_process');
const { once } = require('node:events');
const v2 = require('@modelcontextprotocol/client');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const v1 = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const express = require('express');
const { getMcpCall, mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const { listen } = require('../../support/listen');
const { memoryLogger } = require('../../support/logger');
const { createOAuthClient } = require('./client');

const clientInfo = { name: 'spec', version: '1.0.0' };
const logger = memoryLogger();
let provider, resource;

beforeAll(async () => {
  const app = express();
  resource = `${await listen(app)}/api/mcp`;
  provider = fork(require.resolve('./provider.mjs'), [resource], { stdio: 'ignore' });
  const [issuer] = await once(provider, 'message');

  const path = '/api/mcp';
  const oauth = { issuer, audience: resource, scopesSupported: ['posts:read'] };
  app.use(mcpAuth({ path, oauth, logger }), mcpEndpoint({ path, logger }));
  const defineTool = (name, scope) =>
    mcpTool({ name, description: `Needs ${scope}.`, scopes: [scope] });
  const sendPrincipal = (req, res) => {
    const { subject, scopes, clientId } = getMcpCall(req).principal;
    res.json({ subject, scopes: scopes.toSorted(), clientId, token: req.get('authorization') });
  };
  app.get('/posts', defineTool('list_posts', 'posts:read'), sendPrincipal);
  app.post('/posts', defineTool('create_post', 'posts:write'), sendPrincipal);
});

afterAll(() => provider.kill());

const V1 = {
  ...v1,
  finishAuthorization: (transport, query) => transport.finishAuth(query.get('code')),
};
const V2 = { ...v2, finishAuthorization: (transport, query) => transport.finishAuth(query) };

it.each([
  ['1.x', V1, () => new Client(clientInfo)],
  ['2.x on 2025-11-25', V2, () => new v2.Client(clientInfo)],
  [
    '2.x on 2026-07-28',
    V2,
    () => new v2.Client(clientInfo, { versionNegotiation: { mode: 'auto' } }),
  ],
])(
  'client %s completes discovery, authorization, a tool call, a refresh and step-up',
  async (_, sdk, createClient) => {
    const { authProvider, authorizationUrls, completeAuthorization } = createOAuthClient();
    const createTransport = () =>
      new sdk.StreamableHTTPClientTransport(new URL(resource), { authProvider });

    const initialTransport = createTransport();
    await expect(createClient().connect(initialTransport)).rejects.toThrow(/unauthorized/i);
    expect(Object.fromEntries(authorizationUrls[0].searchParams)).toMatchObject({
      resource,
      scope: 'posts:read',
      code_challenge_method: 'S256',
    });
    await sdk.finishAuthorization(initialTransport, await completeAuthorization());

    const [client, transport] = [createClient(), createTransport()];
    await client.connect(transport);
    const callTool = async (name) =>
      (await client.callTool({ name, arguments: {} })).structuredContent;
    const caller = { subject: 'alice', clientId: authProvider.clientInformation().client_id };
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['list_posts']);
    expect(await callTool('list_posts')).toEqual({ ...caller, scopes: ['posts:read'] });

    const { refresh_token: refreshToken } = authProvider.tokens();
    expect(refreshToken).toEqual(expect.any(String));
    authProvider.saveTokens({ ...authProvider.tokens(), access_token: '' });
    expect(await callTool('list_posts')).toMatchObject(caller);
    expect(authProvider.tokens().refresh_token).not.toBe(refreshToken);

    // The 1.x client responds to a step-up challenge by refreshing, if it has a refresh token.
    if (sdk === V1) authProvider.saveTokens({ ...authProvider.tokens(), refresh_token: undefined });
    await expect(callTool('create_post')).rejects.toThrow(/unauthorized/i);
    await sdk.finishAuthorization(transport, await completeAuthorization());
    expect(await callTool('create_post')).toEqual({
      ...caller,
      scopes: ['posts:read', 'posts:write'],
    });
    expect(await callTool('list_posts')).toMatchObject(caller);
    expect(authorizationUrls).toHaveLength(2);
    expect(logger.text()).not.toContain('MCP_TOKEN_REFUSED');
    await client.close();
  },
);
