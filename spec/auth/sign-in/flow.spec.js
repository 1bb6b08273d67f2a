const v2 = require('@modelcontextprotocol/client');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const v1 = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const { createOAuthClient } = require('../oauth/client');
const { startSignInApp } = require('./harness');

const CLIENT_INFO = { name: 'spec', version: '1.0.0' };
const createV2Client = (mode) => () => new v2.Client(CLIENT_INFO, { versionNegotiation: { mode } });
const CLIENTS = [
  ['1.x', v1, () => new Client(CLIENT_INFO)],
  ['2.x on 2025-11-25', v2, createV2Client('legacy')],
  ['2.x on 2026-07-28', v2, createV2Client('auto')],
];

describe.each([
  ['Express 4', 'passport', require('express4')],
  ['Express 4', 'session', require('express4')],
  ['Express 5', 'passport', require('express')],
  ['Express 5', 'session', require('express')],
])('%s with a %s login', (_, login, express) => {
  it.each(CLIENTS)(
    'takes client %s from a 401 to a tool call, a refresh and a step-up',
    async (_, sdk, createClient) => {
      const { origin, accounts, userAgent, logger } = await startSignInApp({ express, login });
      const { authProvider, authorizationUrls } = createOAuthClient();
      const createTransport = () =>
        new sdk.StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { authProvider });
      async function completeAuthorization(transport) {
        const query = await userAgent.authorize(authorizationUrls.at(-1), { username: 'bob' });
        await transport.finishAuth(sdk === v1 ? query.get('code') : query);
      }

      const initialTransport = createTransport();
      await expect(createClient().connect(initialTransport)).rejects.toThrow(/unauthorized/i);
      await completeAuthorization(initialTransport);

      const [client, transport] = [createClient(), createTransport()];
      await client.connect(transport);
      const callTool = async (name) =>
        (await client.callTool({ name, arguments: {} })).structuredContent;
      const caller = { user: 'bob', clientId: authProvider.clientInformation().client_id };
      expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['list_posts']);
      expect(await callTool('list_posts')).toMatchObject({ ...caller, scopes: ['posts:read'] });

      // The account gains a scope, which a refresh must not add to the token.
      accounts.bob.scopes.push('posts:write');
      const tokens = authProvider.tokens();
      authProvider.saveTokens({ ...tokens, access_token: 'mcp_at_expired' });
      expect(await callTool('list_posts')).toMatchObject({ ...caller, scopes: ['posts:read'] });
      expect(authProvider.tokens().refresh_token).not.toBe(tokens.refresh_token);
      expect(authorizationUrls).toHaveLength(1);

      await expect(callTool('create_post')).rejects.toThrow(/unauthorized/i);
      await completeAuthorization(transport);
      const scopes = ['posts:read', 'posts:write'];
      expect(await callTool('create_post')).toMatchObject({ ...caller, scopes });
      expect(logger.lines).toEqual([]);
      await client.close();
    },
  );
});
