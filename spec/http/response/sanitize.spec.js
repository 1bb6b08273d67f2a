const fs = require('node:fs');
const os = require('node:os');
const { callRoute, createHandler } = require('./harness');

const createBadRequestHandler = (body) => (req, res) => res.status(400).json(body);
const getErrorMessage = ({ clientText }) =>
  clientText.replace('The route responded with 400 Bad Request: ', '');

describe('the message of a 4xx', () => {
  it('removes a stack trace under any key, at any depth, in any format', async () => {
    const { stack } = new Error('bad');
    const stackFormats = [stack, stack.split('\n'), stack.split('\n').map((line) => line.trim())];
    const joined = [stack.replaceAll('\n', ' '), stack.replaceAll('\n', '\r\n')];
    const body = { message: 'No', stack, a: [{ b: stackFormats }], joined };
    const escaped = JSON.stringify({ stack });
    for (const [errorBody, expected] of [
      [body, { message: 'No', a: [{ b: ['Error: bad', ['Error: bad'], ['Error: bad']] }] }],
      [{ joined }, { joined: ['Error: bad', 'Error: bad'] }],
      [{ escaped }, { escaped: '{"stack":"Error: bad"}' }],
      [{ [stack]: 1 }, { 'Error: bad': 1 }],
    ]) {
      const message = JSON.parse(
        getErrorMessage(await callRoute(createBadRequestHandler(errorBody))),
      );
      expect(message).toMatchObject(expected);
      expect(message).not.toHaveProperty('stack');
    }
  });

  it.each([
    ['No\n    at run (C:\\Program Files (x86)\\app\\x.js:1:2)', 'No'],
    ['No\n    at async Promise.all (index 0)\n    at Array.map (<anonymous>)', 'No'],
    ['No\n    at eval (eval at f (/a/b.js:1:2), <anonymous>:3:4)\nTry again', 'No\nTry again'],
    ['No\n    at file:///a/b.mjs:1:2\n    at node:internal/main:3:4', 'No'],
    ['No at Layer.handle [as handle_request] (/My App/layer.js:95:5)', 'No'],
    ['No at /a/app.js:10:2 at run (b.coffee:1:2)\n    at node:events:1:2', 'No'],
    [`In ${process.cwd()}/db.js:1:2, ${os.homedir()}/keys/a.pem.`, 'In [path], [path].'],
    [`path:${os.tmpdir()}/x file=file://${process.cwd()}/a.png`, 'path:[path] file=[path]'],
    ['Cannot load "/srv/shop/node_modules/pg/index.js"', 'Cannot load "[path]"'],
    ["ENOENT: open 'C:\\My Files\\a.txt'", "ENOENT: open '[path]'"],
    [`Missing ${__dirname}`, 'Missing [path]'],
  ])('redacts %j', async (text, expected) => {
    expect(
      getErrorMessage(await callRoute(createHandler(400, { 'content-type': 'text/plain' }, text))),
    ).toBe(expected);
  });

  it('redacts the path in a serialized system error', async () => {
    const error = await fs.promises
      .readFile('/absent/directory')
      .catch((thrown) => ({ ...thrown }));
    const message = JSON.parse(getErrorMessage(await callRoute(createBadRequestHandler(error))));
    expect(message).toMatchObject({ code: 'ENOENT', path: '[path]' });
  });

  it.each([
    'Cannot GET /users/5',
    'Meeting at standup.js:10',
    'Syntax error at src/posts.ts:12:3 of your upload',
    'No such file in the repository: routes/users.js, ./config/db.json, /files/a.png',
    'Choose another directory than C:\\My Files or /etc/app',
    'Repository vercel/next.js not found. Choose React.js/Vue.js or .jpg/.png/.ts',
    'Nothing listens at db.example.com:5432, or at body.items:3',
    'Slot taken\n  at room b:10:30',
    'See /app/settings, /docs/errors.html and /api/v1/users.json',
    'Needs:\n  at least 3 letters\n  at 10:30:00\n  at 2027-01-02T10:30:00',
    'Closed at 10:30:00 (until 11:00:00), and/or on 01/02/2027',
    'See https://example.com/app/errors.html and /api/v1.2/posts',
    'Send image/png or application/vnd.ms-excel, matching ^\\d+\\.\\d+$',
    { pointer: '/data/attributes/title', instancePath: '/home/city', instance: '/posts/5' },
    { errors: { stack: 'is required' }, traceId: 'a1b2', blank: [''] },
  ])('does not change %j', async (body) => {
    expect(JSON.parse(getErrorMessage(await callRoute(createBadRequestHandler(body))))).toEqual(
      body,
    );
  });

  it('keeps the digits of an inexact number when it removes a stack trace', async () => {
    const body = '{"id":9007199254740993,"stack":"Error\\n    at f (/a/b.js:1:2)"}';
    const outcome = await callRoute(
      createHandler(400, { 'content-type': 'application/json' }, body),
    );
    expect(getErrorMessage(outcome)).toBe('{"id":"9007199254740993"}');
  });

  it.each([
    ['long text', 'text/plain', 'at '.repeat(200_000)],
    ['blank lines', 'text/plain', `a${' \n'.repeat(200_000)}b`],
    ['a long string', 'application/json', JSON.stringify({ a: '/'.repeat(500_000), b: 1 })],
    ['many items', 'application/json', JSON.stringify(Array(50_000).fill({ msg: 'no' }))],
    ['deep nesting', 'application/json', '['.repeat(100_000) + ']'.repeat(100_000)],
  ])('truncates the message for %s', async (_, type, body) => {
    const { error } = await callRoute(createHandler(400, { 'content-type': type }, body));
    expect(error.status).toBe(400);
    expect(error.message.length).toBeLessThan(8000);
  });
});
