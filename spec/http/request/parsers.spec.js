const { EXPRESS } = require('../../support/express');
const { echo, expose, tool } = require('../../express/harness');

const TEXT_BODY_OPTIONS = { input: { body: { type: 'string' } } };
const VALUES = { admin: false, n: 5, tags: ['a'], none: null };
const skipForPath = (path, middleware) => (req, res, next) =>
  req.path === path ? next() : middleware(req, res, next);

describe.each(EXPRESS)('body encoding on %s', (_, express) => {
  const createFormParser = () => express.urlencoded({ extended: true });
  const handler = jest.fn((req, res) =>
    res.json(Buffer.isBuffer(req.body) ? req.body.toString() : req.body),
  );
  const callWithParsers = (parsers, options, args) => {
    handler.mockClear();
    return expose(express().post('/x', tool('t', options), ...parsers, handler)).call('t', args);
  };
  const wrappedJsonParser = (req, res, next) =>
    req.url === '/hook' ? next() : express.json()(req, res, next);
  const opaqueJsonParser = skipForPath('/hook', express.json());

  it.each([
    ['a wrapped json() alone', [wrappedJsonParser]],
    ['a JSON:API parser', [express.json({ type: 'application/vnd.api+json' })]],
    ['an undetectable json() with text()', [opaqueJsonParser, express.text()]],
    [
      'an undetectable json() with an explicit encoding',
      [opaqueJsonParser, createFormParser()],
      { encoding: 'json' },
    ],
  ])('sends JSON to %s', async (_, parsers, options = {}) => {
    expect(await callWithParsers(parsers, options, VALUES)).toEqual(VALUES);
  });

  it.each([
    ['text() for CSV', [express.json(), express.text({ type: 'text/csv' })]],
    ['raw()', [express.raw()]],
    ['raw() for any type', [express.raw({ type: '*/*' })]],
    ['raw() for JSON', [express.raw({ type: 'application/json' })]],
  ])('sends a string body unchanged to %s', async (_, parsers) => {
    expect(await callWithParsers(parsers, TEXT_BODY_OPTIONS, { body: 'é,"b"\n' })).toBe('é,"b"\n');
  });

  it.each([
    ["encoding: 'json'", [wrappedJsonParser, createFormParser()], {}, { admin: false }],
    ["encoding: 'json'", [opaqueJsonParser, createFormParser()], {}, { admin: false }],
    ['"type"', [express.json({ type: 'application/x-own' })], {}, { a: 1 }],
    ['"type"', [express.text({ type: 'text/x-own' })], TEXT_BODY_OPTIONS, { body: 'a' }],
    ['type: "string"', [express.text()], {}, { body: 'a' }],
  ])(
    'aborts before the handler when the body is not parsed, and logs the advice %s',
    async (expectedHint, parsers, options, args) => {
      handler.mockClear();
      const mcp = expose(express().post('/x', tool('t', options), ...parsers, handler));
      await expect(mcp.call('t', args)).rejects.toThrow(/parser.*\. It was stopped there\.$/);
      expect(mcp.logger.text()).toContain(expectedHint);
      expect(handler).not.toHaveBeenCalled();
    },
  );

  it('lets the handler parse a body with an explicit encoding, and fails if nothing reads it', async () => {
    const parseInHandler = (req, res) => express.json()(req, res, () => res.json(req.body));
    const app = express()
      .use(createFormParser())
      .post('/x', tool('t', { encoding: 'json' }), parseInHandler);
    expect(await expose(app).call('t', VALUES)).toEqual(VALUES);
    await expect(
      callWithParsers([createFormParser()], { encoding: 'json' }, VALUES),
    ).rejects.toThrow('No parser');
  });

  it("calls a parser's verify option only for the dispatched request", async () => {
    const verify = jest.fn();
    await callWithParsers([express.json({ verify })], {}, { a: 1 });
    expect(verify).toHaveBeenCalledTimes(1);
  });
});

describe.each(EXPRESS)('declared query names with brackets on %s', (_, express) => {
  const args = { 'page[size]': 5, 'page[number]': 2, 'ids[]': [7] };
  const properties = { 'page[size]': {}, 'page[number]': {}, 'ids[]': {} };
  const pagedTool = tool('t', { input: { query: { type: 'object', properties } } });
  const exposeWithParser = (parser) =>
    expose(express().set('query parser', parser).get('/x', pagedTool, echo));

  it.each([
    ['extended', { page: { size: '5', number: '2' }, ids: ['7'] }],
    ['simple', { 'page[size]': '5', 'page[number]': '2', 'ids[]': ['7'] }],
  ])('are encoded for the %s parser', async (parser, expected) => {
    expect((await exposeWithParser(parser).call('t', args)).query).toEqual(expected);
    expect(
      (await exposeWithParser(parser).request({ path: '/x', query: args })).json.query,
    ).toEqual(expected);
  });

  it('are rejected with an argument that the parser would merge them with', async () => {
    await expect(exposeWithParser('extended').call('t', { ...args, page: 1 })).rejects.toThrow(
      '"page"',
    );
  });
});
