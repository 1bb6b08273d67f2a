const { createHash } = require('node:crypto');
const http = require('node:http');
const { buffer } = require('node:stream/consumers');
const { EXPRESS } = require('../support/express');
const { listen } = require('../support/listen');
const scenarios = require('./scenarios');
const { createTestInjector } = require('./harness');

// These depend on the clock or on the server's keep-alive timeout.
const VOLATILE_HEADERS = ['date', 'keep-alive', 'retry-after', 'x-ratelimit-reset'];

/** Creates a client with the interface of an injector that uses Node's client over loopback. */
async function createNetworkClient(app) {
  const origin = await listen(app);
  return ({ method, url = '/', headers, body }) => {
    const agent = new http.Agent({ keepAlive: true });
    const options = { method, agent, headers: { host: 'blog.test', ...headers } };
    const request = http.request(origin + url, options);
    const response = new Promise((resolve, reject) => {
      request.on('response', resolve).on('error', reject);
      request.end(body && Buffer.from(body));
    }).then(async (res) => ({
      status: res.statusCode,
      headers: res.headers,
      body: await buffer(res),
    }));
    return { response, abort: (reason) => request.destroy(reason) };
  };
}

function normalizeResponse({ status, headers, body }) {
  const stableHeaders = Object.entries(headers).filter(
    ([name]) => !VOLATILE_HEADERS.includes(name),
  );
  const digest = createHash('sha256').update(body).digest('hex');
  return { status, headers: JSON.stringify(stableHeaders), length: body.length, digest };
}

/** Runs a scenario on a new app, and records each response and the app's events. */
async function runScenario(express, { mount, requests }, connect) {
  let current;
  const app = express();
  app.use((req, res, next) => {
    const { events, closed } = current;
    const record = (target, label, names) => {
      for (const name of names) target.on(name, () => events[label].push(name));
    };
    record(req, 'req', ['aborted', 'end', 'error', 'close']);
    record(res, 'res', ['finish', 'error', 'close']);
    res.on('finish', () => events.res.push({ socketDestroyed: req.socket.destroyed }));
    res.on('close', () => events.res.push({ ended: res.writableEnded, sent: res.headersSent }));
    const closing = [req, res].map((stream) => new Promise((done) => stream.on('close', done)));
    closed.resolve(Promise.all(closing));
    next();
  });
  mount(app, {
    express,
    observe: (...observations) => current.observations.push(...observations),
    disconnect: () => current.exchange.abort(new Error('The client disconnected.')),
  });
  app.use((error, req, res, next) =>
    res.headersSent ? next(error) : res.status(error.status ?? 500).send(error.message),
  );

  const inject = await connect(app);
  const records = [];
  let previous;
  for (const request of requests) {
    current = { events: { req: [], res: [] }, observations: [], closed: Promise.withResolvers() };
    current.exchange = inject(typeof request === 'function' ? request(previous) : request);
    previous = await current.exchange.response.catch(() => undefined);
    await current.closed.promise;
    const response = previous ? normalizeResponse(previous) : { status: 'failed' };
    records.push({ ...response, events: current.events, observations: current.observations });
  }
  return records;
}

describe.each(EXPRESS)('an injected request on %s', (_, express) => {
  test.each(Object.entries(scenarios))('matches real HTTP through %s', async (_, scenario) => {
    const injected = await runScenario(express, scenario, createTestInjector);
    const real = await runScenario(express, scenario, createNetworkClient);

    expect(real.map(({ status }) => status)).toEqual(scenario.expectedStatuses);
    expect(injected).toEqual(real);
  });

  test('already has the prototypes that Express sets', async () => {
    const app = express().use((req, res) => res.end());
    let prototypes;
    const onRequest = (...messages) => (prototypes = messages.map(Object.getPrototypeOf));
    await createTestInjector(app)({ onRequest }).response;

    expect(prototypes[0]).toBe(app.request);
    expect(prototypes[1]).toBe(app.response);
  });

  test('does not affect network requests to the same app, or modify its prototypes', async () => {
    const app = express().use(express.json(), (req, res) => res.json(req.body));
    const shared = [
      express.request,
      express.response,
      app.request,
      app.response,
      http.IncomingMessage.prototype,
      http.ServerResponse.prototype,
    ];
    const snapshotPrototypes = () =>
      shared.map((each) => [Object.getPrototypeOf(each), Reflect.ownKeys(each)]);
    const before = snapshotPrototypes();
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '[1]',
    };
    const [inject, network] = [createTestInjector(app), await createNetworkClient(app)];

    for (const sendThrough of [inject, network, inject, network]) {
      expect(String((await sendThrough(request).response).body)).toBe('[1]');
    }
    snapshotPrototypes().forEach(([prototype, keys], index) => {
      expect(prototype).toBe(before[index][0]);
      expect(keys).toEqual(before[index][1]);
    });
  });
});
