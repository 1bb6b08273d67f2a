const { csrfSync } = require('csrf-sync');
const express = require('express');
const { defineTool, mcpAuth, mcpConsent, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const session = require('express-session');
const { body, oneOf } = require('express-validator');
const { runCheck } = require('../../../lib/cli/commands/check');
const { findWarnings } = require('../../../lib/cli/commands/check-rules');
const { findEndpoint } = require('../../../lib/endpoint');
const { createSignInOptions } = require('../../auth/sign-in/harness');
const { EXPRESS } = require('../../support/express');
const { memoryLogger } = require('../../support/logger');

const TOOL = { name: 'a', description: 'Does what its name says.' };
const INVALID_SCHEMA = { type: 'object', properties: { a: { type: 'strng' } } };
const EMPTY_INPUT = { query: { type: 'object', additionalProperties: false } };

async function checkApp(
  { route = 'get /a/:id', tool, endpoint, precedingMiddleware = [], validators = [] },
  principal,
) {
  const logger = memoryLogger();
  const app = express();
  app.use(
    ...precedingMiddleware,
    mcpAuth({ logger }),
    mcpEndpoint({ name: 'shop', logger, ...endpoint }),
  );
  if (route) {
    const [method, path] = route.split(' ');
    app[method](path, mcpTool({ ...TOOL, ...tool }), ...validators, (req, res) => res.json({}));
  }
  const { text, failed } = await runCheck(
    { app, endpoint: findEndpoint(app) },
    { json: true, principal },
  );
  return { ...JSON.parse(text), failed };
}

const createDefinitionSetup = (inputSchema) => ({
  route: null,
  endpoint: { tools: [defineTool({ ...TOOL, inputSchema, handler: () => 1 })] },
});

test.each([
  ['a read with only a path parameter', {}],
  ['a route that declares no arguments', { route: 'get /a', tool: { input: EMPTY_INPUT } }],
  ['a hand-written tool without arguments', createDefinitionSetup(undefined)],
  [
    'a description written without spaces',
    { tool: { description: '指定された記事を取得して返します。' } },
  ],
  [
    'the short summary of an OpenAPI operation',
    {
      tool: { description: 'Get a hook' },
      endpoint: {
        openapi: { openapi: '3.1.0', paths: { '/a/{id}': { get: { summary: 'Get a hook' } } } },
      },
    },
  ],
  ['the longest name that fits', { tool: { name: 'a'.repeat(53) } }],
  ['confirm with sessions', { tool: { confirm: true }, endpoint: { sessions: true } }],
  ['a preceding body parser', { precedingMiddleware: [express.json()] }],
])('accepts %s', async (_, setup) => {
  expect(await checkApp(setup)).toEqual({ tools: 1, errors: [], warnings: [], failed: false });
});

test.each([
  ['a route input', { route: 'post /a', tool: { input: { body: INVALID_SCHEMA } } }],
  ['a hand-written input', createDefinitionSetup(INVALID_SCHEMA)],
  [
    'a prompt',
    { endpoint: { prompts: [{ ...TOOL, inputSchema: INVALID_SCHEMA, handler: () => '' }] } },
  ],
  ['an output', { tool: { outputSchema: INVALID_SCHEMA } }],
])('fails on %s schema that does not compile', async (_, setup) => {
  const errors = [{ code: 'MCP_INVALID_SCHEMA', message: expect.stringContaining('"a"') }];

  expect(await checkApp(setup)).toMatchObject({ errors, warnings: [], failed: true });
});

test.each([
  ['MCP_NO_TOOLS', /mcpTool/, { route: null }],
  ['MCP_EMPTY_SCHEMA', /GET \/a.*withSchema/, { route: 'get /a' }],
  ['MCP_EMPTY_SCHEMA', /has only path parameters/, { route: 'put /a/:id' }],
  [
    'MCP_PARTIAL_SCHEMA',
    /oneOf/,
    { route: 'post /a', validators: [oneOf([body('a').isInt(), body('b').isInt()])] },
  ],
  ['MCP_THIN_DESCRIPTION', /"Get a."/, { tool: { description: 'Get a.' } }],
  ['MCP_LONG_NAME', /combined length by 1\./, { tool: { name: 'a'.repeat(54) } }],
  ['MCP_CONFIRM_WITHOUT_SESSIONS', /sessions: true/, { tool: { confirm: true } }],
  [
    'MCP_MOUNTED_LATE',
    /"session"/,
    { precedingMiddleware: [session({ secret: 's', resave: false, saveUninitialized: false })] },
  ],
  [
    'MCP_MOUNTED_LATE',
    /CSRF token/,
    { precedingMiddleware: [csrfSync().csrfSynchronisedProtection] },
  ],
  ['MCP_MOUNTED_LATE', /may be a sanitizer/, { precedingMiddleware: [(req, res, next) => next()] }],
])('warns with %s, matching %s', async (code, message, setup) => {
  const warnings = [{ code, message: expect.stringMatching(message) }];

  expect(await checkApp(setup)).toMatchObject({ errors: [], warnings, failed: false });
});

test('counts the tools that the principal may use', async () => {
  expect(await checkApp({ tool: { scopes: ['a'] } }, { scopes: ['b'] })).toMatchObject({
    permitted: 0,
  });
});

describe.each(EXPRESS)('the mount on %s', (_, createApp) => {
  test.each([
    ['/', [], ['MCP_NO_AUTH']],
    ['/mcp', [mcpAuth], ['MCP_DOUBLED_PATH']],
    ['/api', [mcpAuth], []],
  ])('at %s after %p produces the warnings %j', async (mount, precedingMiddleware, codes) => {
    const logger = memoryLogger();
    const middleware = mcpEndpoint({ logger, ...createDefinitionSetup().endpoint });
    const app = createApp().use(
      mount,
      ...precedingMiddleware.map((createMiddleware) => createMiddleware({ logger })),
      middleware,
    );
    const endpoint = findEndpoint(app);
    const warnings = findWarnings(await endpoint.inspect(), { app, endpoint });

    expect(warnings.map(({ code }) => code)).toEqual(codes);
  });
});

describe.each(EXPRESS)('signIn on %s', (_, createApp) => {
  test.each([
    ['without mcpConsent()', (app) => app, ['MCP_NO_CONSENT']],
    ['with mcpConsent()', (app) => app.use(mcpConsent()), []],
    ['with mcpConsent() in a router', (app) => app.use(createApp.Router().use(mcpConsent())), []],
  ])('%s produces the expected warnings', async (_, mountConsent, codes) => {
    const logger = memoryLogger();
    const app = createApp().use(
      mcpAuth({ signIn: createSignInOptions(), logger }),
      mcpEndpoint({ logger, ...createDefinitionSetup().endpoint }),
    );
    mountConsent(app);
    const endpoint = findEndpoint(app);
    const warnings = findWarnings(await endpoint.inspect(), { app, endpoint });

    expect(warnings.map(({ code }) => code)).toEqual(codes);
  });
});
