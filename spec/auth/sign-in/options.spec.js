const { spawnSync } = require('node:child_process');
const { mcpAuth, mcpConsent } = require('express-mcp-endpoint');
const { createSignInOptions } = require('./harness');

it.each(Object.keys(createSignInOptions()))('requires signIn.%s', (name) => {
  const signIn = createSignInOptions({ [name]: undefined });
  expect(() => mcpAuth({ signIn })).toThrow(`mcpAuth() signIn: "${name}" must be`);
});

it.each([
  [{ resource: 'http://app.example.com/mcp' }, 'an https URL'],
  [{ resource: '/mcp' }, 'public URL'],
  [{ scopes: ['posts:read'] }, 'scopes and their descriptions'],
  [{ scopes: {} }, 'one or more scopes'],
  [{ scopes: { 'read posts': 'Read' } }, 'no spaces'],
  [{ scopes: { offline_access: 'Stay connected' } }, '"offline_access"'],
  [{ loginUrl: '/login' }, 'a function such as'],
  [{ store: new Map() }, 'createSqliteStore(path)'],
  [{ secret: `${'x'.repeat(31)}\n` }, 'openssl rand -hex 32'],
  [{ secret: new Uint8Array(31) }, 'at least 32 bytes'],
  [{ issuer: 'https://id.example.com' }, 'no option "issuer"'],
])('refuses signIn with %j', (overrides, message) => {
  expect(() => mcpAuth({ signIn: createSignInOptions(overrides) })).toThrow(message);
});

it.each([
  [{ oauth: { issuer: 'https://id.example.com', audience: 'https://app.example.com/mcp' } }],
  [{ allowAnonymous: true }],
])('refuses signIn together with %j', (options) => {
  expect(() => mcpAuth({ ...options, signIn: createSignInOptions() })).toThrow('conflicts with');
});

it('refuses invalid options of mcpConsent()', () => {
  expect(() => mcpConsent({ view: 7 })).toThrow('"view" must be');
  expect(() => mcpConsent({ headers: {}, socket: {} })).toThrow('MCP_NOT_CALLED');
});

it('rejects grant methods without signIn, or with an invalid argument', async () => {
  const auth = mcpAuth({ signIn: createSignInOptions() });

  await expect(mcpAuth().listGrants('alice')).rejects.toThrow('only with mcpAuth({ signIn })');
  await expect(auth.listGrants(undefined)).rejects.toThrow('MCP_BAD_ACCOUNT');
  await expect(auth.revokeGrants({ id: 7 })).rejects.toThrow('MCP_BAD_ACCOUNT');
  await expect(auth.revokeGrants('alice', ['id'])).rejects.toThrow('"clientId" must be');
});

it('does not load oidc-provider at set-up, or to verify a token', async () => {
  const loadModule = jest.fn();
  jest.resetModules();
  jest.doMock('oidc-provider', loadModule);
  const auth = require('../../../lib/auth').mcpAuth({ signIn: createSignInOptions() });

  await require('supertest')((req, res) => auth(req, res, () => res.end()))
    .post('/mcp')
    .auth('mcp_at_unknown', { type: 'bearer' })
    .expect(401);

  expect(loadModule).not.toHaveBeenCalled();
});

it('names the install command if oidc-provider is missing', () => {
  const script = `
    require('node:module').registerHooks({
      resolve: (name, context, next) => next(name.replace(/^oidc-provider$/, './absent'), context),
    });
    const signIn = {
      resource: 'https://app.example.com/mcp',
      scopes: { read: 'Read' },
      loginUrl() {}, getSubject() {}, getAccount() {},
      store: require('express-mcp-endpoint/stores').createMemoryStore(),
      secret: 'x'.repeat(32),
    };
    require('express-mcp-endpoint').mcpAuth({ signIn });`;

  const { stderr } = spawnSync(process.execPath, ['-e', script], { encoding: 'utf8' });

  expect(stderr).toMatch(/MCP_MISSING_PACKAGE: .* npm install oidc-provider/);
});
