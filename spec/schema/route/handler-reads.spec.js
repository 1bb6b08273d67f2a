const { analyzeHandler, describeRoute, findUndeclaredReads } = require('../../../lib/schema');

const parameters = [{ name: 'id', optional: false, wildcard: false }];
const TITLE = { body: { type: 'object', properties: { title: { type: 'string' } } } };

/** A function with exactly this source text, which the test transform would otherwise rewrite. */
const compileHandler = (sourceText) => require('node:vm').runInNewContext(`(${sourceText})`);

test.each([
  [
    '(req) => [req.body.a, req.body?.b, req.query["c-d"], req.params.id]',
    'params.id query.c-d body.a body.b',
  ],
  ['(r) => { const { a: x, b = 1, ...rest } = r.body ?? {}; rest.c; }', 'body.a body.b body.c'],
  ['async ({ body: { a }, query }) => query.b', 'query.b body.a'],
  [
    '(req) => { const { body } = req; const q = req.query; let a; ({ a } = body); q.b.trim(); }',
    'query.b body.a',
  ],
  ['{ async handle(req) { return req.body.a; } }.handle', 'body.a'],
  ['(req) => load().then(() => req.body.a)', 'body.a'],
  [
    '(req) => { req.body.a = req.body.map(req.body.length); delete req.body.b; req.body[key]; }',
    '',
  ],
  ['(req) => { /* req.body.a */ "req.body.b"; list.map((req) => req.body.c); }', ''],
  ['((req) => req.body.a).bind(null)', ''],
  ['((fn) => (req, res, next) => fn(req, res).catch(next))((r) => r.body.a)', 'body.a'],
  ['((fn) => (...args) => fn(...args))((r) => r.body.a)', 'body.a'],
  ['((fn) => function () { fn.apply(this, arguments); })(function* (r) { r.body.a; })', 'body.a'],
  ['((wrap) => wrap(wrap((r) => r.body.a)))((fn) => (req) => fn.call(null, req))', 'body.a'],
  ['((getPage) => (req) => getPage(1, req.query))((base, { page }) => page)', 'query.page'],
  ['((log) => (req, res) => log(res))((req) => req.body.a)', ''],
  ['((fn) => (req) => list.map(function () { fn(...arguments); }))((r) => r.body.a)', ''],
  ['(() => { const retry = (req) => req.body.a ?? retry(req); return retry; })()', 'body.a'],
  ['((fn) => (req) => fn(req))(null)', ''],
])('%s reads "%s"', (sourceText, expected) => {
  const reads = Object.entries(analyzeHandler(compileHandler(sourceText)).reads);
  const names = reads.flatMap(([location, set]) => [...set].map((name) => `${location}.${name}`));
  expect(names.join(' ')).toBe(expected);
});

test.each([
  ['(req) => User.create(req.body)', true],
  ['({ body }) => new User(body)', true],
  ['(req) => User.create(req.body.user, req.query)', false],
])('%s forwards the body: %p', (sourceText, expected) => {
  expect(analyzeHandler(compileHandler(sourceText)).isBodyForwarded).toBe(expected);
});

test.each([
  ['every body field if none is declared', {}, 'body.id body.title body.by'],
  ['every other field of a strict tool', { input: TITLE }, 'query.page body.id body.by'],
  [
    'no field that is omitted on purpose',
    { input: TITLE, omit: ['title'] },
    'query.page body.id body.by',
  ],
  [
    "only a path parameter's name for an open tool",
    { input: TITLE, unknownArguments: 'allow' },
    'body.id',
  ],
  ['no body field for a GET route', { method: 'GET' }, ''],
])('reports %s', (_, metadata, expected) => {
  const middleware = [({ body, query }) => [body.id, body.title, body.by, query.page]];
  const route = { method: 'POST', template: '/{id}', parameters, middleware, ...metadata };
  const input = describeRoute(route);
  expect(findUndeclaredReads(input, route.method).join(' ').replaceAll('req.', '')).toBe(expected);
  expect(input.warnings).toEqual([]);
});
