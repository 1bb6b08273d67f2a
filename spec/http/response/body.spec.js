const zlib = require('node:zlib');
const { EXPRESS } = require('../../support/express');
const { callRoute, createHandler, createTypedHandler } = require('./harness');

const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const PAGE = '<!DOCTYPE html><html><body>Sign in</body></html>';

describe.each(EXPRESS)('on %s', (_, express) => {
  it('returns JSON as its source text and as structured content', async () => {
    const { result } = await callRoute((req, res) => res.json({ id: 1, name: 'é' }), { express });
    expect(result).toEqual({
      content: [{ type: 'text', text: '{"id":1,"name":"é"}' }],
      structuredContent: { id: 1, name: 'é' },
    });
  });

  it.each(['done', 'a < b and b > c', 'Sent to <ann@example.com>', '[ok] saved', '42'])(
    'decodes res.send(%j) as text',
    async (text) => {
      const { result } = await callRoute((req, res) => res.send(text), { express });
      expect(result).toEqual({ content: [{ type: 'text', text }] });
    },
  );

  it('parses JSON that res.send() declares as HTML', async () => {
    const { result } = await callRoute((req, res) => res.send('{"bio":"<b>hi</b>"}'), { express });
    expect(result.structuredContent).toEqual({ bio: '<b>hi</b>' });
  });

  it.each([
    ['204 with a JSON type', (req, res) => res.status(204).type('json').end(), '204 No Content'],
    ['205', (req, res) => res.status(205).send('ignored'), '205 Reset Content'],
    ['an empty 200 with a JSON type', (req, res) => res.type('json').end(), '200 OK'],
    ['an empty gzip body', createHandler(200, { 'content-encoding': 'gzip' }), '200 OK'],
  ])('returns a confirmation for %s', async (_title, handler, status) => {
    const { texts } = await callRoute(handler, { express });
    expect(texts).toEqual([`Done: the route responded with ${status}.`]);
  });

  it('returns a confirmation and the exposed headers for HEAD', async () => {
    const handler = (req, res) => res.set('X-Total', '7').send(PAGE);
    const { texts } = await callRoute(handler, {
      express,
      method: 'HEAD',
      exposeHeaders: ['X-Total'],
    });
    expect(texts).toEqual(['Done: the route responded with 200 OK.', 'X-Total: 7']);
  });

  it('returns an attachment unchanged, with its file name', async () => {
    const handler = (req, res) => res.attachment('Отчёт 1.pdf').send(BYTES);
    const { result, texts } = await callRoute(handler, { express });
    expect(result.content[0]).toEqual({
      type: 'resource',
      resource: {
        uri: `tool://tool/${encodeURIComponent('Отчёт 1.pdf')}`,
        mimeType: 'application/pdf',
        blob: BYTES.toString('base64'),
      },
    });
    expect(texts[1]).toBe('File name: Отчёт 1.pdf');
  });
});

describe('JSON', () => {
  it.each([
    ['application/vnd.api+json', '{"a":1}'],
    ['Application/JSON; Charset="UTF-8"', '{"a":1}'],
    ['application/json; charset=utf8', '{"a":1}'],
    ['application/json', '\ufeff{"a":1}'],
    ['application/json; charset=utf-16le', Buffer.from('\ufeff{"a":1}', 'utf16le')],
    ['application/json; charset=', '{"a":1}'],
    ['not a media type', '{"a":1}'],
    [undefined, '{"a":1}'],
  ])('is parsed with Content-Type %s', async (type, body) => {
    const { result, texts } = await callRoute(createTypedHandler(type, body));
    expect(texts).toEqual(['{"a":1}']);
    expect(result.structuredContent).toEqual({ a: 1 });
  });

  it.each(['null', 'false', '0', '""', '[]'])('can be the top-level value %s', async (text) => {
    const { result } = await callRoute(createTypedHandler('application/json', text));
    expect(result.structuredContent).toEqual(JSON.parse(text));
  });

  it.each([
    '{"secret":',
    "{'secret':1}",
    '{"secret":1}x',
    ' ',
    Buffer.from('"secret\xe9"', 'latin1'),
    Buffer.from('\ufeff"secret"', 'utf16le'),
  ])('fails when it is malformed: %s', async (body) => {
    const { clientText } = await callRoute(createTypedHandler('application/json', body));
    expect(clientText).toMatch(
      /^The route responded with 200 OK and malformed JSON \(reference \w+\)\.$/,
    );
  });

  it('keeps the digits of a number that parsing would round', async () => {
    const { result } = await callRoute(
      createTypedHandler('application/json', '{ "id": 9007199254740993 }'),
    );
    expect(result).toEqual({ content: [{ type: 'text', text: '{ "id": 9007199254740993 }' }] });
  });
});

