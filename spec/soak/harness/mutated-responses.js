const { deflateSync, gzipSync } = require('node:zlib');
const { SCRIPTED_TOOL_NAMES } = require('../app/scripted-route');
const { SECRET } = require('./leaks');
const { mutateBytes, mutateValue } = require('./mutate');
const { createLegacyRequest, createModernRequest, createToolCall } = require('./requests');

const JSON_TYPE = 'application/json';
const PAGE = { total: 2, next: 'a', items: [{ id: 1, tags: ['é'] }, { id: 2 }] };
const { stack } = new Error('Not allowed.');
const frames = stack.split('\n');

const SUCCESS_BODIES = [
  [JSON_TYPE, (random) => JSON.stringify(mutateValue(PAGE, random))],
  [JSON_TYPE, () => '{"id":9007199254740993,"__proto__":{"a":1e999}}'],
  [JSON_TYPE, () => `${'['.repeat(5000)}${']'.repeat(5000)}`],
  ['text/plain', () => 'Déjà vu.'],
  ['text/html', () => '<!doctype html><h1>Sign in</h1>'],
  ['image/png', () => Buffer.from('89504e470d0a1a0a0000', 'hex')],
];

const ERROR_BODIES = [
  [
    JSON_TYPE,
    (random) => JSON.stringify(mutateValue({ error: { code: 1, stack }, frames }, random)),
  ],
  [JSON_TYPE, () => JSON.stringify({ error: JSON.stringify({ cause: stack }) })],
  [JSON_TYPE, () => JSON.stringify({ [stack]: frames.join(' ') })],
  ['text/plain', () => stack],
  ['text/html', () => `<pre>${frames.join('<br>')}</pre>`],
];

// prettier-ignore
const HEADERS = {
  'content-type': [
    '', ';', 'a', JSON_TYPE, 'application/problem+json', 'text/plain', 'text/html',
    'text/plain; charset=latin1', 'text/plain; charset=utf-16', 'text/plain; charset="',
    'application/json; charset=none', 'image/svg+xml', 'audio/wav', 'text/event-stream',
    [JSON_TYPE, 'text/plain'],
  ],
  'content-encoding': ['gzip', 'br', 'deflate', 'gzip, gzip', 'zstd', 'constructor', ''],
  'content-length': ['0', '3', '99999', '-1', 'a', '1e3', ['3', '4']],
  'transfer-encoding': ['chunked', 'gzip, chunked'],
  'content-disposition': ['attachment', 'attachment; filename="', "inline; filename*=UTF-8''%"],
  location: ['', '/a?b=c', 'http://[', '//', '%', 'é', ['/a', '/b']],
  'retry-after': ['', '5', 'soon'],
  'x-total-count': ['', '5', ['1', '2'], 'a'.repeat(20_000)],
  connection: ['close', 'upgrade'],
};

const STATUSES = [200, 200, 200, 200, 201, 204, 206, 299, 302, 304, 400, 400, 404, 429, 500, 999];

/** Creates a call whose route sends a response with mutated headers, body or termination. */
exports.createMutatedResponse = (random, session) => {
  const status = random.pick(STATUSES);
  const [type, createBody] = random.pick(status >= 400 ? ERROR_BODIES : SUCCESS_BODIES);
  const headers = { 'content-type': type };
  let bytes = Buffer.from(status >= 500 ? `${SECRET} ${stack}` : createBody(random));

  if (random.nextInt(5) === 0) {
    const [coding, compress] = random.pick(
      Object.entries({ gzip: gzipSync, deflate: deflateSync }),
    );
    headers['content-encoding'] = coding;
    bytes = compress(bytes);
  }
  // Error bodies are not mutated: an app would not send a corrupted stack trace.
  if (status < 400 && random.nextInt(3) === 0) bytes = mutateBytes(bytes, random);
  for (let remaining = random.nextInt(3); remaining > 0; remaining--) {
    const [name, values] = random.pick(Object.entries(HEADERS));
    headers[name] = random.pick(values);
  }

  const termination = random.pick([
    'end',
    'end',
    'end',
    'end',
    'chunks',
    'chunks',
    'truncate',
    'reset',
  ]);
  const script = { status, headers, termination, data: bytes.toString('base64') };
  return createToolCall(
    random.pick([createModernRequest, createLegacyRequest, session]),
    random.pick(SCRIPTED_TOOL_NAMES),
    script,
  );
};
