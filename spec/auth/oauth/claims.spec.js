const { mcpAuth } = require('../../../lib/auth');
const { getAuthContext } = require('../../../lib/principal');
const { startOAuthApp } = require('../harness');

const resource = 'https://app.example.com/mcp';

async function getPrincipal(claims, oauth) {
  const { post, issuer } = await startOAuthApp({ oauth });
  return (await post(issuer.sign(claims, { header: { typ: 'JWT' } }))).body.principal;
}

const AUTH0 = {
  aud: [resource, 'https://tenant.example/userinfo'],
  azp: 'cli',
  scope: 'openid read',
  permissions: ['read', 'delete'],
  'https://app.example.com/roles': ['editor'],
};
const KEYCLOAK = {
  typ: 'Bearer',
  azp: 'cli',
  scope: 'read write',
  realm_access: { roles: ['editor'] },
  resource_access: { 'app.example': { roles: ['owner'] }, app: { roles: ['unrelated'] } },
};
const COGNITO = {
  aud: undefined,
  client_id: 'cli',
  token_use: 'access',
  scope: 'blog/read',
  'cognito:groups': ['editor'],
};
const CLIENT_ID_AUDIENCE = { audience: 'cli', audienceClaim: 'client_id', resource };

it.each([
  ['Auth0', AUTH0, {}, ['openid', 'read'], []],
  [
    'Auth0, by option',
    AUTH0,
    { scopesClaim: 'permissions', rolesClaim: 'https://app.example.com/roles' },
    ['read', 'delete'],
    ['editor'],
  ],
  ['Keycloak', KEYCLOAK, {}, ['read', 'write'], ['editor']],
  [
    'Keycloak, with client roles',
    KEYCLOAK,
    { rolesClaim: ['realm_access.roles', 'resource_access.app.example.roles'] },
    ['read', 'write'],
    ['editor', 'owner'],
  ],
  [
    'Entra',
    { azp: 'cli', scp: 'read write', roles: ['editor'] },
    {},
    ['read', 'write'],
    ['editor'],
  ],
  ['Entra, version 1', { appid: 'cli', scp: 'read' }, {}, ['read'], []],
  ['Okta', { cid: 'cli', scp: ['read', 'write'], groups: ['All'] }, {}, ['read', 'write'], []],
  ['Okta, with groups', { cid: 'cli', groups: ['A B'] }, { rolesClaim: 'groups' }, [], ['A B']],
  ['Cognito', COGNITO, CLIENT_ID_AUDIENCE, ['blog/read'], ['editor']],
])('reads the claims of %s', async (_, claims, oauth, scopes, roles) => {
  const expected = { subject: 'alice', clientId: 'cli', scopes, roles };
  expect(await getPrincipal(claims, oauth)).toMatchObject(expected);
});

it('grants nothing for claims of the wrong type, or inherited ones', async () => {
  const claims = { scope: { admin: true }, scp: [1, null, ['admin']], realm_access: 'admin' };
  const oauth = { rolesClaim: ['realm_access.roles', 'constructor.name'] };
  expect(await getPrincipal(claims, oauth)).toMatchObject({ scopes: [], roles: [] });
});

it.each([
  [{ audience: ['api://blog', '6e74172b'], resource }, { aud: 'api://blog' }, true],
  [{ audience: ['api://blog', '6e74172b'], resource }, { aud: '6e74172b' }, true],
  [{ audience: ['api://blog', '6e74172b'], resource }, { aud: resource }, false],
  [{ audience: resource }, { aud: 'HTTPS://APP.example.com/mcp' }, true],
  [{ audience: 'https://app.example.com' }, { aud: 'https://app.example.com/' }, true],
  [{ audience: 'cli', resource }, COGNITO, false],
  [CLIENT_ID_AUDIENCE, { ...COGNITO, client_id: 'other' }, false],
  [CLIENT_ID_AUDIENCE, { ...COGNITO, aud: resource }, true],
  [CLIENT_ID_AUDIENCE, { ...COGNITO, aud: 'https://other.example/mcp' }, false],
  [CLIENT_ID_AUDIENCE, { aud: 'cli' }, false],
])('with %j, a token of %j is accepted: %p', async (oauth, claims, isAccepted) => {
  expect((await getPrincipal(claims, oauth)) !== undefined).toBe(isAccepted);
});

it('adds implied scopes', async () => {
  const { post, issuer } = await startOAuthApp({ implies: { admin: ['write'], write: ['read'] } });
  const { body } = await post(issuer.sign({ scope: 'admin' }));
  expect(body.principal.scopes).toEqual(['admin', 'write', 'read']);
});

it('freezes nested claims, which later calls share', async () => {
  const { issuer } = await startOAuthApp();
  const headers = { authorization: `Bearer ${issuer.sign(KEYCLOAK)}` };
  const req = { url: '/mcp', headers, socket: {} };
  await new Promise((next) => mcpAuth({ oauth: issuer.options() })(req, {}, next));
  expect(() => getAuthContext(req).principal.claims.realm_access.roles.push('admin')).toThrow(
    'not extensible',
  );
});