describe('text', () => {
  it.each([
    ['application/x-ndjson', '{"a":1}\n{"a":2}\n'],
    ['application/jsonl', '{"a":1}\n'],
    ['text/csv', 'a,b\r\n1,2\r\n'],
    ['application/atom+xml', '<feed><title>x</title></feed>'],
    ['application/yaml', 'a: 1'],
    ['image/svg+xml', '<svg xmlns="http://www.w3.org/2000/svg"/>'],
    ['text/plain', 'Use <b>tags</b>'],
    ['text/markdown', '<!DOCTYPE html> starts a page'],
    [undefined, '<?xml version="1.0"?><a>1</a>'],
    [undefined, 'é'],
  ])('is returned unchanged with Content-Type %s', async (type, text) => {
    const { result } = await callRoute(createTypedHandler(type, text));
    expect(result).toEqual({ content: [{ type: 'text', text }] });
  });

  it.each([
    ['ISO-8859-1', [0x63, 0x61, 0x66, 0xe9], 'café'],
    ['windows-1252', [0x80, 0x93], '€“'],
    ['shift_jis', [0x93, 0xfa, 0x96, 0x7b], '日本'],
    ['utf-16le', [0xe9, 0], 'é'],
    ['utf-16be', [0xfe, 0xff, 0, 0xe9], 'é'],
    ['utf-8', [0xef, 0xbb, 0xbf, 0xc3, 0xa9], 'é'],
  ])('is decoded with charset=%s: %j', async (charset, bytes, text) => {
    const { texts } = await callRoute(
      createTypedHandler(`text/plain; charset=${charset}`, Buffer.from(bytes)),
    );
    expect(texts).toEqual([text]);
  });

  it.each(['utf-8', 'no-such-charset'])(
    'is returned as bytes if it is not valid %s',
    async (charset) => {
      const { result } = await callRoute(createTypedHandler(`text/csv; charset=${charset}`, BYTES));
      expect(result.content[0].resource.blob).toBe(BYTES.toString('base64'));
    },
  );

  it('is returned as bytes if it is UTF-16 and declares no charset', async () => {
    const body = Buffer.from('\ufeffa,b', 'utf16le');
    const { result } = await callRoute(createTypedHandler('text/csv', body));
    expect(result.content[0].resource.blob).toBe(body.toString('base64'));
  });
});

describe('HTML', () => {
  const cases = [
    ['text/html', PAGE],
    ['text/html', 'Please <a href="/login">Sign in</a>'],
    ['text/html; charset=iso-8859-1', Buffer.from('<p>Sign in, café</p>', 'latin1')],
    ['text/plain; charset=utf-16le', Buffer.from(PAGE, 'utf16le')],
    ['application/xhtml+xml', '<?xml version="1.0"?><html>Sign in</html>'],
    ['text/plain', `\ufeff\n<!-- shell -->\n${PAGE}`],
    ['application/json', PAGE],
    ['application/octet-stream', PAGE],
    [undefined, '<h1>Sign in</h1>'],
  ];

  const invalidPage = Buffer.from(PAGE.replace('Sign in', 'Sign in, café'), 'latin1');
  const invalidCases = [
    ['text/html; charset=utf-8', Buffer.from('<p>Sign in, café</p>', 'latin1')],
    ['text/html; charset=no-such-charset', Buffer.from(PAGE)],
    ['text/plain', invalidPage],
    ['application/octet-stream', invalidPage],
    [undefined, invalidPage],
  ];

  it.each([...cases, ...invalidCases])(
    'is an error by default with Content-Type %s',
    async (type, body) => {
      const { error, logText } = await callRoute(createTypedHandler(type, body));
      expect(error.message).toMatch(/and an HTML page, such as [\w ]+\.$/);
      expect(error.message).not.toContain('Sign in');
      expect(logText).toContain('MCP_UNDECLARED_HTML: GET /route');
    },
  );

  it.each(cases)('is text with html: true and Content-Type %s', async (type, body) => {
    const { texts } = await callRoute(createTypedHandler(type, body), { html: true });
    expect(texts).toEqual([expect.stringContaining('Sign in')]);
  });

  it.each(invalidCases)('is bytes with html: true if it is invalid as %s', async (type, body) => {
    const { result } = await callRoute(createTypedHandler(type, body), { html: true });
    expect(result.content[0].resource).toMatchObject({
      mimeType: 'text/html',
      blob: body.toString('base64'),
    });
  });
});

