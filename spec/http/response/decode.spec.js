const fs = require('node:fs');
const { mcpTool } = require('express-mcp-endpoint');
const { EXPRESS } = require('../../support/express');
const { getResultText, serve } = require('../../support/mcp');
const { callRoute, createHandler } = require('./harness');

const getErrorId = (text) => /reference (\w+)/.exec(text)[1];

describe.each(EXPRESS)('on %s', (_, express) => {
  it('masks an exception, and logs it with the same error id', async () => {
    const thrown = new Error('password is hunter2');
    const handler = () => {
      throw thrown;
    };
    const { error, logText } = await callRoute(handler, { express, trace: { thrown } });
    expect(error.status).toBe(500);
    expect(error.message).toMatch(/^The route failed with 500 [\w ]+ \(reference \w+\)\.$/);
    expect(logText).toContain(getErrorId(error.message));
    expect(logText).toContain('hunter2');
  });

  it("extracts only the message from Express's default error page", async () => {
    const thrown = Object.assign(new Error('No post <5> & "more"'), { status: 404 });
    const handler = (req, res, next) => next(thrown);
    const { error } = await callRoute(handler, { express, trace: { thrown } });
    expect(error.status).toBe(404);
    expect(error.message).toBe(
      'The route responded with 404 Not Found: Error: No post <5> & "more"',
    );
  });

  it('redacts the path of a missing file', async () => {
    const handler = (req, res, next) =>
      fs.stat('/no such/directory/file', (error) => next(Object.assign(error, { status: 404 })));
    const { clientText } = await callRoute(handler, { express });
    expect(clientText).toMatch(/^The route responded with 404 .*ENOENT.* stat '\[path\]'$/);
  });

  it('returns XML that res.send() declares as HTML as text', async () => {
    const feed = '<?xml version="1.0"?><rss><title>A</title></rss>';
    expect((await callRoute((req, res) => res.send(feed), { express })).texts).toEqual([feed]);
  });

  it('reports a redirect target without its credentials or query', async () => {
    const handler = (req, res) => res.redirect('https://u:pw@id.example/login?token=abc#x');
    const { error, logText } = await callRoute(handler, { express });
    expect(error.status).toBe(302);
    expect(error.message).toContain('a redirect to https://id.example/login that was not followed');
    expect(error.message).not.toContain('"redirects"');
    expect(logText).toMatch(/MCP_UNDECLARED_REDIRECT: .*"redirects"/);
  });

  it('returns a confirmation and the Location for an allowed redirect', async () => {
    const handler = (req, res) => res.redirect(303, '/posts?id=5');
    const { texts } = await callRoute(handler, {
      express,
      redirects: (location) => location === '/posts?id=5',
    });
    expect(texts).toEqual([
      'Done: the route responded with 303 See Other.',
      'Location: /posts?id=5',
    ]);
  });
});

describe('a 5xx', () => {
  it('logs the body, and reports only the status and Retry-After', async () => {
    const { clientText, logText } = await callRoute(
      createHandler(503, { 'retry-after': '30' }, 'db-7 is down'),
    );
    expect(clientText).toMatch(
      /^The route failed with 503 [\w ]+\(reference \w+\)\.\nRetry-After: 30$/,
    );
    expect(logText).toContain('db-7 is down');
  });
});

describe('a 4xx', () => {
  it.each([
    [422, 'application/problem+json', '{ "id": 9007199254740993 }', ': { "id": 9007199254740993 }'],
    [400, 'text/plain', 'Title is needed\n', ': Title is needed'],
    [403, 'text/html', 'Editors only', ': Editors only'],
    [400, 'text/html', 'Name must not be <script>', ': Name must not be <script>'],
    [400, 'text/html', 'Expected Array<string>', ': Expected Array<string>'],
    [403, 'text/plain', 'Forbidden', '403 Forbidden.'],
    [401, 'text/html', '<html><form>Sign in</form></html>', '401 Unauthorized.'],
    [404, 'image/png', 'PNG', '404 Not Found.'],
    [400, 'application/json', 'Not JSON after all', ': Not JSON after all'],
    [499, 'text/plain', '', 'responded with 499.'],
  ])(
    'reports status %i with the message, if any, of a %s body',
    async (status, type, body, suffix) => {
      const { error } = await callRoute(createHandler(status, { 'content-type': type }, body));
      expect(error.status).toBe(status);
      expect(error.message.slice(-suffix.length)).toBe(suffix);
    },
  );

  it('reports Retry-After', async () => {
    const { clientText } = await callRoute(createHandler(429, { 'retry-after': '9' }, 'Slow down'));
    expect(clientText).toBe(
      'The route responded with 429 Too Many Requests: Slow down\nRetry-After: 9',
    );
  });
});

