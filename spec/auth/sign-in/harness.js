const express5 = require('express');
const { getMcpCall, mcpAuth, mcpConsent, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const session = require('express-session');
const { Passport } = require('passport');
const LocalStrategy = require('passport-local');
const request = require('supertest');
const { createMemoryStore } = require('../../../lib/store');
const { listen } = require('../../support/listen');
const { memoryLogger } = require('../../support/logger');
const { rpc } = require('../../support/mcp');
const { freezeDate } = require('../harness');
const { RawClient, UserAgent } = require('./user-agent');

const SECRET = '0123456789abcdef'.repeat(2);
const SCOPES = { 'posts:read': 'Read your posts', 'posts:write': 'Write posts as you' };

/** Two ways to keep a login: each has the middleware that loads it, and the one that starts it. */
const LOGINS = {
  session: () => ({
    loadLogin: (req, res, next) => next(),
    logIn(req, res, next) {
      req.session.userId = req.body.username;
      next();
    },
    getSubject: (req) => req.session.userId,
    actAs: ({ subject }) => ({ user: { id: subject } }),
  }),
  passport() {
    const passport = new Passport();
    passport.use(new LocalStrategy((id, _password, done) => done(null, { id })));
    passport.serializeUser(({ id }, done) => done(null, id));
    passport.deserializeUser((id, done) => done(null, { id }));
    return {
      loadLogin: passport.session(),
      logIn: passport.authenticate('local'),
      getSubject: (req) => req.user?.id,
      actAs: ({ subject }) => ({ user: { id: subject } }),
    };
  },
};

/** Valid `signIn` options. */
const createSignInOptions = (overrides) => ({
  resource: 'https://app.example.com/mcp',
  scopes: SCOPES,
  loginUrl: (returnTo) => `/login?next=${encodeURIComponent(returnTo)}`,
  getSubject: (req) => req.user?.id,
  getAccount: () => ({ scopes: Object.keys(SCOPES) }),
  store: createMemoryStore(),
  secret: SECRET,
  ...overrides,
});

function addRoutes(app, express, logIn) {
  app.get('/login', (req, res) =>
    res.send(`<form method="post" action="${req.originalUrl}"></form>`),
  );
  app.post('/login', express.urlencoded({ extended: false }), logIn, (req, res) =>
    res.redirect(303, req.query.next ?? '/login'),
  );
  const defineTool = (name, scope) =>
    mcpTool({ name, description: `Needs ${scope}.`, scopes: [scope], input: {} });
  const sendCaller = (req, res) => {
    const { scopes, roles, clientId } = getMcpCall(req).principal;
    res.json({ user: req.user.id, scopes: scopes.toSorted(), roles, clientId });
  };
  app.get('/posts', defineTool('list_posts', 'posts:read'), sendCaller);
  app.post('/posts', defineTool('create_post', 'posts:write'), sendCaller);
}

/**
 * Starts an app with a login and two tools. `first` is mounted before `mcpAuth()`, and `consent`
 * after the login state. A test changes `accounts` to change what `getAccount` returns.
 */
async function startSignInApp(options = {}) {
  const { express = express5, login = 'session', first = [], consent = mcpConsent() } = options;
  const { loadLogin, logIn, getSubject, actAs } = LOGINS[login]();
  const accounts = {
    alice: { scopes: ['posts:read', 'posts:write'], roles: ['editor'], name: 'alice@example.com' },
    bob: { scopes: ['posts:read'] },
  };
  const logger = memoryLogger();
  const app = express();
  const origin = await listen(app);
  const getAccount = jest.fn(async (subject) => accounts[subject]);
  const resource = `${origin}/mcp`;
  const signIn = createSignInOptions({ resource, getSubject, getAccount, ...options.signIn });
  const auth = mcpAuth({ signIn, logger, ...options.auth });
  app.use(...first, auth, mcpEndpoint({ actAs, logger, ...options.endpoint }));
  app.use(session({ secret: SECRET, resave: false, saveUninitialized: false }), loadLogin, consent);
  addRoutes(app, express, logIn);

  const callTool = ({ access_token: token }, name = 'list_posts') =>
    request(origin)
      .post('/mcp')
      .auth(token, { type: 'bearer' })
      .send(rpc('tools/call', { name, arguments: {} }));
  return {
    app,
    auth,
    origin,
    logger,
    accounts,
    signIn,
    callTool,
    userAgent: new UserAgent(origin),
    register: (metadata) => RawClient.register(origin, metadata),
    /** Resolves to the identity with which a tool call reaches its route. */
    getCaller: async (tokens) => (await callTool(tokens).expect(200)).body.result.structuredContent,
  };
}

/** Starts an app, and registers a client with it. */
async function startWithClient(options) {
  const server = await startSignInApp(options);
  return { ...server, client: await server.register() };
}

module.exports = { createSignInOptions, freezeDate, startSignInApp, startWithClient };