describe('a binary body', () => {
  const data = BYTES.toString('base64');
  const createResource = (mimeType) => ({
    resource: { uri: 'tool://tool/result', mimeType, blob: data },
  });

  it.each([
    ['image/png', { type: 'image', mimeType: 'image/png', data }],
    ['IMAGE/JPEG; charset=utf-8', { type: 'image', mimeType: 'image/jpeg', data }],
    ['audio/wav', { type: 'audio', mimeType: 'audio/wav', data }],
    ['video/mp4', { type: 'resource', ...createResource('video/mp4') }],
    [undefined, { type: 'resource', ...createResource('application/octet-stream') }],
  ])('is returned unchanged with Content-Type %s', async (type, block) => {
    expect((await callRoute(createTypedHandler(type, BYTES))).result).toEqual({ content: [block] });
  });

  it.each([
    ['attachment; filename="../../a b.zip"', 'a%20b.zip'],
    ["inline; filename=plain.zip; filename*=UTF-8''%zz", 'plain.zip'],
    ['attachment; filename=".."', 'result'],
    ['attachment', 'result'],
    ['', 'result'],
    ['ATTACHMENT;FILENAME="a;b.zip"', 'a%3Bb.zip'],
  ])('gets its file name from Content-Disposition: %s', async (disposition, name) => {
    const { result } = await callRoute(
      createHandler(200, { 'content-disposition': disposition }, BYTES),
    );
    expect(result.content[0].resource.uri).toBe(`tool://tool/${name}`);
  });
});

describe('a compressed body', () => {
  const createEncodedHandler = (coding, body, status = 200) =>
    createHandler(status, { 'content-type': 'application/json', 'content-encoding': coding }, body);
  const codings = [
    ['gzip', zlib.gzipSync],
    ['deflate', zlib.deflateSync],
    ['x-gzip', zlib.gzipSync],
    ['zstd', zlib.zstdCompressSync],
    ['br', zlib.brotliCompressSync],
    ['GZIP, br', (text) => zlib.brotliCompressSync(zlib.gzipSync(text))],
  ];

  it.each([...codings, ['identity', String]])(
    'is decompressed from %s',
    async (coding, compress) => {
      const { result } = await callRoute(createEncodedHandler(coding, compress('{"a":"é"}')));
      expect(result.structuredContent).toEqual({ a: 'é' });
    },
  );

  it.each(codings)('fails when %s decompresses to more than maxBytes', async (coding, compress) => {
    const { clientText } = await callRoute(
      createEncodedHandler(coding, compress('0'.repeat(50_000))),
      { maxBytes: 999 },
    );
    expect(clientText).toContain('over the limit of 999 bytes. Ask for less');
  });

  it.each([
    ['gzip', zlib.gzipSync('{"a":1}').subarray(0, -4)],
    ['br', zlib.brotliCompressSync('{"a":1}').subarray(0, -2)],
    ['gzip', '{"a":1}'],
    ['zstd', zlib.zstdCompressSync('{"a":1}').subarray(0, -2)],
    ['deflate', zlib.deflateRawSync('{"a":1}')],
    ['compress', '{"a":1}'],
    ['utf-8', '{"a":1}'],
    ['constructor', '{"a":1}'],
  ])('fails when %s is invalid or unsupported', async (coding, body) => {
    expect((await callRoute(createEncodedHandler(coding, body))).clientText).toContain(
      'cannot be read (reference',
    );
  });

  it('reports the message of a 4xx, or only its status if decompression fails', async () => {
    const valid = await callRoute(
      createEncodedHandler('gzip', zlib.gzipSync('{"error":"no"}'), 409),
    );
    expect(valid.clientText).toBe('The route responded with 409 Conflict: {"error":"no"}');
    const { error } = await callRoute(createEncodedHandler('gzip', 'broken', 409));
    expect(error).toMatchObject({ status: 409, message: 'The route responded with 409 Conflict.' });
  });
});
