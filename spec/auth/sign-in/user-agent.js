const { hash, randomBytes } = require('node:crypto');
const request = require('supertest');

const REDIRECT_URI = 'http://127.0.0.1/callback';

/** A browser without scripts: it keeps cookies, and follows redirects within `origin`. */
class UserAgent {
  constructor(origin) {
    this.origin = origin;
    this.agent = request.agent(origin);
  }

  /** Resolves to the last response, with its `url`, and `redirect` if that leaves `origin`. */
  async open(target, form) {
    const url = new URL(target, this.origin);
    const path = url.pathname + url.search;
    const response = await (form
      ? this.agent.post(path).type('form').send(form)
      : this.agent.get(path));
    const redirect = response.headers.location && new URL(response.headers.location, url);
    if (redirect?.origin === this.origin) return this.open(redirect);
    return Object.assign(response, { url, redirect });
  }

  /** Submits the form of `page`, with its hidden fields. */
  submit(page, fields) {
    const action = /<form method="post" action="([^"]+)"/.exec(page.text)?.[1];
    if (!action) throw new Error(`Expected a form, received ${page.status}: ${page.text}`);
    const inputs = page.text.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
    const hiddenFields = Object.fromEntries(inputs.map(([, name, value]) => [name, value]));
    return this.open(action, { ...hiddenFields, ...fields });
  }

  /** Opens an authorization URL, and logs in as `username` if the app asks for it. */
  async openConsentPage(url, username = 'alice') {
    const page = await this.open(url);
    return page.url.pathname === '/login' ? this.submit(page, { username, password: 'x' }) : page;
  }

  /** Resolves to the query of the redirect URI. */
  async authorize(url, { username, decision = 'allow' } = {}) {
    const response = await this.submit(await this.openConsentPage(url, username), { decision });
    if (!response.redirect) throw new Error(`Expected a redirect, received: ${response.text}`);
    return response.redirect.searchParams;
  }
}

/** An OAuth client that sends each request as given, for the inputs that the SDK never sends. */
class RawClient {
  constructor(origin, id) {
    this.origin = origin;
    this.id = id;
    this.verifier = randomBytes(32).toString('base64url');
  }

  static sendRegistration(origin, metadata) {
    const defaults = {
      client_name: 'Notes',
      redirect_uris: [REDIRECT_URI],
      token_endpoint_auth_method: 'none',
    };
    return request(origin)
      .post('/mcp/oauth/register')
      .send({ ...defaults, ...metadata });
  }

  static async register(origin, metadata) {
    const { body } = await RawClient.sendRegistration(origin, metadata).expect(201);
    return Object.assign(new RawClient(origin, body.client_id), { registration: body });
  }

  getAuthorizationUrl(overrides) {
    const parameters = Object.entries({
      client_id: this.id,
      response_type: 'code',
      redirect_uri: REDIRECT_URI,
      state: 'state-1',
      code_challenge: hash('sha256', this.verifier, 'base64url'),
      code_challenge_method: 'S256',
      ...overrides,
    }).filter(([, value]) => value !== undefined);
    return `${this.origin}/mcp/oauth/authorize?${String(new URLSearchParams(parameters))}`;
  }

  post(endpoint, form) {
    return request(this.origin)
      .post(`/mcp/oauth/${endpoint}`)
      .type('form')
      .send({ client_id: this.id, ...form });
  }

  async getCode(parameters, { userAgent = new UserAgent(this.origin), username } = {}) {
    const query = await userAgent.authorize(this.getAuthorizationUrl(parameters), { username });
    return query.get('code');
  }

  redeem(code, overrides) {
    const form = { grant_type: 'authorization_code', code, code_verifier: this.verifier };
    return this.post('token', { ...form, ...overrides });
  }

  refresh({ refresh_token }, overrides) {
    return this.post('token', { grant_type: 'refresh_token', refresh_token, ...overrides });
  }

  /** Completes a sign-in, and resolves to the token response. */
  async getTokens(parameters, options) {
    return (await this.redeem(await this.getCode(parameters, options)).expect(200)).body;
  }
}

module.exports = { REDIRECT_URI, RawClient, UserAgent };
