const { gzipSync } = require('node:zlib');
const { rawResult } = require('../../../lib/result');
const { ToolError } = require('../../../lib/errors');
const { checkOptions } = require('../../../lib/options');
const { RESPONSE_OPTION_RULES } = require('../../../lib/http');
const { callRoute, createHandler, createTypedHandler } = require('./harness');

const sendUser = (req, res) => res.json({ id: 1, hash: 'secret' });

describe('mapResponse', () => {
  it.each([
    ['a value', ({ json }) => ({ id: json.id }), '{"id":1}'],
    ['a promise', async ({ json }) => ({ id: json.id }), '{"id":1}'],
    ['a string', ({ status }) => `Status ${status}`, 'Status 200'],
    ['a raw result', () => rawResult({ content: [{ type: 'text', text: 'raw' }] }), 'raw'],
  ])('replaces the body with %s', async (_, mapResponse, text) => {
    const { texts, clientText } = await callRoute(sendUser, { mapResponse });
    expect(texts).toEqual([text]);
    expect(clientText).not.toContain('secret');
  });

  it.each([
    ['throws', ({ body }) => JSON.parse(`${body}secret`.slice(9))],
    ['returns undefined for a read', () => {}],
    ['rejects', ({ body }) => Promise.reject(new Error(body))],
    ['returns a cycle', ({ json }) => Object.assign(json, { secret: json })],
  ])('does not expose the body when it %s', async (_, mapResponse) => {
    const { error, logText } = await callRoute(sendUser, { mapResponse });
    expect(error.message).toMatch(/^The route sent a response, but .* convert it \(reference/);
    expect(error.message).not.toContain('secret');
    expect(error.cause).toBeUndefined();
    expect(logText).toContain('GET /route');
  });

  it('can reject with a ToolError, whose message is returned', async () => {
    const mapResponse = () => Promise.reject(new ToolError('The title is taken.'));
    expect((await callRoute(sendUser, { mapResponse })).clientText).toBe('The title is taken.');
  });

  it('receives an inexact number as a string of its digits', async () => {
    const handler = createTypedHandler(
      'application/json',
      '{"id":9007199254740993,"n":[1e400,1.5]}',
    );
    const { result } = await callRoute(handler, { mapResponse: ({ json }) => json });
    expect(result.structuredContent).toEqual({ id: '9007199254740993', n: ['1e400', 1.5] });
  });

  it('receives the decompressed body, without Set-Cookie', async () => {
    const headers = { 'content-encoding': 'gzip', 'set-cookie': 'sid=secret', 'x-a': '1' };
    const { result, clientText } = await callRoute(createHandler(201, headers, gzipSync('hi')), {
      mapResponse: (response) => response,
    });
    expect(result.structuredContent).toEqual({
      status: 201,
      headers: expect.objectContaining({ 'x-a': '1', 'content-length': '2' }),
      body: 'hi',
    });
    expect(clientText).not.toMatch(/secret|gzip/);
  });

  it('keeps the media type when it returns the same bytes', async () => {
    const { result } = await callRoute(createTypedHandler('image/png', 'PNG'), {
      mapResponse: ({ body }) => body,
    });
    expect(result.content).toEqual([{ type: 'image', mimeType: 'image/png', data: 'UE5H' }]);
  });

  describe('with a rendered page', () => {
    const sendPage = createTypedHandler('text/html', '<h1>Hello</h1>');
    const locals = { post: { id: 1 }, csrf: 'secret' };
    const trace = { renders: [{ view: { name: 'post', locals }, hasCallback: false }] };
    const mapResponse = ({ view }) => view.locals.post;

    it('converts the view locals to JSON', async () => {
      const { result } = await callRoute(sendPage, { trace, mapResponse, html: true });
      expect(result).toEqual({
        content: [{ type: 'text', text: '{"id":1}' }],
        structuredContent: { id: 1 },
      });
    });

    it('does not imply html: true', async () => {
      expect((await callRoute(sendPage, { trace, mapResponse })).clientText).toContain(
        'an HTML page',
      );
    });
  });

  it('converts an allowed redirect to JSON', async () => {
    const { result } = await callRoute((req, res) => res.redirect('/posts/7'), {
      redirects: (location) => location.startsWith('/posts/'),
      mapResponse: ({ headers }) => ({ id: Number(headers.location.split('/').at(-1)) }),
    });
    expect(result.structuredContent).toEqual({ id: 7 });
  });
});

describe('exposeHeaders', () => {
  it('adds each header once, in one block after the body', async () => {
    const headers = { location: '/jobs/1', 'retry-after': '5', 'x-total': '9', 'x-other': '1' };
    const exposeHeaders = ['X-Total', 'x-total', 'location', 'X-Absent', 'constructor'];
    const { texts } = await callRoute(createHandler(202, headers, 'queued'), { exposeHeaders });
    expect(texts).toEqual(['queued', 'Location: /jobs/1\nRetry-After: 5\nX-Total: 9']);
  });

  it('never exposes Set-Cookie', async () => {
    const handler = createHandler(200, { 'set-cookie': 'sid=1' }, 'ok');
    expect((await callRoute(handler, { exposeHeaders: ['Set-Cookie'] })).texts).toEqual(['ok']);
  });

  it.each([[['SET-COOKIE']], [['X-A, X-B']], [['']], ['X-A']])(
    'rejects the value %j',
    (exposeHeaders) => {
      expect(() => checkOptions('mcpTool()', { exposeHeaders }, RESPONSE_OPTION_RULES)).toThrow(
        '"exposeHeaders" must be an array of header names other than Set-Cookie',
      );
    },
  );
});
