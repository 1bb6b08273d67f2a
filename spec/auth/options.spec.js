const { mcpAuth } = require('../../lib/auth');

const withOAuth = (overrides) => ({
  oauth: {
    issuer: 'https://id.example.com',
    audience: 'https://app.example.com/mcp',
    ...overrides,
  },
});

it.each([
  [{ tokne: 'x' }, 'no option "tokne"'],
  [{ token: 5 }, '"token" must be a string'],
  [{ path: 'mcp' }, '"path" must be'],
  [{ tokens: [{ token: 'x' }] }, 'tokens[0]: "subject" must be'],
  [{ tokens: [{ token: 'x', subject: 'a', scope: 'b' }] }, 'no option "scope"'],
  [{ token: 'x', tokens: [{ token: 'x', subject: 'a' }] }, 'have the same token'],
  [{ implies: { admin: 'write' } }, '"implies" must be'],
  [{ allowAnonymous: 'false' }, '"allowAnonymous" must be'],
  [{ allowAnonymous: true, token: 'x' }, 'conflicts with "token"'],
  [{ allowAnonymous: true, tokens: [] }, 'conflicts with "tokens"'],
  [{ allowAnonymous: true, authenticate() {} }, 'conflicts with "authenticate"'],
  [{ allowAnonymous: true, ...withOAuth() }, 'conflicts with "oauth"'],
  [{ allowedOrigins: ['*'] }, '"allowedOrigins" must be'],
  [{ allowedOrigins: ['https://*.example.com'] }, '"allowedOrigins" must be'],
  [{ allowedOrigins: ['https://example.com/app'] }, '"allowedOrigins" must be'],
  [{ allowedOrigins: ['null'] }, '"allowedOrigins" must be'],
  [withOAuth({ issuer: undefined }), '"issuer" must be'],
  [withOAuth({ issuer: 'id.example.com' }), '"issuer" must be an https URL'],
  [withOAuth({ issuer: 'http://id.example.com' }), '"issuer" must be an https URL'],
  [withOAuth({ issuer: 'http://127.0.0.1.example.com' }), '"issuer" must be an https URL'],
  [withOAuth({ issuer: 'https://id.example.com?tenant=1' }), '"issuer" must be'],
  [withOAuth({ issuer: 'https://id.example.com\n' }), 'white space'],
  [withOAuth({ jwksUri: 'http://id.example.com/keys' }), '"jwksUri" must be an https URL'],
  [withOAuth({ metadataUrl: '/prod/metadata' }), '"metadataUrl" must be an https URL'],
  [withOAuth({ audience: undefined }), '"audience" must be'],
  [withOAuth({ audience: [] }), '"audience" must be'],
  [withOAuth({ audience: 'api://blog' }), '"resource" is required'],
  [withOAuth({ resource: 'https://app.example.com/mcp#x' }), '"resource" must be'],
  [withOAuth({ scopesSupported: ['read write'] }), '"scopesSupported" must be'],
  [withOAuth({ cacheTtlSeconds: 0 }), '"cacheTtlSeconds" must be'],
  [withOAuth({ audienceClaim: 'sub' }), '"audienceClaim" must be'],
  [withOAuth({ algorithms: ['HS256'] }), 'no option "algorithms"'],
])('throws for the options %j', (options, message) => {
  expect(() => mcpAuth(options)).toThrow(message);
});

it.each(['http://localhost:8080/realms/blog', 'http://127.0.0.1:9000', 'http://[::1]:9000'])(
  'accepts the loopback issuer %s over HTTP',
  (issuer) => {
    expect(mcpAuth(withOAuth({ issuer })).name).toBe('mcpAuth');
  },
);

it('throws when it is mounted without being called', () => {
  expect(() => mcpAuth({ headers: {}, socket: {} })).toThrow('MCP_NOT_CALLED');
});
