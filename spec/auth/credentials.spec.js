const fc = require('fast-check');
const { jwtVerify } = require('jose');
const { TimeoutError } = require('../../lib/timeout');
const { startApp, startOAuthApp } = require('./harness');

const throwError = (error) => {
  throw error;
};

beforeEach(() =>
  jest.replaceProperty(process, 'env', { ...process.env, MCP_AUTH_TOKEN: undefined }),
);

describe('with no credential option', () => {
  it.each([[undefined], ['']])('rejects every request when MCP_AUTH_TOKEN is %p', async (value) => {
    process.env.MCP_AUTH_TOKEN = value;
    const { post, logger } = await startApp();
    for (const token of [undefined, '', 'undefined']) await post(token).expect(401);
    expect(logger.text().match(/MCP_NO_CREDENTIALS/g)).toHaveLength(1);
  });

  it('reads MCP_AUTH_TOKEN', async () => {
    process.env.MCP_AUTH_TOKEN = 'from-env';
    const { post } = await startApp();
    await post('from-env').expect(200);
  });
});

it.each([
  [{ token: 'other' }],
  [{ token: '' }],
  [{ tokens: [] }],
  [{ authenticate: () => undefined }],
  [{ oauth: { issuer: 'http://127.0.0.1:1', audience: 'https://app.example.com/mcp' } }],
])('ignores MCP_AUTH_TOKEN with the options %j', async (options) => {
  process.env.MCP_AUTH_TOKEN = 'from-env';
  const { post } = await startApp(options);
  await post('from-env').expect(401);
});

