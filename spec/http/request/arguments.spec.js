const express5 = require('express');
const { body, query } = require('express-validator');
const fc = require('fast-check');
const { unlessMcp } = require('../../../lib/express');
const { EXPRESS } = require('../../support/express');
const { echo, expose, tool, toolError } = require('../../express/harness');

const callNext = (_req, _res, next) => next();
const createObjectSchema = (properties) => ({ type: 'object', properties });

describe.each(EXPRESS)('arguments on %s', (_, express) => {
  const isExpress5 = express === express5;
  let app;
  let mcp;
  beforeEach(() => {
    app = express().set('query parser', 'extended');
    mcp = expose(app);
  });
  const expectRejected = (name, args, pattern) =>
    expect(mcp.prepare(name, args)).rejects.toMatchObject(toolError(pattern));

  describe('path parameters', () => {
    it.each(['a/b', '50%', 'x?y#z', 'é', '$&', '%2e%2e', 'a+b c', '😀'])(
      'round-trips %j',
      async (id) => {
        app.get('/files/:id', tool('file'), echo);
        expect((await mcp.call('file', { id })).params).toEqual({ id });
      },
    );

    it.each(
      ['', '.', '..', '../../x', 'a\\..', null, {}, ['a'], '\ud800', undefined].map((it) => [it]),
    )('rejects %j', async (id) => {
      app.get('/users/:id', tool('user'), echo);
      await expectRejected('user', { id }, /"id"/);
    });

    it('rejects values that the route pattern would parse differently', async () => {
      app.get('/r/:from-:to', tool('range'), echo);
      app.get(isExpress5 ? '/o{/:a}{/:b}' : '/o/:a?/:b?', tool('optional'), echo);
      await expectRejected('range', { from: 'a-b', to: 'c-d' }, /would not receive "from", "to"/);
      await expectRejected('optional', { b: 'x' }, /would not receive/);
    });

    it('does not bypass middleware that is mounted on the literal path', async () => {
      app.use('/u/@admin', (_req, res) => res.sendStatus(403));
      app.get('/u/:name', tool('user'), echo);
      await expect(mcp.call('user', { name: '@admin' })).rejects.toMatchObject({ status: 403 });
    });
  });

  describe('values that match an earlier route', () => {
    const addTool = () => app.delete('/users/:id', tool('drop', { scopes: [] }), echo);

    it.each([
      ['differs in letter case', () => app.delete('/users/all', echo)],
      ['has a trailing slash', () => app.delete('/users/all/', echo)],
      ['handles all methods', () => app.all('/users/all', echo)],
      ['has an array of paths', () => app.delete(['/people', '/users/all'], echo)],
      ['is a RegExp', () => app.delete(/^\/users\/all$/i, echo)],
      ['is in a nested router', () => app.use('/users', express.Router().delete('/all', echo))],
      [
        'is in a sub-app with several mount paths',
        () => app.use(['/p', '/users'], express().delete('/all', echo)),
      ],
      ['has a parameter in another segment', () => app.delete('/:kind/all', echo)],
    ])('are rejected when that route %s', async (_, addShadowingRoute) => {
      addShadowingRoute();
      addTool();
      await expectRejected('drop', { id: 'ALL' }, /Another route would take/);
      expect((await mcp.call('drop', { id: 'allan' })).params).toEqual({ id: 'allan' });
    });

    it.each([
      ['matches any path', () => app.all(isExpress5 ? '/*all' : '*', callNext)],
      ['matches any value', () => app.delete('/users/:name', callNext)],
      ['handles another method', () => app.get('/users/all', echo)],
      [
        'is case-sensitive',
        () => app.use(express.Router({ caseSensitive: true }).delete('/users/all', echo)),
      ],
      ['is strict', () => app.use(express.Router({ strict: true }).delete('/users/all/', echo))],
    ])('are accepted when that route %s', async (_, addRoute) => {
      addRoute();
      addTool();
      expect((await mcp.call('drop', { id: 'ALL' })).params).toEqual({ id: 'ALL' });
    });

    it('are rejected when that route is added to an earlier router after the first call', async () => {
      const router = express.Router();
      const route = app.use('/users', router).route('/users/old').get(echo);
      addTool();
      await mcp.call('drop', { id: 'all' });
      route.delete(echo);
      await expectRejected('drop', { id: 'old' }, /Another route/);
      router.delete('/all', echo);
      await expectRejected('drop', { id: 'all' }, /Another route/);
    });

    it('are rejected when that route matches a subset of the allowed values', async () => {
      app.get(/^\/n\/\d+$/, echo).get(isExpress5 ? '/n/:id' : '/n/:id(\\w+)', tool('named'), echo);
      await expectRejected('named', { id: 5 }, /Another route/);
      expect((await mcp.call('named', { id: 'a' })).url).toBe('/n/a');
    });

    it('are rejected when a GET route would handle the HEAD request', async () => {
      app.get('/users/me', echo).head('/users/:id', tool('exists'), echo);
      await expectRejected('exists', { id: 'me' }, /Another route/);
    });

    it('are rejected when an earlier tool route matches every value', async () => {
      app.get('/users/:id', tool('user', { scopes: ['admin'] }), echo);
      app.get('/users/me', tool('me'), echo);
      await expectRejected('me', {}, /Another route/);
    });
  });

  describe('query parameters', () => {
    const manyTags = Array.from({ length: 25 }, (_, index) => `t${index}`);

    it.each([
      ['extended', { tags: ['a'] }, { tags: ['a'] }],

      ['extended', { filter: { a: 1, b: [true] } }, { filter: { a: '1', b: ['true'] } }],
      ['extended', { sort: [{ by: 'a' }, { by: 'b' }] }, { sort: [{ by: 'a' }, { by: 'b' }] }],
      ['simple', { tags: manyTags, 'a[b]': '' }, { tags: manyTags, 'a[b]': '' }],
      ['simple', { tags: ['a'] }, { tags: ['a'] }],
    ])('round-trip through the %s parser: %j', async (parser, args, received) => {
      app.set('query parser', parser).get('/s', tool('search'), echo);
      expect((await mcp.call('search', args)).query).toEqual(received);
    });

    it.each([
      ['simple', { filter: { a: 1 } }],
      ['extended', { 'filter[a]': 'x' }],
      ['extended', { filter: { a: { b: { c: { d: { e: { f: { g: 1 } } } } } } } }],
      ['extended', { filter: null }],
      ['extended', { filter: [] }],
      ['extended', { filter: 'a\udc00' }],
      [false, { filter: 'x' }],
    ])('are rejected when the parser %s cannot represent %j', async (parser, args) => {
      app.set('query parser', parser).get('/s', tool('search'), echo);
      await expectRejected('search', args, /^"filter/);
    });

    it('are rejected if the parser would convert a long array to an object', async () => {
      app.get('/s', tool('search'), echo);
      // Express 5's extended parser converts an array of more than 20 items to an object.
      const outcome = await mcp.call('search', { tags: manyTags }).catch((error) => error);
      expect(outcome).toMatchObject(
        isExpress5 ? toolError(/"tags"/) : { query: { tags: manyTags } },
      );
    });

    it('encode a space as %20', async () => {
      app.get('/s', tool('search'), echo);
      expect((await mcp.call('search', { q: 'a b' })).url).toBe('/s?q=a%20b');
    });

    it('are rejected above the length and count limits', async () => {
      app.get('/s', tool('search'), echo);
      const keys = Array.from({ length: 1100 }, (_, index) => [`k${index}`, 1]);
      await expectRejected('search', { q: 'x'.repeat(20000) }, /shorter/);
      await expectRejected('search', Object.fromEntries(keys), /fewer/);
      await expectRejected('search', { ids: Array(500000).fill(1) }, /fewer/);
    });
  });

  describe('body fields', () => {
    it('are encoded as JSON, and as {} when there are none', async () => {
      app.use(express.urlencoded({ extended: true }), express.json());
      app.post('/p/:id', tool('post'), echo);
      const args = { n: 1, none: null, half: '\ud800' };
      expect((await mcp.call('post', { id: 1, ...args })).body).toEqual(args);
      expect((await mcp.call('post', { id: 1 })).body).toEqual({});
    });

    it('are assigned to the location that their validators read, including validators in use()', async () => {
      app.use(express.json()).use('/items', query('dry').isBoolean());
      app.use('/other', query('note').isInt());
      app.put(
        '/items/:id',
        tool('put'),
        body('id').isInt(),
        unlessMcp(query('_csrf').isInt()),
        echo,
      );

      expect(Object.keys(mcp.getOperation('put').getInput().schema.properties).sort()).toEqual([
        'body_id',
        'dry',
        'id',
      ]);
      const received = await mcp.call('put', { id: 1, body_id: 2, dry: true, note: 'n' });
      expect([received.url, received.body]).toEqual(['/items/1?dry=true', { id: 2, note: 'n' }]);
    });

    it('may be a single non-object value', async () => {
      const input = (type) => ({ input: { body: { type } } });
      app.post('/list', express.json(), tool('list', input('array')), echo);
      app.post('/text', express.text(), tool('text', input('string')), echo);
      expect((await mcp.call('list', { body: [1] })).body).toEqual([1]);
      expect((await mcp.call('text', { body: 'é' })).body).toBe('é');
      await expectRejected('list', { body: [], stray: 1 }, /"stray"/);
    });

    it('are form-encoded when the route has only a form parser', async () => {
      app.use(unlessMcp(express.json()));
      app.post('/flat', express.urlencoded({ extended: false }), tool('flat'), echo);
      app.post('/deep', express.urlencoded({ extended: true }), tool('deep'), echo);

      expect((await mcp.call('flat', { a: 'é &', b: [1, 2] })).body).toEqual({
        a: 'é &',
        b: ['1', '2'],
      });
      expect((await mcp.call('deep', { a: { b: ['c'] } })).body).toEqual({ a: { b: ['c'] } });
      await expectRejected('flat', { a: { b: 1 } }, /"a"/);
    });

    it('are rejected for DELETE unless declared', async () => {
      const input = { query: createObjectSchema({ before: { type: 'string' } }) };
      app.delete('/logs', tool('purge', { scopes: [], input }), echo);
      expect((await mcp.call('purge', { before: 'may' })).url).toBe('/logs?before=may');
      await expectRejected('purge', { level: 'debug' }, /"level" is not an argument/);
    });

    it.each(['get', 'post'])('must not include _method on %s', async (method) => {
      app[method]('/x', tool('x'), echo);
      await expectRejected('x', { _method: 'DELETE' }, /"_method"/);
    });
  });

  it('logs an unconvertible schema once', () => {
    const unconvertibleSchema = {
      '~standard': { version: 1, vendor: 'other', validate: () => ({}) },
    };
    app.post('/x', tool('x', { input: { body: unconvertibleSchema } }), echo);
    mcp.getOperation('x').getInput();
    app.get('/late', echo);
    mcp.getOperation('x').getInput();
    expect(mcp.logger.lines).toEqual([expect.stringContaining('MCP_PARTIAL_SCHEMA')]);
  });

  it('delivers any string unchanged to the target handler, or rejects it before dispatch', async () => {
    const handler = (req, res) => res.json({ ...req.params, ...req.query, ...req.body });
    const otherHandler = jest.fn((_req, res) => res.json({}));
    app.get(['/p/all', '/p/:a/edit', '/p'], otherHandler);
    app.get('/p/:v', tool('path'), handler);
    app.get('/d/:v-:w.json', tool('dashed'), handler);
    app.use('/m/:v', express.Router({ mergeParams: true }).get('/', tool('mount'), handler));
    app.get('/q', tool('query'), handler);
    app.post('/j', express.json(), tool('json'), handler);
    app.post('/f', express.urlencoded({ extended: true }), tool('form'), handler);
    app.use(otherHandler);

    const characters = '/\\.%?#&=+-[] ;:@\0\né\ud800a'.split('');
    const fragments = [...characters, '..', '%2F', 'all', 'ALL', 'edit', ']='];
    const text = fc.oneof(
      fc.string({ unit: fc.constantFrom(...fragments), maxLength: 4 }),
      fc.string({ unit: 'binary' }),
    );
    const name = fc.constantFrom('path', 'dashed', 'mount', 'query', 'json', 'form');
    let deliveredCount = 0;
    const property = fc.asyncProperty(name, text, text, async (tool, v, w) => {
      const args = { v, ...(tool === 'dashed' ? { w } : { [`k${w}`]: v }) };
      const prepared = await mcp.prepare(tool, args).catch((error) => error);
      if (prepared.name === 'ToolError') return true;
      deliveredCount += 1;
      expect(JSON.parse((await prepared.execute()).text)).toEqual(args);
      return true;
    });
    await fc.assert(property, { seed: 7, numRuns: 500 });
    expect(deliveredCount).toBeGreaterThan(300);
    expect(otherHandler).not.toHaveBeenCalled();
  });
});
