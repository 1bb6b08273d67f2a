const { defineTool, mcpEndpoint } = require('express-mcp-endpoint');
const { createMemoryStore } = require('express-mcp-endpoint/stores');
const { RateLimiterMemory, RateLimiterUnion } = require('rate-limiter-flexible');
const { rpc, serve } = require('../support/mcp');

const auth = { tokens: ['a', 'b'].map((token) => ({ token, subject: token })) };
const createCountCall = (id) => rpc('tools/call', { name: 'count' }, id);

async function serveCounterTool(options) {
  const state = { runCount: 0 };
  const tools = [
    defineTool({ name: 'count', description: 'Counts.', handler: () => ++state.runCount }),
  ];
  return { state, ...(await serve({ tools, ...options })) };
}

afterEach(() => jest.restoreAllMocks());

describe.each([
  ['in memory', () => ({ limit: 3, windowMs: 60_000 })],
  ['with an external limiter', () => new RateLimiterMemory({ points: 3, duration: 60 })],
  [
    'with a union of limiters',
    () =>
      new RateLimiterUnion(
        new RateLimiterMemory({ keyPrefix: 'minute', points: 3, duration: 60 }),
        new RateLimiterMemory({ keyPrefix: 'hour', points: 100, duration: 3600 }),
      ),
  ],
])('the rate limit %s', (_name, rateLimit) => {
  test('counts calls per subject, and does not count list requests', async () => {
    const { post, state } = await serveCounterTool({ auth, rateLimit: rateLimit() });
    await post([createCountCall(1), createCountCall(2), rpc('tools/list', {}, 3)], {
      token: 'a',
    }).expect(200);
    await post(createCountCall(), { token: 'a' }).expect(200);
    await post(createCountCall(), { token: 'a' })
      .expect(429)
      .expect('retry-after', /^(5\d|60)$/)
      .expect('content-type', /problem/);
    await post(rpc('tools/list'), { token: 'a' }).expect(200);
    await post(createCountCall(), { token: 'b' }).expect(200);
    expect(state.runCount).toBe(4);
  });

  test('rejects a whole batch that would exceed the limit', async () => {
    const { post, state } = await serveCounterTool({ rateLimit: rateLimit() });
    await post([1, 2, 3, 4].map(createCountCall)).expect(429);
    expect(state.runCount).toBe(0);
  });

  test('counts anonymous calls per IP address', async () => {
    const { post, app } = await serveCounterTool({
      auth: { allowAnonymous: true },
      rateLimit: rateLimit(),
    });
    app.set('trust proxy', 1);
    const createForwardedOptions = (ip) => ({ headers: { 'x-forwarded-for': ip } });
    await post([1, 2, 3].map(createCountCall), createForwardedOptions('203.0.113.1')).expect(200);
    await post(createCountCall(), createForwardedOptions('203.0.113.1')).expect(429);
    await post(createCountCall(), createForwardedOptions('203.0.113.2')).expect(200);
  });
});

test('defaults to 600 calls per minute, and is disabled by false', async () => {
  const batch = Array.from({ length: 100 }, (_, id) => createCountCall(id));
  const [limited, unlimited] = [
    await serveCounterTool(),
    await serveCounterTool({ rateLimit: false }),
  ];
  for (let round = 0; round < 7; round++)
    await Promise.all([limited.post(batch), unlimited.post(batch)]);
  expect([limited.state.runCount, unlimited.state.runCount]).toEqual([600, 700]);
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  await limited.post(createCountCall()).expect(200);
});

test('does not count a refused batch against the calls that are left', async () => {
  const { post, state } = await serveCounterTool({ rateLimit: { limit: 3 } });
  await post([1, 2, 3, 4].map(createCountCall)).expect(429);
  await post([1, 2, 3].map(createCountCall)).expect(200);
  await post(createCountCall()).expect(429);
  expect(state.runCount).toBe(3);
});

test('counts the calls of endpoints that share a store together', async () => {
  const options = { rateLimit: { limit: 1 }, store: createMemoryStore() };
  await (await serveCounterTool(options)).post(createCountCall()).expect(200);
  await (await serveCounterTool(options)).post(createCountCall()).expect(429);
});

test('refuses a limiter with execEvenly at set-up, also in a union', () => {
  const limiter = new RateLimiterMemory({ points: 3, duration: 60, execEvenly: true });
  for (const rateLimit of [limiter, new RateLimiterUnion(limiter)]) {
    expect(() => mcpEndpoint({ rateLimit })).toThrow('without "execEvenly"');
  }
});

describe.each([
  ['store', (increment) => ({ store: { ...createMemoryStore(), increment } })],
  ['limiter', (consume) => ({ rateLimit: { consume } })],
  [
    'member of a union',
    (consume) => {
      const limiter = Object.assign(new RateLimiterMemory({ points: 3, duration: 60 }), {
        consume,
      });
      return { rateLimit: new RateLimiterUnion(limiter) };
    },
  ],
])('responds 503 and runs no call when the %s', (_subject, createOptions) => {
  test.each([
    [
      'throws',
      () => {
        throw new Error('disk I/O error');
      },
    ],
    ['rejects', () => Promise.reject(new Error('ECONNREFUSED'))],
    ['hangs', () => new Promise(() => {})],
  ])('%s', async (_name, countCalls) => {
    const { post, state, logger } = await serveCounterTool(createOptions(countCalls));
    await post(createCountCall()).expect(503).expect('retry-after', '5');
    expect(state.runCount).toBe(0);
    expect(logger.text()).toContain("rate limiter's store");
  });
});