describe('static tokens', () => {
  it.each([
    ['bearer s3cret', 200],
    ['BEARER   s3cret', 200],
    ['Bearer S3CRET', 401],
    ['Bearer s3cre', 401],
    ['Bearer s3cret s3cret', 401],
    ['Bearers3cret', 401],
    ['Basic s3cret', 401],
    ['s3cret', 401],
    ['Bearer', 401],
  ])('with the header %p give %i', async (header, status) => {
    const { post } = await startApp({ token: 's3cret' });
    await post().set('authorization', header).expect(status);
  });

  it('match no other string', async () => {
    const { post } = await startApp({ token: 's3cret' });
    const affixes = fc.tuple(fc.string({ maxLength: 2 }), fc.string({ maxLength: 2 }));
    const property = fc.asyncProperty(affixes, async ([prefix, suffix]) => {
      const token = `${prefix}s3cret${suffix}`;
      await post(token).expect(token.trim() === 's3cret' ? 200 : 401);
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it('are trimmed of white space and a byte order mark', async () => {
    const { post } = await startApp({ token: '\uFEFFs3cret\r\n' });
    await post('s3cret').expect(200);
  });

  it.each([[undefined], [''], ['Bearer abc'], ['pässword']])(
    'are logged as unusable if %p, without affecting the others',
    async (token) => {
      const tokens = [
        { token, subject: 'ci' },
        { token: 'good', subject: 'ops' },
      ];
      const { post, logger } = await startApp({ tokens });
      await post(String(token)).expect(401);
      await post('good').expect(200);
      expect(logger.text()).toMatch(/MCP_UNUSABLE_TOKEN: The token of "ci"/);
    },
  );

  it('grant their roles and the transitive closure of their scopes', async () => {
    const { post } = await startApp({
      tokens: [{ token: 't', subject: 'ops', scopes: ['admin', 'constructor'], roles: ['editor'] }],
      implies: { admin: ['write'], write: ['read', 'admin'], other: ['secret'] },
    });
    expect((await post('t')).body.principal).toEqual({
      subject: 'ops',
      scopes: ['admin', 'constructor', 'write', 'read'],
      roles: ['editor'],
      claims: {},
    });
  });
});

it('gives an anonymous caller no scopes, with or without a token', async () => {
  const { post } = await startApp({ allowAnonymous: true });
  const principal = { subject: 'mcp:anonymous', scopes: [], roles: [], claims: {} };
  await post().expect(200, { principal, via: 'anonymous' });
  await post('anything').expect(200, { principal, via: 'anonymous' });
});

describe.each([
  ['a synchronous authenticate', (callback) => callback],
  ['an async authenticate', (callback) => async (token, req) => callback(token, req)],
])('%s', (_, wrapCallback) => {
  it('receives the token and the request, and its return value becomes the principal', async () => {
    const { post } = await startApp({
      implies: { write: ['read'] },
      authenticate: wrapCallback((token, req) => ({
        subject: `${req.headers['x-tenant']}/${token}`,
        scopes: 'write delete',
        roles: 'chief editor',
        claims: { exp: 4e9 },
        clientId: 'cli',
        passwordHash: 'not for the principal',
      })),
    });
    await post('k1')
      .set('x-tenant', 'acme')
      .expect(200, {
        principal: {
          subject: 'acme/k1',
          scopes: ['write', 'delete', 'read'],
          roles: ['chief editor'],
          claims: { exp: 4e9 },
          clientId: 'cli',
        },
        via: 'authenticate',
        expiresAt: 4e12,
      });
  });

  it.each([[undefined], [null], [false]])(
    'gives 401 and logs nothing when it returns %p',
    async (returned) => {
      const { post, logger } = await startApp({ authenticate: wrapCallback(() => returned) });
      await post('k1').expect(401);
      expect(logger.lines).toEqual([]);
    },
  );

  it.each([
    [0, '0'],
    [7, '7'],
    [{ toHexString: () => 'a1' }, 'a1'],
  ])('converts the account id %p to the subject %p', async (id, subject) => {
    const { post } = await startApp({ authenticate: wrapCallback(() => ({ subject: id })) });
    expect((await post('k1').expect(200)).body.principal.subject).toBe(subject);
  });

  it.each([
    [true],
    ['alice'],
    [[]],
    [{ id: 1 }],
    [{ subject: {} }],
    [{ subject: 2 ** 53 }],
    [{ subject: ' ' }],
  ])('gives 401 and logs MCP_NO_SUBJECT when it returns %j', async (returned) => {
    const { post, logger } = await startApp({ authenticate: wrapCallback(() => returned) });
    await post('k1').expect(401);
    expect(logger.text()).toContain('MCP_NO_SUBJECT');
  });

  it.each([[{ name: 'TokenExpiredError' }], [{ status: 401 }], [{ statusCode: 401 }]])(
    'gives 401 when it throws an error with %j',
    async (fields) => {
      const error = Object.assign(new Error('no'), fields);
      const { post } = await startApp({ authenticate: wrapCallback(() => throwError(error)) });
      await post('k1').expect(401);
    },
  );

  it('gives 500 for any other exception, and logs it with the token redacted', async () => {
    const { post, logger } = await startApp({
      authenticate: wrapCallback((token) => throwError(new Error(`SELECT failed for ${token}`))),
    });
    const { body, headers } = await post('key-1234').expect(500);
    expect(body.detail).not.toContain('SELECT');
    expect(headers['www-authenticate']).toBeUndefined();
    expect(logger.text()).toContain(/reference \w+/.exec(body.detail)[0]);
    expect(logger.text()).toContain('SELECT failed for [token]');
    expect(logger.text()).not.toContain('key-1234');
  });
});

it('gives 401 when jose throws on an invalid token in authenticate', async () => {
  const { post } = await startApp({
    authenticate: (token) => jwtVerify(token, new Uint8Array(32)),
  });
  await post('not.a.jwt').expect(401);
});

it('does not call authenticate for a request without a token', async () => {
  const { post } = await startApp({ authenticate: () => ({ subject: 'anyone' }) });
  await post().expect(401);
});

it('gives 503 when authenticate times out', async () => {
  const { post } = await startApp({
    authenticate() {
      jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
      setImmediate(() => {
        jest.advanceTimersByTime(10_000);
        jest.useRealTimers();
      });
      return new Promise(() => {});
    },
  });
  await post('k1').expect(503).expect('retry-after', '5');
});

describe('combined credentials', () => {
  const startCombinedApp = () =>
    startOAuthApp({
      token: 'one',
      tokens: [{ token: 'two', subject: 'ops' }],
      authenticate: () => ({ subject: 'anyone' }),
    });

  it('are tried in order: static tokens, OAuth, authenticate', async () => {
    const { post, issuer } = await startCombinedApp();
    const getVia = async (token) => (await post(token).expect(200)).body.via;
    expect(await getVia('one')).toBe('token');
    expect(await getVia('two')).toBe('token');
    expect(await getVia(issuer.sign())).toBe('oauth');
    expect(await getVia('api-key')).toBe('authenticate');
    expect(await getVia(issuer.sign({ iss: 'the app itself' }))).toBe('authenticate');
  });

  it('never pass an invalid token from the issuer to authenticate', async () => {
    const { post, issuer } = await startCombinedApp();
    await post(issuer.sign({ aud: 'https://other.example' })).expect(401);
    await post(issuer.sign({ exp: 1 })).expect(401);
  });

  it('other than OAuth work during an issuer outage', async () => {
    const { post, issuer } = await startCombinedApp();
    issuer.startOutage();
    await post(issuer.sign()).expect(503);
    await post('one').expect(200);
    await post('api-key').expect(200);
  });
});

it('gives 500, not 503, when authenticate rejects with its own TimeoutError', async () => {
  const { post } = await startApp({
    authenticate: () => Promise.reject(new TimeoutError('query')),
  });
  await post('k1').expect(500);
});

it.each([
  [1, true],
  [15, true],
  [16, false],
])('accepts a static token of %i characters; reported: %s', async (length, isReported) => {
  const token = 'q'.repeat(length);
  const { post, logger } = await startApp({ token: ` ${token}\n` });

  await post(token).expect(200);
  expect(logger.text().includes('MCP_SHORT_TOKEN')).toBe(isReported);
});
