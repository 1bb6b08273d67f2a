const { once } = require('node:events');
const { Readable, pipeline } = require('node:stream');
const { promisify } = require('node:util');
const fc = require('fast-check');
const { ResponseParser } = require('../../lib/inject/response-parser');
const { sendRequest } = require('./harness');

const writeContentLength = (res, length) => res.writeHead(200, { 'content-length': length });
const createRawResponder = (text) => (req) => req.socket.end(text);
const CHUNKED = 'HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n';

function removeFraming(res) {
  res.removeHeader('transfer-encoding');
  return res;
}

describe('a response', () => {
  test.each([
    ['is shorter than its Content-Length', (req, res) => writeContentLength(res, 5).end('abc')],
    [
      'counts characters for its Content-Length',
      (req, res) => writeContentLength(res, 2).end('éé'),
    ],
    ['has a body and a Content-Length of 0', (req, res) => writeContentLength(res, 0).end('a')],
    [
      'continues after its Content-Length',
      (req, res) => writeContentLength(res, 1).write('a', () => setTimeout(() => res.end('b'), 2)),
    ],
    [
      'has a Content-Length that is not a number',
      (req, res) => writeContentLength(res, 'NaN').end('a'),
    ],
    [
      'is chunked and contradicts its Content-Length',
      (req, res) =>
        res.writeHead(200, { 'transfer-encoding': 'chunked', 'content-length': 5 }).end('a'),
    ],
    ['never starts', (req) => req.socket.destroy()],
    ['is reset', (req) => req.socket.resetAndDestroy()],
    ['stops between chunks', (req, res) => res.write('a', () => req.socket.destroySoon())],
    [
      'has no framing and is destroyed',
      (req, res) => removeFraming(res).write('a', () => res.destroy()),
    ],
    ['is only interim', (req, res) => res.writeHead(101).end()],
    ['stops in its headers', createRawResponder('HTTP/1.1 200 OK\r\na: b')],
    ['is not HTTP', createRawResponder('hello\r\n')],
    ['has a malformed header', createRawResponder('HTTP/1.1 200 OK\r\nhello\r\n\r\n')],
    ['has a malformed chunk size', createRawResponder(`${CHUNKED}-1\r\n\r\n`)],
    ['has a chunk longer than its size', createRawResponder(`${CHUNKED}1\r\nab\r\n0\r\n\r\n`)],
    ['is followed by another', createRawResponder(`${CHUNKED}0\r\n\r\n${CHUNKED}`)],
  ])('that %s is incomplete', async (_, app) => {
    await expect(sendRequest(app)).rejects.toMatchObject({
      name: 'InjectError',
      code: 'INCOMPLETE_RESPONSE',
    });
  });

  test.each([
    [
      'destroyed after its last byte',
      (req, res) => writeContentLength(res, 1).write('a', () => res.destroy()),
    ],
    ['written directly to the socket', createRawResponder('HTTP/1.0 200 OK\r\n\r\na')],
    ['written as base64', (req, res) => res.end('YQ==', 'base64')],
    ['written as a Uint8Array', (req, res) => res.end(Uint8Array.of(97))],
  ])('is complete when %s', async (_, app) => {
    expect(String((await sendRequest(app)).body)).toBe('a');
  });

  test('keeps its bytes when the app reuses a buffer', async () => {
    const app = async (req, res) => {
      const reused = Buffer.alloc(2);
      for (const letter of 'abc') await promisify(res.write.bind(res))(reused.fill(letter));
      res.end();
    };

    expect(String((await sendRequest(app)).body)).toBe('aabbcc');
  });

  test('of 8 MB arrives intact, with backpressure on the app', async () => {
    const chunks = Array.from({ length: 2000 }, (_, index) => Buffer.alloc(4000, index));
    let maxQueuedBytes = 0;
    let drainCount = 0;
    const app = async (req, res) => {
      for (const chunk of chunks) {
        const canContinue = res.write(chunk);
        maxQueuedBytes = Math.max(maxQueuedBytes, res.writableLength);
        if (!canContinue) await once(res, 'drain').then(() => drainCount++);
      }
      res.end();
    };

    expect((await sendRequest(app)).body.equals(Buffer.concat(chunks))).toBe(true);
    expect(drainCount).toBeGreaterThan(50);
    expect(maxQueuedBytes).toBeLessThan(200_000);
  });

  test('parses identically wherever its bytes are split', async () => {
    const chunksArbitrary = fc.array(fc.uint8Array({ minLength: 1, maxLength: 40 }));
    const property = fc.property(
      chunksArbitrary,
      fc.integer({ min: 1, max: 30 }),
      (chunks, step) => {
        const responseBytes = Buffer.concat(
          [
            `HTTP/1.1 100 Continue\r\nx-interim: 1\r\n\r\n${CHUNKED}`,
            ...chunks.flatMap((chunk) => [`${chunk.length.toString(16)};a=b\r\n`, chunk, '\r\n']),
            '0\r\nx-trailer: 1\r\n\r\n',
          ].map((part) => Buffer.from(part)),
        );
        const parser = new ResponseParser('GET', 1000);
        for (let offset = 0; offset < responseBytes.length; offset += step)
          parser.write(responseBytes.subarray(offset, offset + step));

        expect(parser.end(false)).toEqual({
          status: 200,
          headers: { 'transfer-encoding': 'chunked' },
          body: Buffer.concat(chunks),
        });
      },
    );
    await fc.assert(property, { seed: 1 });
  });
});

