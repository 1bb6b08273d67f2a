const { startApp } = require('./harness');

const allowedOrigins = ['https://App.example.com:443/', 'chrome-extension://abcdef'];

it.each([
  ['https://app.example.com', 200, true],
  ['chrome-extension://abcdef', 200, true],
  ['http://localhost:6274', 200, false],
  ['http://127.0.0.1:3000', 200, false],
  ['http://[::1]:3000', 200, false],
  ['http://app.example.com', 403, false],
  ['https://app.example.com:8443', 403, false],
  ['https://app.example.com.evil.example', 403, false],
  ['http://localhost.evil.example', 403, false],
  ['http://127.0.0.1.evil.example', 403, false],
  ['http://localhost@evil.example', 403, false],
  ['null', 403, false],
  ['', 403, false],
])('responds to the Origin %p with %i (CORS headers: %p)', async (origin, status, hasCors) => {
  const { post } = await startApp({ token: 't', allowedOrigins });
  const { headers } = await post('t').set('origin', origin).expect(status);
  expect(headers['access-control-allow-origin']).toBe(hasCors ? origin : undefined);
  expect(headers['access-control-allow-credentials']).toBeUndefined();
  expect(headers.vary).toBe('Origin');
});

it.each(['post', 'get', 'delete'])(
  'blocks DNS rebinding of %s to an anonymous endpoint, although Host matches Origin',
  async (method) => {
    const { createRequest } = await startApp({ allowAnonymous: true });
    const sendFromHost = (host) =>
      createRequest()
        [method]('/mcp')
        .set({ host, origin: `http://${host}` });
    await sendFromHost('evil.example:3000').expect(403);
    await sendFromHost('localhost:3000').expect(200);
  },
);

it('exposes WWW-Authenticate to an allowed origin', async () => {
  const { post } = await startApp({ token: 't', allowedOrigins });
  const { headers } = await post().set('origin', 'https://app.example.com').expect(401);
  expect(headers['access-control-expose-headers']).toContain('WWW-Authenticate');
});

it('does not check the origin on other paths', async () => {
  const { post } = await startApp({ token: 't', allowedOrigins });
  const { headers } = await post('t', '/posts').set('origin', 'https://evil.example').expect(200);
  expect(headers.vary).toBeUndefined();
});

describe('a preflight', () => {
  const sendPreflight = (createRequest, origin) =>
    createRequest().options('/mcp').set({
      origin,
      'access-control-request-method': 'POST',
      'access-control-request-headers': 'authorization, mcp-param-region',
    });

  it('needs no token', async () => {
    const { createRequest } = await startApp({ token: 't', allowedOrigins });
    const { headers } = await sendPreflight(createRequest, 'https://app.example.com').expect(204);
    expect(headers['access-control-allow-headers']).toBe('authorization, mcp-param-region');
    expect(headers['access-control-allow-methods']).toContain('POST');
  });

  it('from a foreign origin gets 403', async () => {
    const { createRequest } = await startApp({ token: 't', allowedOrigins });
    await sendPreflight(createRequest, 'https://evil.example').expect(403);
  });

  it('from an unlisted loopback origin gets no CORS headers, and logs a diagnostic', async () => {
    const { createRequest, logger } = await startApp({ token: 't' });
    const { headers } = await sendPreflight(createRequest, 'http://localhost:5173').expect(204);
    expect(headers['access-control-allow-origin']).toBeUndefined();
    expect(logger.text()).toContain('MCP_ORIGIN_NOT_LISTED');
  });
});
