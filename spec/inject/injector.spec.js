const { once } = require('node:events');
const { maxHeaderSize } = require('node:http');
const { text } = require('node:stream/consumers');
const { setImmediate: nextIteration } = require('node:timers/promises');
const express = require('express');
const { createTestInjector, sendRequest } = require('./harness');

const sendOk = (req, res) => res.end('ok');
const appError = new Error('at /srv/app.js');
const throwAppError = () => {
  throw appError;
};

describe('an injected request', () => {
  test.each([
    ['a space in the URL', { url: '/a b' }, /percent-encoded/],
    ['a line break in the URL', { url: '/a\r\nx-role: admin' }, /percent-encoded/],
    ['a line feed after the URL', { url: '/a\n' }, /percent-encoded/],
    ['an unencoded letter in the URL', { url: '/é' }, /percent-encoded/],
    ['an absolute URL', { url: 'http://blog.test/' }, /start with/],
    ['a method that is not one token', { method: 'GET /other' }, /method/],
    ['a method that Node does not support', { method: 'FETCH' }, /method/],
    ['CONNECT', { method: 'CONNECT' }, /./],
    ['a line break in a header', { headers: { 'x-a': 'b\r\nx-role: admin' } }, /x-a/],
    ['a header beyond Latin-1', { headers: { 'x-a': '\u010d\u010a' } }, /x-a/],
    ['a header with no value', { headers: { 'x-a': undefined } }, /x-a/],
    ['a colon in a header name', { headers: { 'x-a: b': 'c' } }, /token/],
    ['no host', { headers: { host: '' } }, /host/],
    ["a URL over Node's limit", { url: `/${'a'.repeat(maxHeaderSize)}` }, /longer than the \d+/],
    ["a header over Node's limit", { headers: { a: 'a'.repeat(1e6) } }, /longer than the \d+/],
  ])('with %s is rejected before it reaches the app', async (_, request, message) => {
    const app = jest.fn();

    await expect(sendRequest(app, request)).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringMatching(message),
    });
    expect(app).not.toHaveBeenCalled();
  });

  test('accepts a URL up to the limit of a network server', async () => {
    const url = `/?q=${'a'.repeat(maxHeaderSize - 100)}`;
    const { body } = await sendRequest((req, res) => res.end(req.url), { url });

    expect(String(body)).toBe(url);
  });

  test('gets framing headers from its body, ignoring the supplied ones', async () => {
    const headers = {
      'Content-Length': '1',
      'transfer-encoding': 'chunked',
      connection: 'upgrade',
      upgrade: 'websocket',
      expect: 'nothing',
    };
    const app = async (req, res) => res.end(JSON.stringify([req.headers, await text(req)]));
    const { body } = await sendRequest(app, { method: 'DELETE', headers, body: 'é€' });

    expect(JSON.parse(body)).toEqual([
      { host: 'blog.test', 'content-length': '5', connection: 'keep-alive' },
      'é€',
    ]);
  });

  test('gets the response of an app that never reads its large body', async () => {
    const app = (req, res) => setTimeout(() => res.writeHead(413).end(), 2);

    expect(await sendRequest(app, { method: 'PUT', body: Buffer.alloc(4e6) })).toHaveProperty(
      'status',
      413,
    );
  });

  test.each([
    ['203.0.113.9', true, ['203.0.113.9', 'IPv4', 'https', 'blog.test']],
    ['2001:db8::1', false, ['2001:db8::1', 'IPv6', 'http', 'blog.test']],
    [undefined, undefined, [null, null, 'http', 'blog.test']],
  ])(
    'from %s has that remote address, never loopback',
    async (remoteAddress, encrypted, expected) => {
      const app = express().use((req, res) =>
        res.json([req.ip, req.socket.remoteFamily, req.protocol, req.hostname]),
      );

      expect(JSON.parse((await sendRequest(app, { remoteAddress, encrypted })).body)).toEqual(
        expected,
      );
    },
  );

  test('has a socket with the methods that apps call', async () => {
    const app = ({ socket }, res) => {
      socket.setNoDelay(true).setKeepAlive(true).setTimeout(0).unref().ref();
      res.end(
        JSON.stringify([socket.address(), socket.getPeerCertificate(), socket.bytesRead > 0]),
      );
    };

    expect(JSON.parse((await sendRequest(app, { encrypted: true })).body)).toEqual([
      { address: '127.0.0.1', family: 'IPv4', port: 443 },
      {},
      true,
    ]);
  });

  test('passes req and res to onRequest before the app', async () => {
    const received = [];
    await sendRequest((req, res) => received.push(req, res.end()), {
      onRequest: (req, res) => received.push(req, res),
    });

    expect(received).toHaveLength(4);
    expect(received[0]).toBe(received[2]);
    expect(received[1]).toBe(received[3]);
  });
});

