// A real authorization server. It is an ES module, which jest cannot load, so it is forked.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { errors, Provider } from 'oidc-provider';

const resource = process.argv[2];
const scopes = ['posts:read', 'posts:write'];

const server = http.createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  scopes: ['openid', ...scopes],
  pkce: { required: () => true },
  // A client registers with the initial scopes only, which would prevent step-up.
  extraClientMetadata: {
    properties: ['scope'],
    validator(ctx, name, value, metadata) {
      delete metadata.scope;
    },
  },
  issueRefreshToken: (ctx, client) => client.grantTypeAllowed('refresh_token'),
  expiresWithSession: () => false,
  features: {
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo(ctx, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { audience: resource, scope: scopes.join(' '), accessTokenFormat: 'jwt' };
      },
    },
  },
});

server.on('request', provider.callback());
process.on('disconnect', () => process.exit());
process.send(issuer);
