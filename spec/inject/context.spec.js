const { AsyncLocalStorage } = require('node:async_hooks');
const { Writable, pipeline } = require('node:stream');
const { setTimeout: sleep } = require('node:timers/promises');
const request = require('supertest');
const { getInjectionContext } = require('../../lib/inject');
const { listen } = require('../support/listen');
const { createTestInjector, sendRequest } = require('./harness');

const sendContext = (req, res) => res.end(String(getInjectionContext(req)));

describe('getInjectionContext', () => {
  test('gives each of many concurrent requests its own context', async () => {
    const inject = createTestInjector((req, res) =>
      setTimeout(sendContext, getInjectionContext(req) % 3, req, res),
    );
    const contexts = Array.from({ length: 200 }, (_, index) => index);
    const responses = await Promise.all(contexts.map((context) => inject({ context }).response));

    expect(responses.map(({ body }) => Number(body))).toEqual(contexts);
  });

  test('returns undefined for a network request, regardless of its headers', async () => {
    const { text } = await request(await listen(sendContext))
      .get('/')
      .set('express-mcp-endpoint.context', 'editor');

    expect(text).toBe('undefined');
  });

  test.each([[{}], [{ socket: null }], [{ socket: {} }]])(
    'returns undefined for the mock %j',
    (req) => {
      expect(getInjectionContext(req)).toBeUndefined();
    },
  );

  test('still works after the exchange has completed and released its socket', async () => {
    let completed;
    await sendRequest((req, res) => ((completed = req), res.end()), { context: 'editor' });
    await new Promise((resolve) => completed.socket.once('close', resolve));

    expect(getInjectionContext(completed)).toBe('editor');
  });

  test('works from a second copy of the package', async () => {
    let copy;
    jest.isolateModules(() => (copy = require('../../lib/inject')));
    const { body } = await sendRequest((req, res) => res.end(copy.getInjectionContext(req)), {
      context: 'editor',
    });

    expect(copy.getInjectionContext).not.toBe(getInjectionContext);
    expect(String(body)).toBe('editor');
  });

  test('works after a failed pipeline, which clears req.socket', async () => {
    const failingStream = new Writable({
      write: (chunk, encoding, done) => done(new Error('Disk full')),
    });
    const app = (req, res) => pipeline(req, failingStream, () => sendContext(req, res));
    const { body } = await sendRequest(app, { method: 'PUT', body: 'a', context: 'editor' });

    expect(String(body)).toBe('editor');
  });
});

describe('AsyncLocalStorage', () => {
  const storage = new AsyncLocalStorage();

  test('does not propagate into the app, even from the request that created the injector', async () => {
    const stores = [];
    const closed = Promise.withResolvers();
    const recordStore = () => stores.push(storage.getStore());
    const app = (req, res) => {
      recordStore();
      req.on('end', () => res.end(recordStore)).resume();
      req.socket.on('close', () => closed.resolve(recordStore()));
    };

    await storage.run('outer', async () => {
      await sendRequest(app, { method: 'POST', body: 'a', onRequest: recordStore });
      expect(storage.getStore()).toBe('outer');
    });
    await closed.promise;
    expect(stores).toEqual([undefined, undefined, undefined, undefined]);
  });

  test('does not propagate into the app through an abort', async () => {
    const [entered, closed] = [Promise.withResolvers(), Promise.withResolvers()];
    const exchange = createTestInjector((req, res) => {
      res.on('close', () => closed.resolve(storage.getStore()));
      entered.resolve();
    })();
    await entered.promise;
    storage.run('outer', () => exchange.abort('gone'));

    await expect(exchange.response).rejects.toBe('gone');
    expect(await closed.promise).toBeUndefined();
  });

  test("keeps the app's own store within its request", async () => {
    const inject = createTestInjector(async (req, res) => {
      const before = storage.getStore();
      storage.enterWith(req.url);
      await sleep(1);
      res.end(`${before} ${storage.getStore()}`);
    });

    for (const url of ['/first', '/second']) {
      expect(String((await inject({ url }).response).body)).toBe(`undefined ${url}`);
      expect(storage.getStore()).toBeUndefined();
    }
  });
});