describe('maxBytes', () => {
  const TOO_LARGE = { code: 'TOO_LARGE' };

  test.each([
    ['a Content-Length', (res) => res.end('12345')],
    ['chunks', (res) => res.write('123', () => res.end('45'))],
    ['no framing', (res) => removeFraming(res).write('123', () => res.end('45'))],
  ])('counts exactly the body of a response with %s', async (_, respond) => {
    const app = (req, res) => respond(res);

    expect(String((await sendRequest(app, { maxBytes: 5 })).body)).toBe('12345');
    await expect(sendRequest(app, { maxBytes: 4 })).rejects.toMatchObject(TOO_LARGE);
  });

  test('rejects a larger Content-Length before the body arrives, except for HEAD', async () => {
    await expect(
      sendRequest((req, res) => writeContentLength(res, 1e12).flushHeaders()),
    ).rejects.toMatchObject(TOO_LARGE);
    const head = await sendRequest((req, res) => writeContentLength(res, 1e12).end(), {
      method: 'HEAD',
    });
    expect(head.headers['content-length']).toBe('1000000000000');
  });

  test('is complemented by a header size limit', async () => {
    const app = (req, res) => res.setHeader('x-large', 'a'.repeat(2e6)).end();

    await expect(sendRequest(app)).rejects.toMatchObject(TOO_LARGE);
  });

  test.each([
    ['one byte', 'a', 300_000],
    ['64 kB', Buffer.alloc(65_536), 8e6],
  ])(
    'stops an endless stream of %s chunks without blocking the event loop',
    async (_, chunk, maxBytes) => {
      const stopped = Promise.withResolvers();
      let iterationCount = 0;
      let immediate;
      const countIteration = () =>
        (immediate = setImmediate(() => countIteration(iterationCount++)));
      const app = (req, res) => {
        countIteration();
        pipeline(
          new Readable({
            read() {
              this.push(chunk);
            },
          }),
          res,
          stopped.resolve,
        );
      };

      await expect(sendRequest(app, { maxBytes })).rejects.toMatchObject(TOO_LARGE);
      clearImmediate(immediate);
      expect(iterationCount).toBeGreaterThan(1);
      expect(await stopped.promise).toHaveProperty('code', 'ERR_STREAM_PREMATURE_CLOSE');
    },
  );
});
