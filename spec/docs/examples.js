/* oxlint-disable jest/no-standalone-expect -- examples.spec.js calls `verify` inside a test. */
const { hash } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const express = require('express');
const { SignJWT, jwtVerify } = require('jose');
const { RawClient } = require('../auth/sign-in/user-agent');
const { startIssuer } = require('../support/issuer');
const { listen } = require('../support/listen');
const { TOKEN } = require('../support/mcp');
const { createTaskClient } = require('../support/tasks');

const SECRET = 'a secret of at least thirty-two bytes';
const SECRET_KEY = new TextEncoder().encode(SECRET);

const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'mcp-examples-'));
let issuer;
beforeAll(async () => {
  issuer = await startIssuer({ alg: 'ES256' });
});
afterAll(async () => {
  await issuer.close();
  fs.rmSync(directory, { recursive: true });
});

/** Returns a `setUp` that exposes `GET /caller` as `get_caller`, for a block that has no tool. */
const addCallerTool =
  (readCaller) =>
  ({ app, mcpTool, getMcpCall }) => {
    const tool = mcpTool({ name: 'get_caller', description: 'Describe the caller.' });
    app.get('/caller', tool, async (req, res) =>
      res.json(await readCaller(req, getMcpCall(req).principal)),
    );
  };
const addPrincipalTool = addCallerTool((req, { subject, scopes }) => ({
  subject,
  scopes: scopes.toSorted(),
}));

/**
 * The expected behaviour of each block that runs in this process. Besides the options of
 * `runExample()`, an entry has:
 *
 * - `setUp(example)`: adds what the block leaves out. It may resolve to another origin to call.
 * - `getToken(example)`, `elicit`: the client's token, and its response to a question.
 * - `calls`: `[name or URI, arguments, expected]`, covering all that the endpoint lists. `expected`
 *   is the structured content or the text, or a RegExp for the text of an error.
 * - `verify(example)`: further assertions.
 */