describe('abort', () => {
  test('before dispatch prevents the app from running', async () => {
    const app = jest.fn();
    const { response, abort } = createTestInjector(app)();
    abort('early');

    await expect(response).rejects.toBe('early');
    await nextIteration();
    expect(app).not.toHaveBeenCalled();
  });

  test('from onRequest prevents the app from running', async () => {
    const app = jest.fn();
    const exchange = createTestInjector(app)({ onRequest: () => exchange.abort('early') });

    await expect(exchange.response).rejects.toBe('early');
    expect(app).not.toHaveBeenCalled();
  });

  test('allows the app to end the response afterwards', async () => {
    const entered = Promise.withResolvers();
    const exchange = createTestInjector((req, res) => entered.resolve(res))();
    const res = await entered.promise;
    exchange.abort('first');
    exchange.abort('second');

    await expect(exchange.response).rejects.toBe('first');
    await once(res, 'close');
    expect(() => res.end('late')).not.toThrow();
  });

  test('after the response has no effect', async () => {
    const exchange = createTestInjector(sendOk)();
    await exchange.response;
    exchange.abort('late');

    expect(String((await exchange.response).body)).toBe('ok');
  });

  test('from a timer interrupts an endless loop of empty writes', async () => {
    const app = (req) => {
      const write = (error) => error ?? req.socket.write('', write);
      write();
    };
    const exchange = createTestInjector(app)();
    setTimeout(exchange.abort, 10, 'timeout');

    await expect(exchange.response).rejects.toBe('timeout');
  });
});

describe('an exception', () => {
  test.each([
    ['an app', throwAppError],
    ['an async app', async () => throwAppError()],
    ['an app that has started its response', (req, res) => throwAppError(res.write('a'))],
  ])('from %s fails only its own request, and is omitted from the message', async (_, app) => {
    const inject = createTestInjector((req, res) => (req.url === '/ok' ? sendOk : app)(req, res));
    const error = await inject().response.catch((reason) => reason);

    expect(error).toMatchObject({ code: 'INCOMPLETE_RESPONSE', cause: appError });
    expect(error.message).not.toContain(appError.message);
    expect(await inject({ url: '/ok' }).response).toHaveProperty('status', 200);
  });

  test('from onRequest prevents the app from running', async () => {
    const app = jest.fn();

    await expect(sendRequest(app, { onRequest: throwAppError })).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      cause: appError,
    });
    expect(app).not.toHaveBeenCalled();
  });
});

describe('the connection', () => {
  const countTimers = () =>
    process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length;

  test.each([
    ['a response', sendOk],
    [
      'a response with Connection: keep-alive',
      (req, res) => res.setHeader('connection', 'keep-alive').end(),
    ],
    ['a response with Connection: close', (req, res) => res.setHeader('connection', 'close').end()],
    ['a response over maxBytes', (req, res) => res.write('too long')],
    ['an exception', throwAppError],
    ['an abort', (req, res, exchange) => exchange.abort('gone')],
  ])('closes after %s, and leaves no timer', async (_, respond) => {
    const closed = Promise.withResolvers();
    let openTimerCount;
    const app = (req, res) => {
      req.setTimeout(60_000);
      openTimerCount = countTimers();
      req.socket.on('close', closed.resolve);
      respond(req, res, exchange);
    };
    const exchange = createTestInjector(app)({ maxBytes: 2 });
    await Promise.allSettled([exchange.response, closed.promise]);

    expect(countTimers()).toBeLessThan(openTimerCount);
  });

  test('leaves no listener on the shared server', async () => {
    const counts = new Set();
    const inject = createTestInjector(({ socket: { server } }, res) => {
      counts.add(String(server.eventNames().map((name) => server.listenerCount(name))));
      res.end(String(server.listening));
    });
    for (let call = 0; call < 20; call++) {
      expect(String((await inject().response).body)).toBe('false');
    }

    expect(counts.size).toBe(1);
  });
});

describe('the host process', () => {
  afterEach(() => jest.useRealTimers());

  test('runs its timers during a continuous chain of calls', async () => {
    const inject = createTestInjector(sendOk);
    let hasFired = false;
    setTimeout(() => (hasFired = true), 1);
    for (let call = 0; call < 10_000 && !hasFired; call++) await inject().response;

    expect(hasFired).toBe(true);
  });

  test('may fake its timers', async () => {
    jest.useFakeTimers();

    expect(await sendRequest(sendOk)).toHaveProperty('status', 200);
  });

  test('may block the network with nock', async () => {
    const { default: nock } = require('nock');
    nock.disableNetConnect();
    try {
      expect(nock.isActive()).toBe(true);
      expect(String((await sendRequest(sendOk)).body)).toBe('ok');
    } finally {
      nock.enableNetConnect();
      nock.restore();
    }
  });
});
