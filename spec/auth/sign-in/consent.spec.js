const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const path = require('node:path');
const connect = require('connect');
const express = require('express');
const { mcpAuth, mcpConsent, mcpTool } = require('express-mcp-endpoint');
const helmet = require('helmet');
const request = require('supertest');
const { listen } = require('../../support/listen');
const { createSignInOptions, freezeDate, startSignInApp, startWithClient } = require('./harness');
const { RawClient, UserAgent } = require('./user-agent');

const HOSTED_URI = 'https://client.example/callback';

async function openConsentPage({ username, ...options } = {}) {
  const server = await startWithClient(options);
  const url = server.client.getAuthorizationUrl();
  return { ...server, url, page: await server.userAgent.openConsentPage(url, username) };
}

const getCsrfToken = (page) => /name="csrfToken" value="([^"]+)"/.exec(page.text)[1];
const getVisibleText = (page) =>
  page.text
    .replace(/<style>[^]*<\/style>|<[^>]+>/g, ' ')
    .replace(/\s+/g, ' ')
    .trim();

describe('the consent page', () => {
  it('names the client, the redirect host, the account and each scope', async () => {
    const { register, userAgent } = await startSignInApp();
    const client = await register({ redirect_uris: [HOSTED_URI] });

    const page = await userAgent.openConsentPage(
      client.getAuthorizationUrl({ redirect_uri: HOSTED_URI }),
    );

    expect(getVisibleText(page)).toMatch(
      /Connect Notes .* Account alice@example.com Redirects to client.example .* Read your posts posts:read Write posts as you posts:write .* Deny Allow$/,
    );
    expect(page.text).not.toMatch(/<script|<link|<img|url\(|@import|on this device/);
  });

  it('warns of a loopback redirect, and lists the scopes that the account lacks', async () => {
    const { page } = await openConsentPage({ username: 'bob' });
    expect(getVisibleText(page)).toMatch(
      /able to Read your posts posts:read Not available to this account Write posts .* on this device/,
    );
  });

  it("shows a client's name as short, visible text", async () => {
    const { register, userAgent } = await startSignInApp();
    const client = await register({ client_name: `<img src=x>"\u202e\n&${'a'.repeat(500)}` });

    const { text } = await userAgent.openConsentPage(client.getAuthorizationUrl());

    expect(text).toContain(`<bdi>&#60;img src=x&#62;&#34; &#38;${'a'.repeat(46)}…</bdi>`);
  });

  it("cannot be framed or cached, and replaces helmet's policy", async () => {
    const { page } = await openConsentPage({ first: [helmet()] });
    expect(page.headers).toMatchObject({
      'x-frame-options': 'DENY',
      'cache-control': 'no-store',
      'referrer-policy': 'same-origin',
      'content-security-policy': expect.stringMatching(/^default-src 'none'.*ancestors 'none'$/),
    });
  });

  it.each([{ decision: 'deny' }, {}])('denies access for the form %j', async (fields) => {
    const { page, userAgent, auth } = await openConsentPage();

    const { redirect } = await userAgent.submit(page, fields);

    expect(redirect.searchParams.get('error')).toBe('access_denied');
    expect(redirect.searchParams.get('state')).toBe('state-1');
    expect(await auth.listGrants('alice')).toEqual([]);
  });

  it('offers only Deny to a disabled account', async () => {
    const { page, userAgent } = await openConsentPage({ username: 'mallory' });
    expect(page.text).not.toContain('value="allow"');
    const { redirect } = await userAgent.submit(page, { decision: 'allow' });
    expect(redirect.searchParams.get('error')).toBe('access_denied');
  });

  it('is shown again to a client that has a grant', async () => {
    const { client, userAgent, url } = await openConsentPage();
    await client.getTokens({}, { userAgent });
    expect(await userAgent.open(url)).toMatchObject({ status: 200, redirect: undefined });
  });

  it('expires after 30 minutes, and once it is complete', async () => {
    const advanceClock = freezeDate();
    const { page, userAgent, url } = await openConsentPage();
    const secondPage = await userAgent.open(url);

    expect((await userAgent.submit(page, { decision: 'allow' })).status).toBe(303);
    expect((await userAgent.submit(page, { decision: 'allow' })).status).toBe(400);
    advanceClock(1801);
    expect((await userAgent.submit(secondPage, { decision: 'allow' })).text).toContain('expired');
  });

  it.each([
    ['urlencoded', express.urlencoded({ extended: true })],
    ['raw', express.raw({ type: '*/*' })],
  ])('reads a form that the %s parser has consumed', async (_, parser) => {
    const consent = [express.Router().use('/mcp', parser), mcpConsent()];
    const { page, userAgent } = await openConsentPage({ consent });
    const { redirect } = await userAgent.submit(page, { decision: 'allow' });
    expect(redirect.searchParams.has('code')).toBe(true);
  });
});

describe('a decision is refused', () => {
  it.each([undefined, '', 'x'.repeat(43), 'é'.repeat(43), ['a', 'b'], 'x'.repeat(5000)])(
    'with an incorrect CSRF token (%#)',
    async (csrfToken) => {
      const { page, userAgent, auth } = await openConsentPage();
      expect((await userAgent.submit(page, { decision: 'allow', csrfToken })).status).toBe(403);
      expect(await auth.listGrants('alice')).toEqual([]);
    },
  );

  it('with the CSRF token of another request', async () => {
    const { page, userAgent, url } = await openConsentPage();
    const csrfToken = getCsrfToken(await userAgent.open(url));
    expect((await userAgent.submit(page, { decision: 'allow', csrfToken })).status).toBe(403);
  });

  it('in the query of a GET', async () => {
    const { page, userAgent, auth } = await openConsentPage();
    await userAgent.open(`${page.url.href}?decision=allow&csrfToken=${getCsrfToken(page)}`);
    expect(await auth.listGrants('alice')).toEqual([]);
  });

  it('from another browser of the same person', async () => {
    const { page, origin } = await openConsentPage();
    const otherAgent = new UserAgent(origin);
    await otherAgent.open('/login', { username: 'alice' });
    expect((await otherAgent.submit(page, { decision: 'allow' })).status).toBe(400);
  });

  it('if the login has changed since the page was shown', async () => {
    const { page, userAgent, accounts } = await openConsentPage();
    accounts.bob = { scopes: accounts.alice.scopes };
    await userAgent.open('/login', { username: 'bob' });

    const response = await userAgent.submit(page, { decision: 'allow' });

    expect([response.status, getVisibleText(response)]).toEqual([
      403,
      expect.stringContaining('Account bob'),
    ]);
  });

  it('if it would grant a scope that the page did not offer', async () => {
    const { page, userAgent, accounts } = await openConsentPage({ username: 'bob' });
    accounts.bob.scopes.push('posts:write');
    expect((await userAgent.submit(page, { decision: 'allow' })).status).toBe(403);
  });

  it('by going straight to the resume URL', async () => {
    const { page, userAgent } = await openConsentPage();
    const response = await userAgent.open(page.url.href.replace('/consent/', '/authorize/'));
    expect(response).toMatchObject({ status: 200, redirect: undefined });
  });

  it('from a tool call', async () => {
    const { app, client, callTool } = await startWithClient();
    const tool = mcpTool({ name: 'open_consent', description: 'Opens the page.', input: {} });
    app.get('/mcp/oauth/consent/id', tool, (req, res) => res.json({}));
    const { text } = await callTool(await client.getTokens(), 'open_consent');
    expect(text).toContain('cannot call the authorization server');
  });
});

describe("the app's CORS middleware", () => {
  it('does not make the authorization endpoint or the consent page readable', async () => {
    function allowOrigin(req, res, next) {
      res.set({
        'access-control-allow-origin': 'https://other.example',
        'access-control-allow-credentials': 'true',
      });
      next();
    }
    const options = { first: [allowOrigin], consent: [allowOrigin, mcpConsent()] };
    const { page, userAgent, client } = await openConsentPage(options);
    const { pathname, search } = new URL(client.getAuthorizationUrl());
    const authorization = await userAgent.agent.get(pathname + search).expect(303);

    for (const { headers } of [page, authorization]) {
      expect(headers).not.toHaveProperty('access-control-allow-origin');
    }
  });
});

describe('a custom view', () => {
  const TEMPLATE = `<h1><%= clientName %> at <%= redirectHost %></h1>
    <form method="post" action="<%= action %>">
    <input type="hidden" name="csrfToken" value="<%= csrfToken %>"></form>`;

  it("can be a function, and keeps the app's policy without form-action", async () => {
    const view = async (details) => require('ejs').render(TEMPLATE, details);
    const options = { first: [helmet()], consent: mcpConsent({ view }) };
    const { page, userAgent } = await openConsentPage(options);

    expect(page.text).toContain('Notes at 127.0.0.1');
    const policy = page.headers['content-security-policy'];
    expect(policy).toMatch(/^default-src 'self';.*, frame-ancestors 'none'$/);
    expect(policy).not.toContain('form-action');
    const { redirect } = await userAgent.submit(page, { decision: 'allow' });
    expect(redirect.searchParams.has('code')).toBe(true);
  });

  it('removes form-action from each of several policies in one header', async () => {
    function setPolicies(req, res, next) {
      res.set('content-security-policy', "form-action 'self', img-src 'self', form-action 'none'");
      next();
    }
    const options = { first: [setPolicies], consent: mcpConsent({ view: () => '<p>Page</p>' }) };
    const { page } = await openConsentPage(options);
    expect(page.headers['content-security-policy']).toBe("img-src 'self', frame-ancestors 'none'");
  });

  it('can be a template of the app', async () => {
    const directory = mkdtempSync(path.join(tmpdir(), 'views-'));
    writeFileSync(path.join(directory, 'consent.ejs'), TEMPLATE);
    const consent = mcpConsent({ view: 'consent' });
    const { app, client, userAgent } = await startWithClient({ consent });
    app.set('views', directory).set('view engine', 'ejs');

    const page = await userAgent.openConsentPage(client.getAuthorizationUrl());

    rmSync(directory, { recursive: true });
    expect(page.text).toContain('Notes at 127.0.0.1');
  });
});

describe('a set-up error is reported', () => {
  it.each([
    ['no mcpConsent()', { consent: (req, res, next) => next() }, 404, /MCP_NO_CONSENT.*app\.use/],
    ['a view without HTML', { consent: mcpConsent({ view: () => {} }) }, 500, /must return HTML/],
    ['a user as the subject', { signIn: { getSubject: () => ({ id: 7 }) } }, 500, /account's id/],
    ['an account without scopes', { signIn: { getAccount: () => true } }, 500, /{ scopes/],
    ['no login URL', { signIn: { loginUrl: () => {} } }, 500, /loginUrl\(\) must return/],
  ])('for %s', async (_, options, status, message) => {
    const { page, logger } = await openConsentPage(options);
    expect(page.status).toBe(status);
    expect(page.text).not.toMatch(message);
    expect(logger.text()).toMatch(message);
  });

  it('for a CSRF check before mcpConsent()', async () => {
    const checkCsrf = (req, res, next) =>
      req.method === 'POST' && req.path !== '/login' ? res.sendStatus(403) : next();
    const { page, userAgent, logger } = await openConsentPage({
      consent: [checkCsrf, mcpConsent()],
    });
    await userAgent.submit(page, { decision: 'allow' });
    expect(logger.text()).toMatch(/MCP_NO_CONSENT: The app responded 403 to a POST/);
  });

  it('for a login that getSubject never finds', async () => {
    const { page, userAgent, logger } = await openConsentPage({ signIn: { getSubject: () => {} } });
    expect(logger.lines).toEqual([]);
    await userAgent.submit(page, { username: 'alice' });
    expect(logger.text()).toContain('MCP_LOGIN_LOOP');
  });
});

describe('the host app', () => {
  it.each([
    [7, '7'],
    [0, '0'],
    [{ toHexString: () => 'a1' }, 'a1'],
    ['ann.lee@example.com', 'ann.lee@example.com'],
  ])('may identify an account by %j', async (id, subject) => {
    const server = await startWithClient({ signIn: { getSubject: async () => id } });
    server.accounts[subject] = { scopes: ['posts:read'] };

    expect((await server.getCaller(await server.client.getTokens())).user).toBe(subject);
    expect(await server.auth.listGrants(id)).toHaveLength(1);
  });

  it.each([
    '/oauth/authorize',
    '/token',
    '/mcp/oauth/other',
    '/.well-known/openid-configuration',
    '/.well-known/oauth-authorization-server',
  ])('keeps its route %s, with no added header', async (url) => {
    const { app, origin } = await startSignInApp();
    app.get(url, (req, res) => res.json(res.getHeaderNames()));
    await request(origin).get(url).expect(200, ['x-powered-by']);
  });

  it('may be a Connect app', async () => {
    const app = connect();
    const origin = await listen(app);
    const signIn = createSignInOptions({ resource: `${origin}/mcp`, getSubject: () => 'alice' });
    app.use(mcpAuth({ signIn })).use(mcpConsent());

    const tokens = await (await RawClient.register(origin)).getTokens();

    expect(tokens.scope).toBe('posts:read posts:write');
  });
});