module.exports = {
  'docs/guides/access.md: Control access (js)': {
    principal: { scopes: ['posts:write'], roles: ['editor'] },
    elicit: ({ message }) =>
      message === 'Delete post 7?'
        ? { action: 'accept', content: { confirm: true } }
        : { action: 'decline' },
    calls: [
      ['delete_post', { id: '7' }, { deleted: '7' }],
      ['delete_post', { id: '8' }, /confirm|declined/i],
    ],
  },

  'docs/guides/apps.md: Show an MCP Apps view (js)': {
    calls: [
      ['list_customers', {}, { customers: ['Ann & <Bob>'] }],
      ['ui://shop/orders', {}, expect.stringContaining('ui/initialize')],
    ],
  },

  'docs/guides/authentication.md: Static tokens (js)': {
    getEnv: () => ({ REPORTS_TOKEN: SECRET.replaceAll(' ', '-'), EDITOR_TOKEN: TOKEN }),
    setUp: addPrincipalTool,
    calls: [
      [
        'get_caller',
        {},
        { subject: 'editor', scopes: ['posts:admin', 'posts:read', 'posts:write'] },
      ],
    ],
  },

  'docs/guides/authentication.md: OAuth (js)': {
    getEnv: () => ({ OAUTH_ISSUER: issuer.url }),
    setUp: addPrincipalTool,
    getToken: () => issuer.sign({ scope: 'posts:read' }),
    calls: [['get_caller', {}, { subject: 'alice', scopes: ['posts:read'] }]],
  },

  'docs/guides/definitions.md: Write tools, resources and prompts (js)': {
    setUp({ app }) {
      app.get('/authors/:id', (req, res) => res.json({ name: `Author ${req.params.id}` }));
    },
    calls: [
      ['get_author_name', { id: 7 }, 'Author 7'],
      ['get_author_name', { id: 'x' }, /"id" must be an integer/],
    ],
  },

  'docs/guides/definitions.md: Resources and prompts (js)': {
    calls: [
      ['docs://guide/tone', {}, 'Be brief.'],
      ['review', { id: '7' }, 'Compare post 7 with the style guide.'],
    ],
  },

  'docs/guides/definitions.md: Ask the client (js)': {
    elicit: () => ({ action: 'accept', content: { plan: 'team' } }),
    calls: [['pick_plan', {}, { plan: 'team' }]],
  },

  'docs/guides/deployment.md: Replicas (js)': {
    getEnv: () => ({ MCP_DATABASE: path.join(directory, 'replicas.sqlite') }),
    setUp: addPrincipalTool,
    calls: [['get_caller', {}, { subject: 'ann', scopes: [] }]],
    verify({ process }) {
      expect(fs.existsSync(process.env.MCP_DATABASE)).toBe(true);
    },
  },

  'docs/guides/identity.md: Passport sessions (js)': {
    getEnv: () => ({ ALICE_TOKEN: TOKEN }),
    calls: [['start_draft', {}, { author: 'Alice' }]],
  },

  "docs/guides/identity.md: The app's own JWT (js)": {
    getEnv: () => ({ JWT_SECRET: SECRET }),
    getToken: () =>
      new SignJWT({ sub: 'user-1' }).setProtectedHeader({ alg: 'HS256' }).sign(SECRET_KEY),
    calls: [['get_profile', {}, { id: 'user-1' }]],
  },

  "docs/guides/identity.md: OAuth in front of the app's own JWT (js)": {
    getEnv: () => ({ JWT_SECRET: SECRET, OAUTH_ISSUER: issuer.url }),
    setUp: addCallerTool(async (req) => {
      const { payload } = await jwtVerify(req.get('authorization').split(' ')[1], SECRET_KEY);
      return { id: payload.sub };
    }),
    getToken: () => issuer.sign(),
    calls: [['get_caller', {}, { id: 'user-1' }]],
  },

  'docs/guides/identity.md: API keys (js)': {
    getEnv: () => ({ REPORTS_KEY_SHA256: hash('sha256', TOKEN) }),
    calls: [['list_orders', {}, { owner: 7, orders: [] }]],
  },

  'docs/guides/nestjs.md: NestJS (ts)': {
    async setUp({ exports: { AppModule } }) {
      const { NestFactory } = require('@nestjs/core');
      jest.replaceProperty(process, 'env', { ...process.env, MCP_AUTH_TOKEN: TOKEN });
      const app = await NestFactory.create(AppModule, { logger: false, abortOnError: false });
      await app.init();
      return listen(app.getHttpAdapter().getInstance());
    },
    calls: [
      ['create_cat', { name: 'Tom' }, { id: 1, name: 'Tom' }],
      ['create_cat', {}, /"name" is required/],
    ],
  },

  'docs/guides/openapi.md: Expose a whole API (js)': {
    getEnv() {
      const file = path.join(directory, 'openapi.json');
      const parameters = [
        { name: 'petId', in: 'path', required: true, schema: { type: 'integer' } },
      ];
      const paths = { '/pets/{petId}': { get: { operationId: 'getPet', parameters } } };
      fs.writeFileSync(
        file,
        JSON.stringify({ openapi: '3.1.0', servers: [{ url: '/api' }], paths }),
      );
      return { OPENAPI_FILE: file };
    },
    setUp: ({ app }) => void app.get('/undocumented', (req, res) => res.json({})),
    calls: [
      ['getPet', { id: 7 }, { id: '7' }],
      ['getPet', { id: 'x' }, /"id" must be an integer/],
    ],
  },

  'docs/guides/providers.md: Providers and discovery (js)': {
    principal: { scopes: ['shop.mcp'] },
    calls: [
      ['shop_get_stock', { project: 'garden' }, { project: 'garden', count: 12 }],
      ['shop_get_stock', {}, /"project" is required/],
    ],
  },

  'docs/guides/providers.md: Decorated classes (ts)': {
    setUp({ app, exports, mcpAuth, mcpEndpoint }) {
      // Discovery reads a directory, whose file passes on the exports of the compiled block.
      const modules = path.join(directory, 'modules');
      fs.mkdirSync(path.join(modules, 'billing/mcp'), { recursive: true });
      const source = 'module.exports = globalThis.exampleExports;';
      fs.writeFileSync(path.join(modules, 'billing/mcp/invoices.js'), source);
      globalThis.exampleExports = exports;
      app.use(mcpAuth(), mcpEndpoint({ discover: { dirs: [modules] } }));
    },
    calls: [['get_invoice', { id: 'A-1' }, { id: 'A-1', status: 'paid' }]],
  },

  'docs/guides/responses.md: Pages and forms (js)': {
    setUp({ app }) {
      fs.writeFileSync(path.join(directory, 'about.ejs'), '<h1><%= site.title %></h1>');
      app.set('views', directory).set('view engine', 'ejs');
    },
    calls: [
      ['get_site', {}, { title: 'Blog' }],
      ['create_post', {}, { id: '7' }],
    ],
  },

  'docs/guides/routes.md: Describe the arguments (js)': {
    calls: [
      ['create_post', { title: 'Hello' }, { title: 'Hello' }],
      ['create_post', {}, /"title" is required/],
    ],
  },

  'docs/guides/routes.md: Narrow the arguments (js)': {
    calls: [
      ['add_note', { text: 'Hello' }, { owner: 'ann', text: 'Hello' }],
      ['add_note', { text: 'Hello', userId: 'bob' }, /"userId"/],
    ],
  },

  'docs/guides/routes.md: Uploads (js)': {
    calls: [
      [
        'set_avatar',
        { avatar: { filename: 'a.png', mimeType: 'image/png', data: 'AAEC' } },
        { bytes: 3 },
      ],
    ],
  },

  'docs/guides/routes.md: Routes that cannot be annotated (js)': {
    getEnv: async () => ({
      USERS_URL: await listen(express().get('/users/:id', (req, res) => res.json(req.params))),
    }),
    calls: [['get_user', { id: '7' }, { id: '7' }]],
  },

  "docs/guides/sign-in.md: Sign in with the app's own login (js)": {
    getEnv: (origin) => ({
      MCP_URL: `${origin}/mcp`,
      MCP_DATABASE: path.join(directory, 'sign-in.sqlite'),
      MCP_SECRET: SECRET,
    }),
    scope: {
      findUser: async (id) => ({ id, active: true }),
      loadLogin(req, res, next) {
        req.user = { id: 'alice' };
        next();
      },
    },
    setUp: addCallerTool((req, { scopes }) => ({ id: req.user.id, scopes })),
    async getToken({ origin }) {
      const client = await RawClient.register(origin);
      return (await client.getTokens()).access_token;
    },
    calls: [['get_caller', {}, { id: 'alice', scopes: ['posts:read'] }]],
  },

  'docs/guides/tasks.md: Run long tasks (js)': {
    scope: { exportOrders: async ({ signal }) => ({ isAborted: signal.aborted }) },
    calls: [['export_orders', {}, { isAborted: false }]],
    async verify({ origin }) {
      const client = createTaskClient(origin);
      const { taskId } = await client.callTool('export_orders');
      const { result } = await client.waitForStatus(taskId, 'completed');
      expect(result.structuredContent).toEqual({ isAborted: false });
    },
  },

  'docs/guides/testing.md: Test your tools (js)': {
    principal: { scopes: ['posts:read'] },
    calls: [['get_post', { id: '7' }, { title: 'Post 7' }]],
  },
};
