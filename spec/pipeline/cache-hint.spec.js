const { mcpResource } = require('express-mcp-endpoint');
const { modern, rpc, serve } = require('../support/mcp');

const uri = 'docs://guide';
const PUBLIC = { 'cache-control': 'public, max-age=60' };

function serveResource(headers, { resource, ...options } = {}) {
  const annotation = mcpResource({ uri, name: 'guide', description: 'The guide.', ...resource });
  const routes = (app) =>
    app.get('/guide', annotation, (_req, res) => res.set(headers).json({ text: 'Read me.' }));
  return serve({ routes, ...options });
}

test.each([
  [{}, {}, 0, 'private'],
  [{ 'cache-control': 'max-age=3600' }, {}, 3_600_000, 'private'],
  [{ 'cache-control': 'Private,MAX-AGE="60"', age: '20' }, {}, 40_000, 'private'],
  [{ 'cache-control': 'max-age=60', age: '90' }, {}, 0, 'private'],
  [{ 'cache-control': 'public, max-age=60, no-cache' }, {}, 0, 'private'],
  [{ 'cache-control': 'no-store, max-age=60' }, {}, 0, 'private'],
  [{ 'cache-control': 'public, s-maxage=60, max-age=soon' }, {}, 0, 'private'],
  [{ ...PUBLIC, vary: '*' }, {}, 0, 'private'],
  [PUBLIC, {}, 60_000, 'public'],
  [{ ...PUBLIC, vary: 'Accept, Accept-Encoding' }, {}, 60_000, 'public'],
  [{ ...PUBLIC, vary: 'Accept, Cookie' }, {}, 60_000, 'private'],
  [PUBLIC, { resource: { scopes: [] } }, 60_000, 'private'],
  [PUBLIC, { actAs: () => ({ user: {} }) }, 60_000, 'private'],
  [PUBLIC, { forwardHeaders: ['x-tenant'] }, 60_000, 'private'],
])(
  'the headers %j with the options %j give %i ms, %s',
  async (routeHeaders, options, ttlMs, cacheScope) => {
    const { post } = await serveResource(routeHeaders, options);
    const { body, headers } = modern('resources/read', { uri });
    expect((await post(body, { headers })).body.result).toMatchObject({ ttlMs, cacheScope });
  },
);

test('a 2025 result has no cache fields', async () => {
  const { post } = await serveResource(PUBLIC);
  expect(Object.keys((await post(rpc('resources/read', { uri }))).body.result)).toEqual([
    'contents',
  ]);
});