describe('success detection', () => {
  const unexpectedResponder = 'The middleware "requireLogin" responded.';

  it('reports an unexpected responder, without its body', async () => {
    const { clientText } = await callRoute(createHandler(200, {}, '{"login":true}'), {
      trace: { unexpectedResponder },
    });
    expect(clientText).toBe(`${unexpectedResponder} The response was 200 OK.`);
  });

  it('reports an unexpected responder even if its redirect is allowed', async () => {
    const settings = { trace: { unexpectedResponder }, redirects: () => true };
    const { clientText } = await callRoute(
      createHandler(302, { location: '/login;jsessionid=1' }),
      settings,
    );
    expect(clientText).toBe(
      `${unexpectedResponder} The response was 302 Found, a redirect to /login.`,
    );
  });

  it("reports the message of an unexpected responder's 4xx", async () => {
    const { clientText } = await callRoute(createHandler(401, {}, 'Sign in'), {
      trace: { unexpectedResponder },
    });
    expect(clientText).toBe('The route responded with 401 Unauthorized: Sign in');
  });

  it('ignores an exception if the handler itself responded', async () => {
    const trace = { thrown: new Error('recovered') };
    expect((await callRoute(createHandler(200, {}, 'ok'), { trace })).texts).toEqual(['ok']);
  });

  it('masks an exception for which an error handler sent 200', async () => {
    const trace = { unexpectedResponder, thrown: new Error('secret') };
    const { clientText, logText } = await callRoute(createHandler(200, {}, 'secret'), { trace });
    expect(clientText).toMatch(
      /^The route failed, though an error handler responded with 200 OK \(reference/,
    );
    expect(logText).toContain(getErrorId(clientText));
  });

  it.each([() => false, async () => false, () => 'yes'])(
    'rejects a redirect for redirects: %s',
    async (redirects) => {
      const { clientText } = await callRoute(createHandler(302, { location: '/login' }), {
        redirects,
      });
      expect(clientText).toContain('does not indicate success');
    },
  );

  it.each([
    [304, { location: '/a' }],
    [302, {}],
    [206, { 'content-range': 'bytes 0-1/10' }],
    [206, { 'content-range': 'bytes 0-1/*' }],
    [206, {}],
  ])('rejects status %i with headers %j', async (status, headers) => {
    const { error } = await callRoute(createHandler(status, headers, '[]'), {
      redirects: () => true,
    });
    expect(error.status).toBe(status);
  });

  it.each(['bytes 0-1/2', 'items 0-9/100'])('accepts 206 with Content-Range: %s', async (range) => {
    const { texts } = await callRoute(createHandler(206, { 'content-range': range }, '[]'));
    expect(texts).toEqual(['[]', `Content-Range: ${range}`]);
  });
});

describe('an incomplete response', () => {
  async function callTool(handler, options) {
    const annotation = mcpTool({ name: 'tool', description: 'A tool.' });
    const routes = (app) => app.get('/route', annotation, handler);
    const { call, logger } = await serve({ routes, ...options });
    const result = await call('tool', {});
    expect(result.isError).toBe(true);
    return { clientText: getResultText(result), logText: logger.text() };
  }

  it('is an error if the connection closes during the body', async () => {
    const handler = (req, res) => res.write('secret', () => res.destroy());
    const { clientText, logText } = await callTool(handler);
    expect(clientText).toMatch(/^The route failed: its [\w ]+ \(reference \w+\)\.$/);
    expect(clientText).not.toContain('secret');
    expect(logText).toContain(getErrorId(clientText));
  });

  it('is an error if the body exceeds maxResponseBytes', async () => {
    const handler = createHandler(200, {}, 'x'.repeat(101));
    const { clientText } = await callTool(handler, { maxResponseBytes: 100 });
    expect(clientText).toContain('over the limit of 100 bytes. Ask for less');
  });
});
